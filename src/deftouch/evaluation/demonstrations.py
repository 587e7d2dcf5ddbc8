"""Scripted demonstrations, run and judged like any other trial."""

from collections.abc import Sequence
from dataclasses import replace

from deftouch.core.episode import Episode
from deftouch.evaluation.simulated import run_batch
from deftouch.sim.demonstrators.behaviours import Behaviour
from deftouch.sim.demonstrators.wipe import WipeDemonstrator
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.tasks.base import Task


def demonstrate(task: Task, rig_name: str, scenes: Scenes, behaviours: Sequence[Behaviour]) -> list[Episode]:
    """One episode per behaviour, in the scene of the same index. Its label 'result' says whether it succeeded."""
    rig = make_rig(rig_name, task, len(behaviours))
    trials = run_batch(rig, WipeDemonstrator(rig, scenes, behaviours), scenes, record=True)
    return [
        replace(trial.recording, labels=trial.recording.labels | {"scripted": True, "behaviour": behaviour.name})
        for trial, behaviour in zip(trials, behaviours, strict=True)
        if trial.recording is not None
    ]
