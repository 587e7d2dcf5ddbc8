"""Reads the arm and its force sensor each tick, and notices when either cannot be believed."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

from deftouch.contact.payload import Compensator
from deftouch.core.arrays import Array, norm, peak_of_moving_mean
from deftouch.core.devices import Arm, ForceSensor, Stopped
from deftouch.core.pose import Pose
from deftouch.core.signals import FORCE_WINDOW
from deftouch.data.robot_file import RobotSpec

TARE_TIME = 0.2
JUMP, TURN_JUMP, MAX_TURN_RATE = 0.002, 0.02, 4.0
"""What a pose may change by between two readings, beyond what its speed explains [m, rad, rad/s]."""
LEAST_REPEATS = 4
_BLAMED = {"arm_fault": "The arm", "sensor_silent": "The force sensor", "gripper_fault": "The gripper"}
_ONE = np.arange(1)


@contextmanager
def faulting(cause: str) -> Iterator[None]:
    """Around a call into a driver."""
    try:
        yield
    except Stopped:
        raise
    except Exception as error:
        raise Stopped(cause, f"{_BLAMED[cause]}'s driver gave {type(error).__name__}: {error}") from error


class Sensing:
    """The tool is the robot file's. Each reading raises `Stopped` at a fault, and keeps the last good value."""

    def __init__(self, robot: RobotSpec, arm: Arm, sensor: ForceSensor | None) -> None:
        self._robot, self._arm, self._sensor, self._tick = robot, arm, sensor, 1 / arm.rate
        to_tool, force = robot.tool.inverse(), robot.force
        self._compensator = Compensator(
            to_tool @ force.mount, force.payload or 0.0, to_tool.apply(force.payload_centre), 1
        )
        self._raw: deque[Array] = deque([np.zeros(6)], round(TARE_TIME / self._tick))
        self._wrenches: deque[Array] = deque([np.zeros(6)], self._raw.maxlen)
        self._window = max(round(FORCE_WINDOW / self._tick), 1)
        self._last_sample, self._repeats = np.zeros(6), 0
        self._heard = self._changed = self._located = np.nan
        self.brief_mean = np.zeros(6)
        """The wrench over the last 10 ms."""
        self.tool = Pose.at(np.zeros(3))
        """Within the base."""
        self.samples, self.peak_force = 0, 0.0

    def forgive_pause(self) -> None:
        """After a call that kept the ticks waiting."""
        self._heard = self._changed = self._located = np.nan

    def read_pose(self, now: float, speed: float) -> None:
        """`speed` is the most that the tool can truly be moving at."""
        with faulting("arm_fault"):
            tool = self._arm.read_flange() @ self._robot.tool
        if not np.isfinite(tool.as_nine()).all():
            raise Stopped("bad_reading", "The arm's pose is not finite.")
        elapsed, moved = max(now - self._located, self._tick), self.tool.error_to(tool)
        self.tool, self._located = tool, now
        if norm(moved[:3]) > JUMP + speed * elapsed or norm(moved[3:]) > TURN_JUMP + MAX_TURN_RATE * elapsed:
            by = f"{norm(moved[:3]) * 1e3:.1f} mm and {np.degrees(norm(moved[3:])):.1f} degrees"
            raise Stopped("pose_jump", f"The pose changed by {by} in {elapsed * 1e3:.0f} ms.")

    def read_force(self, now: float) -> tuple[Array, Array, Array]:
        """The new samples' times, and their raw and compensated values."""
        with faulting("sensor_silent"):
            raw = (
                np.zeros((0, 6))
                if self._sensor is None
                else np.array(self._sensor.read_wrenches(), float).reshape(-1, 6)
            )
        since = now - self._tick if np.isnan(self._heard) else self._heard
        self._watch(now, raw)
        if not len(raw):
            self._raw.append(self._raw[-1])
            self._wrenches.append(self._wrenches[-1])
            return raw[:, 0], raw, raw
        self.samples += len(raw)
        raw = self._robot.force.sign * raw
        wrenches = self._compensator.compensate(_ONE, raw[None], self._up)[0]
        self._raw.append(raw.mean(axis=0))
        self._wrenches.append(wrenches.mean(axis=0))
        self.brief_mean = sum(islice(reversed(self._wrenches), self._window), np.zeros(6)) / self._window
        self.peak_force = max(self.peak_force, float(norm(self.brief_mean[:3])))
        return now - (now - since) / len(raw) * np.arange(len(raw))[::-1], raw, wrenches

    def tare(self) -> None:
        """Take the last moments, which were at rest, as zero."""
        raw = np.array(self._raw)[None]
        self._compensator.tare(_ONE, raw, self._up)
        self._wrenches.extend(self._compensator.compensate(_ONE, raw, self._up)[0])
        self.brief_mean, self.peak_force = np.zeros(6), 0.0

    @property
    def wrench(self) -> Array:
        """This tick's."""
        return self._wrenches[-1]

    @property
    def raw(self) -> Array:
        """(ticks, 6) over the last moments, along the sensor's axes, with weight and bias."""
        return np.array(self._raw)

    def over(self, period: float) -> tuple[Array, float]:
        """The mean wrench, and the largest force that lasted 10 ms."""
        recent = np.array(self._wrenches)[-max(round(period / self._tick), 1) :]
        window = min(self._window, len(recent))
        return recent.mean(axis=0), float(peak_of_moving_mean(recent[:, :3], window))

    @property
    def _up(self) -> Array:
        return (self._robot.up @ self.tool.rotation)[None]

    def _watch(self, now: float, raw: Array) -> None:
        timeout = self._robot.limits.sensor_timeout - 1e-9
        if np.isnan(self._heard):
            self._heard = self._changed = now - self._tick
        if not len(raw):
            if now - self._heard >= timeout:
                raise Stopped("sensor_silent", f"No force has come for {(now - self._heard) * 1e3:.0f} ms.")
            return
        self._heard = now
        if not np.isfinite(raw).all():
            raise Stopped("bad_reading", "The force is not finite.")
        if (np.abs(raw) >= self._robot.force.range).any():
            raise Stopped("sensor_saturated", "A reading is at the end of the sensor's range.")
        if (raw != self._last_sample).any():
            self._last_sample, self._changed, self._repeats = raw[-1], now, 0
        elif (repeats := self._repeats + len(raw)) >= LEAST_REPEATS and now - self._changed >= timeout:
            raise Stopped("sensor_frozen", f"The force has not changed for {(now - self._changed) * 1e3:.0f} ms.")
        else:
            self._repeats = repeats
