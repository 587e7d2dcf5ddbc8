"""CoRMA's privileged context (section 3.1). The paper names the six values; the formulas are ours.

They need only the contact force and the part's tip relative to the fixture's mouth, so they serve any assembly task.
"""

import numpy as np

from deftouch.core.arrays import Array, norm

CONTACT_FORCE = 0.5
ONSET_TIME = 0.5
ENGAGED_FROM, ENGAGED_SCALE = 0.0002, 0.001
GUIDED_RADIUS = 0.0013
"""Farther from the axis than this, the parts meet flat on flat and nothing guides them."""
JAM_FORCE, JAM_SPEED = 5.0, 0.005


class ContactContext:
    def __init__(self, period: float, count: int) -> None:
        self._period = period
        self._tip = np.zeros((count, 3))
        self._contact_age = np.zeros(count)
        self._met = np.zeros(count, bool)

    def reset(self, ids: Array) -> None:
        self._contact_age[ids], self._met[ids] = 0.0, False

    def update(self, tip: Array, force: Array, seated: Array) -> Array:
        """(batch, 6): onset, lateral engagement, guidance, direction x and y, and jam."""
        load, offset, depth = norm(force), norm(tip[:, :2]), -tip[:, 2]
        speed = norm(tip - self._tip) / self._period
        touching = load > CONTACT_FORCE
        # Until the parts have met, nothing could tell where the hole is.
        self._met |= touching | (depth > 0)
        onset = touching * np.exp(-self._contact_age / ONSET_TIME)
        lateral = np.tanh(np.maximum(depth - ENGAGED_FROM, 0.0) / ENGAGED_SCALE)
        guided = self._met * np.maximum(1.0 - (offset / GUIDED_RADIUS) ** 2, 0.0)
        direction = -2.6 * tip[:, :2] / GUIDED_RADIUS * guided[:, None]  # At most 1 long.
        jam = ~seated * np.tanh(load / JAM_FORCE) * np.exp(-speed / JAM_SPEED)
        self._tip, self._contact_age = tip, touching * (self._contact_age + self._period)
        return np.column_stack([onset, lateral, guided, direction, jam]).astype(np.float32)
