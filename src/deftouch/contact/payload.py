"""From a wrist sensor's raw reading to the wrench at the tool centre point."""

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.pose import Pose
from deftouch.core.wrench import transform_wrench

GRAVITY = 9.81


class Compensator:
    """Removes the tool's weight and the sensor's bias.

    Args:
        sensor: The sensor's frame within the tool's.
        mass: Of all that hangs on the sensor [kg].
        centre_of_mass: In the tool's frame [m].
        count: Batch size.
    """

    def __init__(self, sensor: Pose, mass: float, centre_of_mass: Array, count: int) -> None:
        # Both maps are linear, so they are kept as matrices that multiply rows.
        self._to_tool = transform_wrench(sensor, np.eye(6))
        self._weight = -mass * GRAVITY * transform_wrench(Pose.at(centre_of_mass), np.eye(6)[:3])
        self._bias = np.zeros((count, 6))

    def tare(self, ids: Array, raw: Array, up: Array) -> None:
        """Take readings made at rest in free space as zero."""
        self._bias[ids] = 0.0
        self._bias[ids] = self.compensate(ids, raw, up).mean(axis=1)

    def compensate(self, ids: Array, raw: Array, up: Array) -> Array:
        """`raw` (n, samples, 6) is the load on the sensor's tool side; `up` (n, 3) is along the tool's axes."""
        return raw @ self._to_tool - (up @ self._weight + self._bias[ids])[:, None]
