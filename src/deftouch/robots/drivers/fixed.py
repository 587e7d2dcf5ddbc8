"""A tool that is bolted on, for a policy that expects a gripper."""

from deftouch.core.errors import require_range


class FixedTool:
    max_opening = float("inf")

    def __init__(self, width_mm: float = 30.0) -> None:
        require_range("width_mm", width_mm, 0, 200)
        self._width = width_mm * 1e-3

    def read_opening(self) -> float:
        return self._width

    def grip(self, closed: bool) -> None:
        """It cannot let go."""

    def close(self) -> None:
        """There is no connection."""


GRIPPERS = {"fixed": FixedTool}
