"""Takes a sense from a policy, or misleads it, while the guard and the score still go by the truth."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, require_choice
from deftouch.core.protocols import Policy
from deftouch.core.signals import Action, Observation
from deftouch.policy.assembly import AssemblyPolicy
from deftouch.policy.base import Prompted
from deftouch.policy.prompted import PromptedPolicy
from deftouch.sim.context import ContactContext
from deftouch.sim.rigs.base import Rig
from deftouch.sim.tasks.assembly_stages import AssemblyStage

FORCE_FIELDS = ("wrench", "peak_force", "fingertip_wrench", "tactile")


def _forces_through(observation: Observation, change: Callable[[Array], Array]) -> Observation:
    readings = {name: getattr(observation, name) for name in FORCE_FIELDS}
    return replace(observation, **{name: change(value) for name, value in readings.items() if value is not None})  # type: ignore[arg-type]


def _images_through(observation: Observation, change: Callable[[Array], Array]) -> Observation:
    return replace(observation, images={name: change(image) for name, image in observation.images.items()})


def _shuffled(values: Array) -> Array:
    return values[exchanged(len(values))]


def exchanged(count: int) -> Array:
    """An order that is the reverse, except that no index of two or more keeps its place."""
    order = np.arange(count)[::-1].copy()
    if count % 2:
        order[[0, count // 2]] = order[[count // 2, 0]]
    return order


def _wrist_only(observation: Observation) -> Observation:
    return replace(observation, fingertip_wrench=None, tactile=None)


def without_fingertips(episode: Episode) -> Episode:
    kept = {name: stream for name, stream in episode.streams.items() if name not in ("fingertip_wrench", "tactile_mm")}
    return replace(episode, streams=kept)


SENSE_ABLATIONS: dict[str, Callable[[Observation], Observation]] = {
    "zero_force": lambda seen: _forces_through(seen, np.zeros_like),
    "shuffle_force": lambda seen: _forces_through(seen, _shuffled),
    "blank_images": lambda seen: _images_through(seen, np.zeros_like),
    "shuffle_images": lambda seen: _images_through(seen, _shuffled),
}
CONTEXT_ABLATIONS = ("zero_context", "true_context")
ABLATIONS = (*SENSE_ABLATIONS, "swap_prompt", "no_trim", *CONTEXT_ABLATIONS)


def require_possible(name: str, policy: Policy, episodes: int, *, cameras: bool) -> None:
    """A prompted policy that has no prompts yet will be given several."""
    require_choice("ablation", name, ABLATIONS)
    if name in ("blank_images", "shuffle_images") and not cameras:
        raise DeftouchError("There are no images to tamper with. Add --cameras.")
    if name in ("shuffle_force", "shuffle_images") and episodes < 2:
        raise DeftouchError("Shuffling gives each trial the readings of another, so it needs two or more episodes.")
    if name in CONTEXT_ABLATIONS and not isinstance(policy, AssemblyPolicy):
        raise DeftouchError(f"{name} is for an assembly policy's bundle, such as peg.")
    if name == "no_trim" and not (isinstance(policy, PromptedPolicy) and policy.contract.task == "wipe"):
        raise DeftouchError("no_trim is for a wiping network's bundle, such as wipe.")
    if name == "swap_prompt" and (not isinstance(policy, Prompted) or len(policy.prompts) == 1):
        raise DeftouchError("Swapping needs a prompted policy with two or more prompts. Leave out --prompt.")


def notes_on(name: str | None, policy: Policy) -> list[str]:
    if name == "blank_images" and isinstance(policy, Prompted):
        return ["A policy that sees nothing stops before it moves."]
    return ["The policy is given the simulator's true context, which no robot has."] * (name == "true_context")


def ablated(policy: Policy, name: str | None, *, wrist_only: bool) -> Policy:
    """For a `name` that `require_possible` has passed."""
    if name in CONTEXT_ABLATIONS:
        assert isinstance(policy, AssemblyPolicy)
        return Told(policy) if name == "true_context" else policy.given(partial(np.zeros, 1))
    if name == "swap_prompt":
        assert isinstance(policy, Prompted)
        policy = policy.reordered(exchanged(len(policy.prompts)).tolist())
    elif name == "no_trim":
        assert isinstance(policy, PromptedPolicy)
        policy = policy.untrimmed()
    elif name is not None:
        policy = Altered(policy, SENSE_ABLATIONS[name])
    return Altered(policy, _wrist_only) if wrist_only else policy


class Altered:
    """A policy whose observations pass through `change`."""

    def __init__(self, policy: Policy, change: Callable[[Observation], Observation]) -> None:
        self._policy, self._change = policy, change

    def reset(self, count: int) -> None:
        self._policy.reset(count)

    def act(self, observation: Observation) -> Action:
        return self._policy.act(self._change(observation))


class Told:
    """CoRMA's oracle: the one policy that is let in on the simulator's truth. `run_batch` gives it the rig."""

    rig: Rig

    def __init__(self, policy: AssemblyPolicy) -> None:
        self._policy = policy.given(self._true_context)

    def reset(self, count: int) -> None:
        assert isinstance(self.rig.stage, AssemblyStage)
        self._stage = self.rig.stage
        self._context = ContactContext(self._stage.fit.capture_radius, self.rig.task.control.period, count)
        self._policy.reset(count)

    def act(self, observation: Observation) -> Action:
        return self._policy.act(observation)

    def _true_context(self) -> Array:
        return self._context.update(self._stage.tip(), self.rig.contact_force, self._stage.finished())
