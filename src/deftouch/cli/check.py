"""`deftouch check`."""

from functools import partial
from pathlib import Path

import deftouch
from deftouch.cli.asking import confirm, tell
from deftouch.cli.output import print_result, showing_progress
from deftouch.core.errors import DeftouchError


def check(
    file: str, /, *, out: Path = Path("deftouch-check"), still: bool = False, yes: bool = False, json: bool = False
) -> None:
    """Prove that a part seats and draw it, or test a robot and its drivers. Exits with 2 if either is not fit for use.

    Example: deftouch check my_plug.toml

    Args:
        file: A part file, or peg, gear or nut; or a robot file.
        out: The folder for a part's drawing.
        still: Only watch a robot, with no pushes and no motion.
        yes: Do not ask before moving a robot.
        json: Print one JSON object instead of text.
    """
    from deftouch.data.robot_file import is_robot_file

    if file.lower().endswith(".toml") and not Path(file).exists():
        raise DeftouchError(f"There is no file {file}. Check the path.", details={"seats": False})
    _check_robot(file, still, yes, json) if is_robot_file(file) else _check_part(file, out, json)


def _check_robot(robot: str, still: bool, yes: bool, json: bool) -> None:
    with showing_progress(asking=True) as progress:
        summary = deftouch.check_robot(
            robot, tell=tell, confirm=partial(confirm, yes=yes), still=still, progress=progress
        )
    lines = [f"{'ok' if test['passed'] else 'FAILED':7}{test['name']}: {test['found']}" for test in summary["tests"]]
    lines += [f"Warning: {warning}" for warning in summary["warnings"]]
    if summary["force_lines"]:
        lines += ["Put these lines under [force], and check again:", *summary["force_lines"]]
    if not summary["ok"]:
        raise DeftouchError("\n".join(["The robot is not fit for use yet.", *lines]), details=summary)
    closing = f"{summary['robot']}{' (simulated)' * summary['simulated']} passed{', at rest only' * still}."
    print_result(summary, "\n".join([*lines, closing]), as_json=json)


def _check_part(part: str, out: Path, json: bool) -> None:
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
