"""A Robotiq 2F or Hand-E gripper, through the text port that its URCap opens on a UR. Not tried on hardware."""

import socket

from deftouch.core.devices import Stopped
from deftouch.core.errors import require_range
from deftouch.core.signals import MAX_OPENING

FULL = 255
ACTIVE = 3
TIMEOUT = 1.0


class Robotiq:
    """`closed_at` is the position that it reports when shut on nothing."""

    def __init__(
        self,
        address: str,
        stroke_mm: float,
        open_mm: float = MAX_OPENING * 1e3,
        port: int = 63352,
        closed_at: int = 228,
        force_percent: float = 30.0,
        speed_percent: float = 40.0,
    ) -> None:
        require_range("stroke_mm", stroke_mm, 10, 200)
        require_range("closed_at", closed_at, 100, FULL)
        for name, share in (("force_percent", force_percent), ("speed_percent", speed_percent)):
            require_range(name, share, 0, 100)
        require_range("open_mm", open_mm, 5, 200)
        self.max_opening, self._stroke, self._closed_at = min(open_mm, stroke_mm) * 1e-3, stroke_mm * 1e-3, closed_at
        self._effort = f"SPE {round(speed_percent * FULL / 100)} FOR {round(force_percent * FULL / 100)}"
        self._socket = socket.create_connection((address, port), TIMEOUT)
        self._answers = self._socket.makefile("rb")
        # Activating opens and shuts the fingers, which would drop what they hold.
        if self._get("STA") != ACTIVE:
            self.close()
            raise Stopped("gripper_fault", "The Robotiq gripper is not activated. Activate it at the pendant.")

    def read_opening(self) -> float:
        if fault := self._get("FLT"):
            raise Stopped("gripper_fault", f"The Robotiq gripper has fault {fault}.")
        return self._stroke * max(1.0 - self._get("POS") / self._closed_at, 0.0)

    def grip(self, closed: bool) -> None:
        position = FULL if closed else int(self._closed_at * (1.0 - self.max_opening / self._stroke))
        self._socket.sendall(f"SET POS {position} {self._effort} GTO 1\n".encode())
        if (answer := self._answers.read(3)) != b"ack":
            raise Stopped("gripper_fault", f"The Robotiq gripper answered {answer!r}.")

    def close(self) -> None:
        self._answers.close()
        self._socket.close()

    def _get(self, name: str) -> int:
        self._socket.sendall(f"GET {name}\n".encode())
        answer = self._answers.readline(100).decode().split()
        if answer[:1] != [name] or not answer[-1].isdigit():
            raise Stopped("gripper_fault", f"The Robotiq gripper answered {' '.join(answer)!r} when asked for {name}.")
        return int(answer[-1])


GRIPPERS = {"robotiq": Robotiq}
