"""The page that `deftouch check` writes for a part."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.report import plots
from deftouch.report.page import write_page

Cut = Mapping[str, list[Array]]
"""Each body's closed outlines [m]."""


def write_part(path: Path, summary: dict[str, Any], cuts: Mapping[str, Mapping[str, Cut]], insertion: Episode) -> None:
    """`cuts` holds each view, by the model that it shows."""
    drawings = {model: {view: _drawing(cut) for view, cut in views.items()} for model, views in cuts.items()}
    write_page("part.html", path, summary=summary, drawings=drawings, figure=plots.insertion_force(insertion))


def _drawing(cut: Cut) -> dict[str, Any]:
    """SVG paths in millimetres, framed on the held part."""
    rings = {body: [ring * [1e3, -1e3] for ring in outlines] for body, outlines in cut.items()}
    held = np.concatenate(rings["held"] or [np.zeros((1, 2))])
    size = 1.35 * np.ptp(held, axis=0).max() + 4
    corner = (held.min(axis=0) + held.max(axis=0) - size) / 2
    paths = {
        body: " ".join("M" + " ".join(f"{x:.3f},{y:.3f}" for x, y in ring) + "Z" for ring in outlines)
        for body, outlines in rings.items()
    }
    return {"box": f"{corner[0]:.2f} {corner[1]:.2f} {size:.2f} {size:.2f}", "width_mm": size, "paths": paths}
