"""A row per trial, and what the rows add up to."""

import csv
import io
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.data.staging import replace_text
from deftouch.data.store import save_episode
from deftouch.data.versions import stamped
from deftouch.evaluation.intervals import wilson_interval

SUMMARY_FILE = "summary.json"
FORCE_SCORES = ("prompt_force_n", "executed_force_n", "force_mae_n")
BAND_SHARE = 0.5
TURNED_FROM = 10.0
"""Less than this is no turn either way [degrees]."""
HEAVY_FROM = 10.0
"""Prompts with a smaller mean force are light wiping [N]."""


@dataclass(frozen=True)
class Result:
    trials: list[dict[str, Any]]
    """Each has 'trial', 'success', 'cause', 'time_s' and 'peak_force_n', then its task's scores."""
    settings: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    recordings: list[Episode] = field(default_factory=list)
    """One per trial, if they were asked for."""

    @property
    def successes(self) -> int:
        return sum(trial["success"] for trial in self.trials)

    @property
    def success_rate(self) -> float:
        if not self.trials:
            raise DeftouchError("No trial has been run yet, so there is no rate or summary to give.")
        return self.successes / len(self.trials)

    def summary(self) -> dict[str, Any]:
        summary = self.settings | {
            "episodes": len(self.trials),
            "successes": self.successes,
            "success_rate": self.success_rate,
            "ci95": list(wilson_interval(self.successes, len(self.trials))),
            "median_peak_force_n": float(np.median(self._column("peak_force_n"))),
            "median_time_s": float(np.median(self._column("time_s"))),
            "failures": dict(Counter(filter(None, self._column("cause"))).most_common()),
            "timed_out": sum(self._column("timed_out")),
        }
        if overlaps := self._column("penetration_mm"):
            summary["max_penetration_mm"] = max(overlaps)
        summary |= {name: float(np.mean(values)) for name in FORCE_SCORES if (values := self._column(name))}
        summary |= self._prompt_scores()
        if verified := self._column("insertion_verified"):
            summary |= {
                "verified": sum(verified),
                "verified_failures": sum(
                    trial.get("insertion_verified", 0) and not trial["success"] for trial in self.trials
                ),
                "doubts": dict(Counter(filter(None, self._column("doubt"))).most_common()),
                "median_probe_time_s": float(np.median(self._column("probe_time_s"))),
            }
        return stamped("summary", summary | {"notes": self.notes, "trials": self.trials})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        replace_text(folder / SUMMARY_FILE, json.dumps(self.summary(), indent=2) + "\n")
        # A stop's detail may quote a driver or a server, whose words a spreadsheet must not take for a formula.
        columns = dict.fromkeys(name for trial in self.trials for name in trial if name != "detail")
        writer = csv.DictWriter(table := io.StringIO(), list(columns), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(self.trials)
        replace_text(folder / "trials.csv", table.getvalue())
        for index, recording in enumerate(self.recordings):
            save_episode(recording, folder / "episodes" / f"{index:06d}")

    def _prompt_scores(self) -> dict[str, Any]:
        scores: dict[str, Any] = {}
        if objects := sorted(set(self._column("object"))):
            scores["objects"] = {
                name: tally([trial["success"] for trial in self.trials if trial["object"] == name]) for name in objects
            }
        if prompted := [trial for trial in self.trials if "prompt_force_n" in trial]:
            gaps = list(map(force_error, prompted))
            scores["force_error_n"] = float(np.mean(gaps))
        if banded := [trial for trial in self.trials if trial.get("share_in_band") is not None]:
            bands: dict[str, list[bool]] = {"light": [], "heavy": []}
            for trial in banded:
                weight = "light" if trial["prompt_force_n"] < HEAVY_FROM else "heavy"
                bands[weight].append(trial["success"] and trial["share_in_band"] >= BAND_SHARE)
            scores["force_band"] = {weight: tally(passed) for weight, passed in bands.items() if passed}
        if asked := self._column("prompt_angle_deg"):
            turned = np.array(self._column("turned_deg"))
            scores["prompted_way"] = tally((turned * np.sign(asked) >= TURNED_FROM).tolist())
            scores["angle_error_deg"] = float(np.abs(turned - asked).mean())
        return scores

    def _column(self, name: str) -> list[Any]:
        return [trial[name] for trial in self.trials if name in trial]


def force_error(trial: dict[str, Any]) -> float:
    return trial["force_mae_n"] if "force_mae_n" in trial else abs(trial["executed_force_n"] - trial["prompt_force_n"])


def tally(passed: list[bool]) -> dict[str, int]:
    return {"successes": sum(passed), "episodes": len(passed)}
