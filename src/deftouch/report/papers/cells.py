"""Finished cells on the disk, and their counts in words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.data.versions import read_stamped
from deftouch.evaluation.intervals import rate_difference, wilson_interval

type Results = dict[str, dict[str, Any]]
"""Each finished cell's result, by the cell's name."""
NOT_RUN = "not run"


def cell_path(out: Path, name: str) -> Path:
    return out / "cells" / f"{name.replace('/', '_')}.json"


def read_cells(out: Path) -> dict[str, dict[str, Any]]:
    cells = {}
    for path in sorted(out.glob("cells/[!.]*.json")):
        try:
            cell = read_stamped("cell", path)
            cells[cell["cell"]] = cell
        except (ValueError, KeyError, TypeError) as error:
            raise DeftouchError(f"{path} is damaged. Remove it, and it will be run again.") from error
    return cells


def read_results(out: Path) -> Results:
    return {name: cell["result"] for name, cell in read_cells(out).items()}


def outcomes(results: Results, names: Sequence[str]) -> Array | None:
    """Each trial's success in these cells, or None unless all have been run."""
    if not names or any(name not in results for name in names):
        return None
    return np.array([digit == "1" for name in names for digit in results[name]["outcomes"]])


def rate(flags: Array | None) -> str:
    if flags is None:
        return NOT_RUN
    low, high = wilson_interval(int(flags.sum()), len(flags))
    digits = int(0.99 < flags.mean() < 1 or 0 < flags.mean() < 0.01)  # A few failures must not round away.
    return f"{flags.mean():.{digits}%} ({100 * low:.0f} to {100 * high:.0f})"


def gap(flags: Array | None, base: Array | None) -> str:
    """In points, over the scenes that both have had."""
    if flags is None or base is None:
        return NOT_RUN
    shared = min(len(flags), len(base))
    value, low, high = (round(100 * one) for one in rate_difference(flags[:shared], base[:shared], paired=True))
    return f"{value:+d} ({low:+d} to {high:+d})"


def count(tally: dict[str, int] | None) -> str:
    return NOT_RUN if tally is None else f"{tally['successes']}/{tally['episodes']}"


def number(result: dict[str, Any] | None, key: str, digits: int) -> str:
    return NOT_RUN if result is None else f"{result[key]:.{digits}f}"
