"""CoRMA's four weak labels (section 3.3), from the measured force alone. The thresholds are ours."""

import numpy as np

from deftouch.core.arrays import Array, norm

REGIMES = ("free", "first_contact", "guided_slide", "jam")
CONTACT_FORCE = 1.0
ONSET_TIME = 0.2
JAM_FORCE = 4.0
JAM_LATERAL_RATIO = 0.3


def label_regimes(force: Array, period: float) -> Array:
    """Indices into `REGIMES` for evenly spaced forces (..., samples, 3) whose z is the insertion axis.

    They are c of section 3.3. Sliding shows as friction, so a large load with little sideways force is a jam.
    """
    magnitude = norm(force)
    free = magnitude < CONTACT_FORCE
    step = np.arange(force.shape[-2])
    contact_age = (step - np.maximum.accumulate(np.where(free, step, -1), axis=-1)) * period
    blocked = (magnitude >= JAM_FORCE) & (norm(force[..., :2]) < JAM_LATERAL_RATIO * magnitude)
    return np.select([free, contact_age <= ONSET_TIME, ~blocked], [0, 1, 2], 3)
