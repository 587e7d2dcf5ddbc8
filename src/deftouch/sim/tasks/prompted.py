"""What the tasks that follow a prompt have in common: a gripper, unseen objects, and scores against the prompt."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Stream
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Conditions, Scene, Scenes, draw_gain_scale

PROMPTED_PERIOD = 0.05
GAIN_SPREAD, MAX_DEAD_ZONE = 0.1, 0.2
IN_HAND_SHARE = 0.2
"""Of training scenes."""


class PromptedTask:
    time_limit = 30.0
    max_overlap = 1e-4
    fast_timestep = 0.0025
    fast_latency = (0.0, 0.06)
    rigid_pair = ("fixture", "tool")
    has_gripper = True
    view = (0.0, 0.0, 0.16)
    unseen_objects: tuple[str, ...] = ("A", "B", "C")


def draw_hand(rng: np.random.Generator, conditions: Conditions) -> Scene:
    return {
        "start_yaw": rng.uniform(-0.05, 0.05),
        "starts_from_target": True,
        "gain_scale": draw_gain_scale(rng, GAIN_SPREAD),
        "dead_zone": rng.uniform(0.0, MAX_DEAD_ZONE, 3),
        "in_hand": rng.random() < IN_HAND_SHARE * conditions.training or conditions.in_hand,
    }


class PromptedStage(ABC):
    """Keeps each trial's true force, which its scores are taken from."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._steps = np.zeros(rig.count, int)
        self._force = np.zeros((rig.count, int(rig.task.time_limit / rig.task.control.period) + 1))

    def place(self, ids: Array, scenes: Scenes) -> None:
        self._steps[ids] = 0

    def update(self, ids: Array, samples: Array) -> None:
        self._log_force(ids, self._rig.contact_force[ids])

    def follow(self, prompts: Sequence[Prompt]) -> None:  # noqa: B027
        """Take from each trial's prompt whatever the task's criterion depends on."""

    def closing_streams(self, index: int) -> dict[str, Stream]:
        """True values that are known only once the trial is over."""
        return {}

    @abstractmethod
    def scores(self, index: int, prompt: Prompt | None) -> Mapping[str, float | None]:
        """How one trial went, and how it compares with its prompt."""

    def _log_force(self, ids: Array, force: Array) -> None:
        self._force[ids, self._steps[ids]] = norm(force)
        self._steps[ids] += 1

    def _force_so_far(self, index: int) -> Array:
        return self._force[index, : self._steps[index]]
