"""What a wrist sensor's readings say about its payload, its bias and its axes."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deftouch.contact.payload import GRAVITY
from deftouch.core.arrays import Array, norm

LEAST_MASS = 0.05
"""Any lighter, and its centre cannot be found [kg]."""
SNAP_DEGREES = 15.0


class Payload(NamedTuple):
    mass: float
    centre: Array
    """In the sensor's frame [m]."""
    bias: Array
    misfit: float
    """The root mean square of the force that is left unexplained [N]."""


def fit_payload(up: Array, raw: Array, time: Array) -> Payload:
    """From readings (poses, 6) at rest, with `up` (poses, 3) along the sensor's axes. The bias may drift steadily."""
    pull = -GRAVITY * up
    offsets = np.kron(np.column_stack([np.ones(len(time)), time - time[-1]]), np.eye(3))
    weighing = np.c_[pull.ravel(), offsets]
    mass, *force_bias = forces = np.linalg.lstsq(weighing, raw[:, :3].ravel())[0]
    levers = np.cross(np.eye(3), pull[:, None]).swapaxes(1, 2).reshape(-1, 3)
    moment, torque_bias, _ = np.linalg.lstsq(np.c_[levers, offsets], raw[:, 3:].ravel())[0].reshape(3, 3)
    misfit = float(np.sqrt(np.mean((weighing @ forces - raw[:, :3].ravel()) ** 2)))
    centre = moment / mass if abs(mass) > LEAST_MASS else np.zeros(3)
    return Payload(float(mass), centre, np.r_[force_bias[:3], torque_bias], misfit)


def fit_axes(pushed: Array, read: Array) -> tuple[int, Array]:
    """The sign, and the roll, pitch and yaw [degrees], that take three readings to the ways that they were pushed."""
    sign = 1 if np.linalg.det(pushed) * np.linalg.det(read) > 0 else -1
    turn = Rotation.align_vectors(pushed, sign * read / norm(read)[:, None])[0]
    return sign, np.round(
        turn.as_euler("xyz", degrees=True, suppress_warnings=True) / SNAP_DEGREES
    ) * SNAP_DEGREES + 0.0
