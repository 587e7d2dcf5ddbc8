"""The page's side of a recording: what its hand asks for, its orders, and the state that it is shown."""

import json
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.server import ServerConnection

from deftouch.core.arrays import Array

ORDERS = {"ready": ("start", "redo", "reset", "finish"), "recording": ("save", "redo", "finish")}
"""By phase. In any other, the arm moves by itself, and a key that is pressed then must not act later."""
STATE_PERIOD = 0.05
STALE_TIME, SILENT_TIME = 0.15, 1.0
"""Without news from a page, its hand is still after the first, and the page is gone after the second [s]."""
MAX_LABEL_LENGTH, MAX_OFFSET = 100, 4.0
MAX_MESSAGE_BYTES = 4096


@dataclass(frozen=True)
class Hand:
    """Along the target's axes."""

    hold: bool = False
    twist: Array = field(default_factory=lambda: np.zeros(6))
    """Shares of the top speed, from -1 to 1."""
    offset: Array | None = None
    """Of a tracked controller since the hold began: a shift [m] and a rotation vector."""
    grip: bool | None = None


class Console:
    """Serves one page at a time. `stop` is called at once, from the page's thread, with a cause and a detail."""

    def __init__(self, stop: Callable[[str, str], None], state: Callable[[], dict[str, Any]], behaviour: str) -> None:
        self._stop, self._state, self.behaviour = stop, state, behaviour
        self.orders: queue.Queue[str] = queue.Queue()
        self.phase, self.in_charge = "ready", False
        """While it is in charge, losing the page stops the arm."""
        self._hand, self._heard, self._seat = Hand(), 0.0, threading.Lock()

    @property
    def connected(self) -> bool:
        return self._seat.locked()

    @property
    def hand(self) -> Hand:
        return self._hand if time.monotonic() - self._heard < STALE_TIME else Hand(self._hand.hold)

    def __call__(self, connection: ServerConnection) -> None:
        if not self._seat.acquire(timeout=SILENT_TIME):
            connection.close(CloseCode.POLICY_VIOLATION, "Another page has the robot.")
            return
        try:
            with suppress(ConnectionClosed, ValueError, TypeError, AttributeError):
                threading.Thread(target=self._keep_showing, args=(connection,), name="page", daemon=True).start()
                self._keep_listening(connection)
        finally:
            self._hand = Hand()
            self._seat.release()
            if self.in_charge:
                self._stop("page_closed", "")

    def _keep_listening(self, connection: ServerConnection) -> None:
        # A hidden tab's timers slow down, but it has let go by then.
        while (self.phase in ORDERS and not self._hand.hold) or time.monotonic() - self._heard < SILENT_TIME:
            with suppress(TimeoutError):
                self._take(json.loads(connection.recv(STATE_PERIOD)))

    def _keep_showing(self, connection: ServerConnection) -> None:
        shown = None
        with suppress(ConnectionClosed):
            while True:
                state = self._state()
                if (scene := state.pop("scene", None)) is not shown:  # It is large, and seldom changes.
                    state["scene"] = shown = scene
                connection.send(json.dumps(state))
                time.sleep(STATE_PERIOD)

    def _take(self, message: dict[str, Any]) -> None:
        if isinstance(label := message.get("behaviour"), str):
            self.behaviour = label.strip()[:MAX_LABEL_LENGTH]
        if (order := message.get("order")) == "stop":
            self._stop("cancelled", "Stop was pressed on the page.")
        elif order in ORDERS.get(self.phase, ("finish",)) and self.orders.empty():
            self.orders.put(order)
        offset, grip = message.get("offset"), message.get("grip")
        self._hand = Hand(
            message.get("hold") is True,
            _six(message.get("twist", [0] * 6), 1.0),
            None if offset is None else _six(offset, MAX_OFFSET),
            grip if isinstance(grip, bool) else None,
        )
        self._heard = time.monotonic()


def _six(values: Any, bound: float) -> Array:
    numbers = np.array(values, float).reshape(6)
    if not np.isfinite(numbers).all():
        raise ValueError("not finite")
    return numbers.clip(-bound, bound)
