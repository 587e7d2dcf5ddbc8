"""How hard a scripted demonstrator means to press along a stroke."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FORCE_RANGE = (2.0, 35.0)
SHAPES = {"even": 0.22, "ramp": 0.15, "step": 0.28, "free": 0.35}
"""A policy that saw only evens, ramps and steps would force a person's profile into one of them."""
FREE_KNOTS = 6
LEVEL_SPREAD = 0.1


@dataclass(frozen=True)
class Behaviour:
    """The force [N] at these shares of the stroke, and in straight lines between them."""

    forces: tuple[float, ...]
    shares: tuple[float, ...] = (0.0, 1.0)
    label: str = ""

    @classmethod
    def even(cls, force: float) -> Behaviour:
        return cls((force, force))

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Behaviour:
        # Errors count in proportion, so light forces get more than an equal share.
        level = rng.uniform(*np.power(FORCE_RANGE, 0.7)) ** (1 / 0.7)
        shape = rng.choice(list(SHAPES), p=list(SHAPES.values()))
        if shape == "even":
            return cls.even(level)
        if shape == "free":
            forces = np.clip(level * rng.lognormal(0.0, rng.uniform(0.1, 0.4), FREE_KNOTS), *FORCE_RANGE)
            return cls(tuple(forces), (0.0, *np.sort(rng.uniform(0.05, 0.95, FREE_KNOTS - 2)), 1.0))
        last = rng.uniform(*np.sqrt(np.clip([level / 5, level * 5], *FORCE_RANGE))) ** 2
        middle = rng.uniform(0.25, 0.75)
        return cls((level, last)) if shape == "ramp" else cls((level, last), (middle - 0.03, middle + 0.03))

    @classmethod
    def near(cls, levels: Sequence[float], rng: np.random.Generator) -> Behaviour:
        """One of a few even levels, as nearly as a person would repeat it. All that aim at one share its name."""
        force = (level := rng.choice(levels)) * rng.uniform(1 - LEVEL_SPREAD, 1 + LEVEL_SPREAD)
        return cls((force, force), label=f"about {level:g} N")

    def force_at(self, share: float) -> float:
        return float(np.interp(share, self.shares, self.forces))

    @property
    def name(self) -> str:
        if self.label:
            return self.label
        if len(set(self.forces)) == 1:
            return f"even {self.forces[0]:.2f} N"
        return ", ".join(f"{force:.2f} N at {share:.0%}" for force, share in zip(self.forces, self.shares, strict=True))
