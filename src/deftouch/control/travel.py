"""Moves to and from the work, behind the guard."""

from dataclasses import replace

import numpy as np

from deftouch.core.arrays import Array, clip_norm, norm, rotate
from deftouch.core.control_spec import ControlSpec
from deftouch.core.devices import Stopped
from deftouch.core.pose import Pose
from deftouch.core.protocols import Robot
from deftouch.core.signals import Action, Observation

TRAVEL_SPEED, TURN_RATE = 0.04, 0.4
ARRIVAL_TIME = 0.25
ARRIVED_WITHIN, TURNED_WITHIN = 0.0007, 0.01
NEAR_ENOUGH, NEARLY_SQUARE = 0.005, 0.05
"""A sensor's drift holds the tool off its goal by up to this [m, rad]."""
LEAST_PROGRESS, STALL_TIME = 0.0005, 1.5
RADIUS = 0.05
"""Weighs a turn against a shift [m]."""
_GOING = np.zeros(1, bool)


def travel_control(control: ControlSpec, force: float) -> ControlSpec:
    """The task's gains under another force limit. The robot's own workspace is the only one."""
    everywhere = {"workspace_low": (-np.inf,) * 3, "workspace_high": (np.inf,) * 3, "turn_range": (-np.inf, np.inf)}
    return replace(control, limits=replace(control.limits, force=force, **everywhere))  # type: ignore[arg-type]


def glide(robot: Robot, control: ControlSpec, goal: Pose) -> None:
    """Go straight to `goal` through free space."""
    _move(robot, control, goal[None], np.ones(6), 0.0)


def lift(robot: Robot, control: ControlSpec, height: float, force: float) -> None:
    """Rise along the target's z, limp in every other way, pulling with up to `force` against what resists."""
    pose = robot.observe().pose
    if pose.position[0, 2] < height - ARRIVED_WITHIN:
        _move(robot, control, Pose(np.c_[pose.position[:, :2], height], pose.rotation), np.eye(6)[2], force)


def hold(robot: Robot, control: ControlSpec, setpoint: Pose, seconds: float, grip: float | None = None) -> Observation:
    for _ in range(max(round(seconds / control.period), 1)):
        kept = robot.observe().command.grip if grip is None else np.array([grip])
        robot.step(Action(setpoint, kept, _GOING), ~_GOING)
    return robot.observe()


def _move(robot: Robot, control: ControlSpec, goal: Pose, axes: Array, force: float) -> None:
    stiffness, damping = control.gains.stiffness_per_axis(), control.gains.damping_per_axis()
    speed, nearest, stalled = min(TRAVEL_SPEED, control.limits.speed), np.inf, 0.0
    while True:
        seen = robot.observe()
        error = seen.pose.error_to(goal)[0] * axes
        away, askew = float(norm(error[:3])), float(norm(error[3:]))
        stalled += control.period
        if away + RADIUS * askew < nearest - LEAST_PROGRESS:
            nearest, stalled = away + RADIUS * askew, 0.0
        if away < ARRIVED_WITHIN and askew < TURNED_WITHIN:
            return
        if stalled > STALL_TIME:
            if away < NEAR_ENOUGH and askew < NEARLY_SQUARE:
                return
            raise Stopped("blocked", f"The tool came to rest {away * 1e3:.0f} mm short of where it was going.")
        pull = (
            damping * np.r_[clip_norm(error[:3] / ARRIVAL_TIME, speed), clip_norm(error[3:] / ARRIVAL_TIME, TURN_RATE)]
        )
        if force:
            resisted = max(-rotate(seen.pose.rotation[0], seen.wrench[0, :3])[2], 0.0)
            pull[2] = min(pull[2] + resisted, force)
        robot.step(Action(seen.pose.moved((pull / stiffness)[None]), seen.command.grip, _GOING), ~_GOING)
