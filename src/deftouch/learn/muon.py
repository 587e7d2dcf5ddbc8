"""Muon (Jordan et al., 2024). Torch's own computes in bf16 alone, which takes five times as long on most laptops."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
QUINTIC, ITERATIONS = (3.4445, -4.7750, 2.0315), 5
ADAM_STEP_SIZE = 0.2
"""The root mean square of a typical step of AdamW's, at a learning rate of one. Matched, one rate serves both."""


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each with its singular values brought near to one, by Newton-Schulz iteration."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalised(matrices.mT).mT
    first, third, fifth = QUINTIC
    matrices = matrices / matrices.norm(dim=(-2, -1), keepdim=True).clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=third, alpha=fifth), matrices, beta=first)
    return matrices


class Muon(torch.optim.AdamW):
    """Moves `matrices` along their orthogonalised momentum, and leaves the other weights to AdamW."""

    def __init__(self, weights: Iterable[Any], matrices: Iterable[Tensor], **adamw: Any) -> None:
        super().__init__(weights, fused=True, **adamw)
        for matrix in matrices:
            # AdamW loads no state that lacks a step.
            self.state[matrix] = {"step": torch.zeros(()), "momentum": torch.zeros_like(matrix)}

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and "momentum" in self.state[weight]:
                    by_shape[weight.shape].append(weight)
            for shape, matrices in by_shape.items():
                moves = orthogonalised(torch.stack([*map(self._look_ahead, matrices)]))
                for matrix, move in zip(matrices, moves, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                    matrix.sub_(move, alpha=group["lr"] * ADAM_STEP_SIZE * max(shape) ** 0.5)
        super().step(closure)

    def _look_ahead(self, matrix: Tensor) -> Tensor:
        """Nesterov's direction. It takes the gradient away, so that AdamW passes the matrix over."""
        gradient, matrix.grad = matrix.grad, None
        assert gradient is not None
        return gradient.lerp(self.state[matrix]["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
