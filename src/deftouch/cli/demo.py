"""`deftouch demo`."""

from pathlib import Path

import deftouch
from deftouch.cli.output import print_result, showing_progress


def demo(*, out: Path = Path("deftouch-demo"), json: bool = False) -> None:
    """Run the shipped policies in simulation, and write a page that shows them at work.

    Example: deftouch demo --out my-demo

    Args:
        out: The folder for report.html.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        result = deftouch.demo(out, progress=progress)
    print_result(result, f"Open {Path(result['report']).resolve()} in a browser.", as_json=json)
