"""A user's own triangles. They are judged as they are, and trained on through a cheap stand-in."""

import hashlib

import mujoco
import numpy as np
import trimesh
from trimesh.exchange.obj import export_obj

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.data.cad import read_assembly
from deftouch.data.parts import CadPart, CadThread
from deftouch.sim.geometry.base import Geometry
from deftouch.sim.geometry.cad_insert import fit_insert
from deftouch.sim.geometry.cad_thread import fit_thread
from deftouch.sim.geometry.solids import MESH

OCTREE_DEPTHS = (6, 8)
CELL_SIZE = 0.55
"""Of a distance field, in clearances. It blurs only sharp edges, and those by about a fifth of a cell."""
MAX_CONVEX_TRIANGLES = 400
"""With more, a distance field is faster."""
HEADROOM = 0.001
KEPT_AROUND, KEPT_BEYOND = 0.016, 0.008
"""How much of a large part is kept, beside the mating section and past its ends [m]."""


class CadGeometry(Geometry):
    def __init__(self, part: CadPart) -> None:
        held, fixed = read_assembly(part)
        self._stand_in: Geometry
        self.notes = tuple(
            f"{path.name} is not watertight. If its drawing or its sizes look wrong, repair it."
            for path, mesh in ((part.held_mesh, held), (part.fixed_mesh, fixed))
            if not mesh.is_watertight
        )
        try:
            if isinstance(part, CadThread):
                self.fit, self._stand_in = fit_thread(held, fixed, part)
                half_width = np.full(2, part.diameter_mm * 5e-4)
            else:
                self._stand_in = fit_insert(held, fixed)
                self.fit, half_width = self._stand_in.fit, np.array(self._stand_in.true.held.bounds[2:])
        except DeftouchError as error:
            cause = " ".join([str(error), *self.notes])
            raise DeftouchError(f"Cannot assemble {part.held_mesh.name} and {part.fixed_mesh.name}: {cause}") from error
        self.keyed = self._stand_in.keyed
        window = np.append(half_width + KEPT_AROUND, self.fit.depth + KEPT_BEYOND)
        self.meshes = {"held": _cropped(held, -window, window), "fixture": _cropped(fixed, -window, window)}
        if self.meshes["fixture"].bounds[1, 2] > HEADROOM:
            self.meshes["fixture"] = _cropped(fixed, -window, np.append(window[:2], HEADROOM))
            self.notes += (
                f"{part.fixed_mesh.name} rises above the mouth beside it. That is left out where it can be: the "
                "policy does not steer round obstacles, so on a robot start it clear of them.",
            )

    @property
    def for_training(self) -> Geometry:
        return self._stand_in

    def build(self, spec: mujoco.MjSpec, fixture: mujoco.MjsBody, held: mujoco.MjsBody, *, coarse: bool) -> None:
        """A simple convex mesh collides as itself, and any other through its distance field."""
        if coarse:
            self._stand_in.build(spec, fixture, held, coarse=True)
            return
        for body in (fixture, held):
            mesh = self.meshes[body.name]
            convex = mesh.is_watertight and abs(mesh.volume) > 0.9999 * mesh.convex_hull.volume
            convex = convex and len(mesh.faces) <= MAX_CONVEX_TRIANGLES
            contents = export_obj(mesh, digits=9).encode()
            depth = np.ceil(np.log2(mesh.extents.max() / (CELL_SIZE * self.fit.clearance)))
            # Given as a file, its distance field is built once for all the rigs of a process.
            file = f"{hashlib.sha256(contents).hexdigest()}.obj"
            spec.assets = spec.assets | {file: contents}
            spec.add_mesh(name=body.name, file=file).octree_maxdepth = int(np.clip(depth, *OCTREE_DEPTHS))
            body.add_geom(type=MESH if convex else mujoco.mjtGeom.mjGEOM_SDF, meshname=body.name)


def _cropped(mesh: trimesh.Trimesh, low: Array, high: Array) -> trimesh.Trimesh:
    """A distance field has a fixed number of cells, so what is far from the mouth would only blur what is near."""
    if not mesh.is_volume or ((low <= mesh.bounds) & (mesh.bounds <= high)).all():
        return mesh
    return mesh.intersection(trimesh.creation.box(bounds=[low, high]), engine="manifold")
