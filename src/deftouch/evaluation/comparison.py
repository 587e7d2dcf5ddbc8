"""Differences between evaluations. One seed gives every policy the same scenes, so their trials pair up."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deftouch.core.errors import DeftouchError
from deftouch.data.versions import read_stamped
from deftouch.evaluation.intervals import mean_difference, rate_difference
from deftouch.evaluation.results import SUMMARY_FILE, force_error

MEASURES = {
    "success": ("Success", "%"),
    "peak_force_n": ("Peak force", "N"),
    "time_s": ("Time", "s"),
    "force_error_n": ("Force error", "N"),
}
CONDITIONS = (
    *("task", "rig", "simulated", "prompt", "noise_mm", "height_offset_mm", "latency_ms"),
    *("cameras", "in_hand", "wrist_only", "ablate", "fault", "time_limit_s"),
)


class Evaluation(NamedTuple):
    name: str
    settings: dict[str, Any]
    objects: list[Any]
    columns: dict[str, list[float]]
    """Each measure that every trial has."""

    @classmethod
    def of(cls, name: str, summary: dict[str, Any]) -> Evaluation:
        trials = [
            row | ({"force_error_n": force_error(row)} if "prompt_force_n" in row else {}) for row in summary["trials"]
        ]
        columns = {key: [float(row[key]) for row in trials] for key in MEASURES if all(key in row for row in trials)}
        if len(columns["success"]) < 2:
            raise DeftouchError(f"{name} has fewer than two trials, which give no interval.")
        if not np.isfinite(list(columns.values())).all():
            raise DeftouchError(f"{name} holds values that are not finite.")
        return cls(name, summary, [row.get("object") for row in trials], columns)

    @classmethod
    def read(cls, source: Path) -> Evaluation:
        path = source / SUMMARY_FILE if source.is_dir() else source
        try:
            return cls.of(str(source), read_stamped("summary", path))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DeftouchError(
                f"{source} is not a folder that `eval --out` or `run` wrote, nor what their --json printed ({error!r})."
            ) from error


def compare_to(base: Evaluation, other: Evaluation) -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each measure that both have, and notes on how they differ."""
    shared = min(len(base.objects), len(other.objects))
    scenes = [(one.settings.get("seed"), one.settings.get("task"), one.objects[:shared]) for one in (base, other)]
    paired = scenes[0] == scenes[1] and scenes[0][0] is not None
    rows = []
    for measure in (name for name in MEASURES if name in base.columns and name in other.columns):
        values, base_values = (np.array(one.columns[measure][: shared if paired else None]) for one in (other, base))
        if measure == "success":
            difference = rate_difference(values > 0, base_values > 0, paired=paired)
        else:
            difference = mean_difference(values, base_values, paired=paired)
        rows.append(
            {"name": other.name, "measure": measure, "paired": paired, "trials": len(values)}
            | {"value": float(values.mean()), "base": float(base_values.mean()), "difference": difference.value}
            | {"ci95": [difference.low, difference.high], "clear": not difference.low <= 0 <= difference.high}
        )
    return rows, list(_notes(base, other, paired, shared))


def _notes(base: Evaluation, other: Evaluation, paired: bool, shared: int) -> Iterator[str]:
    if not paired:
        yield f"{other.name} had other scenes than {base.name}, so it is not paired. Use one seed, task and object."
    elif len(base.objects) != len(other.objects):
        yield f"{other.name} and {base.name} share their first {shared} trials, and only those are compared."
    found = {
        key: ["none" if (value := one.settings.get(key)) is None else value for one in (other, base)]
        for key in CONDITIONS
    }
    if changes := [f"{key} ({own} against {usual})" for key, (own, usual) in found.items() if own != usual]:
        yield f"{other.name} differs from {base.name} in {', '.join(changes)}."
