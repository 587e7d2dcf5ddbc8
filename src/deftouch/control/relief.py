"""How a stopped arm takes the load off its tool."""

import numpy as np

from deftouch.control.admittance import Admittance
from deftouch.core.arrays import Array, clip_norm, norm, rotate
from deftouch.core.control_spec import ControlSpec
from deftouch.core.pose import Pose
from deftouch.core.wrench import rotate_wrench

RELIEVED_FORCE, RELIEVED_TORQUE = 1.0, 0.1
MAX_DRIVE, MAX_TWIST = 15.0, 1.0
"""The most force [N] and torque [N m] that it yields to."""
MAX_TRAVEL, MAX_TIME = 0.025, 1.0
WORSE_BY, WORSE_AFTER = 3.0, 0.04
"""A force that is this much higher [N] than in the first moments [s] is not being relieved."""
BLIND_SPEED, BLIND_TURN_RATE, MAX_LIFT = 0.04, 0.5, 0.015
COAST_TIME = 0.12
"""For the admittance to come to rest, so that the halt is no jolt [s]."""
_ONE = np.arange(1)


class Relief:
    """Yields to the measured load, as a damper with no spring.

    If that makes things worse, it goes back to where it was a moment before the stop. If the sensor has failed while
    the tool pressed, it lifts by what that force would have pressed in. It never reads the pose, which may be at fault.
    """

    def __init__(
        self, control: ControlSpec, tick: float, goal: Pose, earlier: Pose, wrench: Array, give: float
    ) -> None:
        """`goal` (1,) is the last one sent, `wrench` (6,) the last good one, and `give` the lift per newton [m/N]."""
        self._admittance = Admittance(control, tick, 1)
        self._admittance.reset(_ONE, goal)
        self._tick, self._give, self._damping = tick, give, control.gains.damping_per_axis()
        self._speed, self._start, self._goal, self._earlier = control.limits.speed, goal, goal, earlier
        self._wrench, self._first_force = wrench, float(norm(wrench[:3]))
        self._time, self._coasted = 0.0, 0.0
        self._left: Array | None = None
        """(6,) what is left of its move, once it has stopped yielding."""

    def advance(self, wrench: Array | None) -> Pose | None:
        """The next goal, or None once it is at rest. `wrench` is None if the sensor has failed."""
        self._time += self._tick
        if self._left is None:
            self._choose(wrench)
        drive = self._yielding() if self._left is None else self._moving(self._left)
        self._goal = self._admittance.advance(_ONE, self._goal, self._goal, drive[None])
        return self._goal if self._coasted < COAST_TIME else None

    def go_back(self) -> None:
        self._admittance.reset(_ONE, self._goal)
        self._left = self._goal.error_to(self._earlier)[0]

    def _choose(self, wrench: Array | None) -> None:
        if wrench is None:
            pressing = rotate(self._goal.rotation[0], self._wrench[:3])[2]
            self._left = np.eye(6)[2] * min(pressing * self._give, MAX_LIFT) * (pressing > RELIEVED_FORCE)
            return
        force, self._wrench = float(norm(wrench[:3])), wrench
        if self._time <= WORSE_AFTER:
            self._first_force = max(self._first_force, force)
        if force >= self._first_force + WORSE_BY:
            self.go_back()
        elif self._time > MAX_TIME or norm(self._goal.position - self._start.position)[0] > MAX_TRAVEL:
            self._left = np.zeros(6)

    def _yielding(self) -> Array:
        force, torque = self._wrench[:3], self._wrench[3:]
        self._coasted = (self._coasted + self._tick) * bool(
            norm(force) < RELIEVED_FORCE and norm(torque) < RELIEVED_TORQUE
        )
        return np.r_[clip_norm(force, min(MAX_DRIVE, self._damping[0] * self._speed)), clip_norm(torque, MAX_TWIST)]

    def _moving(self, left: Array) -> Array:
        """The wrench that would drive the damper along what is left."""
        step = np.r_[
            clip_norm(left[:3], min(BLIND_SPEED, self._speed) * self._tick),
            clip_norm(left[3:], BLIND_TURN_RATE * self._tick),
        ]
        self._left, self._coasted = left - step, (self._coasted + self._tick) * (not step.any())
        return rotate_wrench(self._goal.rotation[0].T, self._damping * step / self._tick)
