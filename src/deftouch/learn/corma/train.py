"""CoRMA's three stages, and the export of their result."""

import shutil
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from deftouch.control.assembly import FEATURE_COUNT, FEATURES
from deftouch.core.machine import digest
from deftouch.core.progress import Progress
from deftouch.learn.corma.adaptation import score_adapter, train_adapter
from deftouch.learn.corma.adapter import Adapter
from deftouch.learn.corma.config import CormaConfig
from deftouch.learn.corma.context_sources import Inferred, Oracle
from deftouch.learn.corma.ppo import ActorCritic, run_ppo
from deftouch.learn.corma.shared import start_from_shipped, starting_files
from deftouch.learn.device import on_device
from deftouch.learn.export import export_graph, export_weights
from deftouch.learn.workspace import Workspace
from deftouch.policy.attention_cache import AttentionCache
from deftouch.policy.bundle import PART_FOLDER, Contract
from deftouch.sim.envs.assembly import AssemblyEnv
from deftouch.sim.tasks.assembly import AssemblyTask

HELD_OUT_FIRST_TRIAL = 2**40
HELD_OUT_ENVIRONMENTS = 128


class DeployedStep(nn.Module):
    """One period of the deployed policy: features in, action out."""

    def __init__(self, adapter: Adapter, agent: ActorCritic) -> None:
        super().__init__()
        self.adapter, self.actor = adapter, agent.actor.mlp

    def forward(self, features: Tensor, cache: Tensor, ages: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        estimate, entry = self.adapter.step(features, cache, ages)
        action = self.actor(torch.cat([features, estimate.context], dim=-1))
        return action, estimate.context, estimate.seated_logit.sigmoid(), entry


def train_corma(
    task: AssemblyTask, out: Path, seed: int, config: CormaConfig, command: str, progress: Progress
) -> Contract:
    files = task.part.files()
    settings = {"task": task.name, "part": task.part.as_table(), "seed": seed, "settings": asdict(config)}
    settings |= {"CAD file": digest(files.values())} if files else {}
    settings |= {"starting point": digest(starting_files(task))} if config.from_shipped else {}
    settings |= {"calibration": ranges} if (ranges := task.calibration.as_table()) else {}
    workspace = Workspace(out, settings)
    for name, path in files.items():
        (out / PART_FOLDER).mkdir(exist_ok=True)
        shutil.copyfile(path, out / PART_FOLDER / name)
    torch.manual_seed(seed)
    env = AssemblyEnv(task, config.environments, seed, physics=config.physics)
    agent, adapter = ActorCritic(env.reset(), config.hidden), Adapter(config.adapter)
    if config.from_shipped:
        start_from_shipped(task, adapter, agent)
    oracle = Oracle(config.teacher_context_noise)

    with on_device(agent, adapter):
        run_ppo("teacher", agent, env, oracle, config.teacher, workspace, progress)
        train_adapter("adapter", adapter, agent, env, oracle, config.adaptation, workspace, progress)
        run_ppo("fine-tuning", agent, env, Inferred(adapter, env.count), config.fine_tuning, workspace, progress)
        # Stage 3 changes the actor's habits, which the adapter had learned to read, so both stages are run again.
        train_adapter("adapter again", adapter, agent, env, None, config.readaptation, workspace, progress)
        run_ppo("settling", agent, env, Inferred(adapter, env.count), config.settling, workspace, progress)

    progress("export", 0, 1)
    export_weights(nn.ModuleDict({"adapter": adapter, "agent": agent}), out)
    held_out = AssemblyEnv(
        task, min(config.environments, HELD_OUT_ENVIRONMENTS), seed, first_trial=HELD_OUT_FIRST_TRIAL
    )
    workspace.reseed("export", 0)
    context_r2 = score_adapter(adapter, agent, held_out, config.adaptation.rollout_steps)
    cache = AttentionCache(2, *config.adapter.cache_shape)
    inputs = {
        "features": (torch.zeros(2, FEATURE_COUNT), 0),
        "cache": (torch.from_numpy(cache.entries), 1),
        "ages": (torch.from_numpy(cache.ages), 0),
    }
    export_graph(DeployedStep(adapter, agent), inputs, ["action", "context", "seated", "entry"], out / "step.onnx")
    contract = Contract(
        method="corma",
        task=task.name,
        part=task.part.as_table(),
        control=task.control,
        inputs={"pose": "m, wxyz", "wrench": "N, N m"},
        history=(config.adapter.layers + 1) * (config.adapter.window - 1) + 1,
        execution={
            "features": {name: {"unit": unit, "scale": scale} for name, (_, unit, scale) in FEATURES.items()},
            "action_space": asdict(task.action_space),
            "cache_shape": config.adapter.cache_shape,
            "force_threshold_n": 7.5,
            "stop_probability": 0.9,
            "stop_steps": 5,
        },
        trained_on=task.training_ranges(),
        made_by=workspace.provenance(command),
        held_out={"context_r2": context_r2},
    )
    contract.write(out)
    progress("export", 1, 1)
    return contract
