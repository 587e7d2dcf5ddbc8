"""`deftouch reproduce`."""

from pathlib import Path

import deftouch
from deftouch.cli.output import print_result, showing_progress


def reproduce(
    paper: str,
    /,
    *,
    out: Path,
    quick: bool = False,
    only: tuple[str, ...] = (),
    dry_run: bool = False,
    json: bool = False,
) -> None:
    """Run a paper's experiments in simulation, which takes hours. Run it again to resume.

    Example: deftouch reproduce ctp --out runs/ctp --quick

    Args:
        paper: corma or ctp.
        out: The folder for the cells, the trained policies and report.html.
        quick: Run everything at toy size, in minutes. The figures mean nothing.
        only: The cells whose names have all of these parts, such as table-1/peg or forge. Several may be given.
        dry_run: Name the cells that are still to run, and run none.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        found = deftouch.reproduce(paper, out, quick=quick, only=only, dry_run=dry_run, progress=progress)
    lines = [*found["to_run"]] if dry_run else [f"Ran {len(found['ran'])} cells. Open {found['report']}"]
    print_result(found, "\n".join([*lines, f"{found['done']} of {found['cells']} cells are done."]), as_json=json)
