"""UFACTORY's xArm, its force sensor and its gripper, through xarm-python-sdk. Not tried on hardware."""

import time
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from deftouch.core.arrays import Array
from deftouch.core.devices import Stopped
from deftouch.core.errors import needing_extra, require_range
from deftouch.core.pose import Pose
from deftouch.core.signals import MAX_OPENING

POSITION_MODE, SERVO_MODE, TEACHING_MODE = 0, 1, 2
READY, PAUSED, STOPPED = 0, 3, 4
SERVO_TIMEOUT, USUAL_TIMEOUT = 0.04, 2.0
TIMED_OUT = 3
REPORT_TIME = 0.5
"""The SDK's cached state and offsets are reported five times a second."""
CAUSES = {21: "ik_failed", 23: "ik_failed", 50: "sensor_silent", 51: "sensor_silent", 53: "sensor_saturated"}
"""By the controller's error code."""
GRIPPER_PULSES, GRIPPER_STROKE = 850, 0.085


def _connect(address: str) -> Any:
    with needing_extra("xarm", "The xArm's driver"):
        from xarm.wrapper import XArmAPI
    # By default, a command to a paused arm waits for ever.
    return XArmAPI(address, is_radian=True, check_is_pause=False)


class XArm:
    def __init__(self, address: str, rate_hz: float = 200.0) -> None:
        require_range("rate_hz", rate_hz, 50, 250)
        self.rate, self._sdk = rate_hz, _connect(address)
        self._moving = self._sensing = False
        time.sleep(REPORT_TIME)

    def start(self) -> None:
        self._enter(SERVO_MODE)

    def guide(self) -> None:
        self._enter(TEACHING_MODE)

    def halt(self) -> None:
        if self._moving:
            self._moving = False
            self._sdk.set_state(STOPPED)
            self._sdk.set_timeout(USUAL_TIMEOUT)
            self._sdk.set_mode(POSITION_MODE)

    def clear(self) -> None:
        self._sdk.clean_warn()
        self._sdk.clean_error()
        self._sdk.get_err_warn_code()
        self._sensing = False

    def close(self) -> None:
        self.halt()
        self._sdk.disconnect()

    def read_flange(self) -> Pose:
        code, pose = self._sdk.get_position_aa()
        self._require(code, "reading the pose")
        if self._moving and self._sdk.state == PAUSED:
            raise Stopped("arm_fault", "The xArm was paused.")
        return Pose.at(np.array(pose[:3]) * 1e-3, pose[3:]) @ self._tcp().inverse()

    def move_flange(self, goal: Pose) -> None:
        tcp = goal @ self._tcp()
        self._require(self._sdk.set_servo_cartesian_aa([*tcp.position * 1e3, *tcp.rotation_vector()]), "servoing")

    def read_wrenches(self) -> Array:
        if not self._sensing:
            self._require(self._sdk.set_ft_sensor_enable(1), "enabling the force sensor")
            self._sensing = True
        code, wrench = self._sdk.get_ft_sensor_data()
        self._require(code, "reading the force")
        return np.array([wrench])

    def _tcp(self) -> Pose:
        """The controller's own tool centre point, which is left as the user set it."""
        offset = self._sdk.tcp_offset
        return Pose(np.array(offset[:3]) * 1e-3, Rotation.from_euler("xyz", offset[3:]).as_matrix())

    def _enter(self, mode: int) -> None:
        self._moving = True
        self._require(self._sdk.motion_enable(True), "enabling the motors")
        self._require(self._sdk.set_mode(mode), "changing mode")
        self._require(self._sdk.set_state(READY), "getting ready")
        self._sdk.set_timeout(SERVO_TIMEOUT)

    def _require(self, code: int, doing: str) -> None:
        """Calls that move nothing return 0 even while the controller has an error."""
        if code not in (0, TIMED_OUT) and self._sdk.connected:
            self._sdk.get_err_warn_code()
        if code or self._sdk.error_code:
            error = self._sdk.error_code
            raise Stopped(
                CAUSES.get(error, "arm_fault"), f"The xArm gave code {code} and error C{error} while {doing}."
            )


class XArmGripper:
    """It has a connection of its own, so that its slow bus never holds up the arm's commands."""

    def __init__(self, address: str, open_mm: float = MAX_OPENING * 1e3, speed_rpm: int = 2000) -> None:
        require_range("open_mm", open_mm, 5, GRIPPER_STROKE * 1e3)
        require_range("speed_rpm", speed_rpm, 100, 5000)
        self._sdk, self._speed, self.max_opening = _connect(address), speed_rpm, open_mm * 1e-3

    def read_opening(self) -> float:
        answer = self._sdk.get_gripper_position()
        # The SDK gives a bare code when the gripper has a fault.
        if not isinstance(answer, tuple) or answer[0] or answer[1] is None:
            raise Stopped("gripper_fault", f"The xArm's gripper answered {answer}.")
        return float(answer[1]) * GRIPPER_STROKE / GRIPPER_PULSES

    def grip(self, closed: bool) -> None:
        # Without wait_motion=False it waits for the arm to stand still.
        options = {"wait": False, "speed": self._speed, "auto_enable": True, "wait_motion": False}
        pulses = 0 if closed else round(self.max_opening / GRIPPER_STROKE * GRIPPER_PULSES)
        if code := self._sdk.set_gripper_position(pulses, **options):
            raise Stopped("gripper_fault", f"The xArm's gripper gave code {code}.")

    def close(self) -> None:
        self._sdk.disconnect()


ARMS = {"xarm": XArm}
GRIPPERS = {"xarm": XArmGripper}
