"""Part files: an assembly described by its sizes or by its meshes."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, require_choice, require_range

METRES_PER_UNIT = {"m": 1.0, "mm": 1e-3}
MESH_SUFFIXES = (".obj", ".stl")
MAX_MESH_BYTES = 50_000_000


@dataclass(frozen=True)
class RoundPart:
    """A round peg and its blind hole, which has no lead-in."""

    diameter_mm: float
    depth_mm: float
    clearance_mm: float
    """Hole minus peg, across."""
    chamfer_mm: float = 0.0
    max_force_n: float = 40.0

    def __post_init__(self) -> None:
        require_range("diameter_mm", self.diameter_mm, 2, 50)
        require_range("depth_mm", self.depth_mm, 2, 60)
        require_range("clearance_mm", self.clearance_mm, 0.05, 5)
        require_range("chamfer_mm", self.chamfer_mm, 0, min(self.diameter_mm / 4, self.depth_mm / 2))


@dataclass(frozen=True)
class MeshPart:
    """Two meshes in their assembled position, with z up."""

    held_mesh: Path
    fixed_mesh: Path
    mesh_units: str
    max_force_n: float = 40.0


Part = RoundPart | MeshPart


def read_part(path: Path) -> Part:
    try:
        return _parse(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, DeftouchError) as error:
        raise DeftouchError(f"Cannot use the part file {path}: {error}") from error


def _parse(table: dict[str, Any], folder: Path) -> Part:
    if (kind := table.pop("kind", None)) != "insert":
        raise DeftouchError(f'it needs kind = "insert", the only kind supported; it has {kind!r}.')
    has_meshes = any("mesh" in key for key in table)
    for key, value in table.items():
        require_choice("key", key, [field.name for field in fields(MeshPart if has_meshes else RoundPart)])
        if type(value) not in ((str,) if "mesh" in key else (int, float)):
            raise DeftouchError(f"{key} must be {'text' if 'mesh' in key else 'a number'}, not {value!r}.")
    required = ("held_mesh", "fixed_mesh", "mesh_units") if has_meshes else ("diameter_mm", "depth_mm", "clearance_mm")
    if missing := [key for key in required if key not in table]:
        raise DeftouchError(f"add {' and '.join(missing)}.")
    require_range("max_force_n", table.get("max_force_n", 40), 20, 200)
    if not has_meshes:
        return RoundPart(**table)
    require_choice("mesh_units", table["mesh_units"], METRES_PER_UNIT)
    for key in ("held_mesh", "fixed_mesh"):
        mesh = table[key] = folder / table[key]
        require_choice("mesh format", mesh.suffix.lower(), MESH_SUFFIXES)
        if mesh.stat().st_size > MAX_MESH_BYTES:
            raise DeftouchError(f"{mesh.name} is over {MAX_MESH_BYTES // 10**6} MB. Export it with fewer triangles.")
    return MeshPart(**table)
