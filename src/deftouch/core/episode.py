"""A recording, whether it came from a log, a simulator or a robot."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError


@dataclass(frozen=True)
class Stream:
    """One signal at its own rate. Stamps may be uneven or repeated, but never go back."""

    time: Array
    """(samples,) [s]"""
    values: Array
    """(samples, ...)"""

    def __post_init__(self) -> None:
        if self.time.ndim != 1 or len(self.time) != len(self.values) or not len(self.time):
            raise DeftouchError(f"A stream needs one stamp per sample; got {self.time.shape} for {self.values.shape}.")
        if not np.isfinite(self.time).all() or (np.diff(self.time) < 0).any():
            raise DeftouchError("A stream's time stamps must be finite and must never go back.")

    def held_at(self, time: Array) -> Array:
        """The latest sample at each of these times, or the first for times before it."""
        return self.values[np.maximum(np.searchsorted(self.time, time + 1e-9, side="right") - 1, 0)]


@dataclass(frozen=True)
class Episode:
    """Named streams on one clock, and labels that JSON can hold. docs/data.md lists the names in use."""

    streams: dict[str, Stream]
    labels: dict[str, Any] = field(default_factory=dict)
