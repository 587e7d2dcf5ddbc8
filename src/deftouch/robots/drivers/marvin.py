"""One arm of a Tianji Marvin, by joint commands through pymarvin. Not tried on hardware."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.devices import Stopped
from deftouch.core.errors import needing_extra, require_choice, require_range
from deftouch.robots.drivers.freshness import Freshness

SIDES = ("A", "B")
POSITION_STATE, ERROR_STATE = 1, 100
FULL_SPEED = 100
"""Per cent. Less would make the controller plan a slow move to every tick's goal."""
SWITCH_TIME, BATCH_TIME, POLL_PERIOD = 3.0, 0.02, 0.0005


class Marvin:
    def __init__(self, address: str, side: str, rate_hz: float = 200.0) -> None:
        require_choice("side", side.upper(), SIDES)
        require_range("rate_hz", rate_hz, 50, 200)
        with needing_extra("marvin", "The Marvin's driver"):
            import pymarvin
        self.rate, self._side, self._sdk, self._record = rate_hz, side.upper(), pymarvin.Marvin_Robot(), pymarvin.DCSS()
        self._freshness, self._moving = Freshness(rate_hz), False
        self._wrenches = np.zeros((0, 6))
        if not self._sdk.connect(address):
            raise Stopped("arm_fault", f"No Marvin answers at {address}.")
        # UDP connects whether or not anything listens.
        self._await(lambda: self._subscribe()[1]["frame_serial"] != 0, "send its state")

    def start(self) -> None:
        """The goal is set first, or the arm would set off for whichever one it was last given."""
        self.move_joints(self.read_joints())
        with self._batch():
            self._sdk.set_vel_acc(self._side, FULL_SPEED, FULL_SPEED)
            self._sdk.set_state(self._side, POSITION_STATE)
        self._await(lambda: self._subscribe()[0]["cur_state"] == POSITION_STATE, "enter position control")
        self._moving = True

    def halt(self) -> None:
        """It holds its last goal."""
        self._moving = False

    def clear(self) -> None:
        with self._batch():
            self._sdk.clear_error(self._side)

    def close(self) -> None:
        self._sdk.release_robot()

    def read_joints(self) -> Array:
        state, output = self._subscribe()
        if (
            state["err_code"]
            or state["cur_state"] == ERROR_STATE
            or (self._moving and state["cur_state"] != POSITION_STATE)
        ):
            raise Stopped("arm_fault", f"The Marvin is in state {state['cur_state']}, with error {state['err_code']}.")
        if self._freshness.is_new(output["frame_serial"]):
            self._wrenches = np.array([output["est_cart_fn"]])
        return np.radians(output["fb_joint_pos"])

    def move_joints(self, angles: Array) -> None:
        with self._batch():
            self._sdk.set_joint_cmd_pose(self._side, np.degrees(angles).tolist())

    def read_wrenches(self) -> Array:
        """The controller's estimate from its joint torques. The SDK states neither its axes nor its sign."""
        wrenches, self._wrenches = self._wrenches, np.zeros((0, 6))
        return wrenches

    def _subscribe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        found, index = self._sdk.subscribe(self._record), SIDES.index(self._side)
        return found["states"][index], found["outputs"][index]

    @contextmanager
    def _batch(self) -> Iterator[None]:
        self._await(self._sdk.clear_set, "take a command", BATCH_TIME)
        yield
        if not self._sdk.send_cmd():
            raise Stopped("arm_fault", "The Marvin's SDK did not send a command.")

    def _await(self, reached: Callable[[], bool], what: str, patience: float = SWITCH_TIME) -> None:
        deadline = time.monotonic() + patience
        while not reached():
            if time.monotonic() > deadline:
                raise Stopped("arm_fault", f"The Marvin did not {what}.")
            time.sleep(POLL_PERIOD)


ARMS = {"marvin": Marvin}
