"""A right-handed nut and bolt with the 60 degree profile of ISO 68, chamfered at 45 degrees to the thread's root."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
import shapely

from deftouch.core.arrays import Array
from deftouch.core.fit import Fit
from deftouch.data.parts import ThreadPart
from deftouch.sim.geometry.base import Geometry
from deftouch.sim.geometry.solids import UNDRAWN, add_extrusion, add_hull, polygon_inside, ring

DEFAULT_CLEARANCE = 0.2
"""In pitches."""
FLANK_SLOPE = float(np.tan(np.radians(30.0)))
TURNS = 3.5
"""Of thread on each part. The wrist's range runs out before more could meet."""
COARSE_SEGMENTS, COARSE_WALLS, BEADS_PER_TURN, BEAD_TURNS = 16, 8, 9, 1.3
BEAD_BULGE = 0.6
THREADS, BODIES = 1, 2
"""Collision bits. In training, beads meet only the bolt's thread, and the nut's body only the bolt's envelope."""


@dataclass(frozen=True)
class Ridge:
    """One thread, by three radii. Its part lies below z = 0 if it points outwards, and above if it points inwards."""

    pitch: float
    root: float
    crest: float
    apex: float
    """Where the flanks would meet."""

    @property
    def outwards(self) -> float:
        return float(np.sign(self.crest - self.root))

    def section(self, along: float) -> Array:
        """Corners (n, 3) of the ridge where its middle is `along` from the part's end face, less the chamfer."""
        height, tip = abs(self.crest - self.root), abs(self.apex - self.root)
        sunk = 0.1 * self.pitch
        corners = [(up, along + side * (tip - up) * FLANK_SLOPE) for up in (-sunk, height) for side in (-1, 1)]
        behind_chamfer = shapely.Polygon([(-1.0, 0.0), (0.0, 0.0), (1.0, 1.0), (-1.0, 1.0)])
        up, inside = shapely.get_coordinates(shapely.MultiPoint(corners).convex_hull & behind_chamfer).T
        return self.points(self.root + self.outwards * up, along, inside)

    def points(self, radius: Array, along: Array | float, inside: Array) -> Array:
        angle = -self.outwards * 2 * np.pi * along / self.pitch
        return np.c_[radius * np.cos(angle), radius * np.sin(angle), -self.outwards * inside]

    def add_to(self, spec: mujoco.MjSpec, body: mujoco.MjsBody, segments: int, **attributes: Any) -> None:
        # Its segments touch the true helix from behind, so that they take nothing from the clearance.
        widening = 1.0 if self.outwards > 0 else 1 / np.cos(np.pi / segments)
        stretch = [widening, widening, 1.0]
        sections = [self.section(along) * stretch for along in np.arange(-0.3, TURNS, 1 / segments) * self.pitch]
        for first, second in pairwise(sections):
            add_hull(spec, body, np.r_[first, second], **attributes)


class ThreadGeometry(Geometry):
    def __init__(self, part: ThreadPart) -> None:
        pitch, radius = part.pitch_mm * 1e-3, part.diameter_mm * 5e-4
        clearance = DEFAULT_CLEARANCE * pitch if part.clearance_mm is None else part.clearance_mm * 1e-3
        height, small, large = pitch / (2 * FLANK_SLOPE), radius - clearance / 4, radius + clearance / 4
        self._radius = radius
        self.bolt = Ridge(pitch, root=small - 17 / 24 * height, crest=small, apex=small + height / 8)
        self.nut = Ridge(pitch, root=large + height / 12, crest=large - 5 / 8 * height, apex=large - 7 / 8 * height)
        capture = self.nut.root - self.bolt.root
        # The nut is caught once the chamfers have passed each other, and the play along the axis is taken up.
        caught = capture + clearance * FLANK_SLOPE
        self.fit = Fit(depth=caught + pitch / 2, clearance=clearance, capture_radius=capture, pitch=pitch)

    def build(self, spec: mujoco.MjSpec, fixture: mujoco.MjsBody, held: mujoco.MjsBody, *, coarse: bool) -> None:
        length = max(3 * self._radius, (TURNS + 1) * self.nut.pitch)
        # Each flank strays from its helix by at most a tenth of the clearance, which is half of what its radius does.
        segments = int(np.ceil(np.pi / np.arccos(1 - self.fit.clearance / 5 / self._radius)))
        self.bolt.add_to(spec, fixture, COARSE_SEGMENTS if coarse else segments, conaffinity=THREADS)
        core = [self.bolt.root, length / 2, 0.0]
        fixture.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=core, pos=[0, 0, -length / 2], conaffinity=THREADS)
        body = ring(self.nut.root, 1.6 * self._radius, COARSE_WALLS if coarse else segments)
        add_extrusion(spec, held, body, (TURNS + 1) * self.nut.pitch, contype=BODIES if coarse else THREADS)
        if coarse:
            envelope = polygon_inside(self.bolt.crest, 24)
            chamfer = self.bolt.crest - self.bolt.root
            add_extrusion(spec, fixture, envelope, -length, chamfer, conaffinity=BODIES, group=UNDRAWN)
            self._add_beads(held)
        else:
            self.nut.add_to(spec, held, segments, contype=THREADS)

    def _add_beads(self, held: mujoco.MjsBody) -> None:
        """Balls that touch the nut's crest and both its flanks, and so meet the bolt where the true thread would."""
        nut = self.nut
        size = nut.crest - nut.apex
        along = np.arange(-0.25, BEAD_TURNS, 1 / BEADS_PER_TURN) * nut.pitch
        # Along the chamfer they follow the ridge's cut edge outwards and up, to catch where the true thread would.
        cut_back = np.maximum(nut.root - nut.crest - along - BEAD_BULGE * size, 0.0) / (1 + FLANK_SLOPE)
        inside = np.maximum(along + cut_back * FLANK_SLOPE, size)
        for centre in nut.points(nut.crest + size + cut_back, along, inside):
            held.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, size=[size, 0, 0], pos=centre, contype=THREADS)
