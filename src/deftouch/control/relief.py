"""How a stopped arm takes the load off its tool."""

import numpy as np

from deftouch.control.admittance import Admittance
from deftouch.core.arrays import Array, clip_norm, norm, rotate
from deftouch.core.control_spec import ControlSpec
from deftouch.core.pose import Pose

RELIEVED_FORCE, RELIEVED_TORQUE = 1.0, 0.1
MAX_DRIVE, MAX_TWIST = 15.0, 1.0
"""The most force [N] and torque [N m] that it yields to, which bounds its speed."""
MAX_TRAVEL, MAX_TIME = 0.025, 1.0
WORSE_BY, WORSE_AFTER = 3.0, 0.04
"""A force that is this much higher [N] than in the first moments [s] is not being relieved."""
LIFT_SPEED, MAX_LIFT = 0.04, 0.015
COAST_TIME = 0.12
"""For the admittance to come to rest, so that the halt is no jolt [s]."""
_ONE = np.arange(1)


class Relief:
    """Yields to the measured load, as a damper with no spring.

    Where that cannot be trusted, or makes things worse, it lifts along the target's z by what the last good force
    would have pressed in. It never reads the arm's pose, which may be what failed.
    """

    def __init__(self, control: ControlSpec, tick: float, goal: Pose, wrench: Array, give: float) -> None:
        """`goal` (1,) is the last one sent, `wrench` (6,) the last good one, and `give` the lift per newton [m/N]."""
        self._admittance = Admittance(control, tick, 1)
        self._admittance.reset(_ONE, goal)
        self._tick, self._give, self._damping = tick, give, control.gains.damping
        self._start = self._goal = goal
        self._wrench, self._first_force = wrench, float(norm(wrench[:3]))
        self._time, self._coasted = 0.0, 0.0
        self._lift: float | None = None
        """How far it has yet to lift, once it has stopped yielding."""

    def advance(self, wrench: Array | None) -> Pose | None:
        """The next goal, or None once it is at rest. `wrench` is None if the sensor has failed."""
        self._time += self._tick
        drive = self._yielding(wrench) if self._lift is None else None
        self._goal = self._admittance.advance(
            _ONE, self._goal, self._goal, (self._lifting() if drive is None else drive)[None]
        )
        return self._goal if self._coasted < COAST_TIME else None

    def _yielding(self, wrench: Array | None) -> Array | None:
        if wrench is None:
            self._begin_lift(float(rotate(self._goal.rotation[0], self._wrench[:3])[2]))
            return None
        force, self._wrench = float(norm(wrench[:3])), wrench
        if self._time <= WORSE_AFTER:
            self._first_force = max(self._first_force, force)
        if force >= self._first_force + WORSE_BY:
            self._admittance.reset(_ONE, self._goal)
            self._begin_lift(force)
            return None
        if self._time > MAX_TIME or norm(self._goal.position - self._start.position)[0] > MAX_TRAVEL:
            self._begin_lift(0.0)
            return None
        relieved = force < RELIEVED_FORCE and norm(wrench[3:]) < RELIEVED_TORQUE
        self._coasted = (self._coasted + self._tick) * bool(relieved)
        return np.r_[clip_norm(wrench[:3], MAX_DRIVE), clip_norm(wrench[3:], MAX_TWIST)]

    def _begin_lift(self, pressing: float) -> None:
        self._lift = min(pressing * self._give, MAX_LIFT) if pressing > RELIEVED_FORCE else 0.0

    def _lifting(self) -> Array:
        """The wrench that would make the damper rise at the lift's speed."""
        step = min(self._lift or 0.0, LIFT_SPEED * self._tick)
        self._lift, self._coasted = (self._lift or 0.0) - step, (self._coasted + self._tick) * (step == 0)
        return np.r_[self._goal.rotation[0, 2] * self._damping * step / self._tick, np.zeros(3)]
