"""What a prompted policy remembers from further back than its window of history."""

import numpy as np

from deftouch.core.arrays import Array, norm, wrap_angle
from deftouch.core.pose import Pose

TOUCH_FORCE = 1.5
"""A touch is this much force in two periods running [N]. A sudden start gives as much, but in one."""
SLOTS = 4
RECALLED: dict[str, dict[int, str]] = {
    "wipe": {},
    "turn": {0: "turned", 1: "grip_time"},
    "plug": {1: "touched", 2: "drop", 3: "touch_time"},
}
"""What fills each slot. A policy is given only what its task needs, since it would lean on a clock, and not feel."""
MAX_GRIP_TIME = 1.0


class Recall:
    """Follows a batch of trials from sensor readings alone, one period at a time."""

    def __init__(self, count: int, period: float) -> None:
        self._period = period
        self._yaw: Array | None = None
        self._touch_height, self._was_open = np.zeros(count), np.zeros(count, bool)
        self._loaded = np.zeros(count, bool)
        self.turned = np.zeros(count)
        """About z while the gripper was closed, with whole turns kept [rad]."""
        self.grip_time: Array = np.zeros(count)
        """Since the gripper was told to close [s]. A hand that starts closed has no other cue to begin."""
        self.touched = np.zeros(count, bool)
        self.drop, self.touch_time = np.zeros(count), np.zeros(count)
        """How far the tool has sunk [m] and how long it has been [s] since the first touch."""
        self.engaged = np.zeros(count, bool)
        """Whether the tool has touched or grasped anything."""

    def update(self, pose: Pose, wrench: Array, grip: Array) -> None:
        yaw, height, closed = pose.yaw(), pose.position[:, 2], grip > 0.5
        if self._yaw is not None:
            self.turned += closed * wrap_angle(yaw - self._yaw)
        self._yaw, self.grip_time = yaw, closed * np.minimum(self.grip_time + self._period, MAX_GRIP_TIME)
        self._touch_height = np.where(self.touched, self._touch_height, height)
        self.drop, self.touch_time = self._touch_height - height, self.touch_time + self.touched * self._period
        loaded = norm(wrench[:, :3]) > TOUCH_FORCE
        self.touched, self._loaded = self.touched | (loaded & self._loaded), loaded
        self._was_open |= ~closed
        self.engaged |= self.touched | (closed & self._was_open)

    def features(self, task: str) -> Array:
        scaled = {
            "turned": self.turned,
            "grip_time": 3 * self.grip_time,
            "touched": self.touched,
            "drop": np.arcsinh(self.drop / 3e-4),
            "touch_time": self.touch_time / 4.0,
        }
        features = np.zeros((len(self.turned), SLOTS))
        for slot, name in RECALLED[task].items():
            features[:, slot] = scaled[name]
        return features
