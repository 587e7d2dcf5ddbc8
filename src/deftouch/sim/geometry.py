"""Collision shapes for a peg and its socket. The socket's mouth and the peg's tip are their bodies' origins."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import mujoco
import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.data.parts import METRES_PER_UNIT, MeshPart, Part, RoundPart
from deftouch.sim.physics import BOX, yaw_quaternion

if TYPE_CHECKING:
    from trimesh import Trimesh

SOCKET_WALL = 0.016
GRIP_LENGTH = 0.025
FAST_SIDES = 14
OCTREE_DEPTH = 8
MESH_SIZE_RANGE = (0.002, 0.3)


class Geometry(Protocol):
    depth: float
    clearance: float
    chamfer: float

    def build(self, spec: mujoco.MjSpec, fixture: mujoco.MjsBody, held: mujoco.MjsBody, *, coarse: bool) -> None: ...


def geometry_of(part: Part) -> Geometry:
    return RoundGeometry.of(part) if isinstance(part, RoundPart) else MeshGeometry(part)


@dataclass
class RoundGeometry:
    """A chamfered prism, and a ring of boxes that each touch the true hole."""

    radius: float
    depth: float
    clearance: float
    chamfer: float

    @classmethod
    def of(cls, part: RoundPart) -> "RoundGeometry":
        return cls(part.diameter_mm * 5e-4, part.depth_mm * 1e-3, part.clearance_mm * 1e-3, part.chamfer_mm * 1e-3)

    def build(self, spec: mujoco.MjSpec, fixture: mujoco.MjsBody, held: mujoco.MjsBody, *, coarse: bool) -> None:
        hole = self.radius + self.clearance / 2
        # Peg and hole each stray from round by at most a twentieth of the clearance.
        sides = int(np.ceil(np.pi / np.arccos(1 - min(abs(self.clearance) / 20 / hole, 0.005))))
        angles = np.linspace(0.0, 2 * np.pi, sides, endpoint=False)
        rings = (
            (self.radius - self.chamfer, 0.0),
            (self.radius, self.chamfer),
            (self.radius, self.depth + GRIP_LENGTH),
        )
        vertices = np.concatenate([np.c_[r * np.cos(angles), r * np.sin(angles), np.full(sides, z)] for r, z in rings])
        spec.add_mesh(name="held", uservert=np.unique(vertices, axis=0).ravel())
        held.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="held")

        walls = FAST_SIDES if coarse else sides
        middle, outside = hole + SOCKET_WALL / 2, hole + SOCKET_WALL
        for angle in np.linspace(0.0, 2 * np.pi, walls, endpoint=False):
            fixture.add_geom(
                type=BOX,
                size=[SOCKET_WALL / 2, outside * np.tan(np.pi / walls), self.depth / 2],
                pos=[middle * np.cos(angle), middle * np.sin(angle), -self.depth / 2],
                quat=yaw_quaternion(angle),
            )
        fixture.add_geom(type=BOX, size=[outside, outside, 0.003], pos=[0.0, 0.0, -self.depth - 0.003])


class MeshGeometry:
    """The user's own triangles. A convex mesh collides as itself, and any other through its distance field."""

    chamfer = 0.0
    """Not measured. Only training needs it."""

    def __init__(self, part: MeshPart) -> None:
        scale = METRES_PER_UNIT[part.mesh_units]
        self._held, self._fixed = _load_mesh(part.held_mesh, scale), _load_mesh(part.fixed_mesh, scale)
        low, high = self._held.bounds
        tip = np.append((low[:2] + high[:2]) / 2, low[2])
        mouth = np.append(tip[:2], self._fixed.bounds[1, 2])
        self.depth = float(mouth[2] - tip[2])
        if not 0.001 < self.depth < self._fixed.extents[2] + 0.001:
            raise DeftouchError(
                f"The tip of {part.held_mesh.name} is {self.depth * 1e3:.1f} mm below the top of "
                f"{part.fixed_mesh.name}. Export both meshes in their assembled position, with z up."
            )
        self.clearance = self._measure_clearance((tip + mouth) / 2)
        if not 0.0 < self.clearance < np.inf:
            raise DeftouchError(
                f"{part.held_mesh.name} does not sit inside a hole of {part.fixed_mesh.name}: the clearance half-way "
                f"down is {self.clearance * 1e3:.3f} mm. Export both meshes in their assembled position, with z up."
            )
        self._held.apply_translation(-tip)
        self._fixed.apply_translation(-mouth)

    def build(self, spec: mujoco.MjSpec, fixture: mujoco.MjsBody, held: mujoco.MjsBody, *, coarse: bool) -> None:
        for body, mesh in ((fixture, self._fixed), (held, self._held)):
            convex = mesh.is_watertight and abs(mesh.volume) > 0.9999 * mesh.convex_hull.volume
            # A convex mesh's hull is the same surface, often with far fewer triangles to test.
            shape = mesh.convex_hull if convex else mesh
            asset = spec.add_mesh(name=body.name, uservert=shape.vertices.ravel(), userface=shape.faces.ravel())
            asset.octree_maxdepth = OCTREE_DEPTH
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH if convex else mujoco.mjtGeom.mjGEOM_SDF, meshname=body.name)

    def _measure_clearance(self, centre: Array) -> float:
        """The least gap across the assembly, along rays from the peg's axis."""
        angles = np.linspace(0.0, 2 * np.pi, 72, endpoint=False) + 0.01
        rays = np.c_[np.cos(angles), np.sin(angles)]
        peg = np.nanmax(_crossings(self._held, centre, rays), axis=1, initial=0.0)
        hole = np.nanmin(_crossings(self._fixed, centre, rays), axis=1, initial=np.inf)
        return float((hole - peg).reshape(2, -1).sum(axis=0).min())


def _crossings(mesh: "Trimesh", centre: Array, rays: Array) -> Array:
    """(rays, edges) distances at which level rays cross the edges of the mesh's level section; NaN for a miss."""
    from trimesh.intersections import mesh_plane

    edges = mesh_plane(mesh, [0.0, 0.0, 1.0], centre)[..., :2] - centre[:2]
    along, across = (np.einsum("ri,epi->pre", axes, edges) for axes in (rays, rays @ [[0.0, 1.0], [-1.0, 0.0]]))
    crosses = across[0] * across[1] < 0
    distance = along[0] + (along[1] - along[0]) * across[0] / np.where(crosses, across[0] - across[1], 1.0)
    return np.where(crosses & (distance > 0), distance, np.nan)


def _load_mesh(path: Path, scale: float) -> "Trimesh":
    import trimesh  # Slow to import, and only parts given as meshes need it.

    try:
        loaded = trimesh.load_mesh(path, skip_materials=True)
    except (ValueError, IndexError, ImportError) as error:
        raise DeftouchError(f"{path.name} is not a readable mesh. Export it again as STL or OBJ.") from error
    if not len(loaded.faces):
        raise DeftouchError(f"{path.name} holds no triangles. Export it again as STL or OBJ.")
    mesh = trimesh.Trimesh(loaded.vertices * scale, loaded.faces)
    if not MESH_SIZE_RANGE[0] <= mesh.extents.max() <= MESH_SIZE_RANGE[1]:
        low, high = (size * 1e3 for size in MESH_SIZE_RANGE)
        raise DeftouchError(
            f"{path.name} comes out {mesh.extents.max() * 1e3:.4g} mm across; parts of {low:g} to {high:g} mm are "
            "supported. Check mesh_units."
        )
    return mesh
