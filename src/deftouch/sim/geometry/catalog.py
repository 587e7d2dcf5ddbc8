"""Each kind of part's geometry."""

from deftouch.data.parts import CadPart, GearPart, InsertPart, Part, ThreadPart
from deftouch.sim.geometry.base import Geometry
from deftouch.sim.geometry.gear import GearGeometry
from deftouch.sim.geometry.insert import InsertGeometry
from deftouch.sim.geometry.thread import ThreadGeometry


def geometry_of(part: Part) -> Geometry:
    match part:
        case InsertPart():
            return InsertGeometry.of(part)
        case GearPart():
            return GearGeometry(part)
        case ThreadPart():
            return ThreadGeometry(part)
    from deftouch.sim.geometry.cad import CadGeometry  # trimesh is slow to import, and only CAD parts need it.

    assert isinstance(part, CadPart)
    return CadGeometry(part)
