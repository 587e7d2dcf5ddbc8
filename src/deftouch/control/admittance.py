"""Makes a position-controlled arm behave as the task's spring and damper."""

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.control_spec import ControlSpec
from deftouch.core.pose import Pose
from deftouch.core.wrench import rotate_wrench

INERTIA_TIME = 0.03
"""The virtual mass over the damping [s]. With less, an arm bounces on a rigid surface; more only adds lag."""


class Admittance:
    """Integrates M a + B v = K (set-point - measured pose) + measured wrench into a pose for the arm to track.

    The spring acts on the measured pose, so the arm's own give does not soften it.
    """

    def __init__(self, control: ControlSpec, tick: float, count: int) -> None:
        self._stiffness = control.gains.stiffness_per_axis()
        self._damping = control.gains.damping_per_axis()
        self._tick = tick
        self._inertia_time = np.full(6, INERTIA_TIME)
        self._inertia_time[3:5] = max(INERTIA_TIME, control.limits.least_tilt_inertia / control.gains.angular_damping)
        self._command = Pose.at(np.zeros((count, 3)))
        self._twist = np.zeros((count, 6))

    def reset(self, ids: Array, pose: Pose) -> None:
        self._command[ids] = pose
        self._twist[ids] = 0.0

    def restrain(self, ids: Array, pose: Pose) -> None:
        """Go on from where a limit has held the arm."""
        self._command[ids] = pose

    def advance(
        self, ids: Array, setpoint: Pose, measured: Pose, wrench: Array, heaviness: Array | float = 1.0
    ) -> Pose:
        """`heaviness` scales the mass and the damping of each axis, which leaves every force at rest as it was."""
        load = (self._stiffness * measured.error_to(setpoint) + rotate_wrench(measured.rotation, wrench)) / heaviness
        self._twist[ids] += (load / self._damping - self._twist[ids]) * self._tick / (self._tick + self._inertia_time)
        self._command[ids] = self._command[ids].moved(self._twist[ids] * self._tick)
        return self._command[ids]
