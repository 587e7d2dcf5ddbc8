"""The prompt encoder (section III-A2), and the decoder that pretrains it (section III-A3)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deftouch.control.prompted import MOTION_SIZE, WRENCH_SIZE
from deftouch.core.signals import TACTILE_SHAPE
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.layers import MAP_SCALE_MM, Attention, MapEncoder, learned, mlp, sinusoid


class References(NamedTuple):
    """A batch of `reference_inputs`."""

    time: Tensor
    motion: Tensor
    wrist: Tensor
    fingertips: Tensor
    maps: Tensor
    present: Tensor


def pooled_by_time(frames: Tensor, time: Tensor, tokens: int) -> Tensor:
    middles = torch.arange(tokens, device=time.device)[:, None] + 0.5
    return (-3 * (tokens * time[:, None] - middles).square()).softmax(dim=-1) @ frames


class TemporalBlock(nn.Module):
    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.layers = nn.Sequential(
            nn.Conv1d(width, width, 5, padding=2 * dilation, dilation=dilation),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Conv1d(width, width, 1),
        )

    def forward(self, frames: Tensor) -> Tensor:
        return frames + self.layers(self.norm(frames).mT).mT


class PromptEncoder(nn.Module):
    """Beside the paper's two fingertips, each frame has a token for the wrist, which every prompt has."""

    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        width = self._width = config.encoder_width
        self._tokens, self._by_time, self._touch = config.prompt_tokens, config.tokens_by_time, config.touch
        self.map_encoder = MapEncoder(config.map_network, width // 2)
        self.fingertip_encoder = mlp(WRENCH_SIZE, width, width // 2)
        self.wrist_encoder = mlp(WRENCH_SIZE, width, width)
        self.motion_encoder = mlp(MOTION_SIZE, width, width)
        self.side, self.absent = learned(2, width), learned(3, width)
        self.fusion = Attention(width, config.heads)
        self.mix = nn.Linear(3 * width, width)
        self.tcn = nn.Sequential(*(TemporalBlock(width, dilation, config.dropout) for dilation in (1, 2, 4, 8)))
        self.project = nn.Linear(width, config.width)

    def forward(
        self, time: Tensor, motion: Tensor, wrist: Tensor, fingertips: Tensor, maps: Tensor, present: Tensor
    ) -> Tensor:
        """The prompt Z of equation 3: (batch, tokens, width), in time order."""
        fingers = self.side.expand(*time.shape, -1, -1)
        if self._touch:
            fingers = fingers + torch.cat(
                [self._encode_maps(maps, present), self.fingertip_encoder(fingertips)], dim=-1
            )
        optional = torch.cat([self.motion_encoder(motion)[:, :, None], fingers], dim=2)
        optional = torch.where(present[:, None, :, None] > 0.5, optional, self.absent).flatten(0, 1)
        query, wrist = optional[:, :1], self.wrist_encoder(wrist).flatten(0, 1)[:, None]
        contact = self.fusion(query, torch.cat([optional[:, 1:], wrist], dim=1))
        fused = self.mix(torch.cat([query, contact, wrist], dim=-1)).reshape(*time.shape, self._width)
        frames = self.tcn(fused + 0.5 * sinusoid(time, self._width))
        if self._by_time:
            return self.project(pooled_by_time(frames, time, self._tokens))
        return self.project(frames.unflatten(1, (self._tokens, -1)).mean(dim=2))

    def _encode_maps(self, maps: Tensor, present: Tensor) -> Tensor:
        """In training most prompts have their touch hidden, and those are not worth encoding."""
        if not self.training:
            return self.map_encoder(maps)
        tokens = self.map_encoder(maps[felt := present[:, 1:].any(dim=1)])
        return tokens.new_zeros(len(maps), *tokens.shape[1:]).index_put((felt,), tokens)


class PromptDecoder(nn.Module):
    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        width, self._touch = config.width, config.touch
        self.queries = nn.Parameter(
            sinusoid(torch.linspace(0, 1, config.uniform_frames + config.farthest_frames), width)
        )
        self.places = nn.Parameter(sinusoid(torch.linspace(0, 1, config.prompt_tokens), width))
        self.attention = Attention(width, config.heads)
        self.trajectory = mlp(width, width, MOTION_SIZE)
        self.wrenches = mlp(width, 2 * width, 3 * WRENCH_SIZE)
        self.maps = mlp(width, config.encoder_width // 2, 2 * torch.Size(TACTILE_SHAPE).numel())

    def losses(self, tokens: Tensor, whole: References) -> dict[str, Tensor]:
        """The frames of equation 4, against all that each reference holds, whatever was hidden from the encoder."""
        frames = self.queries + self.attention(self.queries.expand(len(tokens), -1, -1), tokens + self.places)
        wrenches = self.wrenches(frames).unflatten(-1, (3, WRENCH_SIZE))
        has_motion, has_touch = whole.present[:, 0], whole.present[:, 1]
        losses = {
            "motion": _error(self.trajectory(frames), whole.motion, has_motion),
            "wrist": functional.mse_loss(wrenches[:, :, 0], whole.wrist),
        }
        if self._touch:
            losses["fingertips"] = _error(wrenches[:, :, 1:], whole.fingertips, has_touch)
            losses["maps"] = _error(self.maps(frames), whole.maps.flatten(2).float() / MAP_SCALE_MM, has_touch)
        return losses


def _error(estimate: Tensor, target: Tensor, known: Tensor) -> Tensor:
    return ((estimate - target).square().flatten(1).mean(dim=1) * known).mean()
