"""From an insert's meshes to the prisms that stand in for them in training."""

from itertools import pairwise

import numpy as np
import shapely
from shapely.affinity import translate
from trimesh import Trimesh

from deftouch.core.errors import DeftouchError
from deftouch.core.fit import Fit
from deftouch.sim.geometry.insert import SOCKET_WALL, InsertGeometry, Sections
from deftouch.sim.geometry.slicing import section
from deftouch.sim.geometry.solids import Section, grown

LEVELS = 32
SKIN = 1e-5
"""Sections are taken this far inside a face [m]."""
TOUCHING, FACETING = 3e-6, 2e-5
"""Seats that touch in CAD may overlap by the second once they are triangles [m]."""
SEARCH_REACH, SLEEVE_WALL = 0.007, 0.009
ENTRY_SPACING, STEEPEST_LEAD_IN = 0.00025, 1.8
DEPTH_RANGE, CLEARANCE_RANGE, WIDTH_RANGE = (0.002, 0.06), (5e-5, 0.005), (0.002, 0.1)
ASSEMBLE = "Export both in their assembled position with z up, or give axis, seated_position_mm and seated_wxyz."


def fit_insert(held: Trimesh, fixed: Trimesh) -> InsertGeometry:
    """Measure the assembled meshes, and move the held one's tip and the fixed one's mouth to the origin."""
    peg, socket, way_in = _guiding_sections(held, fixed)
    plays = np.array([[_play(peg, way_in, angle + back) for back in (0, np.pi)] for angle in np.arange(4) * np.pi / 4])
    if not np.isfinite(plays).all():
        raise DeftouchError(f"the fixed part does not hold the other on all sides. {ASSEMBLE}")
    to_middle = (plays[[0, 2], 0] - plays[[0, 2], 1]) / 2
    peg = translate(peg, *to_middle)
    clearance = 2 * peg.distance(socket)
    if clearance < FACETING:
        raise DeftouchError("the part cannot go in: it is drawn with no clearance. Press fits are not modelled.")
    inner, peg = _inner_member(peg, socket)
    near = shapely.dwithin(inner, shapely.points(fixed.vertices[:, :2]), clearance / 2 + SEARCH_REACH)
    bottom = held.bounds[0, 2]
    mouth = fixed.vertices[near, 2].max(initial=bottom)
    depth, corners = float(mouth - bottom), np.reshape(inner.bounds, (2, 2))
    _require("depth", depth, DEPTH_RANGE)
    _require("section's width", np.ptp(corners, axis=0).max(), WIDTH_RANGE)
    _require("clearance", clearance, CLEARANCE_RANGE)

    centre = corners.mean(axis=0)
    held.apply_translation(np.append(to_middle - centre, -bottom))
    fixed.apply_translation(np.append(-centre, -mouth))
    peg, socket = (translate(one, *-centre) for one in (peg, socket))
    chamfer, held_step = _entry(held, 1, socket, clearance, depth)
    lead_in, fixed_step = _entry(fixed, -1, peg, clearance, depth)
    if (step := max(held_step - lead_in, fixed_step - chamfer)) > clearance / 2:
        raise DeftouchError(
            f"on its way in, the part could land on a flat step {step * 1e3:.1f} mm wider than the chamfers can guide "
            "it past, such as a counterbore's floor. A second search inside the mouth is not modelled."
        )
    chamfer = min(chamfer, 0.9 * shapely.maximum_inscribed_circle(peg).length)
    sections = Sections(peg, socket & grown(peg.convex_hull.simplify(0.001), SOCKET_WALL))
    fit = Fit(depth, clearance, clearance / 2 + chamfer + lead_in, widest_play=float(plays.sum(axis=1).max()))
    return InsertGeometry(fit, sections, sections.simplified(clearance), chamfer, lead_in)


