"""A person's hand as a policy, so that it passes through the same loop and the same guard."""

from collections.abc import Callable

import numpy as np

from deftouch.core.arrays import clip_norm, rotate
from deftouch.core.control_spec import ControlSpec
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.robots.teleop.console import Hand

SPEED_SHARE, FORCE_SHARE = 0.3, 0.75
"""Of the limits."""
TURN_RATE, LOADING_RATE = 0.6, 8.0
"""[rad/s], and how fast the pressing force may be raised [N/s]."""
TOUCH_FORCE = 1.0
TRACKING_SCALE = 0.5
"""Of a tracked controller's shift, so that a millimetre, which is a newton, takes a steady hand and not a surgeon's."""


class Steering:
    def __init__(self, hand: Callable[[], Hand], finished: Callable[[], bool], control: ControlSpec) -> None:
        self._hand, self._finished, self._control = hand, finished, control

    def reset(self, count: int) -> None:
        self._anchor: Pose | None = None

    def act(self, observation: Observation) -> Action:
        hand, setpoint, grip = self._hand(), observation.command.setpoint, observation.command.grip
        if hand.hold:
            self._anchor = self._anchor or setpoint
            setpoint = self._moved(setpoint, self._anchor, hand, observation)
            grip = grip if hand.grip is None else np.array([float(hand.grip)])
        elif self._anchor is not None:  # Letting go ends the pull, and so both the motion and the force.
            self._anchor, setpoint = None, observation.pose
        return Action(setpoint, grip, np.array([self._finished()]))

    def _moved(self, setpoint: Pose, anchor: Pose, hand: Hand, observation: Observation) -> Pose:
        period, gains, limits, pose = self._control.period, self._control.gains, self._control.limits, observation.pose
        speed = SPEED_SHARE * limits.speed
        twist = hand.twist * np.repeat([speed, TURN_RATE], 3)
        if hand.offset is not None:
            goal = anchor.moved((hand.offset * np.repeat([TRACKING_SCALE, 1.0], 3))[None])
            twist = setpoint.error_to(goal)[0] / period
        twist = np.r_[clip_norm(twist[:3], speed), clip_norm(twist[3:], TURN_RATE)]
        if rotate(pose.rotation[0], observation.wrench[0, :3])[2] > TOUCH_FORCE and twist[2] < 0:
            twist[2] *= min(LOADING_RATE / gains.stiffness / speed, 1.0)
        moved = setpoint.moved(twist[None] * period)
        lead = clip_norm(moved.position - pose.position, FORCE_SHARE * limits.force / gains.stiffness)
        return Pose(pose.position + lead, moved.rotation)
