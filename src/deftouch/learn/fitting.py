"""The supervised training loop, which resumes from its workspace's checkpoints."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn

from deftouch.core.progress import Progress
from deftouch.learn.device import mixed_precision, moved, on_device
from deftouch.learn.muon import Muon
from deftouch.learn.optimise import descend, warm_cosine
from deftouch.learn.workspace import Workspace

CHECKPOINT_EVERY = 100
MUON_SIZES = range(9, 193)
"""Of a matrix's shorter side. On a CPU, a larger one takes longer to orthogonalise than the steps that it saves."""


@dataclass(frozen=True)
class Fitter:
    workspace: Workspace
    weight_decay: float
    progress: Progress

    def fit(
        self,
        stage: str,
        module: nn.Module,
        rates: Mapping[nn.Module, float],
        draw: Callable[[np.random.Generator], Sequence[Any]],
        losses: Callable[..., dict[str, Tensor]],
        total: int,
        *,
        exact: bool = False,
        muon: bool = False,
    ) -> None:
        """`rates` gives the learning rate of each part of `module` that is trained. `losses` takes what `draw` gives.

        An `exact` stage keeps to single precision.
        """
        with on_device(module) as device:
            groups = [{"params": list(part.parameters()), "lr": rate} for part, rate in rates.items()]
            layers = [one for part in rates for one in part.modules() if muon and isinstance(one, nn.Linear)]
            matrices = [layer.weight for layer in layers if min(layer.weight.shape) in MUON_SIZES]
            optimizer = Muon(groups, matrices, betas=(0.9, 0.98), weight_decay=self.weight_decay)
            for step in range(self.workspace.restore(stage, module, optimizer), total):
                batch = moved(draw(np.random.default_rng(self.workspace.reseed(stage, step))), device)
                with nullcontext() if exact else mixed_precision(device):
                    found = losses(*batch)
                values = descend(optimizer, found, warm_cosine(step, total))
                if step % 20 == 0:
                    self.workspace.plot(stage, step, values)
                if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == total:
                    self.workspace.save(stage, step + 1, module, optimizer)
                self.progress(stage, step + 1, total, f"loss {sum(values.values()):.4f}")
