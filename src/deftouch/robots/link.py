"""How a policy's process reaches its station: across a pipe in real time, or directly on a clock of its own."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, Protocol

from deftouch.core.clock import Clock, WallClock
from deftouch.core.devices import Stopped
from deftouch.data.robot_file import RobotSpec
from deftouch.robots.station import Station

QUICK_CALLS = ("observe", "follow", "release", "status")
QUICK_TIMEOUT, SLOW_TIMEOUT = 5.0, 120.0
UNRELIEVED = "The arm holds its last goal, and may still be pressing."


class Link(Protocol):
    clock: Clock
    tick_time: float

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """A method of the `Station`."""

    def stop(self, cause: str, detail: str = "") -> None:
        """Safe from any thread, and from a signal's handler. It does not wait."""

    def close(self) -> None: ...


class DirectLink:
    """Makes up the ticks that are due before each call. Nothing watches over the arm in between."""

    def __init__(self, robot: RobotSpec, clock: Clock, *, arm_only: bool = False) -> None:
        self.clock, self._station = clock, Station(robot, real_time=False, arm_only=arm_only)
        self.tick_time = self._station.tick_time
        self._origin, self._ticks = clock.now(), 0
        self._stops: list[tuple[str, str]] = []
        self._lock = threading.Lock()

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            while self._stops:
                self._station.stop(*self._stops.pop(0))
            now = self.clock.now()
            while (due := self._origin + self._ticks * self.tick_time) <= now + 1e-9:
                self._station.tick(due)
                self._ticks += 1
            return getattr(self._station, method)(*arguments, **options)

    def stop(self, cause: str, detail: str = "") -> None:
        self._stops.append((cause, detail))

    def close(self) -> None:
        self._station.close()


class ProcessLink:
    """The station's process has a session of its own, so it outlives whatever ends this one, and stops the arm."""

    def __init__(self, robot: RobotSpec, *, arm_only: bool = False) -> None:
        self.clock: Clock = WallClock()
        (self._calls, calls), (stops, self._stops) = Pipe(), Pipe(duplex=False)
        # multiprocessing would run the user's script again in the new process.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "deftouch.robots.process", str(calls.fileno()), str(stops.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=2,  # SDKs print, and standard output is for results.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "OMP_NUM_THREADS": "1"},
            pass_fds=(calls.fileno(), stops.fileno()),
            start_new_session=True,
        )
        calls.close()
        stops.close()
        self._lock, self._asked = threading.Lock(), 0
        try:
            self.tick_time = float(self.call("open", robot, arm_only=arm_only))
        except BaseException:
            self.close()
            raise

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            self._asked += 1
            try:
                self._calls.send((self._asked, method, arguments, options))
                answered = None
                while answered != self._asked:  # Ctrl-C may have left an earlier answer unread.
                    if not self._calls.poll(QUICK_TIMEOUT if method in QUICK_CALLS else SLOW_TIMEOUT):
                        self._process.kill()
                        raise Stopped("servo_died", f"It hung, most likely inside a driver. {UNRELIEVED}")
                    answered, error, result = self._calls.recv()
            except (OSError, EOFError) as broken:
                raise Stopped("servo_died", UNRELIEVED) from broken
        if error is not None:
            raise error
        return result

    def stop(self, cause: str, detail: str = "") -> None:
        with suppress(OSError):
            self._stops.send((cause, detail[:1000]))

    def close(self) -> None:
        self._calls.close()
        self._stops.close()
        try:
            self._process.wait(2 * QUICK_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._process.kill()
