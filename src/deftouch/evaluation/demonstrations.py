"""Scripted demonstrations, run and judged like any other trial."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from deftouch.core.episode import Episode
from deftouch.evaluation.simulated import run_batch
from deftouch.sim.demonstrators.catalog import DEMONSTRATORS
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.tasks.base import Task


def demonstrate(
    task: Task, rig_name: str, scenes: Scenes, behaviours: Sequence[Any], *, cameras: bool = False
) -> list[Episode]:
    """One episode per behaviour, in the scene of the same index. Its label 'result' says whether it succeeded."""
    rig = make_rig(rig_name, task, len(behaviours), cameras=cameras)
    episodes = []
    for index, trial in enumerate(
        run_batch(rig, DEMONSTRATORS[task.name](rig, scenes, behaviours), scenes, record=True)
    ):
        assert trial.recording is not None
        labels = {"scripted": True, "behaviour": behaviours[index].name}
        if cameras:
            labels |= {
                "object_xy": (-scenes["target"][index, :2]).tolist(),
                "aim_xy": scenes["aim"][index, :2].tolist(),
            }
        episodes.append(replace(trial.recording, labels=trial.recording.labels | labels))
    return episodes
