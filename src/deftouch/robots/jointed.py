"""Makes an `Arm` of any arm that takes joint angles, through our inverse kinematics."""

import mujoco
import numpy as np

from deftouch.control.ik import InverseKinematics
from deftouch.core.arrays import norm
from deftouch.core.devices import JointArm, Stopped
from deftouch.core.pose import Pose
from deftouch.robots.urdf import FLANGE

MAX_JOINT_RATE = 3.0
"""More is a singularity, whatever the tool's own speed [rad/s]."""
REACHED_WITHIN, TURNED_WITHIN = 0.0005, 0.005
BEYOND_LIMITS = 0.5
_ONE = np.arange(1)


class JointedArm:
    def __init__(self, driver: JointArm, chain: mujoco.MjModel) -> None:
        self._driver, self._joint_count, self.rate = driver, chain.nq, driver.rate
        self._ik = InverseKinematics(chain, FLANGE, 1)
        self._farthest = np.abs(chain.jnt_range).max(axis=1)
        self.halt, self.clear, self.close = driver.halt, driver.clear, driver.close

    def start(self) -> None:
        self._driver.start()
        self._angles = self._driver.read_joints()[None]

    def read_flange(self) -> Pose:
        angles = self._driver.read_joints()
        if len(angles) != self._joint_count:
            raise Stopped("arm_fault", f"The arm has {len(angles)} joints, and the URDF's chain {self._joint_count}.")
        if (np.abs(angles) > self._farthest + BEYOND_LIMITS).any():
            raise Stopped("arm_fault", "A joint reads far past the URDF's limit. Does its driver give radians?")
        return self._ik.pose_at(_ONE, angles[None])[0]

    def move_flange(self, goal: Pose) -> None:
        angles = self._ik.solve(_ONE, self._angles, goal[None])
        missed = self._ik.pose_at(_ONE, angles).error_to(goal[None])[0]
        if not (norm(missed[:3]) < REACHED_WITHIN and norm(missed[3:]) < TURNED_WITHIN):
            raise Stopped("ik_failed", "The goal is out of reach, or past a joint's limit.")
        if np.abs(angles - self._angles).max() * self.rate > MAX_JOINT_RATE:
            raise Stopped("ik_failed", "A joint would have to turn too fast. The arm is near a singularity.")
        self._driver.move_joints(angles[0])
        self._angles = angles
