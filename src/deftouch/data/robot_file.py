"""ROBOT.toml: which devices there are, where they sit, and what they may do. docs/robot.md explains each key."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from deftouch.core.arrays import Array, norm
from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.core.pose import Pose

MAX_BYTES = 100_000
BUILT_IN = "arm"
"""As a driver's name: the device that the arm's own driver reads."""
TURNED_OVER = np.diag([1.0, -1.0, -1.0])
"""A flange's z points at the work, and our tool's z points back at the wrist."""
TACTILE_SIDES = ("left", "right")
_TABLES = ("tool", "force", "gripper", "limits", "cameras", "tactile")
_SIMULATED: dict[str, dict[str, Any]] = {
    "tool": {"position_mm": [0, 0, 170]},
    "force": {"driver": BUILT_IN, "payload_kg": 0.82, "payload_centre_mm": [0, 0, 62]},
    "gripper": {"driver": BUILT_IN},
    "limits": {"force_n": 50, "workspace_low_mm": [100, -400, -100], "workspace_high_mm": [850, 400, 800]},
}


@dataclass(frozen=True)
class DeviceSpec:
    driver: str
    options: dict[str, Any]


@dataclass(frozen=True)
class ForceSpec:
    device: DeviceSpec
    mount: Pose
    """Within the flange."""
    sign: float
    payload: float | None
    """The mass whose weight is in the readings [kg], if it is stated."""
    payload_centre: Array
    """Within the flange [m]."""
    range: Array
    """(6,) the readings at which it saturates."""


@dataclass(frozen=True)
class RobotLimits:
    force: float
    speed: float
    workspace_low: Array
    workspace_high: Array
    """Corners of a box for the tool centre point, within the base."""
    action_timeout: float
    sensor_timeout: float

    def nearest(self, position: Array) -> Array:
        return np.clip(position, self.workspace_low, self.workspace_high)


@dataclass(frozen=True)
class RobotSpec:
    """In SI units."""

    path: Path
    arm: DeviceSpec
    tool: Pose
    """Within the flange, with our axes."""
    up: Array
    """Along the base's axes."""
    force: ForceSpec
    limits: RobotLimits
    gripper: DeviceSpec | None
    cameras: dict[str, DeviceSpec]
    tactile: dict[str, DeviceSpec]
    real_time: bool


def is_robot_file(path: str | Path) -> bool:
    """Whether it is meant as one, even if it is faulty."""
    if not Path(path).is_file():
        return False
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        return bool(re.search(r"(?im)^\s*(driver\s*=|\[(limits|tool|force|arm)\])", file.read(MAX_BYTES)))


def read_robot(path: str | Path) -> RobotSpec:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DeftouchError(f"It is over {MAX_BYTES // 1000} kB.")
        return _parse(_normalised(tomllib.loads(path.read_text(encoding="utf-8-sig"))), path.resolve())
    except OSError as error:
        raise DeftouchError(
            f'Cannot open the robot file {path}: {error.strerror}. For a simulated arm, write driver = "sim" in it.'
        ) from error
    except (UnicodeError, tomllib.TOMLDecodeError, DeftouchError) as error:
        raise DeftouchError(f"Cannot use the robot file {path}: {error}") from error


class _Table:
    """Hands out each key once, so that what is left over is a driver's, or a mistake."""

    def __init__(self, name: str, values: Any) -> None:
        if not isinstance(values, dict):
            raise DeftouchError(f"{name} must be a table, under a line [{name}].")
        self._where, self._values, self._known = f" under [{name}]" * bool(name), dict(values), list[str]()

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def take(self, key: str, default: Any = None) -> Any:
        self._known.append(key)
        if key not in self._values and default is None:
            only = ' Only a robot with driver = "sim" can do without.' * (key != "driver")
            raise DeftouchError(f"Add {key}{self._where}.{only} docs/robot.md has an example.")
        return self._values.pop(key, default)

    def number(self, key: str, low: float, high: float, default: float | None = None) -> float:
        return float(self.numbers(key, (), low, high, default))

    def numbers(self, key: str, shape: tuple[int, ...], low: float, high: float, default: Any = None) -> Array:
        value = self.take(key, default)
        members = value if isinstance(value, list) else [value]
        if any(type(one) not in (int, float) for one in members) or np.shape(value) != shape:
            wanted = f"a list of {shape[0]} numbers" if shape else "a number"
            raise DeftouchError(f"{key}{self._where} must be {wanted}, without quotes, not {value!r}.")
        for one in members:
            require_range(f"{key}{self._where}", one, low, high)
        return np.array(value, float)

    def pose(self, position: list[int] | None) -> Pose:
        shift = self.numbers("position_mm", (3,), -1000, 1000, position)
        if 0 < norm(shift) < 1:
            raise DeftouchError(f"position_mm{self._where} is under a millimetre. Is it in metres?")
        turn = Rotation.from_euler("xyz", self.numbers("rotation_deg", (3,), -360, 360, [0, 0, 0]), degrees=True)
        return Pose(shift * 1e-3, turn.as_matrix())

    def device(self) -> DeviceSpec:
        driver = str(self.take("driver")).strip()
        return DeviceSpec(driver if ":" in driver else driver.lower(), self._values)

    def finish(self) -> None:
        for key in self._values:
            require_choice(f"key{self._where}", key, self._known)


