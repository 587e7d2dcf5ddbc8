"""Muon (Jordan et al., 2024). Torch's own computes in bf16 alone, which takes five times as long on most laptops."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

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
    """Moves `matrices` along their orthogonalised momentum, and leaves the module's other weights to AdamW."""

    def __init__(self, module: nn.Module, matrices: list[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(module.parameters(), rate, weight_decay=weight_decay, fused=True)
        self._by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            self._by_shape[matrix.shape].append(matrix)
            # AdamW loads no state that lacks a step.
            self.state[matrix] = {"step": torch.zeros(()), "momentum": torch.zeros_like(matrix)}

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for shape, matrices in self._by_shape.items():
            for matrix, move in zip(
                matrices, orthogonalised(torch.stack([*map(self._look_ahead, matrices)])), strict=True
            ):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(move, alpha=group["lr"] * ADAM_STEP_SIZE * max(shape) ** 0.5)
        super().step(closure)

    def _look_ahead(self, matrix: Tensor) -> Tensor:
        """Nesterov's direction. It takes the gradient away, so that AdamW passes the matrix over."""
        gradient, matrix.grad = matrix.grad, None
        assert gradient is not None
        return gradient.lerp(self.state[matrix]["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
