"""Evaluation of one policy on one task, and CTP's protocol for a policy that is given no prompt (section IV-B1)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from deftouch.core.episode import Episode
from deftouch.core.errors import require_choice, require_range
from deftouch.core.progress import Progress
from deftouch.core.protocols import Policy
from deftouch.evaluation.demonstrations import demonstrate
from deftouch.evaluation.simulated import Trial, run_batch
from deftouch.policy.prompted import PromptedPolicy
from deftouch.sim.demonstrators.behaviours import Behaviour
from deftouch.sim.rigs.catalog import RIGS, make_rig
from deftouch.sim.scenes import MAX_SEED, Conditions, Scenes, draw_scenes, generator
from deftouch.sim.tasks.base import Task

BATCH_SIZE = 200
MAX_LATENCY_MS = 500
REFERENCE_FORCE_BANDS = ((3.0, 6.0), (6.0, 12.0), (12.0, 22.0), (22.0, 32.0))
"""Each object has one even reference from within each of these four bands [N]."""
REFERENCES_PER_OBJECT = len(REFERENCE_FORCE_BANDS)


@dataclass(frozen=True)
class Plan:
    """Trial i uses object i modulo the number of objects."""

    task: Task
    rig: str
    episodes: int
    seed: int
    conditions: Conditions
    objects: Sequence[str]
    latency: float | None = None

    def __post_init__(self) -> None:
        require_choice("rig", self.rig, RIGS)
        require_range("seed", self.seed, 0, MAX_SEED)
        require_range("latency_ms", (self.latency or 0.0) * 1e3, 0, MAX_LATENCY_MS)
        # A task refuses the conditions that it cannot set up.
        self.scenes("evaluation", range(1), self.conditions)

    def scenes(self, purpose: str, trials: range, conditions: Conditions) -> Scenes:
        names: Sequence[str | None] = self.objects or (None,)
        per_trial = [replace(conditions, object=names[trial % len(names)]) for trial in trials]
        return draw_scenes(self.task.draw, per_trial, purpose, self.seed, trials)


def scripted_references(plan: Plan) -> list[Episode]:
    """Reference i is made on trial i's object, in a scene of its own with the board at its usual height."""
    trials = range(REFERENCES_PER_OBJECT * len(plan.objects))
    bands = [REFERENCE_FORCE_BANDS[trial // len(plan.objects)] for trial in trials]
    behaviours = [Behaviour.even(generator("reference", plan.seed, trial).uniform(*bands[trial])) for trial in trials]
    return demonstrate(plan.task, "fine", plan.scenes("prompt", trials, Conditions()), behaviours)


def run_plan(plan: Plan, policy: Policy, *, record: bool, progress: Progress) -> list[Trial]:
    prompts = policy.prompts if isinstance(policy, PromptedPolicy) else []
    # Whole cycles of prompts, so that a trial meets the same prompt in any batch.
    cycle = max(len(prompts), 1)
    size = min(int(np.ceil(BATCH_SIZE / cycle)) * cycle, plan.episodes)
    progress("trials", 0, plan.episodes, "building the scene")
    rig = make_rig(plan.rig, plan.task, size, latency=plan.latency)
    trials: list[Trial] = []

    def report(ended: int) -> None:
        progress("trials", len(trials) + ended, plan.episodes)

    for first in range(0, plan.episodes, size):
        batch = range(first, min(first + size, plan.episodes))
        if len(batch) != rig.count:
            rig = make_rig(plan.rig, plan.task, len(batch), latency=plan.latency)
        scenes = plan.scenes("evaluation", batch, plan.conditions)
        trials += run_batch(rig, policy, scenes, record=record, prompts=prompts, on_step=report)
    for index, trial in enumerate(trials):
        trial.row.update({"object": plan.objects[index % len(plan.objects)]} if plan.objects else {})
    return trials
