"""Part files: an assembly described by its sizes or by its CAD files."""

import tomllib
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import shapely

from deftouch.core.errors import DeftouchError, require_choice, require_range

SIZE_RANGE_MM = (2, 50)
MAX_PROFILE_POINTS = 400
SPARE_FORCE = 15.0
"""What friction and a strike may add to the mating force [N]."""
_LIST_SHAPES = {
    "profile_mm": ((None, 2), "a list of [x, y] points"),
    "neighbour_teeth": ((2,), "two numbers"),
    "axis": ((3,), "[x, y, z]"),
    "seated_position_mm": ((3,), "[x, y, z]"),
    "seated_wxyz": ((4,), "[w, x, y, z]"),
}


@dataclass(frozen=True, kw_only=True)
class Part:
    kind: ClassVar[str]
    max_force_n: float = 40.0

    def __post_init__(self) -> None:
        require_range("max_force_n", self.max_force_n, 20, 200)

    def as_table(self) -> dict[str, Any]:
        """What `parse_part` reads, from a folder that holds `files`."""
        values = {
            key: _copy_name(key, value) if isinstance(value, Path) else value for key, value in asdict(self).items()
        }
        return {"kind": self.kind} | {key: value for key, value in values.items() if value is not None}

    def files(self) -> dict[str, Path]:
        """The CAD files, by the names that copies of them get."""
        return {_copy_name(key, value): value for key, value in asdict(self).items() if isinstance(value, Path)}


@dataclass(frozen=True, kw_only=True)
class InsertPart(Part):
    """A peg, round or of any outline, and its blind hole, which has no lead-in."""

    kind = "insert"
    diameter_mm: float | None = None
    profile_mm: list[list[float]] | None = None
    depth_mm: float
    clearance_mm: float
    """Hole minus peg, across."""
    chamfer_mm: float = 0.0
    mating_force_n: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.diameter_mm is None) == (self.profile_mm is None):
            raise DeftouchError("give either diameter_mm or profile_mm.")
        if self.diameter_mm is not None:
            require_range("diameter_mm", self.diameter_mm, *SIZE_RANGE_MM)
        thickness = self.diameter_mm or _profile_thickness(self.profile_mm or [])
        require_range("depth_mm", self.depth_mm, 2, 60)
        _require_clearance(self.clearance_mm, 5)
        require_range("chamfer_mm", self.chamfer_mm, 0, round(min(0.45 * thickness, self.depth_mm / 2), 2))
        _require_mating_force(self.mating_force_n, self.max_force_n)


