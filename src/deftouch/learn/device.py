"""Where networks are trained, and in what precision. Bundles are exported from the CPU, in single precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from deftouch.core.errors import DeftouchError


def training_device() -> torch.device:
    """A GPU if there is one: under `torchrun`, this process's own."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if (index := int(os.environ.get("LOCAL_RANK", 0))) >= (count := torch.cuda.device_count()):
        raise DeftouchError(f"This machine has {count} GPUs, and each process needs its own. Lower --nproc-per-node.")
    return torch.device("cuda", index)


def hardware() -> str:
    return f"{os.cpu_count()} cores, {torch.cuda.get_device_name() if torch.cuda.is_available() else 'no GPU'}"


def mixed_precision(device: torch.device) -> torch.autocast:
    """bf16 where the hardware has it. Emulated, it would be slower than single precision."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return torch.autocast("cpu", torch.bfloat16, any(features.get(name) for name in ("avx512_bf16", "amx_bf16")))


@contextmanager
def on_device(*modules: nn.Module) -> Iterator[torch.device]:
    device = training_device()
    for module in modules:
        module.to(device)
    yield device
    for module in modules:
        module.cpu()


@contextmanager
def beside_physics() -> Iterator[None]:
    """Without gradients, and on one thread: torch's others would spin on the cores that the simulations need."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_num_threads(threads)


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def moved(batch: Any, device: torch.device) -> Any:
    """A tensor, or tuples of them to any depth."""
    if isinstance(batch, Tensor):
        return batch.to(device)
    parts = [moved(part, device) for part in batch]
    return type(batch)(*parts) if hasattr(batch, "_fields") else parts
