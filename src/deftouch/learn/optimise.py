"""One gradient step, and its schedule."""

import math

import torch
from torch import Tensor

from deftouch.learn.team import average_gradients

WARM_UP_SHARE = 0.03


def warm_cosine(step: int, total: int) -> float:
    """The share of the full learning rate to use at `step`."""
    return min((step + 1) / (WARM_UP_SHARE * total), 1.0) * (0.505 + 0.495 * math.cos(math.pi * step / total))


def descend(optimizer: torch.optim.Optimizer, losses: dict[str, Tensor], rate_share: float) -> dict[str, float]:
    """Step on the sum of `losses`, with the gradient clipped to length one, and return their values."""
    for group in optimizer.param_groups:
        group["lr"] = group.setdefault("full_lr", group["lr"]) * rate_share
    optimizer.zero_grad()
    torch.stack(list(losses.values())).sum().backward()
    average_gradients(weights := [weight for group in optimizer.param_groups for weight in group["params"]])
    torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
    optimizer.step()
    return {name: loss.item() for name, loss in losses.items()}
