"""From a threaded pair's meshes to the sizes of the thread that stands in for them in training."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from trimesh import Trimesh

from deftouch.core.arrays import Array, norm
from deftouch.core.errors import DeftouchError
from deftouch.core.fit import Fit
from deftouch.data.parts import CadThread, ThreadPart
from deftouch.sim.geometry.slicing import crossings, cut_edges, section
from deftouch.sim.geometry.thread import ThreadGeometry

LEVELS, ANGLES, RADII = 12, 72, 12
DIAMETER_TOLERANCE, PITCH_TOLERANCE = 0.06, 0.08


@dataclass(frozen=True)
class Thread:
    """As measured, in metres."""

    least_radius: float
    pitch_radius: float
    greatest_radius: float
    internal: bool


def fit_thread(held: Trimesh, fixed: Trimesh, part: CadThread) -> tuple[Fit, ThreadGeometry]:
    """Measure the meshes, and move the middle of each one's leading face to the origin."""
    pitch = part.pitch_mm * 1e-3
    threads = [_find_thread(held, 1, part, part.held_mesh.name), _find_thread(fixed, -1, part, part.fixed_mesh.name)]
    bolt, nut = sorted(threads, key=lambda thread: thread.internal)
    if bolt.internal == nut.internal:
        raise DeftouchError("one part needs an outer thread and the other an inner one.")
    clearance = 2 * (nut.pitch_radius - bolt.pitch_radius)
    if clearance < 5e-5:
        raise DeftouchError(
            f"the threads have {clearance * 1e3:.3f} mm of clearance, so the part cannot go on. Model them with their "
            "tolerances, which must leave at least 0.05 mm."
        )
    if bolt.greatest_radius - nut.least_radius < clearance / 2:
        raise DeftouchError(f"with {clearance * 1e3:.2f} mm of clearance, the threads would slip past each other.")
    sizes = ThreadPart(diameter_mm=part.diameter_mm, pitch_mm=part.pitch_mm)
    stand_in = ThreadGeometry(replace(sizes, clearance_mm=min(clearance * 1e3, 0.34 * part.pitch_mm)))
    caught = _deepest_drop(held, fixed, np.linspace(nut.least_radius, bolt.greatest_radius, RADII + 2)[1:-1])
    return replace(stand_in.fit, depth=caught + pitch / ANGLES + pitch / 2, clearance=clearance), stand_in


def _find_thread(mesh: Trimesh, inwards: int, part: CadThread, name: str) -> Thread:
    """A thread's section is nearly a circle, off centre, which goes once round the axis in each pitch."""
    pitch, nominal = part.pitch_mm * 1e-3, (part.diameter_mm - 0.65 * part.pitch_mm) * 5e-4
    face = mesh.bounds[0 if inwards > 0 else 1, 2]
    levels = face + inwards * pitch * (1.2 + np.arange(LEVELS) / LEVELS)
    outlines, internal = zip(*(_ring_nearest(mesh, level, nominal, name) for level in levels), strict=True)
    centres = shapely.get_coordinates(shapely.centroid(outlines))
    axis = centres.mean(axis=0)
    mesh.apply_translation(-np.append(axis, face))
    rays = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES) * mesh.scale
    spokes = shapely.linestrings([[axis, np.add(axis, [ray.real, ray.imag])] for ray in rays])
    ends = shapely.intersection(shapely.boundary(outlines)[:, None], spokes)
    radii = norm(shapely.get_coordinates(ends) - axis)
    # Half of a thread lies outside its pitch diameter.
    thread = Thread(radii.min(), float(np.median(radii)), radii.max(), internal[0])
    if abs(thread.pitch_radius / nominal - 1) > DIAMETER_TOLERANCE:
        raise DeftouchError(
            f"the leading end of {name} measures {thread.greatest_radius * 2e3:.3g} mm across, not diameter_mm = "
            f"{part.diameter_mm:g}. Check that, mesh_units and axis."
        )
    if norm(centres - axis).mean() < 0.05 * pitch:
        raise DeftouchError(f"{name} has no helical thread at its leading end. Export it with its threads modelled.")
    angles = np.unwrap(np.arctan2(*(centres - axis).T[::-1]))
    lead = 2 * np.pi / np.polyfit(levels, angles, 1)[0]
    if lead < 0:
        raise DeftouchError(f"{name} has a left-handed thread. Only right-handed ones are modelled.")
    if abs(lead / pitch - 1) > PITCH_TOLERANCE:
        raise DeftouchError(
            f"the thread of {name} does not have pitch_mm = {part.pitch_mm:g}; about {lead * 1e3:.2g} mm fits."
        )
    return thread


def _ring_nearest(mesh: Trimesh, level: float, radius: float, name: str) -> tuple[shapely.Polygon, bool]:
    """The area within the section's outline that is nearest to this radius, and whether it is a hole."""
    rings = [
        (shapely.Polygon(ring), index > 0)
        for piece in shapely.get_parts(section(mesh, 2, level))
        for index, ring in enumerate(shapely.get_rings(piece))
    ]
    if not rings:
        raise DeftouchError(f"{name} has no closed section near its leading end. It must be a solid; check axis too.")
    return min(rings, key=lambda ring: abs(ring[0].area - np.pi * radius**2))


def _deepest_drop(held: Trimesh, fixed: Trimesh, radii: Array) -> float:
    """How far the held part can be lowered without turning, at the best yaw. Any deeper, it is caught in the thread."""
    underside, top = np.empty((2, ANGLES, len(radii)))
    for index, angle in enumerate(np.linspace(0.0, np.pi, ANGLES // 2, endpoint=False)):
        way, normal = np.array([np.cos(angle), np.sin(angle), 0.0]), np.array([-np.sin(angle), np.cos(angle), 0.0])
        for mesh, heights, up in ((held, underside, -1), (fixed, top, 1)):
            edges = cut_edges(mesh, normal, 0.0) @ np.c_[way, [0.0, 0.0, up]]
            highest = np.nanmax(crossings(edges, np.r_[radii, -radii]), axis=1, initial=-np.inf)
            heights[[index, index + ANGLES // 2]] = up * highest.reshape(2, -1)
    return float(max((np.roll(underside, turn, axis=0) - top).min() for turn in range(ANGLES)))
