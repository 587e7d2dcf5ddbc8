"""Long signals thinned for a page, without losing their extremes."""

import base64
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from deftouch.core.arrays import Array

PEAK_BLOCKS, PEAK_REACH = 400_000, 10
LEAST_PEAK = 0.5
"""How far a force peak stands above its surroundings [N]."""


class Curve(NamedTuple):
    time: Array
    values: Array

    def thinned(self, points: int, peaks: int = 0) -> Curve:
        """The least and the greatest of each stretch, and up to `peaks` of the peaks that lie between those."""
        if len(self.values) <= points + peaks:
            return self
        kept = [
            np.array([0, len(self.values) - 1]),
            *(_extremes(self.values, points // 2, pick) for pick in (np.argmin, np.argmax)),
        ]
        if peaks:
            tops = _extremes(self.values, PEAK_BLOCKS, np.argmax)
            level = self.values[tops]
            around = sliding_window_view(np.pad(level, PEAK_REACH, "edge"), len(level))
            height = (level - around.min(axis=0)) * (level == around[PEAK_REACH - 1 : PEAK_REACH + 2].max(axis=0))
            notable = np.flatnonzero(height > LEAST_PEAK)
            highest = notable[np.argsort(-height[notable])[: peaks // 3]]
            kept += [tops[np.clip(highest + side, 0, len(tops) - 1)] for side in (-1, 0, 1)]
        rows = np.sort(np.concatenate(kept))
        rows = rows[np.diff(rows, prepend=-1) > 0]
        return Curve(self.time[rows], self.values[rows])

    def packed(self) -> dict[str, dict[str, str]]:
        """As Plotly takes typed arrays."""
        return {
            axis: {"dtype": "f4", "bdata": base64.b64encode(values.astype("<f4").tobytes()).decode()}
            for axis, values in zip("xy", self, strict=True)
        }


def _extremes(values: Array, stretches: int, pick: Callable[..., Any]) -> Array:
    length = -(-len(values) // stretches)
    whole = len(values) // length * length
    rows = pick(values[:whole].reshape(-1, length), axis=1) + np.arange(0, whole, length)
    return np.r_[rows, whole + pick(values[whole:])] if whole < len(values) else rows
