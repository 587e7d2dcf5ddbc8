"""Finds the turn in a log from other hardware, which does not say when its gripper held the object."""

from typing import NamedTuple

import numpy as np

from deftouch.core.arrays import Array, norm
from deftouch.core.errors import PromptError
from deftouch.core.pose import Pose

STRAY_ANGLE = np.radians(10.0)
MAX_LEAN = np.radians(25.0)
"""Of the turn's axis from the log's z."""
FREE_TORQUE, HOLDING_TORQUE = 0.02, 0.05
"""A log that shows over the second has no hold while it shows under the first [N m]."""
END_SHARE = 0.1
"""Of the angle, at either end, in which the tool may not have hold."""


class Turn(NamedTuple):
    angle: float
    """About z [rad]."""
    within: Array
    """Which steps are well within it."""
    has_free_part: bool


def single_turn(poses: Pose, torque: Array) -> Turn:
    """Each step between `poses` has a torque."""
    every_step, held = poses[:-1].error_to(poses[1:])[:, 3:], _held(torque)
    steps = every_step * held[:, None]
    total = steps.sum(axis=0)
    so_far = np.r_[0.0, steps[:, 2].cumsum()] * (-1.0 if total[2] < 0 else 1.0)
    if (back := (np.maximum.accumulate(so_far) - so_far).max()) > STRAY_ANGLE:
        raise PromptError(
            f"The tool turns both ways, by {np.degrees(back):.0f} degrees or more, and the recording does not say "
            "when it held the object. Cut it to the one turn."
        )
    if norm(total) < STRAY_ANGLE:
        raise PromptError(f"The tool turns by only {np.degrees(norm(total)):.0f} degrees, so it shows no turn to copy.")
    if norm(total[:2]) > np.sin(MAX_LEAN) * norm(total):
        raise PromptError(
            "The tool does not turn about the recording's z axis, so clockwise cannot be told from anticlockwise. "
            "Give its pose in a frame whose z points from the object to the hand."
        )
    share = so_far / so_far[-1]
    within = held & (share[1:] > END_SHARE) & (share[:-1] < 1 - END_SHARE)
    return Turn(float(total[2]), within, bool(np.abs(every_step[~held, 2]).sum() > STRAY_ANGLE / 2))


def _held(torque: Array) -> Array:
    """A small torque that both ends of the log share is the sensor's bias."""
    if norm(torque[0] - torque[-1]) < FREE_TORQUE and norm(torque[0]) < norm(torque).max() / 2:
        torque = torque - torque[0]
    return norm(torque) >= FREE_TORQUE * (norm(torque).max() > HOLDING_TORQUE)
