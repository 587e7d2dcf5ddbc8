"""What a rig asks of a task."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import mujoco
import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.control_spec import ControlSpec
from deftouch.sim.scenes import Conditions, Scene, Scenes

if TYPE_CHECKING:
    from deftouch.sim.rigs.base import Rig


class Stage(Protocol):
    """A task's true state on one rig."""

    def place(self, ids: Array, scenes: Scenes) -> None:
        """Set these simulations up for new trials."""

    def update(self, ids: Array, samples: Array) -> None:
        """Follow one control period, given its sensor data (n, substeps, sensors)."""

    def shortfall(self) -> Array:
        """(batch,) why the task's criterion is not met now, or ''."""

    def progress(self) -> Array:
        """(batch,) a measure that grows towards 1 as the task gets done."""

    def streams(self) -> dict[str, Array]:
        """(batch, ...) true values worth recording."""


class Task(Protocol):
    """The world's origin is the true target. Every task has a body 'fixture' and a body 'held'."""

    name: str
    control: ControlSpec
    time_limit: float
    max_overlap: float
    """How far rigid parts may sink into each other on `fine` and `arm` [m]."""
    fast_timestep: float
    fast_latency: tuple[float, float]
    """The shortest and the longest delay before an action on `fast` [s]."""
    rigid_pair: tuple[str, str]
    """The bodies, each with all that it carries, whose overlap is judged."""
    has_gripper: bool
    view: tuple[float, float, float]
    """The x and y that a scene camera looks at, and how wide a field it needs [m]."""
    unseen_objects: tuple[str, ...]
    home: tuple[float, float, float]
    """Where a real arm starts a trial: the middle of the starts that are drawn."""

    def build(self, spec: mujoco.MjSpec, tool: mujoco.MjsBody, rig: str) -> None:
        """Add the task's bodies and sensors."""

    def draw(self, rng: np.random.Generator, conditions: Conditions) -> Scene:
        """One scene, with at least 'start', 'start_yaw', 'gain_scale' and 'dead_zone'."""

    def stage(self, rig: Rig) -> Stage: ...


def first_outcome(outcomes: dict[str, Array], otherwise: str) -> Array:
    """(batch,) the first of these that holds for each member."""
    return np.select(list(outcomes.values()), list(outcomes), otherwise)
