"""The tests that every driver must pass, run on the robot itself by `deftouch check ROBOT.toml`.

The arm never yields to the force here, since the sensor's axes are among the things in doubt.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.contact.sensor_fit import fit_axes, fit_payload
from deftouch.control.identification import tracking_lag
from deftouch.control.servo import Job
from deftouch.control.travel import glide, hold, travel_control
from deftouch.core.arrays import Array, norm
from deftouch.core.control_spec import ControlSpec, Gains, Limits
from deftouch.core.devices import Stopped
from deftouch.core.pose import Pose
from deftouch.core.signals import TACTILE_SHAPE
from deftouch.data.journal import read_journal, write_labels
from deftouch.data.robot_file import RobotSpec
from deftouch.robots.feeds import TACTILE, Feeds
from deftouch.robots.live import LiveRobot
from deftouch.robots.station import Status

WATCH_TIME, SETTLE_TIME = 1.0, 0.5
NUDGE, TILT = 0.003, np.radians(15.0)
STOP_FORCE = 25.0
LEAST_RATE_SHARE, LEAST_FORCE_RATE, MOST_NOISE = 0.9, 100.0, 1.0
STILL_WITHIN, MOST_MISFIT = 0.0005, 0.5
GOOD_LATENCY, MOST_LATENCY = 0.012, 0.04
PUSH_FORCE, PUSH_TIMEOUT, PUSH_WITHIN = 4.0, 30.0, np.radians(30.0)
PUSHES = ("along the base's +x", "along the base's +y", "along the base's +z")
_POSES = TILT * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 0]])
type Push = Callable[[str, Array], None]
"""Has someone push the tool: it is given the words for it, and the direction within the base, or zeros to let go."""


class Conformance:
    """Each test adds to `measured` and `tests`. `lines` are those that the robot file should have under [force]."""

    def __init__(self, spec: RobotSpec, robot: LiveRobot, feeds: Feeds) -> None:
        self._spec, self._robot, self._feeds, self._clock = spec, robot, feeds, robot.link.clock
        self.measured: dict[str, Any] = {}
        self.tests: list[dict[str, Any]] = []
        self.lines: list[str] = []
        self.warnings: list[str] = []
        limits = Limits(0.0, min(0.05, spec.limits.speed), 0.02, 0.2, (0.0,) * 3, (0.0,) * 3)
        stiff = ControlSpec(0.05, Gains(1000.0, 200.0, 15.0, 3.0), limits)
        self._control = travel_control(stiff, min(STOP_FORCE, spec.limits.force))

    def watch_at_rest(self) -> None:
        before, frames = self._status(), dict(self._feeds.counts)
        after = self._status(WATCH_TIME)
        elapsed, rate = after.time - before.time, 1 / self._robot.link.tick_time
        arm_rate, force_rate = (after.ticks - before.ticks) / elapsed, (after.samples - before.samples) / elapsed
        noise, moved = (
            float(after.raw[:, :3].std(axis=0).max()),
            float(norm(after.tool.position - before.tool.position)),
        )
        inside = (after.tool.position == self._spec.limits.nearest(after.tool.position)).all()
        self.measured |= {"arm_rate_hz": arm_rate, "force_rate_hz": force_rate, "noise_n": noise}
        self._note("readings", after.trouble is None, str(after.trouble or "every device answers"))
        self._note("arm rate", arm_rate >= LEAST_RATE_SHARE * rate, f"{arm_rate:.0f} of {rate:.0f} Hz")
        self._note("force rate", force_rate >= LEAST_RATE_SHARE * LEAST_FORCE_RATE, f"{force_rate:.0f} Hz")
        self._note("force noise", noise < MOST_NOISE, f"{noise:.2f} N at rest")
        self._note(
            "pose",
            moved < STILL_WITHIN and np.isclose(np.linalg.det(after.tool.rotation), 1.0),
            f"strays {moved * 1e3:.2f} mm at rest",
        )
        self._note("workspace", inside, f"the tool is at {(after.tool.position * 1e3).round().tolist()} mm")
        if after.opening is not None:
            self._note("gripper", 0 <= after.opening < 0.25, f"open by {after.opening * 1e3:.1f} mm")
        for name, frame in self._feeds.frames.items():
            frame_rate = self.measured[f"{name}_rate_hz"] = (self._feeds.counts[name] - frames[name]) / elapsed
            sound = (
                frame.shape[1:] == TACTILE_SHAPE
                if name == TACTILE
                else frame.dtype == np.uint8 and frame.shape[2:] == (3,)
            )
            self._note(name, sound and frame_rate >= 2, f"{frame.shape} at {frame_rate:.0f} Hz")

    def push_tool(self, push: Push) -> bool:
        """Returns whether the sensor feels force at all, and so can guard a move."""
        read, flange = [], (self._status().tool @ self._spec.tool.inverse()).rotation
        for words, way in zip(PUSHES, np.eye(3), strict=True):
            rest = self._status(SETTLE_TIME).raw.mean(axis=0)
            push(f"Push the tool {words} with about 10 N, and hold it.", way)
            felt = self._await_force(rest, pushed=True)
            push("Let go.", 0 * way)
            if felt is None or self._await_force(rest, pushed=False) is None:
                self._note("axes and sign", False, f"no push {words} began and ended within {PUSH_TIMEOUT:g} s")
                return False
            read.append(felt / norm(felt))
        worst = float(np.arccos(np.clip(np.diag(read @ (flange @ self._spec.force.mount.rotation).T).min(), -1, 1)))
        self.measured["push_error_deg"] = float(np.degrees(worst))
        self._note("axes and sign", worst < PUSH_WITHIN, f"pushes were read up to {np.degrees(worst):.0f} degrees off")
        if worst >= PUSH_WITHIN:
            sign, angles = fit_axes(flange, self._spec.force.sign * np.array(read))
            self.lines += [f"sign = {sign}", f"rotation_deg = {angles.tolist()}"]
        return True

    def move(self) -> None:
        robot, home = self._robot, self._status(SETTLE_TIME).tool
        job = Job(home, self._control, np.eye(3), compliant=False)
        robot.link.call("tare")
        try:
            self._follow(job)
            self._weigh(job)
        except Stopped as error:
            stop = robot.stop(error)
            self._note("motion", False, f"stopped by {stop.cause}. {stop.detail}")

    def _follow(self, job: Job) -> None:
        robot, here = self._robot, Pose.at(np.zeros((1, 3)))
        with tempfile.TemporaryDirectory() as scratch:
            write_labels(Path(scratch), {})
            robot.link.call("open_log", Path(scratch), self._clock.now())
            try:
                robot.engage(job)
                jumped = float(norm(hold(robot, job.control, here, SETTLE_TIME).pose.position[0]))
                for height in (NUDGE, 0.0, NUDGE, 0.0):
                    hold(robot, job.control, Pose.at([[0.0, 0.0, height]]), SETTLE_TIME)
                robot.link.call("halt")
            finally:
                robot.close_log()
            streams = read_journal(Path(scratch)).streams
        latency, missed = tracking_lag([(streams["goal"], streams["pose"])])
        halted = self._status(SETTLE_TIME / 2).tool
        crept = float(norm(self._status(SETTLE_TIME).tool.position - halted.position))
        self.measured["latency_ms"] = latency * 1e3
        self._note("start", jumped < STILL_WITHIN, f"moves {jumped * 1e3:.2f} mm as it starts")
        self._note("following", missed < STILL_WITHIN, f"within {missed * 1e3:.2f} mm of its goals")
        self._note("latency", latency <= MOST_LATENCY, f"{latency * 1e3:.0f} ms beyond one tick")
        if GOOD_LATENCY < latency <= MOST_LATENCY:
            self.warnings.append(
                f"With {latency * 1e3:.0f} ms of latency, a rigid part strikes hard, and may trip the force limit."
            )
        self._note("halt", crept < STILL_WITHIN, f"moves {crept * 1e3:.2f} mm after a halt")

    def _weigh(self, job: Job) -> None:
        robot, force, rests = self._robot, self._spec.force, []
        robot.engage(job)
        for turn in _POSES:
            glide(robot, job.control, Pose.at(np.zeros(3), turn))
            hold(robot, job.control, robot.observe().pose, SETTLE_TIME)
            rests.append(self._status())
        robot.link.call("halt")
        to_sensor = self._spec.tool.inverse() @ force.mount
        up = np.array([self._spec.up @ (rest.tool @ to_sensor).rotation for rest in rests])
        payload = fit_payload(
            up, np.array([rest.raw.mean(axis=0) for rest in rests]), np.array([rest.time for rest in rests])
        )
        centre = (force.mount.apply(payload.centre) * 1e3).round(1).tolist()
        self.measured |= {"payload_kg": payload.mass, "payload_centre_mm": centre, "bias": payload.bias.tolist()}
        said = f"{payload.mass:.2f} kg, a bias of {norm(payload.bias[:3]):.1f} N, {payload.misfit:.2f} N unexplained"
        self._note("payload", payload.misfit < MOST_MISFIT, said)
        if not self.lines and (force.payload is None or abs(payload.mass - force.payload) > 0.1):
            self.lines += [f"payload_kg = {payload.mass:.3f}", f"payload_centre_mm = {centre}"]

    def _await_force(self, rest: Array, *, pushed: bool) -> Array | None:
        """The force above `rest`, once it has been over or under a push's for two looks running."""
        deadline, looks = self._clock.now() + PUSH_TIMEOUT, 0
        while self._clock.now() < deadline:
            force = (self._status(SETTLE_TIME / 2).raw.mean(axis=0) - rest)[:3]
            looks = (looks + 1) * bool(norm(force) > PUSH_FORCE if pushed else norm(force) < PUSH_FORCE / 4)
            if looks == 2:
                return force
        return None

    def _status(self, after: float = 0.0) -> Status:
        self._clock.sleep_until(self._clock.now() + after)
        return self._robot.link.call("status")

    def _note(self, name: str, passed: Any, found: str) -> None:
        self.tests.append({"name": name, "passed": bool(passed), "found": found})
