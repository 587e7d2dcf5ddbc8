"""Wrenches: (..., 6) arrays of force [N], then torque [N m].

Unless its name says otherwise, a wrench is what the environment exerts on the tool, along the tool's axes, about the
tool centre point, without payload or bias.
"""

import numpy as np

from deftouch.core.arrays import Array, rotate
from deftouch.core.pose import Pose


def rotate_wrench(rotation: Array, wrench: Array) -> Array:
    """The same load about the same point, along the parent's axes."""
    rotated = rotate(rotation[..., None, :, :], wrench.reshape(*wrench.shape[:-1], 2, 3))
    return rotated.reshape(*rotated.shape[:-2], 6)


def transform_wrench(frame: Pose, wrench: Array) -> Array:
    """A load given in `frame`, expressed in the frame's parent and about the parent's origin."""
    moved = rotate_wrench(frame.rotation, wrench)
    moved[..., 3:] += np.cross(frame.position, moved[..., :3])
    return moved
