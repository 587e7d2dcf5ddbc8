"""Test a robot and its drivers, before any policy moves it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.clock import Clock
from deftouch.core.progress import Progress, silent
from deftouch.robots.conformance import NUDGE, STOP_FORCE, TILT, Conformance
from deftouch.sim.world import World
from deftouch.workflows.cell.consent import Confirm, require_consent
from deftouch.workflows.cell.session import Session, refusing_stops

SCRIPTED_PUSH = 10.0


def check_robot(
    robot: str | Path,
    *,
    tell: Callable[[str], None],
    confirm: Confirm | None = None,
    still: bool = False,
    clock: Clock | None = None,
    world: World | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run the conformance tests. `tell` passes on what the user is to do. With `still`, it only watches the robot."""
    with Session(robot, clock, world) as session, refusing_stops():
        tests = Conformance(session.spec, session.robot, session.feeds)

        def push(words: str, way: Array) -> None:
            tell(words) if session.world is None else session.world.push_tool(SCRIPTED_PUSH * way)

        progress("check", 0, 3, "watching it at rest")
        tests.watch_at_rest()
        if not still and all(
            test["passed"] for test in tests.tests if test["name"] in ("readings", "pose", "workspace")
        ):
            plan = [
                f"You will be asked to push the tool three ways. Then stand clear: it lifts by {NUDGE * 1e3:g} mm, "
                f"and tilts by {np.degrees(TILT):.0f} degrees four ways about its tip.",
                f"It needs free space all round, and stops at {min(STOP_FORCE, session.spec.limits.force):g} N.",
            ]
            require_consent(confirm, plan, session.simulated)
            progress("check", 1, 3, "feeling for pushes")
            if tests.push_tool(push):
                if session.world is None:
                    tell("Stand clear. The arm moves in five seconds.")
                    session.wait(5.0)
                progress("check", 2, 3, "moving")
                with session.moving():
                    tests.move()
        progress("check", 3, 3)
        problems = [f"{test['name']}: {test['found']}." for test in tests.tests if not test["passed"]]
        summary = {"robot": session.spec.arm.driver, "simulated": session.simulated, "ok": not problems}
        return (
            summary
            | tests.measured
            | {"tests": tests.tests, "problems": problems, "warnings": tests.warnings, "force_lines": tests.lines}
        )
