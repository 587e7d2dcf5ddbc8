"""Plugs and their receptacles. Each is a solid shell: the tongue and contacts inside are left out."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import shapely
from shapely import affinity

from deftouch.sim.geometry.library import Solid
from deftouch.sim.geometry.solids import Section, extruded, grown, polygon_inside

MM = 1e-3
TRAINING_SIZES = 6


@dataclass(frozen=True)
class Connector:
    """In millimetres. The gripper closes along x."""

    pins: Section
    holes: Section
    depth: float
    chamfer: float
    """On the plug's tip."""
    lead_in: float
    """At the receptacle's mouth."""
    body: tuple[float, float]
    """The moulding that is gripped."""
    face: tuple[float, float]
    """The receptacle's housing, whose middle the holes are in."""

    @property
    def clearance(self) -> float:
        """Hole minus plug, across, where it is least."""
        return 2 * self.pins.distance(self.holes.boundary)

    def plug(self) -> Solid:
        return extruded(_in_metres(self.pins), (self.depth + 1.0) * MM, self.chamfer * MM)

    def receptacle(self) -> Solid:
        return extruded(_in_metres(_box(*self.face) - self.holes), -self.depth * MM, self.lead_in * MM)


def _in_metres(section: Section) -> Section:
    return affinity.scale(section, MM, MM, origin=(0, 0))


def _box(x: float, y: float) -> Section:
    return shapely.box(-x / 2, -y / 2, x / 2, y / 2)


def _stadium(x: float, y: float) -> Section:
    """Its ends are within 0.006 mm of round."""
    return shapely.LineString([(0, (x - y) / 2), (0, (y - x) / 2)]).buffer(x / 2, quad_segs=8)


def _pair(section: Section, apart: float) -> Section:
    return affinity.translate(section, -apart / 2) | affinity.translate(section, apart / 2)


UNSEEN = {
    "A": Connector(_box(4.5, 12.0), _box(5.12, 12.5), 8.65, 0.2, 0.5, (8.0, 16.0), (40.0, 48.0)),
    "B": Connector(_stadium(2.4, 8.25), _stadium(2.56, 8.34), 6.2, 0.25, 0.3, (6.5, 12.35), (38.0, 44.0)),
    "C": Connector(
        _pair(_box(1.52, 6.35), 12.7), _pair(_box(2.1, 7.2), 12.7), 15.9, 0.4, 0.5, (24.0, 17.0), (52.0, 46.0)
    ),
}
"""USB-A, USB-C and a NEMA 1-15 two-prong plug. Sections and depths are the standards'; the chamfers are our choice."""


@cache
def connectors() -> list[Connector]:
    """The unseen ones, then round, square, D-shaped, oval and hexagonal ones."""
    rng, made = np.random.default_rng(0), list(UNSEEN.values())
    for half in np.linspace(1.7, 6.5, TRAINING_SIZES):
        sections = (
            polygon_inside(half, 12),
            _box(2 * half, 2 * half),
            shapely.Polygon(half * np.array([(-0.6, -1.3), (0.6, -0.9), (0.6, 0.9), (-0.6, 1.3)])),
            affinity.scale(polygon_inside(half, 12), 1.3, 0.7),
            polygon_inside(half, 6),
        )
        for pins in sections:
            body = np.ptp(shapely.get_coordinates(pins), axis=0) + rng.uniform(3.0, 11.0, 2)
            clearance, depth, chamfer, lead_in = rng.uniform([0.1, 5.5, 0.2, 0.25], [0.7, 17.0, 0.5, 0.55])
            face = (rng.uniform(38.0, 54.0), rng.uniform(38.0, 54.0))
            made.append(Connector(pins, grown(pins, clearance / 2), depth, chamfer, lead_in, tuple(body), face))
    return made
