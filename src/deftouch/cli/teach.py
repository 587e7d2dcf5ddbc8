"""`deftouch teach`."""

from pathlib import Path

import deftouch
from deftouch.cli.asking import wait_for
from deftouch.cli.output import print_result


def teach(
    name: str,
    /,
    *,
    robot: Path,
    surface: bool = False,
    seated_mm: float = 0.0,
    guide: bool = False,
    replace: bool = False,
    json: bool = False,
) -> None:
    """Save a target from the arm's pose. For a socket, first put the held part's tip at its mouth, along its axis.

    Example: deftouch teach socket --robot robot.toml --seated-mm 25

    Args:
        name: What `run --target` will call it.
        robot: A robot file. Targets are kept in a folder beside it.
        surface: Teach a surface to wipe, by three of its corners.
        seated_mm: The part is this far inside the socket, which is the surest way to find the axis.
        guide: Free the arm, to be moved by hand meanwhile. Otherwise use its pendant: nothing is sent to it.
        replace: Overwrite a target of this name.
        json: Print one JSON object instead of text.
    """
    saved = deftouch.teach(
        name, robot, surface=surface, seated_mm=seated_mm, guide=guide, replace=replace, wait_for=wait_for
    )
    size = f", {saved['size_mm'][0]:g} by {saved['size_mm'][1]:g} mm" if surface else ""
    lines = [
        f"{name} is at {saved['position_mm']} mm, and faces {saved['axis']}{size}. Saved in {saved['path']}",
        f"Next: deftouch run {'wipe --prompt LOG' if surface else 'peg'} --robot {robot} --target {name} --dry-run",
    ]
    print_result(saved, "\n".join(lines), as_json=json)
