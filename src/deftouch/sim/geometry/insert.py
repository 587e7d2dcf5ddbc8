"""A peg of any section, and its socket."""

from dataclasses import dataclass

import mujoco
import numpy as np
import shapely

from deftouch.core.errors import DeftouchError
from deftouch.core.fit import Fit
from deftouch.data.parts import InsertPart
from deftouch.sim.geometry.base import Geometry
from deftouch.sim.geometry.solids import (
    COARSE_SIDES,
    Section,
    add_extrusion,
    add_plate,
    convex_pieces,
    grown,
    polygon_inside,
    ring,
    sides_within,
)

SOCKET_WALL = 0.016
GRIP_LENGTH = 0.025
COARSE_ERROR = 1e-4
MAX_COARSE_PIECES = 120


@dataclass(frozen=True)
class Sections:
    held: Section
    fixed: Section

    def simplified(self, clearance: float) -> Sections:
        """With fewer corners, and no less clearance."""
        held = self.held.simplify(COARSE_ERROR)
        fixed = (self.fixed.simplify(COARSE_ERROR) - grown(held, clearance / 2)).simplify(clearance / 20)
        if (count := len(convex_pieces(held)) + len(convex_pieces(fixed))) > MAX_COARSE_PIECES:
            raise DeftouchError(
                f"The part's section is too intricate: it takes {count} convex pieces, and training can afford "
                f"{MAX_COARSE_PIECES}. Leave out the details that do not touch as it goes in."
            )
        return Sections(held, fixed)


@dataclass
class InsertGeometry(Geometry):
    fit: Fit
    true: Sections
    coarse: Sections
    chamfer: float
    lead_in: float = 0.0
    keyed: bool = True

    @classmethod
    def of(cls, part: InsertPart) -> InsertGeometry:
        clearance, chamfer = part.clearance_mm * 1e-3, part.chamfer_mm * 1e-3
        fit = Fit(depth=part.depth_mm * 1e-3, clearance=clearance, capture_radius=clearance / 2 + chamfer)
        if part.diameter_mm is not None:
            return cls.round(part.diameter_mm * 5e-4, fit, chamfer)
        corners = np.array(part.profile_mm) * 1e-3
        peg = shapely.Polygon(corners - (corners.min(axis=0) + corners.max(axis=0)) / 2).simplify(clearance / 40)
        true = Sections(peg, grown(peg.convex_hull.simplify(0.001), SOCKET_WALL) - grown(peg, clearance / 2))
        return cls(fit, true, true.simplified(clearance), chamfer)

    @classmethod
    def round(cls, radius: float, fit: Fit, chamfer: float) -> InsertGeometry:
        hole = radius + fit.clearance / 2
        # Peg and hole each stray from round by at most a fortieth of the clearance.
        sides = sides_within(abs(fit.clearance) / 40, hole)
        coarse_sides = max(COARSE_SIDES, int(COARSE_SIDES * np.sqrt(hole / 0.0045)))
        true, coarse = (
            Sections(polygon_inside(radius, sides), ring(hole, hole + SOCKET_WALL, walls))
            for walls in (sides, coarse_sides)
        )
        return cls(fit, true, coarse, chamfer, keyed=False)

    def build(self, spec: mujoco.MjSpec, fixture: mujoco.MjsBody, held: mujoco.MjsBody, *, coarse: bool) -> None:
        sections = self.coarse if coarse else self.true
        add_extrusion(spec, held, sections.held, self.fit.depth + GRIP_LENGTH, self.chamfer)
        add_extrusion(spec, fixture, sections.fixed, -self.fit.depth, self.lead_in)
        add_plate(fixture, np.abs([sections.held.bounds, sections.fixed.bounds]).max(), -self.fit.depth)
