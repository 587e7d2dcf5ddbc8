"""Convex solids from flat sections. MuJoCo collides convex shapes quickly and exactly, so parts are built of them."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry as Section

from deftouch.core.arrays import Array
from deftouch.sim.physics import BOX

MESH = mujoco.mjtGeom.mjGEOM_MESH
UNDRAWN, SCENERY = 3, 4
"""The groups of shapes that would only hide others, and of those that only cameras see."""
COARSE_SIDES = 14
PLATE_THICKNESS = 0.006
SLIVER_AREA = 1e-11


def sides_within(error: float, radius: float) -> int:
    """How many sides keep a polygon within `error` of its circle."""
    return int(np.ceil(np.pi / np.arccos(1 - min(error / radius, 0.0025))))


def polygon_inside(radius: float, sides: int) -> shapely.Polygon:
    angles = np.linspace(0.0, 2 * np.pi, sides, endpoint=False)
    return shapely.Polygon(radius * np.c_[np.cos(angles), np.sin(angles)])


def polygon_around(radius: float, sides: int) -> shapely.Polygon:
    return polygon_inside(radius / np.cos(np.pi / sides), sides)


def ring(bore: float, outside: float, sides: int) -> Section:
    """Its walls touch the true bore, and never cut into it."""
    return polygon_inside(outside, sides) - polygon_around(bore, sides)


def grown(section: Section, by: float) -> Section:
    return section.buffer(by, join_style="mitre", mitre_limit=2.0)


def convex_pieces(section: Section) -> list[shapely.Polygon]:
    """Triangulate, then remove each diagonal that leaves a convex piece, longest first (Hertel and Mehlhorn)."""
    pieces = list(shapely.get_parts(shapely.constrained_delaunay_triangles(section)))
    sharing = defaultdict(list)
    for index, triangle in enumerate(pieces):
        corners = list(triangle.exterior.coords)
        for edge in pairwise(corners):
            sharing[tuple(sorted(edge))].append(index)
    owner = np.arange(len(pieces))
    for edge in sorted(sharing, key=lambda ends: -np.hypot(*np.subtract(*ends))):
        first, second = owner[sharing[edge][0]], owner[sharing[edge][-1]]
        hull = shapely.GeometryCollection([pieces[first], pieces[second]]).convex_hull
        if first != second and hull.area <= (pieces[first].area + pieces[second].area) * (1 + 1e-9):
            pieces[first], owner[owner == second] = hull, first
    return [pieces[index] for index in np.unique(owner) if pieces[index].area > SLIVER_AREA]


def at_height(section: Section, z: float) -> Array:
    points = shapely.get_coordinates(section)
    return np.c_[points, np.full(len(points), z)]


def add_hull_mesh(spec: mujoco.MjSpec, points: Array) -> str:
    name = f"hull{len(spec.meshes)}"
    spec.add_mesh(name=name, uservert=np.unique(points.round(9), axis=0).ravel())
    return name


def add_hull(spec: mujoco.MjSpec, body: mujoco.MjsBody, points: Array, **attributes: Any) -> None:
    body.add_geom(type=MESH, meshname=add_hull_mesh(spec, points), **attributes)


def extruded(section: Section, length: float, chamfer: float = 0.0) -> list[Array]:
    """`section` from z = 0 to z = `length`, which may be negative, with a 45 degree chamfer on its edges at z = 0."""
    face, shoulder = grown(section, -chamfer), np.copysign(chamfer, length)
    return [
        np.concatenate([at_height(piece & face, 0.0), at_height(piece, shoulder), at_height(piece, length)])
        for piece in convex_pieces(section)
    ]


def add_extrusion(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, section: Section, length: float, chamfer: float = 0.0, **attributes: Any
) -> None:
    for piece in extruded(section, length, chamfer):
        add_hull(spec, body, piece, **attributes)


def add_plate(body: mujoco.MjsBody, half_width: float, top: float) -> None:
    body.add_geom(type=BOX, size=[half_width, half_width, PLATE_THICKNESS / 2], pos=[0, 0, top - PLATE_THICKNESS / 2])
