"""Save a named target from where the arm is."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.control.servo import Job
from deftouch.core.arrays import norm
from deftouch.core.clock import Clock
from deftouch.core.errors import DeftouchError, require_range
from deftouch.core.pose import Pose
from deftouch.data.robot_file import read_robot
from deftouch.data.targets import Target, save_target, target_path
from deftouch.sim.tasks.wipe import REGION, WipeTask
from deftouch.workflows.cell.briefing import MAX_TILT
from deftouch.workflows.cell.session import WAKING_TIME, Session, refusing_stops

CORNERS = {
    "where a stroke starts": (-1, -1),
    "along the same edge, where a stroke ends": (1, -1),
    "across the surface from either of those": (1, 1),
}
STILL_WITHIN = 0.0005


def teach(
    name: str,
    robot: str | Path,
    *,
    surface: bool = False,
    seated_mm: float = 0.0,
    guide: bool = False,
    replace: bool = False,
    wait_for: Callable[[str], None] | None = None,
    clock: Clock | None = None,
) -> dict[str, Any]:
    """Save a socket from the tool's pose, or a surface from three of its corners.

    Args:
        seated_mm: How far inside the socket the held part's tip is.
        guide: Let the arm be moved by hand meanwhile.
        wait_for: Is told where to put the tool, and returns once it is there. Without it, the tool is there already.
    """
    require_range("seated_mm", seated_mm, 0, 200)
    if 0 < seated_mm < 0.2:
        raise DeftouchError(f"--seated-mm is {seated_mm:g}. Is that in metres?")
    if surface and seated_mm:
        raise DeftouchError("--seated-mm is for a socket, and not for a surface.")
    if (path := target_path(read_robot(robot), name)).exists() and not replace:
        raise DeftouchError(f"{path} exists. Choose another name, or add --replace.")
    with Session(robot, clock, arm_only=not guide) as session, refusing_stops(), session.moving(defer_signals=False):
        if wait_for is None and session.world is None and (surface or guide):
            raise DeftouchError("Someone has to move the tool and say when it is there. Run this in a terminal.")
        if guide:
            session.require_guidable()
            session.robot.engage(Job(Pose.at(np.zeros(3)), WipeTask.control, np.eye(3), guided=True))

        def tool_at(place: str, point: list[float]) -> Pose:
            if session.world is not None:
                session.world.put_tool(np.array(point))
            elif wait_for is not None and (surface or guide):
                wait_for(f"Put the tool {place}.")
            return _resting_tool(session)

        if surface:
            if session.world is not None:
                session.stage(WipeTask())
            corners = [tool_at(f"on the corner {place}", [*REGION / 2 * side, 0.0]) for place, side in CORNERS.items()]
            target = Target.of_surface(*corners)
            if (facing := target.pose.rotation[:, 2] @ corners[0].rotation[:, 2]) < np.cos(MAX_TILT):
                raise DeftouchError(
                    f"The tool is {np.degrees(np.arccos(facing)):.0f} degrees from square to these corners."
                )
        else:
            target = Target.of_socket(tool_at("on the socket's axis", [0.0, 0.0, -seated_mm * 1e-3]), seated_mm * 1e-3)
        session.link.call("halt")
        save_target(session.spec, name, target)
        return {
            "name": name,
            "path": str(path),
            "position_mm": (target.pose.position * 1e3).round(2).tolist(),
            "axis": target.pose.rotation[:, 2].round(4).tolist(),
            "size_mm": target.size and [round(side * 1e3, 1) for side in target.size],
            "simulated": session.simulated,
        }


def _resting_tool(session: Session) -> Pose:
    session.wait(WAKING_TIME)
    before = session.ready().tool
    session.wait(WAKING_TIME)
    tool = session.ready().tool
    if norm(tool.position - before.position) > STILL_WITHIN:
        raise DeftouchError("The tool is still moving. Let it come to rest, and teach again.")
    return tool
