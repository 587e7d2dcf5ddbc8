"""From an insert's meshes to the prisms that stand in for them in training."""

import numpy as np
import shapely
from shapely.affinity import translate
from trimesh import Trimesh

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.core.fit import Fit
from deftouch.sim.geometry.insert import SOCKET_WALL, InsertGeometry, Sections
from deftouch.sim.geometry.slicing import section
from deftouch.sim.geometry.solids import Section, grown

LEVELS = 24
SKIN = 1e-5
"""Sections are taken this far inside a face [m]."""
TOUCHING = 3e-6
MAX_LEAD_IN = 0.003
DEPTH_RANGE, CLEARANCE_RANGE, WIDTH_RANGE = (0.002, 0.06), (5e-5, 0.005), (0.002, 0.1)
ASSEMBLE = "Export both in their assembled position with z up, or give axis, seated_position_mm and seated_wxyz."


def fit_insert(held: Trimesh, fixed: Trimesh) -> InsertGeometry:
    """Measure the assembled meshes, and move the held one's tip and the fixed one's mouth to the origin."""
    bottom = held.bounds[0, 2]
    peg, socket, way_in = _tightest_sections(held, fixed)
    near = shapely.dwithin(peg, shapely.points(fixed.vertices[:, :2]), peg.distance(socket) + MAX_LEAD_IN)
    mouth = float(fixed.vertices[near, 2].max(initial=bottom))
    plays = np.array([[_play(peg, way_in, angle + back) for back in (0, np.pi)] for angle in np.arange(4) * np.pi / 4])
    if not np.isfinite(plays).all():
        raise DeftouchError(f"the fixed part does not hold the other on all sides. {ASSEMBLE}")
    to_middle = (plays[[0, 2], 0] - plays[[0, 2], 1]) / 2
    peg = translate(peg, *to_middle)
    clearance = 2 * peg.distance(socket)
    _require("depth", mouth - bottom, DEPTH_RANGE)
    _require("section's width", np.ptp(np.reshape(peg.bounds, (2, 2)), axis=0).max(), WIDTH_RANGE)
    _require("clearance", clearance, CLEARANCE_RANGE)

    centre = np.reshape(peg.bounds, (2, 2)).mean(axis=0)
    held.apply_translation(np.append(to_middle - centre, -bottom))
    fixed.apply_translation(np.append(-centre, -mouth))
    peg, socket = (translate(one, *-centre) for one in (peg, socket))
    depth = mouth - bottom
    chamfer = min(_chamfer(held, 1, socket, clearance, depth), 0.9 * shapely.maximum_inscribed_circle(peg).length)
    lead_in = _chamfer(fixed, -1, peg, clearance, depth)
    sections = Sections(peg, socket & grown(peg.convex_hull.simplify(0.001), SOCKET_WALL))
    fit = Fit(depth=float(depth), clearance=clearance, capture_radius=clearance / 2 + chamfer + lead_in)
    return InsertGeometry(fit, sections, sections.simplified(clearance), chamfer, lead_in)


def _tightest_sections(held: Trimesh, fixed: Trimesh) -> tuple[Section, Section, Section]:
    """Of the held part, of the fixed part there, and of all of the fixed part that it passes on its way there."""
    bottom, top = held.bounds[0, 2], min(held.bounds[1, 2], fixed.bounds[1, 2])
    if top - bottom < 0.001 or bottom < fixed.bounds[0, 2] - held.extents[2]:
        raise DeftouchError(f"the held part's tip is not inside the fixed part. {ASSEMBLE}")
    found, way_in = [], shapely.Polygon()
    for level in np.linspace(top - 10 * SKIN, bottom + 10 * SKIN, LEVELS):
        peg, socket = section(held, 2, level), section(fixed, 2, level)
        way_in |= socket
        where = f"{(level - bottom) * 1e3:.1f} mm above the held part's tip"
        if peg.buffer(-TOUCHING).intersects(socket):
            share = (peg & socket).area / peg.area
            advice = ASSEMBLE if share > 0.4 else "It is too large for its hole, or not placed in it."
            raise DeftouchError(
                f"the part cannot go in: {share:.1%} of its section overlaps the other, {where}. {advice}"
            )
        if peg.buffer(-TOUCHING).intersects(way_in):
            raise DeftouchError(f"the part cannot go straight in: it would have to pass an undercut, {where}.")
        if not (peg.is_empty or socket.is_empty):
            found.append((peg.distance(socket), peg, socket, way_in))
    if not found:
        raise DeftouchError(f"the parts have no closed sections at the same height. They must be solids. {ASSEMBLE}")
    least = min(gap for gap, *_ in found)
    tightest = [sections for gap, *sections in found if gap < least + SKIN]
    peg, socket, way_in = tightest[len(tightest) // 2]
    return peg, socket, way_in


def _play(peg: Section, walls: Section, angle: float) -> float:
    """How far the peg moves this way before it touches, or infinity."""
    peg, way = peg.buffer(-TOUCHING), np.array([np.cos(angle), np.sin(angle)])
    shapely.prepare(walls)
    free, step = 0.0, 2e-4
    while step > TOUCHING / 4:
        if free > CLEARANCE_RANGE[1] * 1.5:
            return np.inf
        if walls.intersects(translate(peg, *(free + step) * way)):
            step /= 2
        else:
            free += step
    return free


def _chamfer(mesh: Trimesh, inwards: int, other: Section, clearance: float, depth: float) -> float:
    """The largest 45 degree chamfer that cuts away no more than the mesh's own does, at its face z = 0."""
    heights: Array = np.linspace(SKIN, min(MAX_LEAD_IN, depth / 2), 13)
    relief = [section(mesh, 2, inwards * height).distance(other) - clearance / 2 for height in heights]
    return float(max(np.nanmin(heights + relief), 0.0))


def _require(name: str, size: float, limits: tuple[float, float]) -> None:
    if not 0.98 * limits[0] <= size <= limits[1]:
        raise DeftouchError(
            f"the {name} comes out at {size * 1e3:.3g} mm; {limits[0] * 1e3:g} to {limits[1] * 1e3:g} mm can be "
            "modelled. Check mesh_units and the assembled position."
        )
