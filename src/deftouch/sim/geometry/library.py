"""Lets each simulation of one batch have a shape of its own, out of a fixed set."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from deftouch.core.arrays import Array
from deftouch.sim.geometry.solids import MESH, UNDRAWN, add_hull_mesh

type Solid = list[Array]
"""The corners of each convex piece."""


class ShapeLibrary:
    """A body gets as many geoms as the most intricate solid has pieces, and each simulation points them at its own."""

    def __init__(self, name: str, solids: Sequence[Solid]) -> None:
        self._name, self._solids = name, solids
        self._counts = np.array([len(solid) for solid in solids])

    def build(self, spec: mujoco.MjSpec, body: mujoco.MjsBody, **attributes: Any) -> None:
        first = len(spec.meshes)
        names = [add_hull_mesh(spec, piece) for solid in self._solids for piece in solid]
        self._first_meshes = first + np.cumsum(self._counts) - self._counts
        for slot in range(self._counts.max()):
            # MuJoCo ignores a geom's own frame for good if it is compiled at its body's, or at its body's inertia's.
            frame = {"pos": [0.0, 0.0, 1e-3 * (slot + 1)], "quat": [1.0, 0.1 * (slot + 1), 0.2, 0.3]}
            body.add_geom(name=f"{self._name}{slot}", type=MESH, meshname=names[0], **frame, **attributes)
        for mesh in list(spec.meshes)[first:]:
            mesh.needhull = True  # An unused mesh would get none.
        # The bounding volumes of a body's geoms are compiled, and would not follow the meshes.
        spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)

    def geoms(self, model: mujoco.MjModel) -> Array:
        return model.geom(f"{self._name}0").id + np.arange(self._counts.max())

    def choose(self, batch: Batch, ids: Array, solids: Array) -> None:
        model, slots = batch.model, np.arange(self._counts.max())
        geoms, used = self.geoms(model), slots < self._counts[solids, None]
        meshes = self._first_meshes[solids, None] + slots * used
        extent = np.maximum.reduceat(np.abs(model.mesh_vert), model.mesh_vertadr)[meshes]
        fields = {
            "dataid": meshes,
            "contype": used * model.geom_contype[geoms],
            "conaffinity": used * model.geom_conaffinity[geoms],
            "group": np.where(used, 0, UNDRAWN),
            "pos": model.mesh_pos[meshes],
            "quat": model.mesh_quat[meshes],
            "size": extent,
            "aabb": np.concatenate([np.zeros_like(extent), extent], axis=-1),
            "rbound": np.linalg.norm(extent, axis=-1),
        }
        for name, values in fields.items():
            batch.expand(f"geom_{name}")[ids[:, None], geoms] = values
