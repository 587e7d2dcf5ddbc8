"""Flat sections of triangle meshes."""

import numpy as np
import shapely
from shapely import Polygon
from trimesh import Trimesh
from trimesh.intersections import mesh_plane

from deftouch.core.arrays import Array
from deftouch.sim.geometry.solids import Section

GRID = 1e-7
"""Ends this close are joined [m]."""
_NUDGE = 1.3e-7


def cut_edges(mesh: Trimesh, normal: Array, offset: float) -> Array:
    """(edges, 2, 3) where a plane cuts the surface. It is moved a hair, so as not to pass through corners."""
    return mesh_plane(mesh, normal, normal * (offset + _NUDGE))


def section(mesh: Trimesh, axis: int, offset: float) -> Section:
    """The solid's section across `axis`, in the other two coordinates."""
    edges = np.delete(cut_edges(mesh, np.eye(3)[axis], offset), axis, axis=-1)
    return (
        shapely.build_area(shapely.union_all(shapely.linestrings(edges), grid_size=GRID)) if len(edges) else Polygon()
    )


def crossings(edges: Array, at: Array) -> Array:
    """(len(at), edges): the second coordinate where edges (n, 2, 2) have each first coordinate; NaN for a miss."""
    (x0, y0), (x1, y1) = edges.transpose(1, 2, 0)
    crosses = (x0 - at[:, None]) * (x1 - at[:, None]) < 0
    return np.where(crosses, y0 + (y1 - y0) * (at[:, None] - x0) / np.where(crosses, x1 - x0, 1.0), np.nan)
