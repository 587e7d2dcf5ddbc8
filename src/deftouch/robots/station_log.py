"""The station's side of an episode's log. `Logbook` is the policy's."""

from pathlib import Path

from deftouch.core.arrays import Array
from deftouch.core.devices import Stopped
from deftouch.data.journal import APPROACH, Journal


class StationLog:
    """Between episodes it has no journal, and keeps nothing. No tick waits for the disk."""

    def __init__(self) -> None:
        self.journal: Journal | None = None
        self.prefix = ""
        """Goes before the name of each stream."""
        self._last: Journal | None = None

    @property
    def fault(self) -> Stopped | None:
        error = None if self.journal is None else self.journal.error
        return None if error is None else Stopped("log_failed", str(error))

    def begin(self, folder: Path, origin: float) -> None:
        self.journal, self.prefix = Journal(folder, origin), APPROACH

    def append(self, name: str, time: Array | float, values: Array) -> None:
        if self.journal is not None:
            self.journal.append(self.prefix + name, time, values)

    def note_stop(self, stop: Stopped, now: float) -> None:
        if self.journal is not None:
            time = now - self.journal.origin
            self.journal.label({"stop": {"cause": stop.cause, "detail": stop.detail, "time_s": time}})

    def end(self) -> tuple[bool, Exception | None]:
        """Whether it is all on the disk yet, and why any could not be written. Ask again until it is."""
        self._last, self.journal = self.journal or self._last, None
        return (True, None) if self._last is None else (self._last.close(0.0), self._last.error)

    def close(self) -> None:
        """Waits for the disk. A journal that was never ended stays in `journal`, for someone to finish."""
        if (journal := self.journal or self._last) is not None:
            journal.close()
