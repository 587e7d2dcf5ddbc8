"""Stage 2: fit the adapter, first to the teacher's rollouts and then to rollouts driven by its own estimates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deftouch.contact.regimes import label_regimes
from deftouch.core.progress import Progress
from deftouch.learn.corma.adapter import Adapter, regime_info_nce
from deftouch.learn.corma.context_sources import ContextSource
from deftouch.learn.corma.ppo import ActorCritic, observe
from deftouch.learn.device import beside_physics, device_of, mixed_precision, moved
from deftouch.learn.muon import Muon
from deftouch.learn.optimise import descend, warm_cosine
from deftouch.learn.workspace import Workspace
from deftouch.sim.envs.assembly import AssemblyEnv

CONTRASTED_SAMPLES = 256
SEQUENCE_STEPS = 96


@dataclass(frozen=True)
class AdaptationConfig:
    rounds: int = 2
    """Each adds one rollout of every environment. Only the first may be driven by the true context."""
    rollout_steps: int = 256
    updates_per_round: int = 600
    batch_sequences: int = 32
    learning_rate: float = 8e-3
    muon: bool = True
    """Without it, AdamW moves every weight."""
    nce_weight: float = 0.01
    """From the paper."""
    nce_temperature: float = 0.1
    smoothness: float = 0.0
    """The weight of the estimate's squared change from step to step. The paper names it, with no formula."""


class Rollouts(NamedTuple):
    """Each is (sequences, steps, ...). A sequence may run through several episodes."""

    features: Tensor
    context: Tensor
    seated: Tensor
    episode: Tensor
    regime: Tensor


def joined(parts: Sequence[Rollouts]) -> Rollouts:
    return Rollouts(*map(torch.cat, zip(*parts, strict=True)))


@beside_physics()
def collect_rollouts(
    agent: ActorCritic, env: AssemblyEnv, context: ContextSource, steps: int, seed: int | None = None
) -> Rollouts:
    """The dataset D of section 3.2. Half of the environments explore, and half act as the deployed policy would."""
    step, restarted = env.reset(seed), np.ones(env.count, bool)
    rows, noise = [], agent.noise.cpu() * (torch.arange(env.count) % 2)[:, None]
    agent.actor.reset()
    for _ in range(steps):
        rows.append((step.features, step.context, step.seated, restarted, step.force))
        action = agent.actor(observe(step, context(step, restarted), device_of(agent))).cpu()
        step, outcome = env.step((action + noise * torch.randn(noise.shape)).numpy())
        restarted = outcome.ended
        agent.actor.reset(torch.from_numpy(restarted).to(device_of(agent)))
    features, truth, seated, restarts, force = (np.stack(column, axis=1) for column in zip(*rows, strict=True))
    regime = label_regimes(force, env.task.control.period)
    return Rollouts(*map(torch.from_numpy, (features, truth, seated, restarts.cumsum(axis=1), regime)))


def adapter_losses(adapter: Adapter, batch: Rollouts, spread: Tensor, config: AdaptationConfig) -> dict[str, Tensor]:
    """L_sem on standardised values and weighted L_nce (section 3.3), and our success predictor's cross-entropy."""
    estimate = adapter(batch.features, batch.episode)
    chosen = torch.randperm(batch.regime.numel(), device=spread.device)[:CONTRASTED_SAMPLES]
    embedding, regime = estimate.embedding.flatten(0, 1)[chosen], batch.regime.flatten()[chosen]
    losses = {
        "semantic": ((estimate.context - batch.context) / spread).square().mean(),
        "contrastive": config.nce_weight * regime_info_nce(embedding, regime, config.nce_temperature),
        "seated": functional.binary_cross_entropy_with_logits(estimate.seated_logit.float(), batch.seated.float()),
    }
    if config.smoothness:
        change = (estimate.context.diff(dim=1) / spread).square().mean(dim=-1)
        losses["smoothness"] = config.smoothness * (change * (batch.episode.diff() == 0)).mean()
    return losses


def train_adapter(
    stage: str,
    adapter: Adapter,
    agent: ActorCritic,
    env: AssemblyEnv,
    sources: Iterator[ContextSource],
    config: AdaptationConfig,
    workspace: Workspace,
    progress: Progress,
) -> None:
    """`sources` gives the actor's context in each round's rollouts."""
    gathered: list[Rollouts] = []

    def gather(updates_done: int) -> list[Rollouts]:
        # A run that resumes gathers its earlier rounds again.
        for start in range(len(gathered) * config.updates_per_round, updates_done + 1, config.updates_per_round):
            seed = workspace.reseed(f"{stage}'s rollouts", start)
            gathered.append(collect_rollouts(agent, env, next(sources), config.rollout_steps, seed))
        return gathered

    fit_adapter(stage, adapter, gather, config, workspace, progress)


def fit_adapter(
    stage: str,
    adapter: Adapter,
    gather: Callable[[int], list[Rollouts]],
    config: AdaptationConfig,
    workspace: Workspace,
    progress: Progress,
) -> None:
    """`gather` is told how many updates are done, and gives all the data for the next round."""
    matrices = adapter.inner_matrices() if config.muon else []
    optimizer = Muon(adapter.parameters(), matrices, lr=config.learning_rate, weight_decay=0.01)
    total = config.rounds * config.updates_per_round
    for start in range(workspace.restore(stage, adapter, optimizer), total, config.updates_per_round):
        progress(stage, start, total, "collecting rollouts")
        data = moved(joined(gather(start)), device := device_of(adapter))
        workspace.reseed(stage, start)
        adapter.train()
        spread = data.context.flatten(0, 1).std(dim=0).clamp(min=0.1)
        for update in range(start, start + config.updates_per_round):
            chosen = torch.randint(len(data.features), (config.batch_sequences, 1))
            steps = torch.randint(config.rollout_steps - SEQUENCE_STEPS + 1, chosen.shape) + torch.arange(
                SEQUENCE_STEPS
            )
            with mixed_precision(device):
                losses = adapter_losses(adapter, Rollouts(*(field[chosen, steps] for field in data)), spread, config)
            values = descend(optimizer, losses, warm_cosine(update, total))
            progress(stage, update + 1, total, f"context error {values['semantic']:.2f}")
        workspace.plot(stage, update + 1, values)
        workspace.save(stage, update + 1, adapter, optimizer)
