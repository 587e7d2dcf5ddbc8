"""The grasp baseline: what fingertips read when they merely hold something."""

import numpy as np

from deftouch.core.arrays import Array, norm

SETTLE_TIME = 0.15
STILL_SPEED = 0.004
MIN_SQUEEZE = 2.0


class GraspBaseline:
    """Follows the fingertips' readings until they have come to rest on an object, and holds them from then on."""

    def __init__(self, count: int, period: float) -> None:
        self._period = period
        self._baseline = np.zeros((count, 2, 6))
        self._opening = np.zeros(count)
        self._steps_still = np.zeros(count, int)

    @property
    def settled(self) -> Array:
        return self._steps_still > round(SETTLE_TIME / self._period)

    def reset(self, ids: Array) -> None:
        self._opening[ids], self._steps_still[ids] = 0.0, 0

    def remove(self, ids: Array, wrenches: Array, opening: Array, closing: Array) -> Array:
        still = np.abs(opening - self._opening[ids]) < STILL_SPEED * self._period
        self._opening[ids] = opening
        holding = still & (norm(wrenches[..., :3]).min(axis=1) > MIN_SQUEEZE)
        self._steps_still[ids] = np.where(closing & (holding | self.settled[ids]), self._steps_still[ids] + 1, 0)
        following = ~self.settled[ids]
        self._baseline[ids[following]] = wrenches[following]
        return wrenches - self._baseline[ids]
