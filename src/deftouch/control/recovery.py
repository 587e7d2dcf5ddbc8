"""The commands that would have brought a recorded motion about, for demonstrations that hold none."""

import numpy as np

from deftouch.contact.stroke import runs_of
from deftouch.core.arrays import Array, norm
from deftouch.core.control_spec import Gains
from deftouch.core.pose import Pose
from deftouch.core.wrench import rotate_wrench

STILL_SPEED = 0.004
MIN_PAUSE, MIN_REACH = 0.25, 0.01
"""A pause for a grasp lasts this long [s], at least this far from where the tool started [m]."""
GRIP_LEAD = 0.1
"""How long before its effect shows a gripper was told [s]."""
GRIP_MOTION = 0.002


def recover_setpoints(pose: Pose, wrench: Array, gains: Gains, period: float) -> Pose:
    """Each period's set-point, from stiffness * (set-point - pose) + wrench = damping * velocity.

    `wrench[i]` is the mean over the period that ends at `pose[i]`, so a set-point answers for the next reading.
    """
    after = np.minimum(np.arange(len(wrench)) + 1, len(wrench) - 1)
    step, load = pose[after - 1].error_to(pose[after]), rotate_wrench(pose.rotation[after], wrench[after])
    return pose.moved(step / 2 + (gains.damping_per_axis() * step / period - load) / gains.stiffness_per_axis())


def grip_from_opening(opening: Array, period: float) -> Array:
    """Closed from just before the fingers start to close until just before they start to part."""
    change = np.diff(opening, append=opening[-1]) / period
    moving = np.flatnonzero(np.abs(change) > 2 * STILL_SPEED)
    if np.ptp(opening) < GRIP_MOTION or not len(moving):
        return np.ones(len(opening))
    closing = np.r_[change[moving[0]] > 0, change[moving] < 0]
    return closing[np.searchsorted(moving, np.arange(len(opening)) + round(GRIP_LEAD / period) - 1, "right")] * 1.0


def grasp_pause(position: Array, period: float) -> int | None:
    """When a hand that reached for something, on the way that `position` covers, began to close on it."""
    still = norm(np.diff(position, axis=0)) < STILL_SPEED * period
    pauses = [
        run.start
        for run in runs_of(still)
        if (run.stop - run.start) * period >= MIN_PAUSE and norm(position[run.start] - position[0]) >= MIN_REACH
    ]
    return max(pauses[0] - round(GRIP_LEAD / period), 0) if pauses else None
