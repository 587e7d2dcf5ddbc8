"""CAD files as triangles, in metres and assembled with z up."""

import io
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from deftouch.core.errors import DeftouchError, needing_extra, require_choice
from deftouch.core.pose import Pose
from deftouch.data.parts import CadPart

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 1e-3, "in": 0.0254}
MESH_SUFFIXES, STEP_SUFFIXES = (".obj", ".stl"), (".step", ".stp")
MAX_FILE_BYTES, MAX_TRIANGLES = 50_000_000, 500_000
SIZE_RANGE = (0.003, 1.0)
STEP_ERROR_MM, STEP_ERROR_ANGLE = 0.005, 0.2


def read_assembly(part: CadPart) -> tuple[trimesh.Trimesh, trimesh.Trimesh]:
    """The held mesh and the fixed one."""
    held, fixed = (_read_mesh(path, part.mesh_units) for path in (part.held_mesh, part.fixed_mesh))
    position = np.multiply(part.seated_position_mm or [0.0, 0.0, 0.0], 1e-3)
    held.vertices = Pose.from_vector(np.r_[position, part.seated_wxyz or [1.0, 0.0, 0.0, 0.0]]).apply(held.vertices)
    upright = Rotation.align_vectors([0.0, 0.0, -1.0], part.axis or [0.0, 0.0, -1.0])[0]
    for mesh in (held, fixed):
        mesh.vertices = upright.apply(np.array(mesh.vertices))
    return held, fixed


def _read_mesh(path: Path, unit: str | None) -> trimesh.Trimesh:
    suffix = path.suffix.lower()
    require_choice("mesh format", suffix, MESH_SUFFIXES + STEP_SUFFIXES)
    if not path.is_file():
        raise DeftouchError(f"There is no file {path}. A part file names its meshes from its own folder.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DeftouchError(f"{path.name} is over {MAX_FILE_BYTES // 10**6} MB. Export it with less detail.")
    if suffix in STEP_SUFFIXES:
        contents, file_type, scale = _step_as_glb(path), "glb", 1.0
    elif unit is None:
        raise DeftouchError(f'{path.name} does not state its unit. Add mesh_units = "mm", or "m", "cm" or "in".')
    else:
        require_choice("mesh_units", unit.lower(), METRES_PER_UNIT)
        contents, file_type, scale = path.read_bytes(), suffix[1:], METRES_PER_UNIT[unit.lower()]
    try:
        loaded = trimesh.load_mesh(io.BytesIO(contents), file_type, skip_materials=True)
    except (ValueError, IndexError, KeyError) as error:
        raise DeftouchError(f"{path.name} is not readable. Export it again as STL, OBJ or STEP.") from error
    if not 4 <= len(loaded.faces) <= MAX_TRIANGLES:
        raise DeftouchError(
            f"{path.name} holds {len(loaded.faces)} triangles; a solid of up to {MAX_TRIANGLES} is expected. "
            "Export it again."
        )
    size = loaded.extents.max() * scale
    if not SIZE_RANGE[0] <= size <= SIZE_RANGE[1]:
        raise DeftouchError(
            f"{path.name} comes out {round(size * 1e3, 3):g} mm across; "
            f"{SIZE_RANGE[0] * 1e3:g} to {SIZE_RANGE[1] * 1e3:g} mm is supported. Check mesh_units."
        )
    # Built anew from bare triangles, so that corners which differ only in their normals are merged.
    mesh = trimesh.Trimesh(loaded.vertices * 1e3 * scale, loaded.faces).apply_scale(1e-3)
    if mesh.is_watertight and mesh.volume < 0:
        mesh.invert()
    return mesh


def _step_as_glb(path: Path) -> bytes:
    with needing_extra("step", f"Reading {path.name}"):
        import cascadio
    if not (glb := cascadio.load(path.read_bytes(), tol_linear=STEP_ERROR_MM, tol_angular=STEP_ERROR_ANGLE)):
        raise DeftouchError(f"{path.name} is not a readable STEP file. Export it again.")
    return glb
