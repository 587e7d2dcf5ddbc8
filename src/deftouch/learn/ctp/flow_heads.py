"""Flow-matching action heads (section III-B2). Time runs from noise at 0 to the action chunk at 1."""

from abc import ABC, abstractmethod
from itertools import pairwise

import torch
from torch import Tensor, nn

from deftouch.control.prompted import ACTION_SIZE, CHUNK_STEPS
from deftouch.learn.ctp.layers import mlp, sinusoid
from deftouch.learn.ctp.retrieval import CONDITION_WIDTH


class FlowHead(nn.Module, ABC):
    @abstractmethod
    def forward(self, noisy: Tensor, time: Tensor, condition: Tensor) -> Tensor:
        """The velocity (batch, 32, 10) at `noisy`, for `time` (batch,)."""

    def denoise(self, actions: Tensor, noise: Tensor, time: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """The clean chunk as it is estimated from a noisy one, and each of its steps' share of L_FM (equation 6)."""
        noisy = torch.lerp(noise, actions, time[:, None, None])
        velocity = self(noisy, time, condition)
        error = (velocity - (actions - noise)).square().mean(dim=-1)
        return noisy + (1 - time[:, None, None]) * velocity, error * self.loss_weight(time)[:, None]

    def loss_weight(self, time: Tensor) -> Tensor:
        return torch.ones_like(time)

    def sample(self, noise: Tensor, condition: Tensor, steps: int) -> Tensor:
        for step in range(steps):
            noise = noise + self(noise, torch.full_like(condition[:, 0], step / steps), condition) / steps
        return noise


class MlpHead(FlowHead):
    """Predicts the clean chunk and derives the velocity, so that a narrow network need not carry the noise through."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        width = widths[0]
        self.embed = nn.Linear(CONDITION_WIDTH + 64 + 16, width)
        self.embed_noisy = nn.Linear(CHUNK_STEPS * ACTION_SIZE, 64)
        self.blocks = nn.ModuleList(nn.Sequential(nn.LayerNorm(width), mlp(width, inner, width)) for inner in widths)
        self.project = nn.Linear(width, CHUNK_STEPS * ACTION_SIZE)

    def forward(self, noisy: Tensor, time: Tensor, condition: Tensor) -> Tensor:
        return (self.clean(noisy, time, condition) - noisy) / (1 - time[:, None, None])

    def clean(self, noisy: Tensor, time: Tensor, condition: Tensor) -> Tensor:
        # At time 0 the input is all noise, and so is best ignored.
        hint = time[:, None] * self.embed_noisy(noisy.flatten(1))
        hidden = self.embed(torch.cat([condition, hint, sinusoid(time / 8, 16)], dim=-1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.project(hidden).reshape(noisy.shape)

    def loss_weight(self, time: Tensor) -> Tensor:
        return (1 - time) ** 2


class _FilmBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, condition: int) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Sequential(nn.Conv1d(size, outputs, 5, padding=2), nn.GroupNorm(8, outputs), nn.Mish())
            for size in (inputs, outputs)
        )
        self.film = nn.Sequential(nn.Mish(), nn.Linear(condition, 2 * outputs))
        self.skip = nn.Identity() if inputs == outputs else nn.Conv1d(inputs, outputs, 1)

    def forward(self, signal: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.film(condition)[..., None].chunk(2, dim=1)
        return self.second(self.first(signal) * (1 + scale) + shift) + self.skip(signal)


class _Level(nn.Module):
    def __init__(self, inputs: int, outputs: int, condition: int, resample: nn.Module) -> None:
        super().__init__()
        self.first, self.second = _FilmBlock(inputs, outputs, condition), _FilmBlock(outputs, outputs, condition)
        self.resample = resample

    def forward(self, signal: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        signal = self.second(self.first(signal, condition), condition)
        return self.resample(signal), signal


class UNetHead(FlowHead):
    """The one-dimensional U-Net of the paper's implementation, conditioned through FiLM."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self._time_width = widths[0]
        condition = CONDITION_WIDTH + widths[0]
        self.embed_time = mlp(widths[0], 4 * widths[0], widths[0])
        self.down = nn.ModuleList(
            _Level(
                inputs,
                outputs,
                condition,
                nn.Conv1d(outputs, outputs, 3, 2, 1) if level < len(widths) else nn.Identity(),
            )
            for level, (inputs, outputs) in enumerate(pairwise((ACTION_SIZE, *widths)), start=1)
        )
        self.middle = _Level(widths[-1], widths[-1], condition, nn.Identity())
        self.up = nn.ModuleList(
            _Level(2 * inputs, outputs, condition, nn.ConvTranspose1d(outputs, outputs, 4, 2, 1))
            for inputs, outputs in pairwise(widths[::-1])
        )
        self.project = nn.Sequential(
            nn.Conv1d(2 * widths[0], widths[0], 5, padding=2), nn.Mish(), nn.Conv1d(widths[0], ACTION_SIZE, 1)
        )

    def forward(self, noisy: Tensor, time: Tensor, condition: Tensor) -> Tensor:
        condition = torch.cat([condition, self.embed_time(sinusoid(time, self._time_width))], dim=-1)
        signal, skips = noisy.mT, []
        for level in self.down:
            signal, skip = level(signal, condition)
            skips.append(skip)
        signal, _ = self.middle(signal, condition)
        for level in self.up:
            signal, _ = level(torch.cat([signal, skips.pop()], dim=1), condition)
        return self.project(torch.cat([signal, skips.pop()], dim=1)).mT
