"""Calms a force loop that rings, as it does on an arm that is stiffer or slower than the one it was tuned on."""

import numpy as np

from deftouch.core.arrays import Array

SMOOTH_TIME, RISE_TIME, DECAY_TIME = 0.02, 0.08, 0.6
QUIET = np.repeat([1.5, 0.15], 3)
"""A ripple under this is a sensor's noise, or the work itself [N, N m]."""
MOST = 8.0


class Ringing:
    """Follows the ripple of the wrench on each axis. The admittance's mass and damping grow with it."""

    def __init__(self, tick: float) -> None:
        self._tick = tick
        self._smooth: Array | None = None
        self._ripple = np.zeros(6)

    def heaviness(self, wrench: Array) -> Array:
        """(6,), each 1 or more, given this tick's wrench along the target's axes."""
        smooth = wrench if self._smooth is None else self._smooth
        self._smooth = smooth + (wrench - smooth) * self._tick / (self._tick + SMOOTH_TIME)
        excess = np.abs(wrench - self._smooth) / QUIET - self._ripple
        self._ripple += excess * self._tick / np.where(excess > 0, RISE_TIME, DECAY_TIME)
        return self._ripple.clip(1.0, MOST)
