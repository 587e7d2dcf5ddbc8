"""Tells a sensor's bias, or a tool's weight, from contact in a recording that nobody tared."""

import numpy as np

from deftouch.contact.stroke import MIN_CONTACT_TIME, STROKE_TRAVEL
from deftouch.core.arrays import Array, norm
from deftouch.core.errors import PromptError

REST_TIME, REST_SPREAD = 0.2, 0.3
SURE_OFFSET = 1.5
"""A resting reading this small is an offset even if only one end of the recording shows it [N]."""
LIKELY_OFFSET = 2.6
"""A resting reading this small is an offset if both ends show it [N]."""
LINGER_TIME = 0.6
WANDER = 0.3
"""A hand that presses throughout may stray from its first force by this share of it."""


def resting_offset(force: Array, period: float, position: Array | None = None) -> Array | None:
    """What evenly spaced forces (samples, 3) read out of contact, or None if they begin and end in contact."""
    frames = round(REST_TIME / period)
    rests = [end.mean(axis=0) for end in (force[:frames], force[-frames:]) if norm(end.std(axis=0)) < REST_SPREAD]
    if not rests:
        return None
    rest = min(rests, key=lambda reading: float(norm(reading)))
    size = float(norm(rest))
    returns = len(rests) == 2 and norm(rests[0] - rests[1]) < 3 * REST_SPREAD
    if size <= (LIKELY_OFFSET if returns else SURE_OFFSET):
        return rest

    change = force - rest
    away = (np.abs(norm(force) - size) > WANDER * size) | (norm(change) > size)
    if away.sum() * period >= MIN_CONTACT_TIME:
        load = change[away].mean(axis=0)
        # Neither friction nor pressing harder adds a load that is so large and points so far another way.
        if norm(load) > size and load @ rest < 0.5 * norm(load) * size:
            return rest
        lingers = (norm(change) < REST_SPREAD).sum() * period >= LINGER_TIME
        unclear = returns or (size <= LIKELY_OFFSET and lingers)
    else:
        unclear = returns and position is not None and 0 < norm(np.ptp(position, axis=0)) < STROKE_TRAVEL
    if unclear:
        raise PromptError(
            f"The recording rests at a steady {size:.1f} N, which may be weight, bias or contact. "
            "Zero the sensor in free space, and record from before the tool touches until after it lifts."
        )
    return None
