"""Confidence intervals."""

from statistics import NormalDist


def wilson_interval(successes: int, trials: int, confidence: float = 0.95) -> tuple[float, float]:
    # scipy.stats has this too, but importing it would add most of a second to every command.
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * (successes * (trials - successes) / trials + z**2 / 4) ** 0.5 / (trials + z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)
