"""An adapter and an actor as a bundle's graphs."""

from pathlib import Path

import torch
from torch import Tensor, nn

from deftouch.control.assembly import FEATURE_COUNT
from deftouch.core.signals import CONTEXT_NAMES
from deftouch.learn.baselines.forge import RecurrentActor
from deftouch.learn.corma.adapter import Adapter
from deftouch.learn.corma.ppo import ActorCritic
from deftouch.learn.export import export_graph, export_weights
from deftouch.policy.attention_cache import AttentionCache


class DeployedStep(nn.Module):
    """One period of the deployed policy: features in, action out."""

    def __init__(self, adapter: Adapter, agent: ActorCritic) -> None:
        super().__init__()
        self.adapter, self.actor = adapter, agent.actor

    def forward(
        self, features: Tensor, cache: Tensor, ages: Tensor, memory: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        estimate, entry = self.adapter.step(features, cache, ages)
        inferred = estimate.context, estimate.seated_logit.sigmoid(), entry
        if memory is None:
            return self.actor.mlp(torch.cat([features, estimate.context], dim=-1)), *inferred
        action, memory = self.actor.step(torch.cat([features, torch.zeros_like(estimate.context)], dim=-1), memory)
        return action, *inferred, memory


def export_policy(adapter: Adapter, agent: ActorCritic, out: Path) -> None:
    export_weights(nn.ModuleDict({"adapter": adapter, "agent": agent}), out)
    cache = AttentionCache(3, *adapter.cache_shape)
    inputs = {
        "features": (torch.zeros(3, FEATURE_COUNT), 0),
        "cache": (torch.from_numpy(cache.entries), 1),
        "ages": (torch.from_numpy(cache.ages), 0),
    }
    outputs = ["action", "context", "seated", "entry"]
    if isinstance(agent.actor, RecurrentActor):
        inputs["memory"] = torch.zeros(2, 3, agent.actor.latent_dim), 1
        outputs.append("next_memory")
    else:
        export_actor(agent, out)
    export_graph(DeployedStep(adapter, agent), inputs, outputs, out / "step.onnx")


def export_actor(agent: ActorCritic, out: Path) -> None:
    """The actor alone, for trials in which it is given another context than the adapter's."""
    seen = torch.zeros(3, FEATURE_COUNT + len(CONTEXT_NAMES))
    export_graph(agent.actor.mlp, {"seen": (seen, 0)}, ["action"], out / "actor.onnx")
