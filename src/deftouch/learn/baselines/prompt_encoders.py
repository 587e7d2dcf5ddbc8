"""Other ways than CTP's to turn a reference into tokens. Each takes `References`, and gives (batch, tokens, width)."""

import torch
from torch import Tensor, nn

from deftouch.control.prompted import MOTION_SIZE, WRENCH_SIZE
from deftouch.core.signals import TACTILE_SHAPE
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.layers import MAP_SCALE_MM, Attention, MapEncoder, learned, mlp
from deftouch.learn.ctp.prompt_encoder import pooled_by_time


class ChunkEncoder(nn.Module):
    """BPP's: each chunk's first observation and its run of motion are pooled to one token. Chunks never meet.

    Force is among the observations, which is the stronger reading of CTP's BPP*.
    """

    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        width, self._touch = config.width, config.touch
        self._run = config.uniform_frames // config.prompt_tokens
        self.motion_encoder = mlp(MOTION_SIZE, width, width)
        self.run_encoder = mlp(self._run * MOTION_SIZE, width, width)
        self.wrist_encoder = mlp(WRENCH_SIZE, width, width)
        self.fingertip_encoder = mlp(WRENCH_SIZE, width, width)
        self.map_encoder = MapEncoder(config.map_network, width)
        self.modalities, self.query = learned(7 if config.touch else 3, width), learned(1, 1, width)
        self.pool = Attention(width, config.heads)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), mlp(width, 4 * width, width))

    def forward(
        self, time: Tensor, motion: Tensor, wrist: Tensor, fingertips: Tensor, maps: Tensor, present: Tensor
    ) -> Tensor:
        first, runs = slice(None, None, self._run), motion.unflatten(1, (-1, self._run))
        moving = [self.motion_encoder(motion[:, first]), self.run_encoder((runs - runs[:, :, :1]).flatten(2))]
        tokens = [self.wrist_encoder(wrist[:, first])[:, :, None], present[:, :1, None, None] * torch.stack(moving, 2)]
        if self._touch:
            felt = self.fingertip_encoder(fingertips[:, first]), self.map_encoder(maps[:, first])
            tokens += [present[:, None, 1:, None] * one for one in felt]
        chunks = (torch.cat(tokens, dim=2) + self.modalities).flatten(0, 1)
        pooled = self.pool(self.query.expand(chunks.shape[0], -1, -1), chunks)
        return (pooled + self.feed_forward(pooled)).reshape(time.shape[0], -1, pooled.shape[-1])


class RawEncoder(nn.Module):
    """The paper's raw concatenation (table II). One linear map brings a stretch's readings to the tokens' width."""

    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        self._tokens, self._touch = config.prompt_tokens, config.touch
        # In two parts, so that the maps' thousands of values do not start by drowning the others.
        self.readings = nn.Linear(MOTION_SIZE + 3 * WRENCH_SIZE, config.width)
        self.maps = nn.Linear(2 * torch.Size(TACTILE_SHAPE).numel(), config.width, bias=False)

    def forward(
        self, time: Tensor, motion: Tensor, wrist: Tensor, fingertips: Tensor, maps: Tensor, present: Tensor
    ) -> Tensor:
        felt = present[:, None, 1:, None]
        readings = torch.cat([present[:, :1, None] * motion, wrist, (felt * fingertips).flatten(2)], dim=-1)
        tokens = self.readings(pooled_by_time(readings, time, self._tokens))
        if not self._touch:
            return tokens
        pooled = pooled_by_time(maps.flatten(2).float(), time, self._tokens).unflatten(2, (2, -1))
        return tokens + self.maps((felt * pooled).flatten(2) / MAP_SCALE_MM)


class NoEncoder(nn.Module):
    """Diffusion Policy's: it reads no prompt."""

    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        self._shape = config.prompt_tokens, config.width

    def forward(self, time: Tensor, *_: Tensor) -> Tensor:
        return time.new_zeros(len(time), *self._shape)
