"""Small pieces that CTP's networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deftouch.core.signals import TACTILE_SHAPE

MAP_SCALE_MM = 0.3


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def learned(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.1 * torch.randn(shape))


def sinusoid(position: Tensor, width: int) -> Tensor:
    """(..., width) for positions in [0, 1], from a quarter of a turn to sixteen turns."""
    angle = position[..., None] * torch.logspace(-1, 5, width // 2, base=2, device=position.device) * torch.pi
    return torch.cat([angle.sin(), angle.cos()], dim=-1)


class Attention(nn.Module):
    """Multi-head attention of `queries` (batch, n, width) over `memory` (batch, m, width)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads = heads
        self.query, self.key_value, self.merge = (
            nn.Linear(width, width),
            nn.Linear(width, 2 * width),
            nn.Linear(width, width),
        )

    def forward(self, queries: Tensor, memory: Tensor) -> Tensor:
        query, key, value = (
            part.unflatten(-1, (self._heads, -1)).transpose(1, 2)
            for part in (self.query(queries), *self.key_value(memory).chunk(2, dim=-1))
        )
        # On so few tokens, torch's fused attention is several times slower than this.
        attended = (query @ key.mT * query.shape[-1] ** -0.5).softmax(dim=-1) @ value
        return self.merge(attended.transpose(1, 2).flatten(2))


class MapEncoder(nn.Module):
    """One token per tactile map (..., 35, 20, 3), by a CNN and spatial averaging."""

    def __init__(self, kind: str, width: int) -> None:
        super().__init__()
        self._patches = kind == "patch"
        if self._patches:
            self.convolutions = nn.Sequential(nn.Linear(75, 16))
            self.place = learned(28, 16)
            self.project = nn.Linear(16, width)
            return
        layers: list[nn.Module] = []
        for inputs, outputs, stride in ((3, 32, 1), (32, 64, 2), (64, 64, 1), (64, 64, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.GroupNorm(8, outputs), nn.GELU()]
        self.convolutions, self.project = nn.Sequential(*layers), nn.Linear(64, width)

    def forward(self, maps: Tensor) -> Tensor:
        flat = maps.reshape(-1, *TACTILE_SHAPE).to(_working_type(maps))
        if self._patches:
            # A 5 x 5 convolution of stride 5, written as the matrix product that a CPU does far faster.
            patches = flat.reshape(-1, 7, 5, 4, 15).transpose(2, 3).reshape(-1, 28, 75)
            pooled = functional.gelu(self.convolutions(patches) / MAP_SCALE_MM + self.place.to(flat.dtype)).mean(dim=1)
        else:
            pooled = self.convolutions(flat.permute(0, 3, 1, 2) / MAP_SCALE_MM).mean(dim=(2, 3))
        return self.project(pooled).reshape(*maps.shape[:-3], self.project.out_features)


def _working_type(tensor: Tensor) -> torch.dtype:
    """Maps are most of a batch, so they go straight from the type that they are stored in to the one that is used."""
    kind = "cuda" if tensor.is_cuda else "cpu"
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
