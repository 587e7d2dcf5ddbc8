"""A scene's shapes as plain data, so that they can be drawn without a simulator or GL."""

from typing import Any

import mujoco
import numpy as np
import shapely
from scipy.spatial import ConvexHull

from deftouch.core.arrays import Array
from deftouch.core.pose import Pose
from deftouch.sim.geometry.solids import UNDRAWN
from deftouch.sim.rigs.base import Rig

MIN_SIZE = 1e-4
_CORNERS = np.array(np.meshgrid([-1, 1], [-1, 1], [-1, 1])).reshape(3, -1).T
_ANGLES = np.linspace(0.0, 2 * np.pi, 24, endpoint=False)
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES]
_KINDS = mujoco.mjtGeom


def describe_shapes(rig: Rig, index: int) -> list[dict[str, Any]]:
    """Each shape's convex hull in its body's frame, with the body's name and its row in 'true_body_poses'."""
    model, shapes = rig.batch.get_model(index), []
    for row, body in enumerate(rig.drawn_bodies):
        for geom in _geoms(model, body):
            points = _points(model, geom)
            if np.ptp(points, axis=0).min() > MIN_SIZE:
                points = points[ConvexHull(points).vertices]
                shapes.append({"body": model.body(body).name, "row": row, "points": points.round(5).tolist()})
    return shapes


def cut_bodies(rig: Rig, poses: dict[str, Pose], axis: int, offset: float) -> dict[str, list[Array]]:
    """The outlines in which a plane across `axis` cuts each of these bodies, when it has this pose."""
    from trimesh import Trimesh  # Slow to import, and only drawings need it.

    from deftouch.sim.geometry.slicing import GRID, section

    model, outlines = rig.model, {}
    for name, pose in poses.items():
        pieces = []
        for geom in _geoms(model, model.body(name).id):
            points = pose.apply(_points(model, geom))
            if points[:, axis].min() < offset < points[:, axis].max():
                pieces.append(section(Trimesh(points, _faces(model, geom, points), process=False), axis, offset))
        whole = shapely.union_all(shapely.buffer(pieces, 10 * GRID, join_style="mitre")) if pieces else None
        outlines[name] = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(whole))]
    return outlines


def _geoms(model: mujoco.MjModel, body: int) -> list[Any]:
    return [model.geom(index) for index in np.flatnonzero((model.geom_bodyid == body) & (model.geom_group < UNDRAWN))]


def _points(model: mujoco.MjModel, geom: Any) -> Array:
    """In the frame of the geom's body."""
    if geom.type[0] == _KINDS.mjGEOM_BOX:
        points = _CORNERS * geom.size
    elif geom.type[0] == _KINDS.mjGEOM_CYLINDER:
        points = np.concatenate([np.add(_CIRCLE, [0, 0, end]) for end in (-1, 1)]) * geom.size[[0, 0, 1]]
    elif geom.type[0] == _KINDS.mjGEOM_SPHERE:
        points = np.concatenate([np.roll(_CIRCLE, shift, axis=1) for shift in range(3)]) * geom.size[0]
    else:
        mesh = model.mesh(geom.dataid[0])
        points = model.mesh_vert[mesh.vertadr[0] : mesh.vertadr[0] + mesh.vertnum[0]].astype(float)
    return Pose.from_vector(np.r_[geom.pos, geom.quat]).apply(points)


def _faces(model: mujoco.MjModel, geom: Any, points: Array) -> Array:
    if geom.type[0] != _KINDS.mjGEOM_SDF:
        return ConvexHull(points).simplices
    first = model.mesh_faceadr[geom.dataid[0]]
    return model.mesh_face[first : first + model.mesh_facenum[geom.dataid[0]]]
