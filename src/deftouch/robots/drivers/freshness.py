"""For SDKs that answer from a cache, and would repeat a dead controller's last state for ever."""

from typing import Any

from deftouch.core.devices import Stopped

MAX_STALE_TIME = 0.04


class Freshness:
    def __init__(self, rate: float) -> None:
        self._most, self._repeats = round(MAX_STALE_TIME * rate), 0
        self._serial: Any = None

    def is_new(self, serial: Any) -> bool:
        """Call it once a tick, with the stamp of the controller's last message."""
        self._repeats, self._serial = (self._repeats + 1) * (serial == self._serial), serial
        if self._repeats >= self._most:
            raise Stopped("arm_fault", "The controller has stopped sending its state.")
        return not self._repeats
