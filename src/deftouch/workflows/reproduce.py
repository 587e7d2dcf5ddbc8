"""Run a paper's experiments, a cell at a time."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, needing_extra, require_choice
from deftouch.core.machine import commit
from deftouch.core.progress import Progress, silent
from deftouch.data.claim import claim_folder
from deftouch.data.staging import replace_text
from deftouch.data.versions import stamped
from deftouch.report.papers.cells import cell_path, read_cells
from deftouch.report.papers.page import write_reproduction
from deftouch.workflows.studies import corma, ctp
from deftouch.workflows.studies.bench import Bench, Cell

STUDIES = {"corma": corma.cells, "ctp": ctp.cells}


def reproduce(
    paper: str,
    out: str | Path,
    *,
    quick: bool = False,
    only: str | Sequence[str] = (),
    dry_run: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run the cells that `out` lacks, and write its report. A cell is in `only` if its name has all of one's parts."""
    require_choice("paper", paper, STUDIES)
    out, cells = Path(out), list(STUDIES[paper](quick))
    chosen = _chosen(cells, [only] if isinstance(only, str) else only)
    if not dry_run:
        with needing_extra("vision", "Reproducing a paper"):
            import matplotlib  # noqa: F401

            import deftouch.learn.device  # noqa: F401
    if not dry_run or (out / "reproduction.json").exists():
        claim_folder(out, "reproduction.json", {"paper": paper, "size": "quick" if quick else "full"})
    kept = read_cells(out)
    if changed := [cell.name for cell in cells if cell.name in kept and kept[cell.name]["settings"] != cell.settings]:
        raise DeftouchError(
            f"{cell_path(out, changed[0])} was made with other settings. Remove it, or choose a new folder."
        )
    to_run = [] if dry_run else [cell for cell in chosen if cell.name not in kept]
    ran = []

    def report() -> Path:
        return write_reproduction(paper, out, [cell.name for cell in cells], quick=quick)

    for done, cell in enumerate(to_run):
        progress("cells", done, len(to_run), cell.name)
        try:
            ran += [cell.name] * _run_unless_taken(cell, paper, out, quick, progress)
        except DeftouchError as error:
            raise DeftouchError(f"The cell {cell.name} failed: {error} The finished ones are in {report()}.") from error
        progress("cells", done + 1, len(to_run))
    kept = read_cells(out)
    return {
        "paper": paper,
        "quick": quick,
        "cells": len(cells),
        "done": sum(cell.name in kept for cell in cells),
        "ran": ran,
        "to_run": [cell.name for cell in chosen if cell.name not in kept],
        "report": None if dry_run else str(report()),
    }


def _chosen(cells: list[Cell], only: Sequence[str]) -> list[Cell]:
    def matches(cell: Cell, row: str) -> bool:
        return set(row.lower().strip("/").split("/")) <= set(cell.name.split("/"))

    for row in only:
        if not any(matches(cell, row) for cell in cells):
            tables = ", ".join(dict.fromkeys(cell.name.split("/")[0] for cell in cells))
            raise DeftouchError(f"No cell is named by {row!r}. Names start with {tables}; --dry-run lists them all.")
    return [cell for cell in cells if not only or any(matches(cell, row) for row in only)]


def _run_unless_taken(cell: Cell, paper: str, out: Path, quick: bool, progress: Progress) -> bool:
    """Several processes may share a folder, and each cell goes to the first that reaches it."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(out / "work/locks" / (path := cell_path(out, cell.name)).name, timeout=0):
            if missing := not path.exists():
                _run(cell, paper, out, quick, progress)
            return missing
    except Timeout:
        return False


def _run(cell: Cell, paper: str, out: Path, quick: bool, progress: Progress) -> None:
    from deftouch.learn.device import hardware

    bench, began, code = Bench(out / "work", quick, progress), time.monotonic(), commit()
    result = cell.job(bench, **cell.settings)
    command = f"deftouch reproduce {paper} --out DIR{' --quick' * quick} --only {cell.name}"
    fields = stamped("cell", {"cell": cell.name, "command": command, "seed": cell.settings["seed"], "commit": code})
    fields |= {"settings": cell.settings, "steps": bench.steps}
    fields |= {"machine": hardware(), "seconds": round(time.monotonic() - began)}
    (path := cell_path(out, cell.name)).parent.mkdir(exist_ok=True)
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in (fields | {"result": result}).items())
    replace_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
