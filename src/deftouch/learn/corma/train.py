"""CoRMA's three stages, and the export of their result."""

import shutil
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import torch

from deftouch.control.assembly import FEATURES
from deftouch.core.machine import digest
from deftouch.core.progress import Progress
from deftouch.learn.corma.adaptation import collect_rollouts, train_adapter
from deftouch.learn.corma.config import CormaConfig
from deftouch.learn.corma.context_sources import ContextSource, Inferred, Oracle, no_context
from deftouch.learn.corma.export import export_policy
from deftouch.learn.corma.methods import make_adapter
from deftouch.learn.corma.ppo import ActorCritic, run_ppo
from deftouch.learn.corma.scores import context_r2
from deftouch.learn.corma.shared import start_from_shipped, starting_files
from deftouch.learn.device import on_device
from deftouch.learn.workspace import Workspace
from deftouch.policy.bundle import PART_FOLDER, Contract
from deftouch.sim.envs.assembly import AssemblyEnv
from deftouch.sim.tasks.assembly import AssemblyTask

HELD_OUT_FIRST_TRIAL = 2**40
HELD_OUT_ENVIRONMENTS = 128


def train_corma(
    task: AssemblyTask,
    out: Path,
    seed: int,
    config: CormaConfig,
    command: str,
    progress: Progress,
    factory: str | None = None,
) -> Contract:
    """`factory` made the task, if it comes from outside the package."""
    files = task.part.files()
    settings = {"task": task.name, "part": task.part.as_table(), "seed": seed, "settings": asdict(config)}
    settings |= {"CAD file": digest(files.values())} if files else {}
    settings |= {"factory": factory} if factory else {}
    settings |= {"starting point": digest(starting_files(task))} if config.from_shipped else {}
    settings |= {"calibration": ranges} if (ranges := task.calibration.as_table()) else {}
    workspace = Workspace(out, settings)
    for name, path in files.items():
        (out / PART_FOLDER).mkdir(exist_ok=True)
        shutil.copyfile(path, out / PART_FOLDER / name)
    torch.manual_seed(seed)
    env = AssemblyEnv(task, config.environments, seed, physics=config.physics)
    agent, adapter = ActorCritic(env.reset(), config.hidden, config.memory), make_adapter(config.adapter)
    if config.from_shipped:
        start_from_shipped(task, adapter, agent)
    first: ContextSource = no_context if config.context == "none" else Oracle(config.teacher_context_noise)

    def later(count: int = env.count) -> ContextSource:
        return Inferred(adapter, count) if config.context == "inferred" else first

    with on_device(agent, adapter):
        run_ppo("teacher", agent, env, first, config.teacher, workspace, progress)
        rounds = chain([first], iter(later, None))
        train_adapter("adapter", adapter, agent, env, rounds, config.adaptation, workspace, progress)
        run_ppo("fine-tuning", agent, env, later(), config.fine_tuning, workspace, progress)
        # Stage 3 changes the actor's habits, which the adapter had learned to read, so both stages are run again.
        train_adapter("adapter again", adapter, agent, env, iter(later, None), config.readaptation, workspace, progress)
        run_ppo("settling", agent, env, later(), config.settling, workspace, progress)

    progress("export", 0, 1)
    export_policy(adapter, agent, out)
    count = min(config.environments, HELD_OUT_ENVIRONMENTS)
    held_out = AssemblyEnv(task, count, seed, first_trial=HELD_OUT_FIRST_TRIAL)
    workspace.reseed("export", 0)
    scores = context_r2(adapter, collect_rollouts(agent, held_out, later(count), config.adaptation.rollout_steps))
    contract = Contract(
        method="corma",
        task=task.name,
        part=task.part.as_table(),
        control=task.control,
        inputs={"pose": "m, wxyz", "wrench": "N, N m"},
        history=adapter.history,
        execution={
            "features": {name: {"unit": unit, "scale": scale} for name, (_, unit, scale) in FEATURES.items()},
            "action_space": asdict(task.action_space),
            "cache_shape": adapter.cache_shape,
            "context": config.context,
            "memory": config.memory,
            "force_threshold_n": 7.5,
            "stop_probability": 0.9,
            "stop_steps": 5,
        },
        trained_on=task.training_ranges(),
        made_by=workspace.provenance(command),
        held_out={"context_r2": scores},
    )
    contract.write(out)
    progress("export", 1, 1)
    return contract
