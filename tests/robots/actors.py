"""Policies and a driver that misbehave on cue. Commands load them as `actors:Name`."""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from deftouch.core.devices import Stopped
from deftouch.core.pose import Pose
from deftouch.core.signals import Action
from deftouch.sim.driver import SimulatedArm

BESIDE_THE_HOLE = 0.008


class Press:
    """Comes down beside the hole and presses with 12 N. Once it has, `cue` is called at each step, and may answer."""

    def __init__(self, cue=None):
        self._cue = cue

    def reset(self, count):
        self._steps_pressing = 0

    def act(self, observation):
        force, height = observation.wrench[0, 2], observation.pose.position[0, 2]
        self._steps_pressing += force > 10 or self._steps_pressing > 0
        pull = 12.0 if force > 1 else 6.0
        action = Action(
            Pose.at([[BESIDE_THE_HOLE, 0.0, height - pull * 1e-3]]), observation.command.grip, np.zeros(1, bool)
        )
        return (self._cue and self._steps_pressing > 3 and self._cue(action)) or action


def announce(action=None):
    """Leaves the time of the cue where a test in another process can see it."""
    path = Path(os.environ["CUE_FILE"])
    if not path.exists():
        (draft := path.with_suffix(".draft")).write_text(repr(time.time()))
        draft.replace(path)


def pressing():
    return Press(announce)


def hanging():
    return Press(lambda action: announce() or time.sleep(1000))


def dying():
    return Press(lambda action: announce() or 1 / 0)


def wild():
    return Press(lambda action: announce() or replace(action, setpoint=Pose.at([[np.nan, 0.0, 0.0]])))


class SecondTime(Press):
    """Ends its first trial at once, and presses in its second."""

    trials = 0

    def __init__(self):
        super().__init__(announce)

    def reset(self, count):
        super().reset(count)
        self.trials += 1

    def act(self, observation):
        return replace(super().act(observation), done=np.array([self.trials == 1]))


class FlippedSensor(SimulatedArm):
    def read_wrenches(self):
        return -super().read_wrenches()


class FaultyArm(SimulatedArm):
    """Develops its fault once it has been pressed on for half a second."""

    __signature__ = None

    def __init__(self, fault: str):
        super().__init__()
        self._fault, self._ticks, self._last = fault, 0, None

    def _has(self, fault):
        return self._fault == fault and self._ticks > 100

    def read_flange(self):
        flange, rig = super().read_flange(), self.world.rig
        self._ticks += self._ticks > 0 or rig.sensor("contact", rig.batch.sensordata)[0, 2] > 10
        if self._ticks > 100:
            announce()
        if self._has("over_force"):
            self.world.push_tool(np.array([45.0, 0, 0]) * (self._ticks < 110))
        if self._has("arm_fault"):
            raise Stopped("arm_fault")
        return flange @ Pose.at([0.005 * self._has("pose_jump"), 0, 0])

    def move_flange(self, goal):
        if self._has("ik_failed"):
            self._fault = None
            raise Stopped("ik_failed")
        super().move_flange(goal)

    def read_wrenches(self):
        self._last = self._last if self._has("sensor_frozen") else super().read_wrenches()
        return self._last[: not self._has("sensor_silent")] + 200 * self._has("sensor_saturated")
