"""A process's cores, its code, and its place among those that `torchrun` started."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from deftouch.core.errors import CHECKOUT, DeftouchError

CORES_VARIABLE = "DEFTOUCH_CORES"


def core_count() -> int:
    stated = os.environ.get(CORES_VARIABLE, "").strip()
    if stated and not (stated.isdecimal() and int(stated)):
        raise DeftouchError(f"{CORES_VARIABLE} must be a whole number of 1 or more, not {stated!r}.")
    return int(stated or os.cpu_count() or 1)


def team_size() -> int:
    return int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def team_rank() -> int:
    return int(os.environ["RANK"]) if team_size() > 1 else 0


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


@cache
def source_digest() -> str:
    """Gains, features and rewards are set in code, so other code gives other results."""
    return digest(sorted(Path(__file__).parents[1].rglob("*.py")))


@cache
def commit() -> str | None:
    """Of the checkout that this code runs from, if it runs from one. Only changed source makes it dirty."""
    if not (CHECKOUT / ".git").exists() or shutil.which("git") is None:
        return None

    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=CHECKOUT, capture_output=True, text=True).stdout.strip()

    return git("rev-parse", "--short", "HEAD") + "-dirty" * bool(git("status", "--porcelain", "--", "src"))
