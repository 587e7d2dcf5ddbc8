"""CoRMA's privileged context (section 3.1). The paper names the six values; the formulas are ours.

They need only the contact force and the part's tip relative to the fixture's mouth, so they serve any assembly task.
"""

import numpy as np

from deftouch.core.arrays import Array, norm

TOUCH_FORCE = 0.5
ONSET_FADE_TIME = 0.5
ENGAGED_FROM, ENGAGED_SCALE = 0.0002, 0.001
GUIDED_CAPTURE_RADII = 1.75
"""Guidance reaches a little past the radius at which the tip drops in, since a tilted rim dips sooner."""
JAM_FORCE_SCALE, JAM_SPEED_SCALE = 5.0, 0.005


class ContactContext:
    def __init__(self, capture_radius: float, period: float, count: int) -> None:
        self._guided_radius, self._period = GUIDED_CAPTURE_RADII * capture_radius, period
        self._tip = np.zeros((count, 3))
        self._contact_age = np.zeros(count)
        self._met = np.zeros(count, bool)

    def reset(self, ids: Array) -> None:
        self._contact_age[ids], self._met[ids] = 0.0, False

    def update(self, tip: Array, force: Array, seated: Array) -> Array:
        """(batch, 6) z of section 3.1: onset, lateral engagement, guidance, direction x and y, and jam."""
        load, offset, depth = norm(force), norm(tip[:, :2]), -tip[:, 2]
        speed = norm(tip - self._tip) / self._period
        touching = load > TOUCH_FORCE
        # Until the parts have met, nothing could tell where the hole is.
        self._met |= touching | (depth > 0)
        onset = touching * np.exp(-self._contact_age / ONSET_FADE_TIME)
        lateral = np.tanh(np.maximum(depth - ENGAGED_FROM, 0.0) / ENGAGED_SCALE)
        guided = self._met * np.maximum(1.0 - (offset / self._guided_radius) ** 2, 0.0)
        direction = -2.6 * tip[:, :2] / self._guided_radius * guided[:, None]  # At most 1 long.
        jam = ~seated * np.tanh(load / JAM_FORCE_SCALE) * np.exp(-speed / JAM_SPEED_SCALE)
        self._tip, self._contact_age = tip, touching * (self._contact_age + self._period)
        return np.column_stack([onset, lateral, guided, direction, jam]).astype(np.float32)
