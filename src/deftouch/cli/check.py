"""`deftouch check`."""

from pathlib import Path

import deftouch
from deftouch.cli.output import print_result, showing_progress
from deftouch.core.errors import DeftouchError


def check(part: str, /, *, out: Path = Path("deftouch-check"), json: bool = False) -> None:
    """Measure a part in the model, prove that it seats, and draw it. Exits with 2 if it cannot be trained.

    Example: deftouch check my_plug.toml

    Args:
        part: A part file, or peg, gear or nut.
        out: The folder for the drawing.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        try:
            summary = deftouch.check(part, out, progress=progress)
        except DeftouchError as error:
            raise DeftouchError(str(error), details={"seats": False, "problems": [str(error)], "notes": []}) from error
    if not summary["ok"]:
        raise DeftouchError(f"{' '.join(summary['problems'])} See {summary['report']}", details=summary)
    lead = f", lead {summary['lead_mm']:.3f} mm" if "lead_mm" in summary else ""
    lines = [
        *(f"Note: {note}" for note in summary["notes"]),
        f"{summary['part']} seats (simulated): depth {summary['depth_mm']:.1f} mm, clearance "
        f"{summary['clearance_mm']:.3f} mm{lead}, overlap under load {summary['penetration_mm']:.3f} mm",
        f"Drawn in {summary['report']}",
        f"Next: deftouch train assembly {part} --out runs/{summary['part']}",
    ]
    print_result(summary, "\n".join(lines), as_json=json)
