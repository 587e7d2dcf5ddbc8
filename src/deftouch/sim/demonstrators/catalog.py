"""Demonstrators by their task's name."""

from deftouch.sim.demonstrators.base import Demonstrator
from deftouch.sim.demonstrators.plug import PlugDemonstrator
from deftouch.sim.demonstrators.turn import TurnDemonstrator
from deftouch.sim.demonstrators.wipe import WipeDemonstrator

DEMONSTRATORS: dict[str, type[Demonstrator]] = {
    "wipe": WipeDemonstrator,
    "turn": TurnDemonstrator,
    "plug": PlugDemonstrator,
}
