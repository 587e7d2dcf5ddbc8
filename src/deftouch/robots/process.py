"""The process that ticks a station in real time, and answers calls between the ticks."""

import gc
import signal
import sys
import time
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from types import FrameType
from typing import Any

from deftouch.core.devices import Stopped
from deftouch.core.errors import DeftouchError
from deftouch.data.journal import cut_short
from deftouch.data.store import finish_journal
from deftouch.robots.station import Station

POLL_RESOLUTION = 0.001


class _Keeper:
    def __init__(self, station: Station, calls: Connection, stops: Connection) -> None:
        self._station, self._calls, self._pipes = station, calls, [stops, calls]
        self._signalled = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._note_signal)

    def run(self) -> None:
        """Until the caller is gone and the arm is at rest."""
        station, due = self._station, time.monotonic()
        while self._pipes or station.moving:
            if self._signalled:
                self._signalled = False
                station.stop("interrupted", "The servo's process was told to end.")
            station.tick(time.monotonic())
            # Ticks that were missed are not made up, since a burst of them would be a lurch.
            due = max(due + station.tick_time, time.monotonic())
            self._answer_until(due)

    def _answer_until(self, due: float) -> None:
        while ready := wait(self._pipes, max(due - time.monotonic() - POLL_RESOLUTION, 0.0)):
            try:
                for pipe in (pipe for pipe in self._pipes if pipe in ready):
                    message = pipe.recv()
                    self._calls.send(self._answer(*message)) if pipe is self._calls else self._station.stop(*message)
            except OSError, EOFError:
                self._pipes = []
                if self._station.moving or self._station.log.journal is not None:
                    self._station.stop("caller_died", "The process that sent the actions has ended.")
            if time.monotonic() > due:
                return
        time.sleep(max(due - time.monotonic(), 0.0))

    def _answer(self, number: int, method: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        try:
            return number, None, getattr(self._station, method)(*arguments, **options)
        except (Stopped, DeftouchError) as error:
            return number, error, None

    def _note_signal(self, number: int, frame: FrameType | None) -> None:
        self._signalled = True


def main(calls: Connection, stops: Connection) -> None:
    number, _, (robot,), options = calls.recv()
    try:
        station = Station(robot, real_time=True, **options)
    except (Stopped, DeftouchError) as error:
        calls.send((number, error, None))
        return
    # A collection over all that has been imported, or a thread's 5 ms turn, would each cost a tick.
    gc.freeze()
    sys.setswitchinterval(0.0005)
    with closing(station):
        station.tick(time.monotonic())
        calls.send((number, None, station.tick_time))
        _Keeper(station, calls, stops).run()
        orphan = station.log.journal
    if orphan is not None:
        with suppress(DeftouchError, OSError):  # It can still be read as it is.
            finish_journal(orphan.folder, cut_short(orphan.folder))


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        main(Connection(int(sys.argv[1])), Connection(int(sys.argv[2]), writable=False))
