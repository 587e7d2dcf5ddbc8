"""Say what is in any recordings, and what is wrong with them."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.contact.feel import Feel, feel_of
from deftouch.contact.health import health_warnings
from deftouch.core.arrays import norm
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.progress import Progress, silent
from deftouch.data.mapping import MappingSource
from deftouch.data.read import Recordings, Sources
from deftouch.data.store import is_episode
from deftouch.evaluation.accounting import account, outcome_of
from deftouch.report.inspection import InspectionPage
from deftouch.report.page import require_replaceable

PAGE = "report.html"


def inspect(
    sources: Sources,
    out: str | Path | None = None,
    *,
    rate: float | None = None,
    mapping: MappingSource = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """A summary of each episode, and of each run of trials. With `out`, a page too. docs/data.md has the fields."""
    recordings, page = Recordings(sources, rate, mapping, past_damage=True), InspectionPage()
    path = None if out is None else Path(out) / PAGE
    if path is not None:
        require_replaceable(path)
    rows: list[dict[str, Any]] = []
    runs = defaultdict(list)
    for source, name, episode in recordings.named(progress, "inspecting", cameras=False):
        if "wrench" not in episode.streams or not np.isfinite(episode.streams["wrench"].values).all():
            raise DeftouchError(
                f"{name} has no wrench, or one that is not finite. It has {', '.join(episode.streams)}."
            )
        feel, outcome = feel_of(episode), outcome_of(episode)
        if outcome:
            is_run = source.is_dir() and not is_episode(source)
            runs[str(source if is_run else source.parent), str(episode.labels.get("task", ""))].append(outcome)
        if path is not None:
            page.add(
                len(rows), episode, feel, failed=not outcome.get("success", outcome.get("insertion_verified", True))
            )
        rows.append({"name": name} | _summary(episode, feel) | outcome)
    summary = {
        "episodes": rows,
        "runs": [{"name": name, "task": task} | account(outcomes) for (name, task), outcomes in runs.items()],
        "skipped": recordings.skipped,
        "page": path and str(path),
    }
    if path is not None:
        page.write(path, summary)
    return summary


def _summary(episode: Episode, feel: Feel) -> dict[str, Any]:
    wrench, shares = episode.streams["wrench"], feel.regime_shares
    return {
        "samples": len(wrench.time),
        "duration_s": wrench.duration,
        "rate_hz": wrench.rate,
        "peak_force_n": float(norm(wrench.values[:, :3]).max()),
        "has_pose": episode.position is not None,
        "has_orientation": "pose" in episode.streams,
        "streams": list(episode.streams),
        "contact_fraction": 1.0 - shares["free"],
        "onset_s": None if (onset := feel.onset) is None else float(feel.time[onset]),
        "regimes": shares,
        "labels": {
            key: str(episode.labels[key]) for key in ("task", "behaviour", "instruction") if key in episode.labels
        },
        "notes": episode.labels.get("notes", []),
        "warnings": [*episode.labels.get("warnings", []), *health_warnings(episode, feel)],
    }