def _normalised(table: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for written, value in table.items():
        if (key := written.strip().lower().replace("-", "_").replace("center", "centre")) in values:
            raise DeftouchError(f"{key} is given twice.")
        values[key] = _normalised(value) if isinstance(value, dict) else value
    return values


def _parse(values: dict[str, Any], path: Path) -> RobotSpec:
    for name in (name for name, value in values.items() if isinstance(value, dict)):
        require_choice("table", name, _TABLES)
    simulated = str(values.get("driver")).strip().lower() == "sim"
    tables = {}
    for name in _TABLES:
        given = values.pop(name, {})
        defaults = _SIMULATED.get(name, {}) if simulated else {}
        tables[name] = defaults | given if isinstance(given, dict) else given
    top, tool = _Table("", values), _Table("tool", tables["tool"])
    up, real_time = top.numbers("up", (3,), -1, 1, [0, 0, 1]), top.take("real_time", True)
    if norm(up) < 0.5:
        raise DeftouchError("up must be a direction, such as [0, 0, 1].")
    if not isinstance(real_time, bool):
        raise DeftouchError("real_time must be true or false, without quotes.")
    if not real_time and not simulated:
        raise DeftouchError('real_time can only be false, and only with driver = "sim".')
    arm, limits = top.device(), _limits(_Table("limits", tables["limits"]))
    tool_pose = tool.pose(None) @ Pose(np.zeros(3), TURNED_OVER)
    tool.finish()
    cameras, tactile = (_devices(kind, tables[kind]) for kind in ("cameras", "tactile"))
    for side in tactile:
        require_choice("tactile sensor", side, TACTILE_SIDES)
    force = _force(_Table("force", tables["force"]))
    if force.range[:3].min() <= limits.force:
        raise DeftouchError("The sensor would saturate before the force limit stops the arm. Lower force_n.")
    gripper = _Table("gripper", tables["gripper"]).device() if tables["gripper"] else None
    return RobotSpec(path, arm, tool_pose, up / norm(up), force, limits, gripper, cameras, tactile, real_time)


def _limits(table: _Table) -> RobotLimits:
    limits = RobotLimits(
        force=table.number("force_n", 5, 200),
        speed=table.number("speed_mm_s", 5, 500, 150) * 1e-3,
        workspace_low=table.numbers("workspace_low_mm", (3,), -5000, 5000) * 1e-3,
        workspace_high=table.numbers("workspace_high_mm", (3,), -5000, 5000) * 1e-3,
        action_timeout=table.number("action_timeout_ms", 100, 2000, 200) * 1e-3,
        sensor_timeout=table.number("sensor_timeout_ms", 10, 100, 40) * 1e-3,
    )
    table.finish()
    if (limits.workspace_high - limits.workspace_low < 0.01).any():
        raise DeftouchError("workspace_high_mm must be at least 10 mm above workspace_low_mm on every axis.")
    return limits


def _force(table: _Table) -> ForceSpec:
    mount, sign = table.pose([0, 0, 0]), table.number("sign", -1, 1, 1)
    if abs(sign) != 1:
        raise DeftouchError("sign under [force] must be 1 or -1.")
    payload = table.number("payload_kg", -30, 30) if "payload_kg" in table else None
    centre = table.numbers("payload_centre_mm", (3,), -1000, 1000, [0, 0, 0]) * 1e-3
    ranges = np.repeat([table.number(key, 0, np.inf, np.inf) for key in ("range_n", "range_nm")], 3)
    device = table.device()
    # An arm's controller takes its own payload off, if it has been told it.
    return ForceSpec(
        device, mount, sign, 0.0 if payload is None and device.driver == BUILT_IN else payload, centre, ranges
    )


def _devices(kind: str, tables: Any) -> dict[str, DeviceSpec]:
    if not isinstance(tables, dict) or not all(isinstance(one, dict) for one in tables.values()):
        raise DeftouchError(f"Each of {kind} needs a table with its name, such as [{kind}.left].")
    for name in tables:
        if not re.fullmatch(r"\w{1,40}", name, re.ASCII):
            raise DeftouchError(f"The name {name!r} under [{kind}] may have only letters, digits and '_'.")
    return {name: _Table(f"{kind}.{name}", table).device() for name, table in tables.items()}
