"""An arm with its sensors, its servo, its latch and its log. Whoever holds it calls `tick` at the arm's rate."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.control.guard import WORKSPACE_MARGIN
from deftouch.control.relief import Relief
from deftouch.control.servo import Job, Servo
from deftouch.control.timeline import Chunk
from deftouch.core.arrays import Array, norm
from deftouch.core.devices import Guidable, Stopped
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.core.wrench import rotate_wrench
from deftouch.data.robot_file import RobotSpec
from deftouch.robots.devices import open_devices
from deftouch.robots.gripping import Gripping
from deftouch.robots.sensing import Sensing, faulting
from deftouch.robots.station_log import StationLog

MAX_LAG, MAX_TURN_LAG = 0.02, 0.3
"""Of the arm behind its goal [m, rad]."""
GUIDED_SPEED = 3.0


@dataclass(frozen=True)
class Status:
    time: float
    tool: Pose
    """Within the base."""
    wrench: Array
    """Over the last 50 ms, along the tool's axes."""
    raw: Array
    """(ticks, 6): the force sensor's last moments."""
    samples: int
    """How many it has given in all."""
    peak_force: float
    """Over 10 ms, since the last tare."""
    ticks: int
    opening: float | None
    closed: bool
    stop: Stopped | None
    """What is latched."""
    trouble: Stopped | None
    """What is wrong now."""
    moving: bool


