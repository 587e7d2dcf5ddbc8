"""The adapter's memory of past steps, which spares it from encoding its window again each period."""

import numpy as np

from deftouch.core.arrays import Array


class AttentionCache:
    """A ring of each layer's keys and values. A slot whose age has reached the window is empty."""

    def __init__(self, count: int, layers: int, window: int, entry_size: int) -> None:
        self.entries = np.zeros((layers, count, window, entry_size), np.float32)
        self.ages = np.full((count, window), window, np.int64)
        self._window = window
        self._slot = 0

    def forget(self, mask: Array) -> None:
        self.ages[mask] = self._window

    def push(self, entry: Array) -> None:
        """`entry` (layers, batch, entry size) is the step that has just been encoded."""
        self.entries[:, :, self._slot] = entry
        self.ages[:, self._slot] = 0
        np.minimum(self.ages + 1, self._window, out=self.ages)
        self._slot = (self._slot + 1) % self._window
