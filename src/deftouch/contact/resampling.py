"""Choosing samples: evenly in time, or where the contact is most distinctive."""

import numpy as np

from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Stream


def average_evenly(stream: Stream, period: float) -> Array:
    """The mean of (samples, channels) values over each whole period, whatever their stamps. This curbs aliasing."""
    time, values = stream.time, stream.values
    areas = np.diff(time)[:, None] * (values[1:] + values[:-1]) / 2
    integral = np.vstack([np.zeros(values.shape[1]), areas.cumsum(axis=0)])
    edges = time[0] + period * np.arange(int((time[-1] - time[0]) / period + 1e-9) + 1)
    return np.column_stack([np.diff(np.interp(edges, time, channel)) for channel in integral.T]) / period


def hybrid_sample(wrench: Array, uniform: int, farthest: int) -> Array:
    """CTP's sorted frame indices (section III-A1): even anchors, then farthest points in normalised wrench space.

    A recording with too few frames has some of them repeated.
    """
    frames = len(wrench)
    if frames <= uniform + farthest:
        return np.linspace(0, frames - 1, uniform + farthest).round().astype(int)
    normalised = wrench / np.maximum(wrench.std(axis=0), 1e-3)
    chosen = list(np.linspace(0, frames - 1, uniform).round().astype(int))
    distance = np.full(frames, np.inf)
    for count in range(uniform + farthest):
        if count >= uniform:
            chosen.append(distance.argmax())
        distance = np.minimum(distance, norm(normalised - normalised[chosen[count]]))
        distance[chosen[count]] = -1.0
    return np.sort(chosen)
