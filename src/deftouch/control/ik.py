"""Differential inverse kinematics for a whole batch at once, on any MuJoCo model of an arm."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from deftouch.core.arrays import Array, clip
from deftouch.core.machine import core_count
from deftouch.core.pose import Pose

DAMPING = 1e-3


class InverseKinematics:
    """Damped least squares, which keeps each step small and stays bounded near a singularity."""

    def __init__(self, model: mujoco.MjModel, tool_body: str, count: int) -> None:
        self._batch = Batch(model, count, min(core_count(), count))
        self._angles, self._tool = self._batch.qpos, self._batch.body(tool_body)
        self._position, self._rotation = self._tool.xpos, self._tool.xmat
        self._joint_range = model.jnt_range.T

    def pose_at(self, ids: Array, angles: Array) -> Pose:
        self._angles[ids] = angles
        self._batch.forward(ids, mujoco.mjtStage.mjSTAGE_POS)
        return Pose(self._position[ids], self._rotation[ids].reshape(-1, 3, 3))

    def solve(self, ids: Array, start: Array, goal: Pose, iterations: int = 1) -> Array:
        """Joint angles (n, joints) near `start` that put the tool at `goal`. One iteration serves a servo tick."""
        angles = start
        for _ in range(iterations):
            pose = self.pose_at(ids, angles)
            jacobian = np.concatenate(self._batch.jac(self._tool.id, pose.position, ids), axis=1)
            gram = jacobian @ jacobian.swapaxes(1, 2) + DAMPING**2 * np.eye(6)
            step = jacobian.swapaxes(1, 2) @ np.linalg.solve(gram, pose.error_to(goal)[..., None])
            angles = clip(angles + step[..., 0], *self._joint_range)
        return angles
