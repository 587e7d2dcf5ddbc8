"""Keeps a gripper's slow calls out of the servo's ticks."""

import threading
import time

from deftouch.core.devices import Gripper, Stopped
from deftouch.robots.sensing import faulting

POLL_PERIOD, TIMEOUT = 0.02, 1.0
OPEN_WITHIN = 0.003


class Gripping:
    """It is sent a command only when the grip that is wanted changes, so it keeps whatever it holds at the start."""

    def __init__(self, gripper: Gripper, *, threaded: bool) -> None:
        self._gripper, self._threaded = gripper, threaded
        self.opening = min(gripper.read_opening(), gripper.max_opening)
        self.notice()
        self._fault: Stopped | None = None
        self._polled = -POLL_PERIOD
        self._answered, self._closing = time.monotonic(), threading.Event()
        self._thread = threading.Thread(target=self._keep_polling, name="gripper", daemon=True)
        if threaded:
            self._thread.start()

    def notice(self) -> None:
        """Take the fingers as they stand, since someone else may have moved them."""
        self.closed = self._sent = self.opening < self._gripper.max_opening - OPEN_WITHIN
        self._insisted = False

    def order(self, closed: bool) -> None:
        """Sent even if the fingers seem to stand so already."""
        self.closed, self._insisted = closed, True

    def drop_opening(self) -> None:
        """At a stop, forget an order to open that has not gone out yet."""
        self.closed, self._insisted = self.closed or self._sent, False

    def tick(self, now: float) -> bool:
        """Whether `opening` is due to be logged."""
        if due := now - self._polled > POLL_PERIOD - 1e-6:
            self._polled = now
            if not self._threaded:
                self.poll()
        if self._fault is not None:
            raise self._fault
        if self._threaded and time.monotonic() - self._answered > TIMEOUT:
            raise Stopped("gripper_fault", "The gripper has stopped answering.")
        return due

    def poll(self) -> None:
        try:
            with faulting("gripper_fault"):
                if (closed := self.closed) != self._sent or self._insisted:
                    self._insisted = False
                    self._gripper.grip(closed)
                    self._sent = closed
                self.opening = min(float(self._gripper.read_opening()), self._gripper.max_opening)
            self._fault, self._answered = None, time.monotonic()
        except Stopped as fault:
            self._fault = fault

    def close(self) -> None:
        self._closing.set()
        if self._threaded:
            self._thread.join(TIMEOUT)

    def _keep_polling(self) -> None:
        while not self._closing.wait(POLL_PERIOD / 2):
            self.poll()
