"""A comparison as a page, a spreadsheet, a LaTeX table and a picture."""

from pathlib import Path
from typing import Any

from deftouch.data.claim import require_empty
from deftouch.data.staging import replace_text
from deftouch.evaluation.comparison import MEASURES
from deftouch.report.page import render_page, require_replaceable
from deftouch.report.tables import Table

SUFFIXES = ("html", "csv", "tex", "svg")
MAX_LABEL = 48


def readable(comparison: dict[str, Any]) -> Table:
    def line(row: dict[str, Any]) -> list[str]:
        label, unit = MEASURES[row["measure"]]
        scale, digits = (100, 1) if unit == "%" else (1, 2)
        value, base = (f"{scale * row[key]:.{digits}f}" for key in ("value", "base"))
        gap, low, high = (f"{scale * one:+.{digits}f}" for one in (row["difference"], *row["ci95"]))
        trials = f"{row['trials']}, {'paired' if row['paired'] else 'unpaired'}"
        return [f"{label} [{unit}]", row["name"], trials, value, base, gap, f"{low} to {high}"]

    header = ["Measure", "Result", "Trials", "Its mean", f"Mean of {comparison['base']}", "Difference", "95% interval"]
    return Table(f"Against {comparison['base']}", header, [line(row) for row in comparison["differences"]])


def write_comparison(comparison: dict[str, Any], out: Path) -> list[Path]:
    """`out` is new, empty, or holds an earlier comparison."""
    paths = [out / f"compare.{suffix}" for suffix in SUFFIXES]
    require_replaceable(paths[0]) if paths[0].exists() else require_empty(out)
    table, rows = readable(comparison), comparison["differences"]
    fields = ["name", "measure", "paired", "trials", "value", "base", "difference"]
    exact = Table("", [*fields, "ci95_low", "ci95_high"], [[*map(row.get, fields), *row["ci95"]] for row in rows])
    picture = render_page("comparison.svg", panels=_panels(rows), title=table.title)
    page = render_page("comparison.html", table=table, picture=picture, comparison=comparison)
    out.mkdir(parents=True, exist_ok=True)
    for path, text in zip(paths, (page, exact.as_csv(), table.as_latex(), picture), strict=True):
        replace_text(path, text)
    return paths


def _panels(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each measure, each difference and its interval, as shares of the axis from -1 to 1."""
    panels = []
    for measure, (label, unit) in MEASURES.items():
        if own := [row for row in rows if row["measure"] == measure]:
            reach = max(abs(end) for row in own for end in row["ci95"]) or 1.0
            lines = [
                {
                    "name": row["name"] if len(row["name"]) <= MAX_LABEL else f"…{row['name'][1 - MAX_LABEL :]}",
                    "places": [one / reach for one in (row["ci95"][0], row["difference"], row["ci95"][1])],
                    "clear": row["clear"],
                }
                for row in own
            ]
            scale, unit = (100, "points") if unit == "%" else (1, unit)
            panels.append({"label": f"{label} [{unit}]", "reach": f"{scale * reach:.3g}", "lines": lines})
    return panels
