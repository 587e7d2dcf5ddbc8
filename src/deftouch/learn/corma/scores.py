"""How well an adapter infers the context (the paper's tables 2, 4 and 5), and what its estimates hold (appendix E)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deftouch.core.signals import CONTEXT_NAMES
from deftouch.learn.corma.adaptation import Rollouts
from deftouch.learn.corma.adapter import Adapter, Estimate


@torch.no_grad()
def estimate_all(adapter: Adapter, data: Rollouts) -> Estimate:
    """A row for each step of each sequence."""
    parts = [adapter.eval()(*part) for part in zip(data.features.split(32), data.episode.split(32), strict=True)]
    return Estimate(*(torch.cat(field).flatten(0, 1) for field in zip(*parts, strict=True)))


def fidelity(estimate: Tensor, truth: Tensor) -> dict[str, Any]:
    """Of (steps, 6) values, each standardised by the truth's mean and spread. As in the paper, R^2 + MSE is then 1."""
    spread, mean = torch.std_mean(truth, dim=0, correction=0)
    estimate, truth = ((values - mean) / spread.clamp(min=1e-3) for values in (estimate, truth))
    error = (estimate - truth).square().mean(dim=0)
    scores = {
        "r2": 1 - error.mean(),
        "pearson": functional.cosine_similarity(estimate - estimate.mean(dim=0), truth, dim=0).mean(),
        "cosine": functional.cosine_similarity(estimate, truth, dim=1).mean(),
        "mse": error.mean(),
    }
    each = {name: round(1 - value, 3) for name, value in zip(CONTEXT_NAMES, error.tolist(), strict=True)}
    return {name: round(value.item(), 4) for name, value in scores.items()} | {"r2_by_value": each}


def context_r2(adapter: Adapter, data: Rollouts) -> dict[str, float]:
    return fidelity(estimate_all(adapter, data).context, data.context.flatten(0, 1))["r2_by_value"]


def regime_accuracy(values: Tensor, regime: Tensor) -> float:
    """A linear probe, fitted to the first half of the rows and scored on the second. Each regime counts equally."""
    kinds, labels, counts = regime.unique(return_inverse=True, return_counts=True)
    inputs, half = functional.pad(values / values.std(dim=0).clamp(min=1e-6), (0, 1), value=1.0), len(values) // 2
    weights = torch.zeros(inputs.shape[1], len(kinds), requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        (value := functional.cross_entropy(inputs[:half] @ weights, labels[:half], 1 / counts)).backward()
        return value

    optimizer.step(loss)
    right, labels = ((inputs[half:] @ weights).argmax(dim=1) == labels[half:]).float(), labels[half:]
    return round(float(np.mean([right[labels == kind].mean() for kind in labels.unique()])), 3)
