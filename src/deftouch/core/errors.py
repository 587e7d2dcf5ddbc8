"""Errors that a user can put right. The command line prints them as one message and exits with status 2."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any


class DeftouchError(Exception):
    """Says what was received, what was expected and what to do."""

    def __init__(self, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.details = details or {}
        """What was found before giving up. `--json` prints it with the message."""


class PromptError(DeftouchError):
    """A recording cannot serve as a prompt."""


@contextmanager
def needing_extra(extra: str, job: str) -> Iterator[None]:
    """Around imports that the base install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise DeftouchError(
            f"{job} needs {error.name}. In deftouch's checkout, run: pip install -c constraints.txt -e '.[{extra}]'"
        ) from error


def require_choice(kind: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise DeftouchError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")


def require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise DeftouchError(f"{name} must be between {low:g} and {high:g}, not {value:g}.")
