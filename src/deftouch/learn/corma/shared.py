"""One adapter for every assembly task, which the paper leaves as future work, and training that starts from it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import nn

from deftouch.core.machine import digest
from deftouch.core.progress import Progress
from deftouch.learn.corma.adaptation import AdaptationConfig, Rollouts, collect_rollouts, fit_adapter
from deftouch.learn.corma.adapter import Adapter, AdapterConfig, TransformerAdapter
from deftouch.learn.corma.context_sources import ContextSource, Inferred
from deftouch.learn.corma.methods import make_adapter
from deftouch.learn.corma.ppo import ActorCritic
from deftouch.learn.corma.scores import context_r2
from deftouch.learn.device import on_device
from deftouch.learn.export import export_weights
from deftouch.learn.workspace import Workspace
from deftouch.policy.bundle import SHIPPED, WEIGHTS_FILE, Bundle
from deftouch.sim.envs.assembly import AssemblyEnv
from deftouch.sim.tasks.assembly import PARTS, AssemblyTask

SHARED_ADAPTER = SHIPPED / "adapter" / WEIGHTS_FILE
SHARED_TRAINING = AdaptationConfig(rounds=1, updates_per_round=3000)
RESTART_STD = 0.25


def starting_files(task: AssemblyTask) -> tuple[Path, Path]:
    """The shared adapter, and the weights of the shipped policy for this kind of part."""
    name = next(name for name, part in PARTS.items() if part.kind == task.part.kind)
    return SHARED_ADAPTER, SHIPPED / name / WEIGHTS_FILE


def start_from_shipped(task: AssemblyTask, adapter: Adapter, agent: ActorCritic) -> None:
    shared, policy = starting_files(task)
    adapter.load_state_dict(load_file(shared))
    _load_policy(policy, TransformerAdapter(adapter.config), agent)


class Trained(NamedTuple):
    """A bundle for a built-in task, in torch again, with environments to run in."""

    adapter: Adapter
    agent: ActorCritic
    env: AssemblyEnv

    @classmethod
    def open(cls, folder: Path, count: int, seed: int) -> Trained:
        contract = Bundle.open(folder).contract
        env, settings = AssemblyEnv(AssemblyTask(contract.task), count, seed), contract.made_by["settings"]
        adapter = make_adapter(AdapterConfig(**settings["adapter"]))
        _load_policy(folder / WEIGHTS_FILE, adapter, agent := ActorCritic(env.reset(), tuple(settings["hidden"])))
        return cls(adapter, agent, env)

    def rollouts(self, steps: int, context: ContextSource | None = None) -> Rollouts:
        """By default the actor has its own adapter's estimates."""
        return collect_rollouts(self.agent, self.env, context or Inferred(self.adapter, self.env.count), steps)


def train_shared_adapter(
    policies: Sequence[Path],
    out: Path,
    progress: Progress,
    config: AdaptationConfig = SHARED_TRAINING,
    count: int = 512,
) -> dict[str, dict[str, float]]:
    """Fit one adapter to rollouts of these bundles, which are for built-in tasks. Returns its R^2 on each."""
    weights = [folder / WEIGHTS_FILE for folder in policies]
    workspace = Workspace(out, {"policies": digest(weights), "settings": asdict(config)})
    torch.manual_seed(0)
    shared, steps = TransformerAdapter(AdapterConfig()), config.rollout_steps
    runs = [Trained.open(folder, count, seed=1) for folder in policies]
    with on_device(shared):
        fit_adapter("adapter", shared, lambda _: [run.rollouts(steps) for run in runs], config, workspace, progress)
    export_weights(shared, out)
    return {run.env.task.name: context_r2(shared, run.rollouts(steps, Inferred(shared, count))) for run in runs}


def _load_policy(path: Path, adapter: Adapter, agent: ActorCritic) -> None:
    nn.ModuleDict({"adapter": adapter, "agent": agent}).load_state_dict(load_file(path))
    # A finished policy hardly explores any more.
    agent.noise.clamp_(min=RESTART_STD)
