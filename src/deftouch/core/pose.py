"""Rigid poses with any leading batch axes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deftouch.core.arrays import Array, norm, rotate
from deftouch.core.errors import DeftouchError
from deftouch.core.rotations import matrix_of, quaternion_of, quaternion_of_vector, vector_of_quaternion
from deftouch.core.threads import in_parts, on_threads


@dataclass(frozen=True)
class Pose:
    """Where a frame is within its parent. `a @ b` composes, so the pose of b seen from a is `a.inverse() @ b`."""

    position: Array
    """(..., 3) [m]"""
    rotation: Array
    """(..., 3, 3); its columns are the frame's axes."""

    @classmethod
    def at(cls, position: ArrayLike, rotation_vector: ArrayLike = (0.0, 0.0, 0.0)) -> Pose:
        position = np.array(position, float)
        return cls(position, matrix_of(quaternion_of_vector(np.zeros(position.shape) + np.asarray(rotation_vector))))

    @classmethod
    def upright(cls, position: Array, yaw: Array) -> Pose:
        rotation, sin = np.zeros((*yaw.shape, 3, 3)), np.sin(yaw)
        rotation[..., 0, 0] = rotation[..., 1, 1] = np.cos(yaw)
        rotation[..., 1, 0], rotation[..., 0, 1], rotation[..., 2, 2] = sin, -sin, 1.0
        return cls(position, rotation)

    @classmethod
    def from_vector(cls, xyz_wxyz: Array) -> Pose:
        if not (norm(quaternion := np.asarray(xyz_wxyz[..., 3:], float)) > 0).all():
            raise DeftouchError("A pose's quaternion is zero or NaN, and so is no orientation.")
        return cls(np.array(xyz_wxyz[..., :3], float), matrix_of(quaternion))

    @classmethod
    def from_nine(cls, values: Array) -> Pose:
        """From a position and the first two axes, which need not be orthonormal: the form that networks predict."""
        x = values[..., 3:6] / norm(values[..., 3:6])[..., None]
        z = np.cross(x, values[..., 6:9])
        z /= norm(z)[..., None]
        return cls(values[..., :3], np.stack([x, np.cross(z, x), z], axis=-1))

    def as_vector(self) -> Array:
        """(..., 7): position, then a wxyz quaternion."""
        return np.concatenate([self.position, quaternion_of(self.rotation)], axis=-1)

    def as_nine(self) -> Array:
        return np.concatenate([self.position, self.rotation[..., 0], self.rotation[..., 1]], axis=-1)

    def rotation_vector(self) -> Array:
        return vector_of_quaternion(quaternion_of(self.rotation))

    def yaw(self) -> Array:
        return np.arctan2(self.rotation[..., 1, 0], self.rotation[..., 0, 0])

    def yaw_pitch_roll(self) -> Array:
        last_row = self.rotation[..., 2, :]
        pitch = np.arctan2(-last_row[..., 0], norm(last_row[..., 1:]))
        return np.stack([self.yaw(), pitch, np.arctan2(last_row[..., 1], last_row[..., 2])], axis=-1)

    def inverse(self) -> Pose:
        transposed = self.rotation.swapaxes(-1, -2)
        return Pose(-rotate(transposed, self.position), transposed)

    def apply(self, points: Array) -> Array:
        """Points given in this frame, expressed in its parent."""
        return self.position + rotate(self.rotation, points)

    def error_to(self, goal: Pose) -> Array:
        """(..., 6): the shift and the rotation vector that lead to `goal`, both along the parent's axes."""
        turn = Pose(goal.position, goal.rotation @ self.rotation.swapaxes(-1, -2)).rotation_vector()
        return np.concatenate([goal.position - self.position, turn], axis=-1)

    def moved(self, error: Array) -> Pose:
        """The inverse of `error_to`: `a.moved(a.error_to(b))` is b."""
        step = Pose.at(error[..., :3], error[..., 3:])
        return Pose(self.position + step.position, step.rotation @ self.rotation)

    def where(self, mask: Array, other: Pose) -> Pose:
        """This pose where `mask` holds, and `other` elsewhere."""
        if not mask.any() and other.position.shape == self.position.shape:
            return other.copy()
        return Pose(
            np.where(mask[..., None], self.position, other.position),
            np.where(mask[..., None, None], self.rotation, other.rotation),
        )

    def copy(self) -> Pose:
        return Pose(self.position.copy(), self.rotation.copy())

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(self.apply(other.position), self.rotation @ other.rotation)

    def __getitem__(self, index: Any) -> Pose:
        return Pose(self.position[index], self.rotation[index])

    def __setitem__(self, index: Any, other: Pose) -> None:
        self.position[index], self.rotation[index] = other.position, other.rotation


def continuous(quaternions: Array) -> Array:
    """The same orientations (samples, 4), each with the sign that lies nearer to the one before."""
    neighbours = in_parts(quaternions[1:]), in_parts(quaternions[:-1])
    flips = np.concatenate(on_threads(lambda this, last: np.einsum("ij,ij->i", this, last) < 0, *neighbours))
    return quaternions * np.where(np.r_[0, flips.cumsum()] % 2, -1.0, 1.0)[:, None] if flips.any() else quaternions
