"""The papers' pictures, as SVG, for whichever of their cells have been run."""

import io
from itertools import product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from deftouch.contact.regimes import REGIMES
from deftouch.core.arrays import Array
from deftouch.core.signals import CONTEXT_NAMES
from deftouch.report.papers.cells import Results
from deftouch.report.papers.ctp import GRADED, LEVELS_N
from deftouch.report.plots import COLOURS

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "deftouch",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def pictures_of(results: Results) -> dict[str, str]:
    drawings = {
        "heads": ("appendix/", _heads),
        "context": ("appendix/", _context),
        "prompts": ("figure-5/", _prompts),
        "graded": ("figure-6/", _graded),
    }
    pictures = {}
    with matplotlib.rc_context(STYLE):
        for name, (prefix, draw) in drawings.items():
            if own := {cell.removeprefix(prefix): one for cell, one in results.items() if cell.startswith(prefix)}:
                draw(own).savefig(
                    text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
                )
                pictures[name] = text.getvalue()[text.getvalue().index("<svg") :]
    return pictures


def _grid(title: str, rows: int, columns: int, height: float, *, sharey: bool = False) -> tuple[Figure, Array]:
    figure = Figure((10, 0.5 + rows * height), layout="constrained")
    figure.suptitle(title)
    return figure, figure.subplots(rows, columns, squeeze=False, sharey=sharey)


def _heads(pairs: Results) -> Figure:
    figure, grid = _grid(
        "Figures 8 to 10: each head's first two principal components. Dots are a pair's first task", 2, len(pairs), 2.6
    )
    for column, (pair, found) in zip(grid.T, pairs.items(), strict=True):
        regime, task = np.array(found["regime"]), np.array(found["task"])
        for axes, (key, head) in zip(
            column, {"estimate_pca": "context", "embedding_pca": "contrastive"}.items(), strict=True
        ):
            for (index, name), (second, marker) in product(enumerate(REGIMES), enumerate(".+")):
                points = np.array(found[key])[(regime == index) & (task == second)]
                axes.plot(*points.T, marker, color=COLOURS[index], markersize=4, label=None if second else name)
            axes.set_title(f"{pair}: {head}")
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=len(REGIMES), frameon=False
    )
    return figure


def _context(pairs: Results) -> Figure:
    figure, grid = _grid("Figures 11 to 13: predicted against true context", len(pairs), len(CONTEXT_NAMES), 1.6)
    for row, (pair, found) in zip(grid, pairs.items(), strict=True):
        for axes, name, truth, estimate in zip(
            row, CONTEXT_NAMES, np.transpose(found["truth"]), np.transpose(found["estimate"]), strict=True
        ):
            axes.axline((0, 0), slope=1, color="#999999", linewidth=0.8)
            axes.plot(truth, estimate, ".", color=COLOURS[0], markersize=2, rasterized=True)
            axes.set_title(name if pair == next(iter(pairs)) else "")
        row[0].set_ylabel(pair)
    return figure


def _prompts(tasks: Results) -> Figure:
    figure, grid = _grid("Figure 5b: the first two principal components of prompts' tokens", 1, len(tasks), 3.0)
    for axes, (name, found) in zip(grid[0], tasks.items(), strict=True):
        label, colours = ("Angle [°]", "coolwarm") if name.startswith("turn") else ("Mean force [N]", "viridis")
        figure.colorbar(axes.scatter(*np.transpose(found["pca"]), c=found["asked"], s=18, cmap=colours), label=label)
        axes.set(title=name.split("/")[0], xlabel="First component", ylabel="Second component")
    return figure


def _graded(cells: Results) -> Figure:
    figure, grid = _grid(
        "Figure 6: force along the stroke, with one standard deviation", 1, 1 + len(GRADED), 2.8, sharey=True
    )
    panels = {"References": (next(iter(cells)).split("/")[0], "prompted")}
    panels |= {title: (policy, "executed") for policy, title in GRADED.items()}
    for axes, (title, (policy, kind)) in zip(grid[0], panels.items(), strict=True):
        for level, colour in zip(LEVELS_N, COLOURS, strict=False):
            if found := cells.get(f"{policy}/{level}"):
                mean, spread = np.array(found[kind]["mean"]), np.array(found[kind]["spread"])
                axes.plot(share := np.linspace(0, 100, len(mean)), mean, color=colour, label=level)
                axes.fill_between(share, mean - spread, mean + spread, color=colour, alpha=0.2, linewidth=0)
        axes.set(title=title.replace(", ", ",\n"), xlabel="Share of the stroke [%]", xlim=(0, 100))
    grid[0, 0].set(ylabel="Force [N]", ylim=(0, None))
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
