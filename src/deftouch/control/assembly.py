"""What an assembly policy sees and what its actions mean, in training and in deployment alike."""

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.core.wrench import rotate_wrench

REACH = np.array([0.015, 0.015, 0.012])
"""How far a full action puts the set-point from the tool [m]."""
DRIFT_TIME = 0.5

FEATURES = {
    "position": (3, "m", (0.005, 0.005, 0.015)),
    "rotation": (3, "rad", 0.02),
    "velocity": (3, "m/s", 0.015),
    "drift": (3, "m/s", 0.01),
    "force": (3, "N", 5.0),
    "torque": (3, "N m", 0.05),
    "force_threshold": (1, "N", 10.0),
    "previous_action": (3, "1", 1.0),
}
"""Each feature's size, unit and scale. All are along the target's axes, and are divided by their scale."""
_SCALE = np.concatenate([np.broadcast_to(scale, size) for size, _, scale in FEATURES.values()])
FEATURE_COUNT = len(_SCALE)
ACTION_COUNT = len(REACH)


class AssemblyInterface:
    """Call `features` once a period, and then `decode`."""

    def __init__(self, period: float, count: int) -> None:
        self._period = period
        self._position = np.full((count, 3), np.nan)
        self._drift = np.zeros((count, 3))
        self._previous_action = np.zeros((count, ACTION_COUNT))

    def reset(self, ids: Array) -> None:
        self._position[ids] = np.nan
        self._drift[ids] = self._previous_action[ids] = 0.0

    def features(self, observation: Observation, force_threshold: Array) -> Array:
        pose = observation.pose
        velocity = np.nan_to_num(pose.position - self._position) / self._period
        self._position = pose.position.copy()
        self._drift += (velocity - self._drift) * self._period / DRIFT_TIME
        wrench = rotate_wrench(pose.rotation, observation.wrench)
        values = [pose.position, pose.rotation_vector(), velocity, self._drift, wrench, force_threshold]
        return np.clip(np.column_stack([*values, self._previous_action]) / _SCALE, -8.0, 8.0).astype(np.float32)

    def decode(self, action: Array, done: Array) -> Action:
        """`action` (batch, 3) shifts the set-point from the tool. The set-point stays square to the target."""
        self._previous_action = np.clip(action, -1.0, 1.0).astype(float)
        position = self._position + self._previous_action * REACH
        return Action(Pose(position, np.tile(np.eye(3), (len(action), 1, 1))), np.ones(len(action)), done)
