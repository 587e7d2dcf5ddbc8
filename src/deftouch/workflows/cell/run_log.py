"""The folder of a run on a robot: an episode for each trial, and the summary of them all."""

import secrets
from datetime import datetime
from pathlib import Path
from typing import Any

from deftouch.data.claim import require_empty
from deftouch.evaluation.results import Result

RUNS = Path("deftouch-runs")
SUMMARY_GROWTH = 1.01
"""A summary is written whole, so a long run waits for this many times as many trials before the next."""


class RunLog:
    def __init__(self, folder: str | Path | None) -> None:
        fresh = RUNS / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        self.folder = fresh if folder is None else Path(folder)
        require_empty(self.folder)
        self._result, self._summarised = Result([], {}), 0

    @property
    def result(self) -> Result:
        return Result(list(self._result.trials), self._result.settings, self._result.notes)

    @property
    def next_episode(self) -> Path:
        return self.folder / "episodes" / f"{len(self._result.trials):06d}"

    def add(self, row: dict[str, Any], settings: dict[str, Any], notes: list[str]) -> None:
        """The summary has the settings and notes of the last trial."""
        rows = self._result.trials
        rows.append({"trial": len(rows)} | row)
        self._result = Result(rows, settings | {"out": str(self.folder)}, notes)
        if len(rows) >= self._summarised * SUMMARY_GROWTH:
            self.summarise()

    def summarise(self) -> None:
        if self._summarised < len(self._result.trials):
            self._result.save(self.folder)
            self._summarised = len(self._result.trials)
