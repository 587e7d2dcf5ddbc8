"""Universal Robots' arms and the e-Series' force sensor, through ur-rtde. Not tried on hardware."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.devices import Stopped
from deftouch.core.errors import needing_extra, require_range
from deftouch.core.pose import Pose
from deftouch.core.wrench import rotate_wrench
from deftouch.robots.drivers.freshness import Freshness

WATCHDOG_HZ = 10.0
LOOKAHEAD, GAIN = 0.03, 2000.0
"""The least lag that servoL allows, since all of it is inside the force loop."""


class UniversalRobot:
    """`controller_tcp` is the pendant's active tool centre point [m, rotation vector], which only a script can read."""

    def __init__(self, address: str, rate_hz: float = 250.0, controller_tcp: Sequence[float] = (0.0,) * 6) -> None:
        require_range("rate_hz", rate_hz, 100, 500)
        with needing_extra("ur", "The UR's driver"):
            import rtde_control
            import rtde_receive
        self.rate, self._address, self._stated_tcp = rate_hz, address, np.array(controller_tcp, float).reshape(6)
        self._tcp = Pose.at(self._stated_tcp[:3], self._stated_tcp[3:])
        self._open_control, self._receive = (
            rtde_control.RTDEControlInterface,
            rtde_receive.RTDEReceiveInterface(address),
        )
        self._control: Any = None
        self._freshness, self._new, self._guided = Freshness(rate_hz), False, False

    def start(self) -> None:
        self._control, self._guided = self._open_control(self._address), False
        if not np.allclose(active := self._control.getTCPOffset(), self._stated_tcp, atol=1e-4):
            line = f"controller_tcp = {np.round(active, 5).tolist()}"
            raise Stopped("arm_fault", f"The pendant has another TCP. Add {line}, and teach the targets again.")
        self._require(self._control.setWatchdog(WATCHDOG_HZ), "arm its watchdog")

    def guide(self) -> None:
        self.start()
        self._require(self._control.teachMode(), "enter freedrive")
        self._guided = True

    def halt(self) -> None:
        """The script ends too, or its watchdog would trip while the arm rests."""
        control, self._control = self._control, None
        if control is not None:
            try:
                if control.isProgramRunning():
                    control.endTeachMode() if self._guided else control.servoStop()
                    control.stopScript()
            finally:
                control.disconnect()

    def clear(self) -> None:
        """A protective stop is for a person to unlock, at the pendant."""
        if not self._receive.isConnected():
            self._receive.reconnect()

    def close(self) -> None:
        self.halt()
        self._receive.disconnect()

    def read_flange(self) -> Pose:
        self._new = self._freshness.is_new(self._receive.getTimestamp())
        if self._receive.isProtectiveStopped() or self._receive.isEmergencyStopped():
            raise Stopped("arm_fault", "The UR is in a protective or an emergency stop. Clear it at the pendant.")
        if self._control is not None and self._guided:
            self._require(self._control.kickWatchdog(), "stay in freedrive")
        pose = self._receive.getActualTCPPose()
        self._flange = Pose.at(pose[:3], pose[3:]) @ self._tcp.inverse()
        return self._flange

    def move_flange(self, goal: Pose) -> None:
        tcp = goal @ self._tcp
        pose = [*tcp.position.tolist(), *tcp.rotation_vector().tolist()]
        self._require(self._control.servoL(pose, 0.0, 0.0, 1 / self.rate, LOOKAHEAD, GAIN), "servo")

    def read_wrenches(self) -> Array:
        """Despite its name, the SDK's force is along the base's axes and about the flange."""
        if not self._new:
            return np.zeros((0, 6))
        self._new = False
        return rotate_wrench(self._flange.rotation.T, np.array([self._receive.getActualTCPForce()]))

    def _require(self, done: bool, what: str) -> None:
        if not done:
            raise Stopped("arm_fault", f"The UR would not {what}. Its program has ended, or the goal is out of reach.")


ARMS = {"ur": UniversalRobot}
