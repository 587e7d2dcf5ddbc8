"""The supervised training loop, which resumes from its workspace's checkpoints."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from deftouch.core.progress import Progress
from deftouch.learn.optimise import descend, warm_cosine
from deftouch.learn.workspace import Workspace

CHECKPOINT_EVERY = 500


@dataclass(frozen=True)
class Fitter:
    workspace: Workspace
    seed: int
    weight_decay: float
    progress: Progress

    def fit(
        self,
        stage: str,
        module: nn.Module,
        rates: Mapping[nn.Module, float],
        losses: Callable[[np.random.Generator], dict[str, Tensor]],
        total: int,
    ) -> None:
        """`rates` gives the learning rate of each part of `module` that is trained."""
        groups = [{"params": list(part.parameters()), "lr": rate} for part, rate in rates.items()]
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=self.weight_decay, fused=True)
        for step in range(self.workspace.restore(stage, module, optimizer), total):
            values = descend(optimizer, losses(np.random.default_rng([self.seed, step])), warm_cosine(step, total))
            if step % 20 == 0:
                self.workspace.plot(stage, step, values)
            if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == total:
                self.workspace.save(stage, step + 1, module, optimizer)
            self.progress(stage, step + 1, total, f"loss {sum(values.values()):.4f}")
