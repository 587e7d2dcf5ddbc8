"""Rigs by name."""

from deftouch.core.errors import require_choice
from deftouch.sim.rigs.arm import ArmRig
from deftouch.sim.rigs.base import Rig
from deftouch.sim.rigs.hand import HandRig
from deftouch.sim.tasks.base import Task

LATENCY_RANGES = {"fast": (0.0, 0.06), "fine": (0.0, 0.0), "arm": (0.02, 0.02)}
"""The time before an action takes effect [s]."""


def make_rig(name: str, task: Task, count: int, *, latency: float | None = None, noisy: bool = True) -> Rig:
    require_choice("rig", name, LATENCY_RANGES)
    latency_range = LATENCY_RANGES[name] if latency is None else (latency, latency)
    if name == "arm":
        return ArmRig(task, count, latency_range, noisy)
    return HandRig(name, task, count, latency_range, noisy)
