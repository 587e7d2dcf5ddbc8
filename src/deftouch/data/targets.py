"""Named places to work at, kept in a folder beside the robot file."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.core.arrays import Array, norm
from deftouch.core.errors import DeftouchError, refusing_damage, require_choice
from deftouch.core.pose import Pose
from deftouch.data.robot_file import RobotSpec
from deftouch.data.staging import replace_text
from deftouch.data.versions import read_stamped, stamped

FROM_LOGS = "logs"
"""Names the target that a policy's training logs were made at."""
LEAST_SIDE = 0.01


@dataclass(frozen=True)
class Target:
    pose: Pose
    """Within the arm's base: a socket's mouth or a surface's middle, with z pointing out of it."""
    tool_turn: Array = field(default_factory=lambda: np.eye(3))
    """The axes that lie square to the target at work, within those of the robot file's tool."""
    size: tuple[float, float] | None = None
    """Of a surface, along and across the stroke [m]."""

    @classmethod
    def of_socket(cls, tool: Pose, depth: float = 0.0) -> Target:
        """From a tool that holds its part on the socket's axis, with the tip this far inside."""
        return cls(tool @ Pose.at([0.0, 0.0, depth]))

    @classmethod
    def of_surface(cls, start: Pose, end: Pose, across: Pose) -> Target:
        """From a tool on three corners: the two ends of an edge along the stroke, and either of the others."""
        along, aside = end.position - start.position, across.position - start.position
        normal = np.cross(along, aside)
        length, width = float(norm(along)), float(norm(normal) / max(norm(along), 1e-9))
        if min(length, width) < LEAST_SIDE:
            raise DeftouchError(
                f"These corners span {length * 1e3:.0f} by {width * 1e3:.0f} mm. A surface needs three that are at "
                f"least {LEAST_SIDE * 1e3:g} mm from lying in a line."
            )
        x, z = along / length, normal / norm(normal) * (1 if normal @ start.rotation[:, 2] > 0 else -1)
        axes = np.column_stack([x, np.cross(z, x), z])
        middle = start.position + along / 2 + axes[:, 1] * (aside @ axes[:, 1]) / 2
        # The wrist keeps the quarter turn in which it was shown the surface.
        yaw = round(float(Pose(middle, axes.T @ start.rotation).yaw()) / (np.pi / 2)) * np.pi / 2
        return cls(Pose(middle, axes), Pose.at(np.zeros(3), [0.0, 0.0, -yaw]).rotation, (length, width))


def target_path(robot: RobotSpec, name: str) -> Path:
    if not re.fullmatch(r"\w[\w-]{0,59}", name) or name == FROM_LOGS:
        raise DeftouchError(f"{name!r} cannot name a target. Use letters, digits, '_' and '-', but not {FROM_LOGS!r}.")
    return robot.path.with_suffix(".targets") / f"{name}.json"


def save_target(robot: RobotSpec, name: str, target: Target) -> Path:
    path = target_path(robot, name)
    path.parent.mkdir(exist_ok=True)
    fields = {
        "xyz_wxyz": target.pose.as_vector().tolist(),
        "tool_turn": target.tool_turn.tolist(),
        "size_m": target.size,
        "taught_with": _setup(robot),
    }
    replace_text(path, json.dumps(stamped("target", fields), indent=2) + "\n")
    return path


def load_target(robot: RobotSpec, name: str) -> Target:
    path = target_path(robot, name)
    if not (taught := sorted(one.stem for one in path.parent.glob("*.json"))):
        raise DeftouchError(f"No target has been taught. Run: deftouch teach {name} --robot {robot.path.name}")
    require_choice("target", name, taught)
    try:
        with refusing_damage("target"):
            fields = read_stamped("target", path)
            if fields["taught_with"] != _setup(robot):
                raise DeftouchError("It was taught with another arm or tool. Teach it again, with --replace.")
            pose, turn = np.array(fields["xyz_wxyz"], float).reshape(7), np.array(fields["tool_turn"], float)
            if not np.isfinite(pose).all() or not np.allclose(turn @ turn.T, np.eye(3)):
                raise ValueError("its pose is not one")
            return Target(Pose.from_vector(pose), turn, fields["size_m"] and tuple(fields["size_m"]))
    except DeftouchError as error:
        raise DeftouchError(f"Cannot use the target {path}. {error}") from error


def _setup(robot: RobotSpec) -> dict[str, Any]:
    """What changes the meaning of a taught pose."""
    geometry = {key: robot.arm.options.get(key) for key in ("controller_tcp", "flange_link", "side", "tilt_deg")}
    stated = {key: value for key, value in geometry.items() if value}
    return {"driver": robot.arm.driver, "tool": robot.tool.as_nine().round(6).tolist()} | stated
