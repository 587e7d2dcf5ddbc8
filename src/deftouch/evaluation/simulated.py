"""Runs a batch of trials on a rig through the control loop, and judges each by the simulator's truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.control.loop import run_trials
from deftouch.control.probe import Touches, verify
from deftouch.control.recorder import EpisodeRecorder
from deftouch.core.episode import Episode, Stream
from deftouch.core.protocols import Policy
from deftouch.evaluation.ablations import Told
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.shapes import describe_shapes
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.prompted import PromptedStage


@dataclass(frozen=True)
class Trial:
    row: dict[str, Any]
    recording: Episode | None


def run_batch(
    rig: Rig,
    policy: Policy,
    scenes: Scenes,
    *,
    record: bool,
    prompts: Sequence[Prompt] = (),
    on_step: Callable[[int], None] | None = None,
) -> list[Trial]:
    """Member i of the batch is scored against the i-th of `prompts`, cycling round."""
    task = rig.task
    rig.reset(np.arange(rig.count), scenes)
    if isinstance(policy, Told):
        policy.rig = rig
    each_prompt = [prompts[index % len(prompts)] for index in range(rig.count)] if prompts else []
    if each_prompt and isinstance(rig.stage, PromptedStage):
        rig.stage.follow(each_prompt)
    recorder = EpisodeRecorder(task.control.period, rig.true_streams) if record else None
    touches = Touches() if isinstance(task, AssemblyTask) else None
    recorders = [one for one in (recorder, touches) if one is not None]
    ending = run_trials(rig, policy, task.control, task.time_limit, recorders, on_step)
    causes, peak_force = rig.failure_causes(ending.guard_cause), rig.peak_force.copy()
    verdict, probe_recorder = None, EpisodeRecorder(task.control.period) if record else None
    if touches is not None and isinstance(task, AssemblyTask):
        verdict = verify(rig, task.control, task.geometry.fit, touches, ending.guard_cause == "", probe_recorder)
        # The probe cannot make a success of a failure, but it could spoil one.
        causes = np.where((causes == "") & (rig.failure_causes(verdict.guard_cause) != ""), "spoiled_by_probe", causes)
    trials = []
    for index, cause in enumerate(causes):
        row = {
            "success": not cause,
            "cause": str(cause),
            "time_s": round(float(ending.time[index]), 3),
            "timed_out": bool(ending.timed_out[index]),
            "peak_force_n": float(peak_force[index]),
            "penetration_mm": float(rig.overlap[index]) * 1e3,
        }
        streams = {}
        if verdict is not None:
            row |= verdict.row(index)
            if probe_recorder is not None and verdict.time[index]:
                streams = _probe_streams(probe_recorder.episode(index, {}), ending.time[index])
        if isinstance(rig.stage, PromptedStage):
            row |= rig.stage.scores(index, each_prompt[index] if prompts else None)
            streams = rig.stage.closing_streams(index)
        recording = None
        if recorder is not None:
            labels = {"task": task.name, "rig": rig.name, "simulated": True, "result": row}
            recording = recorder.episode(index, labels | {"shapes": describe_shapes(rig, index)})
            recording.streams.update(streams)
        trials.append(Trial(row, recording))
    return trials


def _probe_streams(probing: Episode, start: float) -> dict[str, Stream]:
    return {f"probe_{name}": Stream(stream.time + start, stream.values) for name, stream in probing.streams.items()}
