"""What a prompted policy remembers from further back than its window of history."""

import numpy as np

from deftouch.core.arrays import Array, norm, wrap_angle
from deftouch.core.pose import Pose

TOUCH_FORCE = 1.5
"""A touch is this much force in two periods running [N]. A sudden start gives as much, but in one."""
RECALL_NAMES = ("turned", "touched", "drop", "touch_time")
RECALLED = {"wipe": (), "turn": ("turned",), "plug": ("touched", "drop", "touch_time")}
"""A policy is given only what its task needs, since it would lean on a clock where it ought to feel."""


class Recall:
    """Follows a batch of trials from sensor readings alone, one period at a time."""

    def __init__(self, count: int, period: float) -> None:
        self._period = period
        self._yaw: Array | None = None
        self._touch_height, self._was_open = np.zeros(count), np.zeros(count, bool)
        self._loaded = np.zeros(count, bool)
        self.turned = np.zeros(count)
        """About z while the gripper was closed, with whole turns kept [rad]."""
        self.touched = np.zeros(count, bool)
        self.drop, self.touch_time = np.zeros(count), np.zeros(count)
        """How far the tool has sunk [m] and how long it has been [s] since the first touch."""
        self.engaged = np.zeros(count, bool)
        """Whether the tool has touched or grasped anything."""

    def update(self, pose: Pose, wrench: Array, grip: Array) -> None:
        yaw, height, closed = pose.yaw(), pose.position[:, 2], grip > 0.5
        if self._yaw is not None:
            self.turned += closed * wrap_angle(yaw - self._yaw)
        self._yaw = yaw
        self._touch_height = np.where(self.touched, self._touch_height, height)
        self.drop, self.touch_time = self._touch_height - height, self.touch_time + self.touched * self._period
        loaded = norm(wrench[:, :3]) > TOUCH_FORCE
        self.touched, self._loaded = self.touched | (loaded & self._loaded), loaded
        self._was_open |= ~closed
        self.engaged |= self.touched | (closed & self._was_open)

    def features(self, task: str) -> Array:
        """(batch, 4) in the order of `RECALL_NAMES`."""
        values = np.column_stack([self.turned, self.touched, np.arcsinh(self.drop / 3e-4), self.touch_time / 4.0])
        return values * [name in RECALLED[task] for name in RECALL_NAMES]
