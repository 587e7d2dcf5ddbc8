"""Confidence intervals, all at 95%."""

from math import hypot, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy

from deftouch.core.arrays import Array

UPPER_QUANTILE = 0.975


class Difference(NamedTuple):
    value: float
    low: float
    high: float


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    # scipy.stats has this too, but importing it would add most of a second to every command.
    z = NormalDist().inv_cdf(UPPER_QUANTILE)
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * (successes * (trials - successes) / trials + z**2 / 4) ** 0.5 / (trials + z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def rate_difference(other: Array, base: Array, *, paired: bool) -> Difference:
    """Of two shares of true flags, by Newcombe's score methods (1998), which hold up near 0% and 100%."""
    (below, above), (base_below, base_above) = (
        np.abs(np.subtract(wilson_interval(int(flags.sum()), len(flags)), flags.mean())) for flags in (other, base)
    )
    link, value = _correlation(other, base) if paired else 0.0, float(other.mean() - base.mean())

    def reach(one: float, another: float) -> float:
        return sqrt(max(hypot(one, another) ** 2 - 2 * link * one * another, 0.0))

    return Difference(value, value - reach(below, base_above), value + reach(above, base_below))


def _correlation(other: Array, base: Array) -> float:
    """Phi, with Newcombe's correction for continuity where it is positive."""
    count, spread = len(base), other.std() * base.std()
    excess = count * (other & base).sum() - other.sum() * base.sum()
    return float((max(excess - count / 2, 0.0) if excess > 0 else excess) / (count**2 * spread)) if spread else 0.0


def mean_difference(other: Array, base: Array, *, paired: bool) -> Difference:
    """By Student's t if paired, and otherwise by Welch's. Each needs two or more values."""
    samples = [other - base] if paired else [other, base]
    shares = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    value, half = float(other.mean() - base.mean()), 0.0
    if shares.any():
        freedom = shares.sum() ** 2 / (shares**2 / [len(sample) - 1 for sample in samples]).sum()
        half = float(scipy.special.stdtrit(freedom, UPPER_QUANTILE) * sqrt(shares.sum()))
    return Difference(value, value - half, value + half)
