"""Evaluation of one policy on one task, and CTP's protocol for a policy that is given no prompt (section IV-B1)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.core.progress import Progress, silent
from deftouch.core.protocols import Policy, Workers
from deftouch.evaluation.demonstrations import demonstrate
from deftouch.evaluation.simulated import Trial, run_batch
from deftouch.sim.demonstrators.base import REFERENCES
from deftouch.sim.demonstrators.catalog import DEMONSTRATORS
from deftouch.sim.rigs.base import Rig
from deftouch.sim.rigs.catalog import RIGS, make_rig
from deftouch.sim.scenes import MAX_SEED, Conditions, Scenes, draw_scenes, generator
from deftouch.sim.tasks.base import Task

BATCH_SIZE = 200
MAX_LATENCY_MS = 500
REFERENCE_ATTEMPTS = 5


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


def scripted_references(plan: Plan, behaviour: Any = None) -> list[Episode]:
    """Reference i is made on trial i's object, in a scene of its own with the object at its usual height.

    Without a `behaviour` for them all, each object has the protocol's four.
    """
    objects, demonstrator = len(plan.objects), DEMONSTRATORS[plan.task.name]
    trials = range(REFERENCES * objects)
    behaviours = [
        behaviour or demonstrator.reference_behaviour(generator("reference", plan.seed, i), i // objects)
        for i in trials
    ]
    references: dict[int, Episode] = {}
    # Like a person, the demonstrator tries again until it has shown the task done.
    for attempt in range(REFERENCE_ATTEMPTS):
        scenes = plan.scenes("prompt", range(attempt * len(trials), (attempt + 1) * len(trials)), Conditions())
        made = demonstrate(plan.task, "fine", scenes, behaviours)
        references = {i: one for i, one in enumerate(made) if one.labels["result"]["success"]} | references
        if len(references) == len(trials):
            return [references[trial] for trial in trials]
    raise DeftouchError("The scripted demonstrator failed under this policy's gains. Give a prompt of your own.")


@dataclass
class _Batches:
    """The job of running some of a plan's trials. Its result depends on nothing else."""

    plan: Plan
    policy: Policy
    prompts: Sequence[Prompt]
    record: bool
    progress: Progress
    rig: Rig | None = None

    def __call__(self, trials: range) -> list[Trial]:
        plan = self.plan
        if self.rig is None or self.rig.count != len(trials):
            self.rig = make_rig(plan.rig, plan.task, len(trials), latency=plan.latency, cameras=plan.conditions.cameras)

        def report(ended: int) -> None:
            self.progress("trials", trials.start + ended, plan.episodes)

        scenes = plan.scenes("evaluation", trials, plan.conditions)
        return run_batch(self.rig, self.policy, scenes, record=self.record, prompts=self.prompts, on_step=report)


def run_plan(
    plan: Plan, policy: Policy, prompts: Sequence[Prompt], *, record: bool, progress: Progress, workers: Workers = map
) -> list[Trial]:
    """Trial i is scored against the i-th of `prompts`, cycling round."""
    # Whole cycles of prompts, so that a trial meets the same prompt in any batch.
    cycle = max(len(prompts), 1)
    size = int(np.ceil(BATCH_SIZE / cycle)) * cycle
    progress("trials", 0, plan.episodes, "building the scene")
    trials: list[Trial] = []
    # A lone last trial joins the batch before it, since shuffling takes two.
    batches = starmap(range, pairwise([*range(0, max(plan.episodes - 1, 1), size), plan.episodes]))
    for batch in workers(_Batches(plan, policy, prompts, record, progress if workers is map else silent), batches):
        trials += batch
        progress("trials", len(trials), plan.episodes)
    for index, trial in enumerate(trials):
        trial.row.update({"object": plan.objects[index % len(plan.objects)]} if plan.objects else {})
    return trials
