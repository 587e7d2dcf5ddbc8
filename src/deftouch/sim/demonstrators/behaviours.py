"""How hard a scripted demonstrator means to press along a stroke."""

from dataclasses import dataclass

import numpy as np

FORCE_RANGE = (2.0, 35.0)
SHAPES = {"even": 0.4, "ramp": 0.3, "step": 0.3}


@dataclass(frozen=True)
class Behaviour:
    """The force [N] goes from `first` to `last`, between these two shares of the stroke."""

    first: float
    last: float
    change_from: float = 0.0
    change_to: float = 1.0

    @classmethod
    def even(cls, force: float) -> "Behaviour":
        return cls(force, force)

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Behaviour":
        # Evenly in the square root: errors count in proportion, so light forces need more than an equal share.
        first = rng.uniform(*np.sqrt(FORCE_RANGE)) ** 2
        shape = rng.choice(list(SHAPES), p=list(SHAPES.values()))
        if shape == "even":
            return cls.even(first)
        last = rng.uniform(*np.sqrt(np.clip([first / 5, first * 5], *FORCE_RANGE))) ** 2
        if shape == "ramp":
            return cls(first, last)
        middle = rng.uniform(0.25, 0.75)
        return cls(first, last, middle - 0.03, middle + 0.03)

    @property
    def name(self) -> str:
        if self.first == self.last:
            return f"even {self.first:.2f} N"
        kind = "step" if self.change_from > 0 else "rise" if self.last > self.first else "fall"
        where = f" at {(self.change_from + self.change_to) / 2:.0%}" if kind == "step" else ""
        return f"{kind} from {self.first:.2f} N to {self.last:.2f} N{where}"