def _guiding_sections(held: Trimesh, fixed: Trimesh) -> tuple[Section, Section, Section]:
    """Of the held part where it fits most closely, of the fixed part there, and of all of that which lies above."""
    bottom, top = held.bounds[0, 2], min(held.bounds[1, 2], fixed.bounds[1, 2])
    if top - bottom < 0.001 or bottom < fixed.bounds[0, 2] - held.extents[2]:
        raise DeftouchError(f"the held part's tip is not inside the fixed part. {ASSEMBLE}")
    overhead = np.linspace(top, fixed.bounds[1, 2], LEVELS // 4)[1:] - 10 * SKIN
    gaps, found, way_in = [], [], shapely.union_all([section(fixed, 2, level) for level in overhead])
    for level in np.linspace(top - 10 * SKIN, bottom + 10 * SKIN, LEVELS):
        peg, socket = section(held, 2, level), section(fixed, 2, level)
        way_in |= socket
        core, where = peg.buffer(-FACETING), f"{(level - bottom) * 1e3:.1f} mm above the held part's tip"
        if core.intersects(socket):
            share = (peg & socket).area / peg.area
            advice = ASSEMBLE if share > 0.4 else "It is too large for its hole, or not placed in it."
            raise DeftouchError(
                f"the part cannot go in: {share:.1%} of its section overlaps the other, {where}. {advice}"
            )
        if core.intersects(way_in):
            raise DeftouchError(
                f"the part cannot go straight in: it would have to pass an undercut, {where}. If there is none, axis "
                "points the wrong way, or held_mesh and fixed_mesh are swapped."
            )
        if not (peg.is_empty or socket.is_empty):
            gaps.append(peg.distance(socket))
            found.append((peg, socket, way_in))
    # The gap closes on a conical seat too, but only walls that guide keep their shape from one level to the next.
    limit = 0.1 * (top - bottom) / LEVELS
    walls = [
        index
        for index, (upper, lower) in enumerate(pairwise(found))
        if all(abs(upper[part].area - lower[part].area) < limit * upper[part].length for part in (0, 1))
    ]
    if not walls:
        raise DeftouchError(f"the parts have no straight walls at the same height. They must be solids. {ASSEMBLE}")
    tightest = [index for index in walls if gaps[index] < min(gaps[wall] for wall in walls) + SKIN]
    return found[tightest[len(tightest) // 2]]


def _inner_member(peg: Section, socket: Section) -> tuple[Section, Section]:
    """The section of whichever part goes inside, and as much of the held one's as matters."""
    pins = socket & shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(peg))))
    if pins.is_empty or peg.distance(socket - pins) < peg.distance(pins) + SEARCH_REACH:
        return peg, peg
    return pins, peg & grown(pins.convex_hull.simplify(0.001), SLEEVE_WALL)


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


def _entry(mesh: Trimesh, inwards: int, other: Section, clearance: float, depth: float) -> tuple[float, float]:
    """From the mesh's face z = 0 to its walls: the largest 45 degree chamfer within its own, and its widest step."""
    heights, relief = np.arange(SKIN, depth, ENTRY_SPACING), []
    for height in heights:
        relief.append(np.nan_to_num(section(mesh, 2, inwards * height).distance(other) - clearance / 2, nan=depth))
        if relief[-1] < FACETING:
            break
    drops = -np.diff(relief, prepend=np.inf)
    # A rounded nose closes in fast at first, and then ever more slowly. A step comes after a stretch that did not.
    steps = (drops[1:] > STEEPEST_LEAD_IN * ENTRY_SPACING) & (drops[1:] > 2 * drops[:-1])
    return float(max((heights[: len(relief)] + relief).min(), 0.0)), float(drops[1:][steps].max(initial=0.0))


def _require(name: str, size: float, limits: tuple[float, float]) -> None:
    if not 0.98 * limits[0] <= size <= limits[1]:
        raise DeftouchError(
            f"the {name} comes out at {size * 1e3:.3g} mm; {limits[0] * 1e3:g} to {limits[1] * 1e3:g} mm can be "
            "modelled. Check mesh_units and the assembled position."
        )
