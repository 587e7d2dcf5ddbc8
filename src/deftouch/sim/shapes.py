"""A scene's shapes as plain data, so that a recorded trial can be replayed without a simulator or GL."""

from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from deftouch.core.arrays import Array
from deftouch.core.pose import Pose
from deftouch.sim.rigs.base import Rig

MIN_SIZE = 1e-4
_CORNERS = np.array(np.meshgrid([-1, 1], [-1, 1], [-1, 1])).reshape(3, -1).T


def describe_shapes(rig: Rig, index: int) -> list[dict[str, Any]]:
    """Each shape's convex hull in its body's frame, with the body's name and its row in 'true_body_poses'."""
    model, shapes = rig.batch.get_model(index), []
    for row, body in enumerate(rig.drawn_bodies):
        for geom in map(model.geom, np.flatnonzero(model.geom_bodyid == body)):
            points = _points(model, geom)
            if np.ptp(points, axis=0).min() > MIN_SIZE:
                points = Pose.from_vector(np.r_[geom.pos, geom.quat]).apply(points[ConvexHull(points).vertices])
                shapes.append({"body": model.body(body).name, "row": row, "points": points.round(5).tolist()})
    return shapes


def _points(model: mujoco.MjModel, geom: Any) -> Array:
    if geom.type[0] == mujoco.mjtGeom.mjGEOM_BOX:
        return _CORNERS * geom.size
    if geom.type[0] == mujoco.mjtGeom.mjGEOM_CYLINDER:
        angles = np.linspace(0.0, 2 * np.pi, 24, endpoint=False)
        return np.array([[np.cos(angle), np.sin(angle), z] for angle in angles for z in (-1, 1)]) * geom.size[[0, 0, 1]]
    mesh = model.mesh(geom.dataid[0])
    return model.mesh_vert[mesh.vertadr[0] : mesh.vertadr[0] + mesh.vertnum[0]].astype(float)