class Station:
    def __init__(self, robot: RobotSpec, *, real_time: bool, arm_only: bool = False) -> None:
        self._robot = robot
        with ExitStack() as closing:
            devices = open_devices(robot, closing, arm_only=arm_only)
            self._arm, self._driver, self.tick_time = devices.arm, devices.driver, 1 / devices.arm.rate
            self._sensing, self._gripping = Sensing(robot, devices.arm, devices.force), None
            if devices.gripper is not None:
                with faulting("gripper_fault"):
                    self._gripping = Gripping(devices.gripper, threaded=real_time and not self.simulated())
                closing.callback(self._gripping.close)
            self._closing = closing.pop_all()
        self._arm_only = arm_only
        self._job: Job | None = None
        self._servo: Servo | None = None
        self._relief: Relief | None = None
        self._stop: Stopped | None = None
        self._trouble: Stopped | None = None
        self.log = StationLog()
        self.moving, self._fresh = False, False
        self._now, self._ticks = 0.0, 0
        self._goal = Pose.at(np.zeros(3))
        """The last one sent: the robot file's tool, within the base."""

    def tick(self, now: float) -> None:
        if self._fresh:  # Starting an arm can take seconds, which are nobody's silence.
            self._fresh, self._now = False, now
            self._sensing.forgive_pause()
            self.release()
        self._now, self._ticks = now, self._ticks + 1
        felt = self._sense()
        try:
            if self._servo is not None:
                self._drive(self._servo)
        except Stopped as fault:
            self.stop(fault.cause, fault.detail)
        if self._relief is not None:
            self._relieve(self._relief, felt)

    def engage(self, job: Job) -> None:
        """Start to move, from the measured pose, or go on under another job."""
        if (refusal := self._stop or self._trouble) is not None:
            raise refusal
        if not self.moving:
            self._start(job)
        self._job, self._fresh = job, self._fresh or not self.moving
        self._from_base, self._turn = job.target.inverse(), Pose(np.zeros(3), job.tool_turn)
        self.moving = True
        if not job.guided:
            self._servo = Servo(job, self.tick_time, self._in_job(self._goal), self._pose, self._grip, self._now)

    def follow(self, chunk: Chunk) -> int:
        """Returns how many of its actions were late."""
        try:
            return 0 if self._servo is None else self._servo.follow(chunk, self._now)
        except Stopped as fault:
            self.stop(fault.cause, fault.detail)
            return 0

    def release(self) -> None:
        if self._servo is not None:
            self._servo.release(self._pose, self._now)

    def halt(self) -> None:
        """End the motion where it is."""
        self._servo = self._relief = None
        if self.moving:
            self.moving, self._fresh = False, True
            try:
                with faulting("arm_fault"):
                    self._arm.halt()
            except Stopped as fault:
                self.stop(fault.cause, fault.detail)

    def stop(self, cause: str, detail: str = "") -> None:
        """Relieve the contact, leave the gripper, and refuse to move until `reset`."""
        if self._stop is not None:
            return
        self._stop = Stopped(cause, detail)
        if self._gripping is not None:
            self._gripping.drop_opening()
        self.log.note_stop(self._stop, self._now)
        if self._servo is not None and cause != "arm_fault":
            self._relief = self._servo.relief(self._along_job(self._sensing.brief_mean))
        self._servo = None
        if self._relief is None:
            self.halt()

    def reset(self) -> None:
        self.halt()
        with faulting("arm_fault"):
            self._arm.clear()
        self._stop, self._fresh = None, True

    def tare(self) -> None:
        self._sensing.tare()

    def grip(self, closed: bool) -> None:
        if self._stop is not None:
            raise self._stop
        if self._gripping is None:
            raise DeftouchError("The robot file has no [gripper].")
        self._gripping.order(closed)

    def status(self) -> Status:
        sensing, opening = self._sensing, None if self._gripping is None else self._gripping.opening
        return Status(
            time=self._now,
            tool=sensing.tool,
            wrench=sensing.over(0.05)[0],
            raw=sensing.raw,
            samples=sensing.samples,
            peak_force=sensing.peak_force,
            ticks=self._ticks,
            opening=opening,
            closed=bool(self._grip),
            stop=self._stop,
            trouble=self._trouble,
            moving=self.moving,
        )

    def observe(self) -> tuple[float, Observation, Stopped | None]:
        """The time, the readings over the last period in the job's frames, and any stop."""
        assert self._job is not None
        wrench, peak = self._sensing.over(self._job.control.period)
        command = Action(self._pose, np.array([self._grip]), np.zeros(1, bool))
        opening = None if self._gripping is None else np.array([self._gripping.opening])
        return (
            self._now,
            Observation(self._pose, self._along_job(wrench)[None], np.array([peak]), command, opening),
            self._stop,
        )

    def open_log(self, folder: Path, origin: float) -> None:
        self.log.begin(folder, origin)
        if not self.moving:  # Nothing is logged in the last job's frames.
            self._job, self._fresh = None, True

    def prefix_log(self, prefix: str) -> None:
        self.log.prefix = prefix

    def close_log(self) -> tuple[bool, Exception | None]:
        return self.log.end()

    def simulated(self) -> bool:
        return hasattr(self._driver, "simulated_world")

    def guidable(self) -> bool:
        return isinstance(self._driver, Guidable)

    def world(self, method: str, *arguments: Any, **options: Any) -> Any:
        """A call to a simulated arm's world, which may move the arm, or take a while."""
        self._fresh |= method != "body_poses"
        return getattr(self._driver.simulated_world, method)(*arguments, **options)

    def close(self) -> None:
        self.halt()
        self.log.close()
        self._closing.close()

    @property
    def _pose(self) -> Pose:
        return self._in_job(self._sensing.tool)

    @property
    def _grip(self) -> float:
        return 1.0 if self._gripping is None else float(self._gripping.closed)

    @property
    def _is_logging(self) -> bool:
        """The log is in a job's frames."""
        return self.log.journal is not None and self._job is not None

    def _in_job(self, tool: Pose) -> Pose:
        return (self._from_base @ tool @ self._turn)[None]

    def _along_job(self, wrench: Array) -> Array:
        return rotate_wrench(self._turn.rotation.T, wrench)

    def _start(self, job: Job) -> None:
        try:
            with faulting("arm_fault"):
                self._driver.guide() if job.guided else self._arm.start()
            self._sensing.forgive_pause()
            self._sensing.read_pose(self._now, np.inf)
        except Stopped:
            with suppress(Exception):
                self._arm.halt()
            raise
        self._goal = self._sensing.tool
        if self._gripping is not None:
            self._gripping.notice()

    def _sense(self) -> bool:
        """Returns whether the force can be believed."""
        faults, felt, guided = [], False, self._job is not None and self._job.guided
        try:
            speed = GUIDED_SPEED if guided else 2 * self._robot.limits.speed
            self._sensing.read_pose(self._now, speed if self.moving else np.inf)
        except Stopped as fault:
            faults.append(fault)
        try:
            if not self._arm_only:
                self._log_force(*self._sensing.read_force(self._now))
            felt = True
            if self._gripping is not None and self._gripping.tick(self._now):
                self._log("opening", np.array([self._gripping.opening]))
        except Stopped as fault:
            faults.append(fault)
        if self._is_logging:
            self._log("pose", self._pose.as_vector())
            faults += filter(None, [self.log.fault])
        self._trouble = next((one for one in faults if self.moving or one.cause != "pose_jump"), None)
        if self._trouble is not None and self.moving:
            self.stop(self._trouble.cause, self._trouble.detail)
        return felt

    def _drive(self, servo: Servo) -> None:
        limits, sensing, pose = self._robot.limits, self._sensing, self._pose
        if (silence := servo.unheard_for(self._now)) > limits.action_timeout + 1e-9:
            raise Stopped("policy_silent", f"No action has come in time for {silence * 1e3:.0f} ms.")
        if norm(sensing.tool.position - limits.nearest(sensing.tool.position)) > WORKSPACE_MARGIN:
            raise Stopped("out_of_workspace", "The tool is outside the robot file's workspace.")
        lag = pose.error_to(servo.goal)[0]
        if norm(lag[:3]) > MAX_LAG or norm(lag[3:]) > MAX_TURN_LAG:
            raise Stopped("not_following", f"The arm is {norm(lag[:3]) * 1e3:.0f} mm from its goal.")
        last = servo.goal
        servo.advance(self._now, pose, self._along_job(sensing.wrench), float(norm(sensing.brief_mean[:3])))
        try:
            if self._send(servo.goal):
                servo.restrain(self._in_job(self._goal))
        except Stopped:
            servo.restrain(last)
            raise
        if self._gripping is not None:
            self._gripping.closed = bool(servo.sent.grip[0] > 0.5)
        self._log("setpoint", servo.sent.setpoint.as_vector())

    def _relieve(self, relief: Relief, felt: bool) -> None:
        with suppress(Stopped):  # An arm that takes no more commands can only be halted.
            if (goal := relief.advance(self._along_job(self._sensing.brief_mean) if felt else None)) is not None:
                self._send(goal)
                return
        self.halt()

    def _send(self, goal: Pose) -> bool:
        """Returns whether the robot's workspace held it back."""
        assert self._job is not None
        tool, limits, last = self._job.target @ goal[0] @ self._turn.inverse(), self._robot.limits, self._goal.position
        inside = np.clip(tool.position, np.minimum(limits.workspace_low, last), np.maximum(limits.workspace_high, last))
        with faulting("arm_fault"):
            self._arm.move_flange(Pose(inside, tool.rotation) @ self._robot.tool.inverse())
        self._goal = Pose(inside, tool.rotation)
        self._log("goal", goal.as_vector())
        return bool((inside != tool.position).any())

    def _log(self, name: str, values: Array, time: Array | None = None) -> None:
        if self._is_logging:
            self.log.append(name, self._now if time is None else time, values)

    def _log_force(self, time: Array, raw: Array, wrenches: Array) -> None:
        if len(time) and self._is_logging:
            self._log("raw_wrench", raw, time)
            self._log("wrench", self._along_job(wrenches), time)
