"""The processes that `torchrun` starts for one training. Without it, a process is a team of one."""

import atexit
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, distributed

from deftouch.core.errors import DeftouchError
from deftouch.core.machine import team_rank, team_size
from deftouch.learn.device import training_device


@contextmanager
def joined(out: Path) -> Iterator[Path]:
    """The folder to work in. Only the first process writes to `out`, so machines need no shared disk."""
    if team_size() == 1:
        yield out
        return
    if (device := training_device()).type == "cuda":
        torch.cuda.set_device(device)
    if not distributed.is_initialized():  # A team can only meet once, and a program may train several times.
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)
    with TemporaryDirectory() as scratch:
        yield Path(scratch) if team_rank() else out


def share_of(count: int) -> int:
    """How much of a batch this process draws."""
    return -(-count // team_size())


def from_leader(value: Any) -> Any:
    holder = [value]
    if team_size() > 1:
        distributed.broadcast_object_list(holder)
    return holder[0]


def require_agreement(settings: dict[str, Any]) -> None:
    if differing := [key for key, value in from_leader(settings).items() if settings.get(key) != value]:
        raise DeftouchError(f"Process {team_rank()} has another {' and '.join(differing)} than the first.")


def average_gradients(weights: Sequence[Tensor]) -> None:
    if team_size() > 1:
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        distributed.all_reduce(total := torch.cat([gradient.flatten() for gradient in gradients]))
        for gradient, part in zip(gradients, total.split([one.numel() for one in gradients]), strict=True):
            gradient.copy_(part.view(gradient.shape) / team_size())
