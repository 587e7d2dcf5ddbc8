"""Commands on their way to a rig. Each is a row of position, yaw, pitch, roll and grip, in the world's frame."""

import numpy as np

from deftouch.core.arrays import Array, wrap_angle


class DelayLine:
    """`latency` is the least and the most time before a command takes effect [s]. Each trial draws its own."""

    def __init__(self, latency: tuple[float, float], period: float, count: int) -> None:
        self._range, self._period = latency, period
        self._latency = np.zeros(count)
        self._newest_first = np.zeros((count, 1 + int(np.ceil(latency[1] / period)), 7))

    def reset(self, ids: Array, start: Array, latency_fraction: Array) -> None:
        low, high = self._range
        self._latency[ids] = low + (high - low) * latency_fraction
        self._newest_first[ids] = start[:, None]

    def send(self, ids: Array, command: Array) -> None:
        self._newest_first[ids] = np.concatenate([command[:, None], self._newest_first[ids, :-1]], axis=1)

    def in_force(self, ids: Array, ticks: int) -> Array:
        """(n, ticks, 7): the command that has arrived by each tick of this period."""
        periods_ago = self._latency[ids, None] / self._period - (np.arange(ticks) + 0.5) / ticks
        return self._newest_first[ids[:, None], np.maximum(np.ceil(periods_ago), 0).astype(int)]

    def unwrapped(self, ids: Array | slice, yaw: Array) -> Array:
        """A wrist may turn through more than a circle, so a yaw is taken as the one nearest to the last command's."""
        last = self._newest_first[ids, 0, 3]
        return last + wrap_angle(yaw - last)