@dataclass(frozen=True, kw_only=True)
class ThreadPart(Part):
    """A right-handed ISO metric nut and its bolt."""

    kind = "thread"
    diameter_mm: float
    pitch_mm: float
    clearance_mm: float | None = None
    """Between the pitch diameters. By default a fifth of the pitch, which is the loose end of an ordinary fit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("diameter_mm", self.diameter_mm, 5, 36)
        require_range("pitch_mm", self.pitch_mm, 0.75, self.diameter_mm / 5)
        if self.clearance_mm is not None:
            _require_clearance(self.clearance_mm, round(0.35 * self.pitch_mm, 3))


@dataclass(frozen=True, kw_only=True)
class GearPart(Part):
    """A spur gear that goes onto a shaft between two others. What is not given is FORGE's, scaled by the module."""

    kind = "gear"
    module_mm: float
    teeth: int
    neighbour_teeth: list[int] | None = None
    diameter_mm: float | None = None
    """Of the shaft."""
    depth_mm: float | None = None
    """The shaft's height. The teeth fill its lower half."""
    clearance_mm: float | None = None
    """Bore minus shaft, across."""
    chamfer_mm: float | None = None
    """On the shaft's top."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("module_mm", self.module_mm, 0.5, 3)
        for count in (self.teeth, *(self.neighbour_teeth or ())):
            require_range("teeth", count, 12, 120)
            if count != int(count):
                raise DeftouchError(f"teeth must be a whole number, not {count}.")
        require_range("The gear's diameter, module_mm times teeth,", self.module_mm * self.teeth, 10, 150)
        if self.diameter_mm is not None:
            require_range("diameter_mm", self.diameter_mm, 2, round(0.6 * self.module_mm * (self.teeth - 2.5), 1))
        if self.depth_mm is not None:
            require_range("depth_mm", self.depth_mm, 6, 60)
        if self.clearance_mm is not None:
            _require_clearance(self.clearance_mm, self.module_mm)
        if self.chamfer_mm is not None:
            require_range("chamfer_mm", self.chamfer_mm, 0, 3)


@dataclass(frozen=True, kw_only=True)
class CadPart(Part):
    """Two files, which are in their assembled position with z up unless the last three values say otherwise."""

    held_mesh: Path
    fixed_mesh: Path
    mesh_units: str | None = None
    """STEP files state their own."""
    axis: list[float] | None = None
    """The way that the held part travels as it goes in, along the fixed file's axes."""
    seated_position_mm: list[float] | None = None
    seated_wxyz: list[float] | None = None
    """With the position: the pose of the held file's frame in the fixed file's, once seated."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.axis is not None and not any(self.axis):
            raise DeftouchError("axis must point somewhere, such as [0, 0, -1] for straight down.")
        if self.seated_wxyz is not None:
            require_range("The length of seated_wxyz", float(np.linalg.norm(self.seated_wxyz)), 0.99, 1.01)


@dataclass(frozen=True, kw_only=True)
class CadInsert(CadPart):
    kind = "insert"
    mating_force_n: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_mating_force(self.mating_force_n, self.max_force_n)


@dataclass(frozen=True, kw_only=True)
class CadThread(CadPart):
    kind = "thread"
    diameter_mm: float
    pitch_mm: float

    def __post_init__(self) -> None:
        super().__post_init__()
        ThreadPart(diameter_mm=self.diameter_mm, pitch_mm=self.pitch_mm)


_BY_SIZES: dict[str, type[Part]] = {"insert": InsertPart, "thread": ThreadPart, "gear": GearPart}
_BY_FILES: dict[str, type[Part]] = {"insert": CadInsert, "thread": CadThread}


def read_part(path: Path) -> Part:
    try:
        return parse_part(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, DeftouchError) as error:
        raise DeftouchError(f"Cannot use the part file {path}: {error}") from error


def parse_part(table: dict[str, Any], folder: Path) -> Part:
    """`folder` is where the table's CAD files are looked for."""
    values = dict(table)
    if "kind" not in values:
        raise DeftouchError('add kind = "insert", "thread" or "gear". A robot file has a driver instead.')
    kind = str(values.pop("kind")).lower()
    require_choice("kind", kind, _BY_SIZES)
    classes = _BY_FILES if any("mesh" in key for key in values) else _BY_SIZES
    if kind not in classes:
        raise DeftouchError(
            "two CAD files cannot say how a gear's neighbours turn. Give the gear by its sizes or, if it goes onto a "
            'bare shaft, use kind = "insert".'
        )
    known = {field.name: field for field in fields(classes[kind])}
    for key, value in values.items():
        require_choice("key", key, known)
        _require_type(key, value)
    if missing := [key for key, field in known.items() if field.default is MISSING and key not in values]:
        raise DeftouchError(f"add {' and '.join(missing)}.")
    return classes[kind](**values | {key: folder / values[key] for key in values if key.endswith("_mesh")})


def _copy_name(key: str, path: Path) -> str:
    return key + path.suffix


def _require_type(key: str, value: Any) -> None:
    if "mesh" in key:
        expected, valid = "text", isinstance(value, str)
    else:
        shape, expected = _LIST_SHAPES.get(key, ((), "a number"))
        cells = np.array(value, object)
        valid = cells.ndim == len(shape) and all(
            size in (None, got) for size, got in zip(shape, cells.shape, strict=True)
        )
        valid = valid and all(type(cell) in (int, float) and np.isfinite(float(cell)) for cell in cells.flat)
    if not valid:
        raise DeftouchError(f"{key} must be {expected}, not {str(value)[:60]!r}.")


def _require_clearance(clearance_mm: float, most: float) -> None:
    if clearance_mm <= 0:
        raise DeftouchError(f"with clearance_mm = {clearance_mm:g} the part cannot go in. Press fits are not modelled.")
    require_range("clearance_mm", clearance_mm, 0.05, most)


def _require_mating_force(mating_force_n: float, max_force_n: float) -> None:
    require_range("mating_force_n", mating_force_n, 0, 100)
    if (needed := 1.25 * mating_force_n + SPARE_FORCE) > max_force_n:
        raise DeftouchError(
            f"the part cannot go in against mating_force_n = {mating_force_n:g} within max_force_n = {max_force_n:g}. "
            f"If it can bear it, set max_force_n to {np.ceil(needed):g} or more."
        )


def _profile_thickness(profile_mm: list[list[float]]) -> float:
    """The diameter of the largest circle inside the outline, which is checked on the way."""
    require_range("The number of points in profile_mm", len(profile_mm), 3, MAX_PROFILE_POINTS)
    outline = shapely.Polygon(profile_mm)
    if not outline.is_valid:
        raise DeftouchError(
            "profile_mm crosses itself or encloses nothing. List its corners in order round the outline."
        )
    require_range("The width of profile_mm", np.ptp(profile_mm, axis=0).max(), *SIZE_RANGE_MM)
    thickness = 2 * shapely.maximum_inscribed_circle(outline).length
    require_range("The thickness of profile_mm", thickness, 0.5, np.inf)
    return float(thickness)
