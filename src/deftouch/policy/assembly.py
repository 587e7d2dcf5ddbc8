"""Runs a CoRMA bundle: the adapter infers the contact context, and the actor acts on it (section 3.4)."""

import numpy as np

from deftouch.control.assembly import FEATURES, AssemblyInterface
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import Action, Observation
from deftouch.policy.attention_cache import AttentionCache
from deftouch.policy.base import Assembling
from deftouch.policy.bundle import Bundle

STOP_WITHIN = 0.006
"""Above the told seat [m]. Any higher, no error in the target can explain it, however much it feels like the bottom."""


class AssemblyPolicy(Assembling):
    """Stops once it has believed for a few periods in a row that the part is seated."""

    def __init__(self, bundle: Bundle) -> None:
        if list(bundle.contract.execution["features"]) != list(FEATURES):
            raise DeftouchError(f"{bundle.folder} expects other features than this deftouch gives. Train it again.")
        self._graph = bundle.graph("step")
        super().__init__(bundle.contract, bundle.folder)

    def reset(self, count: int) -> None:
        self._interface = AssemblyInterface(self.action_space, self.contract.control, count)
        self._cache = AttentionCache(count, *self._settings["cache_shape"])
        self._threshold = np.full(count, self._settings["force_threshold_n"])
        self._steps_seated = np.zeros(count, int)

    def act(self, observation: Observation) -> Action:
        features = self._interface.features(observation, self._threshold)
        inputs = {"features": features, "cache": self._cache.entries, "ages": self._cache.ages}
        action, context, seated, entry = self._graph.run(None, inputs)
        self._cache.push(entry)
        near_seat = observation.pose.position[:, 2] + self.action_space.depth < STOP_WITHIN
        self._steps_seated = (self._steps_seated + 1) * (near_seat & (seated > self._settings["stop_probability"]))
        decoded = self._interface.decode(action, self._steps_seated >= self._settings["stop_steps"])
        return Action(decoded.setpoint, decoded.grip, decoded.done, {"context": context, "seated": seated})
