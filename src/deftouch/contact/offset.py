"""Tells a sensor's bias, or a tool's weight, from contact in a recording that nobody tared."""

import numpy as np

from deftouch.contact.resampling import moving_mean
from deftouch.contact.stroke import MIN_CONTACT_TIME, STROKE_TRAVEL, SUSTAINED_TIME
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError

REST_TIME, REST_SPREAD = 0.2, 0.3
SURE_OFFSET = 1.5
"""A resting reading this small is an offset even if only one end of the recording shows it [N]."""
LIKELY_OFFSET = 2.6
"""A resting reading this small is an offset if both ends show it [N]."""
LINGER_TIME = 0.6
WANDER = 0.3
"""A hand that presses throughout may stray from its first force by this share of it."""
SWAY, SWAY_WHILE_TRAVELLING = 0.15, 0.05
"""A load that never strays from its mean by this share of it may be a weight."""
LEAST_NOISE = 0.01


class UnclearLoadError(PromptError):
    def __init__(self, load: Array) -> None:
        self.load = load
        super().__init__(
            f"The recording holds a steady {norm(load):.1f} N, which may be weight, bias or contact. Say which in a "
            'mapping file (--mapping), with the line first_load = "offset" or first_load = "contact". Or zero the '
            "sensor in free space, and record from before the tool touches until after it lifts."
        )


class OnlyOffsetError(PromptError):
    def __init__(self, load: Array) -> None:
        self.load = load
        super().__init__(f"The recording shows no contact: it holds its offset of {norm(load):.1f} N throughout.")


def resting_offset(recording: Episode, wrench: Array, period: float) -> Array | None:
    """What `wrench`, the recording's evenly spaced forces or wrenches, reads out of contact, or None if it never is."""
    frames, stated = max(round(REST_TIME / period), 1), recording.labels.get("first_load")
    ends = wrench[:frames], wrench[-frames:]
    force, position = wrench[:, :3], recording.position
    if stated == "offset":
        if _never_changes(force, period, None):
            raise OnlyOffsetError(force.mean(axis=0))
        return ends[0].mean(axis=0)
    if stated == "contact":
        last = ends[1].mean(axis=0)
        return last if norm(last[:3]) <= min(SURE_OFFSET, norm(ends[0][:, :3]).mean() / 2) else None
    travel = None if position is None else float(norm(np.ptp(position.values, axis=0)))
    if _never_changes(force, period, travel) and not _is_written(recording, travel):
        raise UnclearLoadError(force.mean(axis=0))
    spread = rest_spread(force)
    rests = [end.mean(axis=0) for end in ends if norm(end[:, :3].std(axis=0)) < spread]
    if not rests:
        return None
    rest = min(rests, key=lambda reading: float(norm(reading[:3])))
    returns = len(rests) == 2 and norm(rests[0][:3] - rests[1][:3]) < 2 * REST_SPREAD + spread
    return rest if _is_offset(rest[:3], force, period, returns=bool(returns)) else None


def rest_spread(force: Array) -> float:
    """How much a force may scatter and still be at rest, given the noise of its quieter steps."""
    jitter = norm(np.diff(force, 2, axis=0))
    return max(REST_SPREAD, 1.2 * float(np.percentile(jitter, 20))) if len(jitter) else REST_SPREAD


def _is_offset(rest: Array, force: Array, period: float, *, returns: bool) -> bool:
    size = float(norm(rest))
    if size <= (LIKELY_OFFSET if returns else SURE_OFFSET):
        return True
    change = force - rest
    away = (np.abs(norm(force) - size) > WANDER * size) | (norm(change) > size)
    if away.sum() * period < MIN_CONTACT_TIME:
        return False
    load = change[away].mean(axis=0)
    # Neither friction nor pressing harder adds a load that is so large and points so far another way.
    if norm(load) > size and load @ rest < 0.5 * norm(load) * size:
        return True
    if returns or (size <= LIKELY_OFFSET and (norm(change) < REST_SPREAD).sum() * period >= LINGER_TIME):
        raise UnclearLoadError(rest)
    return False


def _never_changes(force: Array, period: float, travel: float | None) -> bool:
    mean, sway = force.mean(axis=0), SWAY_WHILE_TRAVELLING if (travel or 0.0) >= STROKE_TRAVEL else SWAY
    if norm(mean) <= LIKELY_OFFSET or norm(force).min() < norm(mean) / 2:
        return False
    smooth = moving_mean(force, round(SUSTAINED_TIME / period))
    return bool(norm(smooth - mean).max() < sway * norm(mean))


def _is_written(recording: Episode, travel: float | None) -> bool:
    """A force without noise, of which an axis is exactly zero, was written down as the force to press with."""
    force = recording.streams["wrench"].values[:, :3]
    if len(force) < 3 or force.any(axis=0).all() or 0 < (travel or 0.0) < STROKE_TRAVEL:
        return False
    return bool(norm(np.diff(force, 2, axis=0)).mean() < LEAST_NOISE)
