"""Runs a CoRMA bundle: the adapter infers the contact context, and the actor acts on it (section 3.4)."""

from collections.abc import Callable
from copy import copy

import numpy as np

from deftouch.control.assembly import FEATURES, AssemblyInterface
from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import Action, Observation
from deftouch.policy.attention_cache import AttentionCache
from deftouch.policy.base import Assembling
from deftouch.policy.bundle import Bundle, Graph

STOP_WITHIN = 0.006
"""Above the told seat [m]. Any higher, no error in the target can explain it, however much it feels like the bottom."""


class AssemblyPolicy(Assembling):
    """Stops once it has believed for a few periods in a row that the part is seated."""

    _actor: Graph

    def __init__(self, bundle: Bundle) -> None:
        if list(bundle.contract.execution["features"]) != list(FEATURES):
            raise DeftouchError(f"{bundle.folder} expects other features than this deftouch gives. Train it again.")
        super().__init__(bundle.contract, bundle.folder)
        self._bundle, self._graph = bundle, bundle.graph("step")
        self.context = self._settings.get("context", "inferred")
        """What its actor was trained on: 'inferred', 'true' or 'none'."""
        self._given_context: Callable[[], Array] | None = None

    def given(self, context: Callable[[], Array]) -> AssemblyPolicy:
        """A copy whose actor takes each period's context from `context`. The adapter still says when to stop."""
        if self.context == "none":
            raise DeftouchError("This policy's actor takes no context, so there is none to replace.")
        policy = copy(self)
        policy._given_context, policy._actor = context, self._bundle.graph("actor")  # noqa: SLF001
        return policy

    def reset(self, count: int) -> None:
        if self.context == "true" and self._given_context is None:
            raise DeftouchError("A teacher needs the simulator's true context, so only a plain `eval` can run it.")
        width = self._settings.get("memory", 0)
        self._memory = {"memory": np.zeros((2, count, width), np.float32)} if width else {}
        self._interface = AssemblyInterface(self.action_space, self.contract.control, count)
        self._cache = AttentionCache(count, *self._settings["cache_shape"])
        self._threshold = np.full(count, self._settings["force_threshold_n"])
        self._steps_seated = np.zeros(count, int)

    def act(self, observation: Observation) -> Action:
        """The latent injection of section 3.4, in one graph."""
        features = self._interface.features(observation, self._threshold)
        inputs = {"features": features, "cache": self._cache.entries, "ages": self._cache.ages}
        action, context, seated, entry, *memory = self._graph.run(None, inputs | self._memory)
        self._cache.push(entry)
        self._memory = dict(zip(self._memory, memory, strict=True))
        if self._given_context is not None:
            context = np.broadcast_to(self._given_context(), context.shape).astype(np.float32)
            (action,) = self._actor.run(None, {"seen": np.hstack([features, context])})
        near_seat = observation.pose.position[:, 2] + self.action_space.depth < STOP_WITHIN
        self._steps_seated = (self._steps_seated + 1) * (near_seat & (seated > self._settings["stop_probability"]))
        decoded = self._interface.decode(action, self._steps_seated >= self._settings["stop_steps"])
        return Action(decoded.setpoint, decoded.grip, decoded.done, {"context": context, "seated": seated})
