"""A spur gear, its shaft, and the two freely turning gears that it must mesh with. Proportions are FORGE's."""

import mujoco
import numpy as np
import shapely

from deftouch.core.arrays import Array
from deftouch.core.fit import Fit
from deftouch.data.parts import GearPart
from deftouch.sim.geometry.base import Geometry
from deftouch.sim.geometry.solids import (
    COARSE_SIDES,
    MESH,
    add_extrusion,
    add_hull_mesh,
    add_plate,
    at_height,
    polygon_inside,
    ring,
    sides_within,
)
from deftouch.sim.physics import HINGE, add_mass, yaw_quaternion

NEIGHBOURS = ("small_gear", "large_gear")
PRESSURE_ANGLE = np.radians(20.0)
DEDENDUM = 1.25
EXTRA_CENTRE_DISTANCE, BORE_CHAMFER, MAX_HUB_RADIUS = 0.5, 0.3, 17.5
"""In modules, as is the dedendum."""
NEIGHBOUR_MASS = 0.019
NEIGHBOUR_DRAG = 0.07
"""The force at a neighbour's rim that turns it against the friction of its own weight [N]."""


class GearGeometry(Geometry):
    def __init__(self, part: GearPart) -> None:
        module = self.module = part.module_mm * 1e-3
        self.teeth = int(part.teeth)
        neighbours = part.neighbour_teeth or (max(self.teeth // 2, 12), min(self.teeth * 3 // 2, 120))
        self.neighbour_teeth = tuple(map(int, neighbours))
        self._shaft = _metres(part.diameter_mm, min(9.0, 0.4 * self.teeth) * module) / 2
        self._chamfer = min(_metres(part.chamfer_mm, module), self._shaft / 2)
        clearance = _metres(part.clearance_mm, module)
        capture = clearance / 2 + self._chamfer + BORE_CHAMFER * module
        depth = _metres(part.depth_mm, 20 * module)
        self.fit = Fit(depth=depth, clearance=clearance, capture_radius=capture, ledge=depth / 2)

    def build(self, spec: mujoco.MjSpec, fixture: mujoco.MjsBody, held: mujoco.MjsBody, *, coarse: bool) -> None:
        depth, bore = self.fit.depth, self._shaft + self.fit.clearance / 2
        sides = sides_within(self.fit.clearance / 40, bore)
        add_extrusion(spec, fixture, polygon_inside(self._shaft, sides), -depth, self._chamfer)
        # One plate under the hub: one under every tooth would add a contact for each, and nothing else.
        add_plate(fixture, 0.7 * self._root_radius(self.teeth), -depth)
        body = ring(bore, self._root_radius(self.teeth), COARSE_SIDES if coarse else sides)
        add_extrusion(spec, held, body, depth, BORE_CHAMFER * self.module)
        self._add_teeth(spec, held, self.teeth)
        for name, teeth, side in zip(NEIGHBOURS, self.neighbour_teeth, (1, -1), strict=True):
            radius = self.module * teeth / 2
            distance = self.module * (self.teeth / 2 + EXTRA_CENTRE_DISTANCE) + radius
            gear = add_mass(fixture, name, NEIGHBOUR_MASS, radius, pos=[side * distance, 0.0, -depth])
            gear.add_joint(name=name, type=HINGE, axis=[0, 0, 1], frictionloss=NEIGHBOUR_DRAG * radius, armature=1e-5)
            self._add_teeth(spec, gear, teeth)
            hub = min(0.8 * radius, MAX_HUB_RADIUS * self.module)
            for outside, height in ((self._root_radius(teeth), depth / 2), (hub, depth)):
                gear.add_geom(
                    type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[outside, height / 2, 0], pos=[0, 0, height / 2]
                )

    def meshing_angles(self) -> Array:
        """Of the neighbours, at which their gaps face the teeth of a gear that has no yaw."""
        return np.array([np.pi, 0.0]) + np.pi * np.array([-1, self.teeth - 1]) / self.neighbour_teeth

    def _root_radius(self, teeth: int) -> float:
        return self.module * (teeth / 2 - DEDENDUM)

    def _add_teeth(self, spec: mujoco.MjSpec, body: mujoco.MjsBody, teeth: int) -> None:
        """The first points along x."""
        outline = involute_tooth(self.module, teeth)
        mesh = add_hull_mesh(spec, np.concatenate([at_height(outline, 0.0), at_height(outline, self.fit.ledge)]))
        for angle in np.linspace(0.0, 2 * np.pi, teeth, endpoint=False):
            body.add_geom(type=MESH, meshname=mesh, quat=yaw_quaternion(angle))


def involute_tooth(module: float, teeth: int) -> shapely.Polygon:
    """A standard full-depth tooth that points along x. It reaches a little into the body, to leave no gap."""
    pitch_radius = module * teeth / 2
    base_radius = pitch_radius * np.cos(PRESSURE_ANGLE)
    radii = pitch_radius + module * np.array([-DEDENDUM - 0.5, -0.5, 0.0, 0.5, 1.0])
    pressure = np.arccos(np.minimum(base_radius / radii, 1.0))
    half_angle = np.pi / (2 * teeth) + np.tan(PRESSURE_ANGLE) - PRESSURE_ANGLE - (np.tan(pressure) - pressure)
    flank = radii[:, None] * np.c_[np.cos(half_angle), np.sin(half_angle)]
    return shapely.MultiPoint(np.r_[flank, flank * [1, -1]]).convex_hull


def _metres(millimetres: float | None, default: float) -> float:
    return default if millimetres is None else millimetres * 1e-3
