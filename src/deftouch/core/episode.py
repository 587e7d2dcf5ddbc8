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
        if not np.isfinite(self.time).all() or (self.time[1:] < self.time[:-1]).any():
            raise DeftouchError("A stream's time stamps must be finite and must never go back.")

    @property
    def duration(self) -> float:
        return float(self.time[-1] - self.time[0])

    @property
    def rate(self) -> float | None:
        """The mean rate [Hz], or None for a single instant."""
        return (len(self.time) - 1) / self.duration if self.duration else None

    def held_at(self, time: Array) -> Array:
        """The latest sample at each of these times, or the first for times before it."""
        return self.values[np.maximum(np.searchsorted(self.time, time + 1e-9, side="right") - 1, 0)]


@dataclass(frozen=True)
class Episode:
    """Named streams on one clock, and labels that JSON can hold. docs/data.md lists the names in use."""

    streams: dict[str, Stream]
    labels: dict[str, Any] = field(default_factory=dict)

    @property
    def is_native(self) -> bool:
        """Whether it was recorded through our control loop, and so is tared and in our frames."""
        return self.labels.get("wrench_frame") == "tool" and "task" in self.labels

    @property
    def position(self) -> Stream | None:
        """Where the tool was, whether or not its orientation is known."""
        pose = self.streams.get("pose")
        return self.streams.get("position") if pose is None else Stream(pose.time, pose.values[:, :3])
