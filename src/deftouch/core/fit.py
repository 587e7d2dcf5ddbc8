"""The few sizes of an assembly that control needs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fit:
    """In SI units."""

    depth: float
    """From the mouth down to the seated part's tip. A nut is seated half a turn past where its thread catches."""
    clearance: float
    """Across."""
    capture_radius: float
    """How far from the axis the tip still drops into the mouth."""
    widest_play: float = 0.0
    """Across, if it is more in some direction."""
    pitch: float = 0.0
    """Of a thread."""
    ledge: float = 0.0
    """The depth at which a gear lands on its neighbours' teeth."""
