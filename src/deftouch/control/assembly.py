"""What an assembly policy sees and what its actions mean, in training and in deployment alike."""

from dataclasses import dataclass

import numpy as np

from deftouch.contact.regimes import CONTACT_FORCE
from deftouch.core.arrays import Array, norm
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.core.wrench import rotate_wrench

DRIFT_TIME = 0.5

FEATURES: dict[str, tuple[int, str, float | tuple[float, ...]]] = {
    "position": (3, "m", (0.005, 0.005, 0.015)),
    "rotation": (3, "rad", 0.02),
    "velocity": (3, "m/s", 0.015),
    "drift": (3, "m/s", 0.01),
    "force": (3, "N", 5.0),
    "torque": (3, "N m", 0.05),
    "sweep": (2, "1", 1.0),
    "force_threshold": (1, "N", 10.0),
    "previous_shift": (3, "1", 1.0),
}
"""Each feature's size, unit and scale. All are along the target's axes, and are divided by their scale."""
_SCALE = np.concatenate([np.broadcast_to(scale, size) for size, _, scale in FEATURES.values()])
FEATURE_COUNT = len(_SCALE)
ACTION_COUNT = 4


@dataclass(frozen=True)
class ActionSpace:
    """What an action means, in SI units. It travels in the bundle."""

    sweep_pitch: float
    reach: tuple[float, float, float] = (0.015, 0.015, 0.012)
    """How far a full action puts the set-point from the tool."""
    sweep_radius: float = 0.0062
    sweep_speed: float = 0.02
    sweep_turn_rate: float = 8.0
    sweep_saturation: float = 0.002
    """The distance from the spiral's point at which the sweep nears its full pull."""

    def spiral_point(self, time: Array) -> Array:
        """(batch, 2): a point that spirals out from the told target, then starts again between its earlier turns.

        The time to reach a radius is that for the turns plus that for the path, so tight turns are taken slowly.
        An arm with delay would swing wide on them otherwise, and leave gaps.
        """
        per_radius = 2 * np.pi / (self.sweep_pitch * self.sweep_turn_rate)
        per_area = np.pi / (self.sweep_pitch * self.sweep_speed)
        lap, elapsed = np.divmod(time, per_radius * self.sweep_radius + per_area * self.sweep_radius**2)
        radius = (np.sqrt(per_radius**2 + 4 * per_area * elapsed) - per_radius) / (2 * per_area)
        angle = 2 * np.pi * radius / self.sweep_pitch + np.pi * lap
        return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


class AssemblyInterface:
    """Call `features` once a period, and then `decode`."""

    def __init__(self, space: ActionSpace, period: float, count: int) -> None:
        self._space, self._period = space, period
        self._position = np.full((count, 3), np.nan)
        self._drift = np.zeros((count, 3))
        self._time = np.zeros(count)
        self._previous_shift = np.zeros((count, 3))

    def reset(self, ids: Array) -> None:
        self._position[ids] = np.nan
        self._time[ids] = self._drift[ids] = self._previous_shift[ids] = 0.0

    def features(self, observation: Observation, force_threshold: Array) -> Array:
        pose = observation.pose
        velocity = np.nan_to_num(pose.position - self._position) / self._period
        self._position = pose.position.copy()
        self._drift += (velocity - self._drift) * self._period / DRIFT_TIME
        wrench = rotate_wrench(pose.rotation, observation.wrench)
        to_spiral = self._space.spiral_point(self._time) - pose.position[:, :2]
        self._sweep = np.tanh(to_spiral / self._space.sweep_saturation)
        self._time += self._period * ((self._time > 0) | (norm(observation.wrench[:, :3]) > CONTACT_FORCE))
        values = [pose.position, pose.rotation_vector(), velocity, self._drift, wrench, self._sweep]
        return np.clip(np.column_stack([*values, force_threshold, self._previous_shift]) / _SCALE, -8.0, 8.0).astype(
            np.float32
        )

    def decode(self, action: Array, done: Array) -> Action:
        """`action` (batch, 4) is the set-point's shift from the tool, then how much of the sweep to add to that shift.

        The sweep is a pull towards a spiral that starts at first contact. A policy that has to invent its own search
        settles on loops with gaps in them; this one learns when to follow the spiral and when to leave it. The
        set-point stays square to the target.
        """
        action = np.clip(action, -1.0, 1.0).astype(float)
        action[:, :2] += (action[:, 3:] + 1) / 2 * self._sweep
        self._previous_shift = np.clip(action[:, :3], -1.0, 1.0)
        position = self._position + self._previous_shift * self._space.reach
        return Action(Pose(position, np.tile(np.eye(3), (len(action), 1, 1))), np.ones(len(action)), done)
