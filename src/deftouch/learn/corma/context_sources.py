"""Where the actor's context comes from: the simulator in stage 1, and the adapter after it."""

from typing import Protocol

import numpy as np
import torch

from deftouch.core.arrays import Array
from deftouch.learn.corma.adapter import Adapter
from deftouch.policy.attention_cache import AttentionCache
from deftouch.sim.envs.assembly import Step


class ContextSource(Protocol):
    def __call__(self, step: Step, restarted: Array) -> Array: ...


class Oracle:
    """The true context. In a share of episodes the direction is withheld until the part is nearly in the hole.

    A teacher that always knows the way never searches, and leaves the adapter nothing to learn a search from.
    """

    def __init__(self, count: int, blind_share: float, rng: np.random.Generator) -> None:
        self._blind_share, self._rng = blind_share, rng
        self._blind = np.zeros(count, bool)

    def __call__(self, step: Step, restarted: Array) -> Array:
        self._blind[restarted] = self._rng.random(restarted.sum()) < self._blind_share
        context = step.context.copy()
        context[self._blind, 2:5] *= context[self._blind, 2:3]
        return context


class Inferred:
    def __init__(self, adapter: Adapter, count: int) -> None:
        self._adapter = adapter
        self._cache = AttentionCache(count, *adapter.config.cache_shape)

    @torch.no_grad()
    def __call__(self, step: Step, restarted: Array) -> Array:
        self._cache.forget(restarted)
        inputs = (step.features, self._cache.entries, self._cache.ages)
        estimate, entry = self._adapter.step(*map(torch.from_numpy, inputs))
        self._cache.push(entry.numpy())
        return estimate.context.numpy()
