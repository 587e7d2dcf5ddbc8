"""From time-stamped chunks of actions to a set-point for every tick."""

from dataclasses import dataclass

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.devices import Stopped
from deftouch.core.pose import Pose

BLEND_TIME = 0.02


@dataclass(frozen=True)
class Chunk:
    """Action i is for the i-th period after the observation that it answers."""

    stamp: float
    """Of that observation [s]."""
    setpoints: Pose
    """(steps,) in the target's frame."""
    grip: Array


class Timeline:
    """Interpolates between the middles of a chunk's periods, and blends each chunk in from the last set-point."""

    def __init__(self, period: float, setpoint: Pose, grip: float, now: float) -> None:
        """`setpoint` (1,) is held until the first chunk."""
        self._period = period
        self._chunk = Chunk(now, setpoint, np.array([grip]))
        self._blended_from = self._last = setpoint
        self.heard = now
        """When the last chunk arrived that was of any use."""

    def add(self, chunk: Chunk, now: float) -> int:
        """Returns how many of its actions were late. Those are never followed."""
        if not np.isfinite(np.c_[chunk.setpoints.as_nine(), chunk.grip]).all():
            raise Stopped("bad_action", "A chunk holds a value that is not finite.")
        late = min(int(max(now - chunk.stamp, 0.0) / self._period + 1e-9), len(chunk.grip))
        if late < len(chunk.grip):
            self._chunk = Chunk(chunk.stamp + late * self._period, chunk.setpoints[late:], chunk.grip[late:])
            self._blended_from, self.heard = self._last, now
        return late

    def at(self, now: float) -> tuple[Pose, float]:
        """The set-point (1,) and the grip. The last action of a chunk is held."""
        chunk = self._chunk
        elapsed, last = (now - chunk.stamp) / self._period, len(chunk.grip) - 1
        index, share = divmod(min(max(elapsed - 0.5, 0.0), last), 1.0)
        before, after = int(index), min(int(index) + 1, last)
        planned = _between(chunk.setpoints[before : before + 1], chunk.setpoints[after : after + 1], share)
        self._last = _between(self._blended_from, planned, (now - self.heard) / BLEND_TIME)
        return self._last, float(chunk.grip[min(max(int(elapsed), 0), last)])


def _between(first: Pose, second: Pose, share: float) -> Pose:
    if 0.0 < share < 1.0:
        return first.moved(share * first.error_to(second))
    return second if share >= 1.0 else first
