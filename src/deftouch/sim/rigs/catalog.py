"""Rigs by name."""

from deftouch.core.errors import require_choice
from deftouch.sim.rigs.arm import ArmRig
from deftouch.sim.rigs.base import Rig
from deftouch.sim.rigs.hand import HandRig
from deftouch.sim.tasks.base import Task

RIGS = ("fast", "fine", "arm")
ARM_LATENCY = 0.02


def latency_range(name: str, task: Task) -> tuple[float, float]:
    """The least and the most time before an action takes effect [s]."""
    return {"fast": task.fast_latency, "fine": (0.0, 0.0), "arm": (ARM_LATENCY, ARM_LATENCY)}[name]


def make_rig(
    name: str,
    task: Task,
    count: int,
    *,
    latency: float | None = None,
    noisy: bool = True,
    cameras: bool = False,
    physics: str = "cpu",
) -> Rig:
    require_choice("rig", name, RIGS)
    latencies = latency_range(name, task) if latency is None else (latency, latency)
    if name == "arm":
        return ArmRig(task, count, latencies, noisy, cameras, physics)
    return HandRig(name, task, count, latencies, noisy, cameras, physics)
