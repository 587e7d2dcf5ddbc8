"""Choosing samples: evenly in time, or where the contact is most distinctive."""

import numpy as np
import scipy

from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Stream
from deftouch.core.pose import continuous

OVERSAMPLING = 8
ON_GRID = 0.02
"""A stamp within this share of a period of a tick is on it."""


def typical_step(stamps: Array) -> float:
    """The median step of those that are not zero, or zero."""
    for some in (stamps[:100_000], stamps):
        steps = np.abs(np.diff(some[np.isfinite(some)]))
        if steps.any():
            return float(np.median(steps[steps > 0]))
    return 0.0


def moving_mean(values: Array, length: int) -> Array:
    """Along the first axis, centred, with the ends held. SciPy has this, but is slower to load than a log is."""
    length = max(length, 1)
    sums = np.pad(values, [(length // 2 + 1, (length - 1) // 2)] + [(0, 0)] * (values.ndim - 1), "edge").cumsum(axis=0)
    return (sums[length:] - sums[:-length]) / length


def even_clock(start: float, stop: float, period: float) -> Array:
    return start + period * np.arange(int((stop - start) / period + 1e-6) + 1)


def average_evenly(stream: Stream, period: float) -> Array:
    """The mean of (samples, channels) values over each whole period, whatever their stamps. This curbs aliasing."""
    return _means_between(stream, even_clock(stream.time[0], stream.time[-1], period))


def interpolated(stream: Stream, clock: Array) -> Array:
    if _is_on(stream, clock):
        return stream.values[: len(clock)]
    place = np.interp(clock, _without_repeats(stream.time), np.arange(len(stream.time)))
    before, after = stream.values[np.floor(place).astype(int)], stream.values[np.ceil(place).astype(int)]
    return before + (place % 1).reshape(-1, *[1] * (before.ndim - 1)) * (after.astype(float) - before)


def interpolated_poses(stream: Stream, clock: Array) -> Array:
    """For samples that begin with a position and a quaternion."""
    values = stream.values.astype(float)
    values[:, 3:7] = continuous(values[:, 3:7])
    values = interpolated(Stream(stream.time, values), clock)
    values[:, 3:7] /= norm(values[:, 3:7])[:, None]
    return values


def as_observed(stream: Stream, clock: Array, period: float) -> Array:
    """What the control loop would have read at each tick: the mean over the period that ends there."""
    if (stream.rate or 0.0) * period < 1.5:
        return interpolated(stream, clock)
    means = _means_between(stream, clock)
    return np.concatenate([means[:1], means])


def band_limited(stream: Stream, clock: Array, period: float) -> Array:
    """The signal at each tick, without delay, and without the frequencies that the ticks would alias."""
    if (stream.rate or 0.0) * period < 1.05:
        return interpolated(stream, clock)
    fine = period / OVERSAMPLING
    reach = np.arange(-6 * OVERSAMPLING, 6 * OVERSAMPLING + 1)
    kernel = np.sinc(0.75 * reach / OVERSAMPLING) * np.kaiser(len(reach), 5.0)
    means = _means_between(stream, clock[0] + fine * (np.arange((len(clock) - 1) * OVERSAMPLING + 2) - 0.5))
    return scipy.ndimage.convolve1d(means, kernel / kernel.sum(), axis=0, mode="mirror")[::OVERSAMPLING]


def _means_between(stream: Stream, edges: Array) -> Array:
    time = _without_repeats(stream.time)
    edges, half_steps = np.clip(edges, time[0], time[-1]), np.diff(time) / 2
    row = np.clip(np.searchsorted(time, edges, side="right") - 1, 0, len(time) - 2)
    past, widths = edges - time[row], np.maximum(np.diff(edges), 1e-12)
    share = past / np.maximum(2 * half_steps[row], 1e-300)
    means, integral = [], np.zeros(len(time))
    for channel in stream.values.reshape(len(time), -1).T:
        channel = channel.astype(float, copy=False)
        areas = np.add(channel[1:], channel[:-1], out=integral[1:])
        np.cumsum(np.multiply(areas, half_steps, out=areas), out=areas)
        at_edges = integral[row] + past * (channel[row] + share * (channel[row + 1] - channel[row]) / 2)
        means.append(np.diff(at_edges) / widths)
    return np.column_stack(means).reshape(len(widths), *stream.values.shape[1:])


def _without_repeats(time: Array) -> Array:
    """Samples that share a stamp were taken in turn, so they are spread towards the next one."""
    if (advances := time[1:] > time[:-1]).all():
        return time
    firsts = np.flatnonzero(np.r_[True, advances])
    return np.interp(np.arange(len(time)), firsts, time[firsts])


def _is_on(stream: Stream, clock: Array) -> bool:
    enough = 1 < len(clock) <= len(stream.time)
    return enough and np.abs(stream.time[: len(clock)] - clock).max() < ON_GRID * (clock[1] - clock[0])


def hybrid_sample(wrench: Array, uniform: int, farthest: int) -> Array:
    """CTP's sorted frame indices (equation 2): even anchors, then farthest points in normalised wrench space.

    A recording with too few frames has some of them repeated.
    """
    frames = len(wrench)
    if frames <= uniform + farthest:
        return np.linspace(0, frames - 1, uniform + farthest).round().astype(int)
    normalised = wrench / np.maximum(wrench.std(axis=0), 1e-3)
    chosen = list(np.linspace(0, frames - 1, uniform).round().astype(int))
    distance = norm(normalised - normalised[chosen, None]).min(axis=0, initial=np.inf)
    distance[chosen] = -1.0
    for _ in range(farthest):
        chosen.append(distance.argmax())
        distance = np.minimum(distance, norm(normalised - normalised[chosen[-1]]))
        distance[chosen[-1]] = -1.0
    return np.sort(chosen)
