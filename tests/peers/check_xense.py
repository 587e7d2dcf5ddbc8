"""Holds the Xense driver's calls to the real xensesdk, in an environment that has it: `make check-xense`."""

import inspect
from unittest.mock import create_autospec, patch

import numpy as np
from xensesdk import Sensor

from deftouch.robots.drivers.xense import Xense

sensor = create_autospec(Sensor, instance=True)
sensor.selectSensorInfo.return_value = np.ones((35, 20, 3)), 1.0
signature = inspect.signature(Sensor.create)
with patch.object(Sensor, "create", lambda *arguments, **options: signature.bind(*arguments, **options) and sensor):
    driver = Xense("OG000001")
assert driver.read_frame().shape == (35, 20, 3)
driver.close()
sensor.selectSensorInfo.assert_called_once_with(Sensor.OutputType.Mesh3DFlow, Sensor.OutputType.TimeStamp)
sensor.release.assert_called_once_with()
