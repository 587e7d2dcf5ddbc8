"""Errors that a user can put right. The command line prints them as one message and exits with status 2."""

import difflib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).parents[3]
"""Where the repository is, if this code runs from one."""


class DeftouchError(Exception):
    """Says what was received, what was expected and what to do."""

    def __init__(self, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.details = details or {}
        """What was found before giving up. `--json` prints it with the message."""


class PromptError(DeftouchError):
    """A recording cannot serve as a prompt."""


class NoForceError(DeftouchError):
    """A file is sound, but is not a recording of force."""


@contextmanager
def needing_extra(extra: str, job: str) -> Iterator[None]:
    """Around imports that the base install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f"Run: pip install 'deftouch[{extra}]'"
        if (CHECKOUT / "constraints.txt").exists():
            remedy = f"In deftouch's checkout, run: pip install -c constraints.txt -e '.[{extra}]'"
        raise DeftouchError(f"{job} needs {error.name}. {remedy}") from error


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Around another library's parser, whose errors on a damaged file are of any type."""
    try:
        yield
    except DeftouchError, PermissionError, MemoryError:
        raise
    except Exception as error:
        raise DeftouchError(f"It is damaged, cut short, or no {kind} ({error!r:.200}). Copy it again.") from error


def require_choice(kind: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(str(name), choices, 1, 0.8))
        raise DeftouchError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.{hint}")


def require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise DeftouchError(f"{name} must be between {low:g} and {high:g}, not {value:g}.")
