"""The flaws of simulated sensors."""

import math
from functools import cache

import numpy as np

from deftouch.core.arrays import Array

SAMPLE_TIME = 0.005
WRIST_NOISE = np.repeat([0.15, 0.004], 3)
"""One standard deviation per sample of `SAMPLE_TIME`, at the sensor [N, N m]."""
WRIST_BIAS = np.repeat([2.0, 0.05], 3)
WRIST_DRIFT = np.repeat([0.01, 0.0003], 3)
"""[N/s, N m/s]"""
POSITION_NOISE = 1e-5
FINGERTIP_NOISE = np.repeat([0.03, 0.0003], 3)


@cache
def _normal_table() -> Array:
    return np.random.default_rng(0).standard_normal(2**20)


class Noise:
    """Standard normal values for each trial, the same in any batch: each reads one table from its own place."""

    def __init__(self, count: int, scale: float = 1.0) -> None:
        self._scale = scale
        self._cursor = np.zeros(count, np.int64)

    def reset(self, ids: Array, seeds: Array) -> None:
        self._cursor[ids] = seeds

    def draw(self, ids: Array, *shape: int) -> Array:
        size = math.prod(shape)
        values = _normal_table().take((self._cursor[ids, None] + np.arange(size)) & (2**20 - 1))
        self._cursor[ids] += size
        return self._scale * values.reshape(len(ids), *shape)


class WristSensor:
    """Adds noise, bias and drift to the true load."""

    def __init__(self, noise: Noise, count: int, noisiness: float = 1.0) -> None:
        self._noise = noise
        self.noisiness = np.full(count, noisiness)
        """Scales each member's noise, but not its bias or drift."""
        self._bias = np.zeros((count, 6))
        self._drift = np.zeros((count, 6))

    def reset(self, ids: Array) -> None:
        self._bias[ids] = WRIST_BIAS * self._noise.draw(ids, 6)
        self._drift[ids] = WRIST_DRIFT * self._noise.draw(ids, 6)

    def read(self, ids: Array, load: Array, sample_time: float) -> Array:
        """`load` is (n, samples, 6), each sample a mean over `sample_time`."""
        self._bias[ids] += self._drift[ids] * sample_time * load.shape[1]
        spread = self.noisiness[ids, None, None] * WRIST_NOISE * np.sqrt(SAMPLE_TIME / sample_time)
        return load + self._bias[ids, None] + spread * self._noise.draw(ids, *load.shape[1:])
