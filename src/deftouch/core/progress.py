"""How long work says where it has got to. The library never prints."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int, detail: str = "") -> None: ...


def silent(stage: str, done: int, total: int, detail: str = "") -> None:
    """Report nothing."""
