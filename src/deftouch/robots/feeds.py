"""Cameras and tactile sensors, each read at its own rate by a thread beside the policy."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.clock import Clock
from deftouch.core.devices import Imager, Stopped
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CAMERA_PREFIX
from deftouch.data.journal import Journal
from deftouch.data.robot_file import TACTILE_SIDES, DeviceSpec, RobotSpec
from deftouch.robots.catalog import open_device
from deftouch.robots.devices import close_quietly

TACTILE = "tactile"
FIRST_FRAME_TIMEOUT, FRAME_TIMEOUT = 10.0, 0.5


class Feeds:
    """Named as an episode's streams are."""

    def __init__(self, robot: RobotSpec, clock: Clock) -> None:
        self._clock, self._ending = clock, threading.Event()
        self.journal: Journal | None = None
        self.frames: dict[str, Array] = {}
        self.counts: dict[str, int] = {}
        self._heard: dict[str, float] = {}
        self._errors: dict[str, Exception] = {}
        with ExitStack() as self._closing:
            reads = {
                CAMERA_PREFIX + name: self._open("cameras", spec).read_frame for name, spec in robot.cameras.items()
            }
            if pads := [
                self._open("tactile_sensors", robot.tactile[side]) for side in TACTILE_SIDES if side in robot.tactile
            ]:
                reads[TACTILE] = lambda: np.stack([pad.read_frame() for pad in pads]).astype(np.float32)
            for name, read in reads.items():
                self._begin(name, read)
            self._closing = self._closing.pop_all()

    def require_fresh(self) -> None:
        for name in self._heard:
            if name in self._errors or time.monotonic() - self._heard[name] > FRAME_TIMEOUT:
                raise Stopped("sensor_silent", f"{name} gives no frames. {self._errors.get(name, '')}".strip())

    def close(self) -> None:
        self._closing.close()

    def _open(self, kind: str, spec: DeviceSpec) -> Imager:
        device = open_device(kind, spec)
        self._closing.callback(close_quietly, device)
        return device

    def _begin(self, name: str, read: Callable[[], Array]) -> None:
        begun = threading.Event()
        thread = threading.Thread(target=self._keep_reading, args=(name, read, begun), name=name, daemon=True)
        thread.start()
        self._closing.callback(thread.join, FRAME_TIMEOUT)
        self._closing.callback(self._ending.set)
        if not begun.wait(FIRST_FRAME_TIMEOUT) or name in self._errors:
            raise DeftouchError(f"{name} gives no frames. {self._errors.get(name, '')}".strip())

    def _keep_reading(self, name: str, read: Callable[[], Array], begun: threading.Event) -> None:
        while not self._ending.is_set():
            try:
                frame = np.array(read())
            except Exception as error:  # SDKs raise whatever they like.
                self._errors[name] = error
                begun.set()
                self._ending.wait(FRAME_TIMEOUT)
                continue
            self.frames[name], self._heard[name] = frame, time.monotonic()
            self.counts[name] = self.counts.get(name, 0) + 1
            self._errors.pop(name, None)
            if (journal := self.journal) is not None:
                journal.append(name, self._clock.now(), frame[None])
            begun.set()
