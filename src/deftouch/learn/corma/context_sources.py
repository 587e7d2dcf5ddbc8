"""Where the actor's context comes from: the simulator in stage 1, and the adapter after it."""

from typing import Protocol

import torch

from deftouch.core.arrays import Array
from deftouch.learn.corma.adapter import Adapter
from deftouch.learn.device import device_of, moved
from deftouch.policy.attention_cache import AttentionCache
from deftouch.sim.envs.assembly import Step


class ContextSource(Protocol):
    def __call__(self, step: Step, restarted: Array) -> Array: ...


class Oracle:
    """The true context, with noise, so that the teacher does not come to lean on detail that no adapter could infer."""

    def __init__(self, noise: float) -> None:
        self._noise = noise

    def __call__(self, step: Step, restarted: Array) -> Array:
        return step.context + self._noise * torch.randn(step.context.shape).numpy()


def no_context(step: Step, restarted: Array) -> Array:
    return 0.0 * step.context


class Inferred:
    def __init__(self, adapter: Adapter, count: int) -> None:
        self._adapter = adapter.eval()
        self._cache = AttentionCache(count, *adapter.cache_shape)

    @torch.no_grad()
    def __call__(self, step: Step, restarted: Array) -> Array:
        self._cache.forget(restarted)
        inputs = (step.features, self._cache.entries, self._cache.ages)
        estimate, entry = self._adapter.step(*moved(map(torch.from_numpy, inputs), device_of(self._adapter)))
        self._cache.push(entry.cpu().numpy())
        return estimate.context.cpu().numpy()
