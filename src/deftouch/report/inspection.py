"""The page that `deftouch inspect` writes."""

from pathlib import Path
from typing import Any

from deftouch.contact.feel import Feel
from deftouch.contact.regimes import REGIMES
from deftouch.core.episode import Episode
from deftouch.report.page import write_page
from deftouch.report.plotted import PEAK_POINTS, Plotted

MAX_PLOTTED, MAX_LISTED = 60, 1000
POINTS = 200_000
"""On the whole page, at 11 bytes each. Plotly itself takes 5 MB."""
MAX_TEXT = 400


class InspectionPage:
    """Plots the first episodes, and lets later failures take the place of successes."""

    def __init__(self) -> None:
        self._plotted: dict[int, Plotted] = {}
        self._dispensable: list[int] = []

    def add(self, number: int, episode: Episode, feel: Feel, *, failed: bool) -> None:
        if len(self._plotted) == MAX_PLOTTED:
            if not failed or len(self._dispensable) <= MAX_PLOTTED // 4:
                return
            del self._plotted[self._dispensable.pop()]
        self._plotted[number] = Plotted.of(episode, feel)
        self._dispensable += [] if failed else [number]

    def write(self, path: Path, summary: dict[str, Any]) -> None:
        curves = sum(len(one.onset) + sum(map(len, one.panels.values())) + 3 for one in self._plotted.values())
        points, peaks = POINTS // curves, PEAK_POINTS // len(self._plotted)
        listed = {at: row for at, row in enumerate(summary["episodes"]) if at < MAX_LISTED or at in self._plotted}
        names = dict(zip(listed, _shortened([row["name"] for row in listed.values()]), strict=True))
        data = {
            number: one.packed(points, peaks)
            | {"name": names[number]}
            | {"events": listed[number].get("guard_events", [])[-100:]}
            for number, one in self._plotted.items()
        }
        write_page(
            "inspection.html",
            path,
            summary=summary,
            listed=listed,
            names=names,
            evidence={number: one.evidence for number, one in self._plotted.items()},
            data=data,
            regimes=REGIMES,
            longest=MAX_TEXT,
        )


def _shortened(names: list[str]) -> list[str]:
    """Without the folders that all share."""
    paths = [Path(name) for name in names]
    shared = next((one for one in paths[0].parents if all(one in path.parents for path in paths)), None)
    return [str(path.relative_to(shared) if shared else path)[-MAX_TEXT:] for path in paths]
