"""`deftouch compare`."""

from pathlib import Path

import deftouch
from deftouch.cli.output import print_result


def compare(results: list[Path], /, *, out: Path | None = None, json: bool = False) -> None:
    """Give the differences between evaluations, paired trial by trial, with intervals.

    Example: deftouch compare runs/shipped runs/mine --out runs/comparison

    Args:
        results: Folders that `eval --out` or `run` wrote, or files of their --json. Each is held against the first.
        out: A folder for the page, and the same as CSV, LaTeX and SVG.
        json: Print one JSON object instead of text.
    """
    from deftouch.report.comparison import readable

    found = deftouch.compare(results, out)
    table = readable(found)
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    lines = [
        *(f"Note: {note}" for note in found["notes"]),
        f"{table.title}{' (simulated)' * found['simulated']}:",
        *("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in (table.header, *table.rows)),
        *(f"Wrote {path}" for path in found["files"]),
    ]
    print_result(found, "\n".join(lines), as_json=json)
