"""A Xense tactile sensor's map of displacement, through xensesdk. Not tried on hardware."""

import time

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import TACTILE_SHAPE

POLL_PERIOD, TIMEOUT = 0.005, 1.0


class Xense:
    """Its SDK states no unit for the map, so the map is kept in the sensor's own."""

    def __init__(self, serial: str) -> None:
        try:
            from xensesdk import Sensor
        except ModuleNotFoundError as error:
            # Its SDK needs an older NumPy than constraints.txt pins.
            raise DeftouchError(
                "The Xense driver needs xensesdk. In deftouch's checkout, run: pip install -e '.[xense]'"
            ) from error
        self._outputs = Sensor.OutputType.Mesh3DFlow, Sensor.OutputType.TimeStamp
        self._sensor, self._stamp = Sensor.create(serial), None

    def read_frame(self) -> Array:
        for _ in range(round(TIMEOUT / POLL_PERIOD)):
            flow, stamp = self._sensor.selectSensorInfo(*self._outputs)
            if flow is not None and stamp != self._stamp:
                self._stamp = stamp
                return np.array(flow, np.float32).reshape(TACTILE_SHAPE)
            time.sleep(POLL_PERIOD)
        raise TimeoutError("The Xense sensor has no new frame.")

    def close(self) -> None:
        self._sensor.release()


TACTILE_SENSORS = {"xense": Xense}
