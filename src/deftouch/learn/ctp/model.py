"""The whole prompted policy, and its training objective (section III-B)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deftouch.control.prompted import ACTION_SIZE, CHUNK_STEPS, STATE_SIZE, WRENCH_SIZE
from deftouch.learn.baselines.diffusion import DiffusionHead
from deftouch.learn.baselines.prompt_encoders import ChunkEncoder, NoEncoder, RawEncoder
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.flow_heads import FlowHead, MlpHead, UNetHead
from deftouch.learn.ctp.layers import mlp
from deftouch.learn.ctp.prompt_encoder import PromptEncoder, References
from deftouch.learn.ctp.retrieval import CONDITION_WIDTH, Retrieval, Windows

FORCE_HORIZON = 8
LEAST_STEP_WEIGHT = 0.02
ENCODERS = {"temporal": PromptEncoder, "raw": RawEncoder, "chunks": ChunkEncoder, "none": NoEncoder}
HEADS: dict[str, Callable[..., FlowHead]] = {"mlp": MlpHead, "unet": UNetHead, "diffusion": DiffusionHead}


class Targets(NamedTuple):
    actions: Tensor
    """(batch, 32, 10)"""
    wrench_change: Tensor
    """(batch, 8, 3, 8): the wrist's and both fingertips' features over the next steps, less their present values."""
    finished: Tensor


class Planner(nn.Module):
    """From a cached prompt and recent observations to an action chunk, and the probability that the task is over."""

    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        self._euler_steps = config.euler_steps
        self.retrieval = Retrieval(config)
        self.head = HEADS[config.head](config.head_widths)
        self.finished = mlp(CONDITION_WIDTH, 32, 1)

    def forward(
        self,
        prompt: Tensor,
        state: Tensor,
        wrist: Tensor,
        fingertips: Tensor,
        maps: Tensor,
        has_touch: Tensor,
        noise: Tensor,
    ) -> tuple[Tensor, Tensor]:
        condition = self.retrieval(prompt, Windows(state, wrist, fingertips, maps, has_touch))
        return self.head.sample(noise, condition, self._euler_steps), self.finished(condition)[:, 0].sigmoid()


class CtpModel(nn.Module):
    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        self._config = config
        self.encoder, self.planner = ENCODERS[config.encoder](config), Planner(config)
        force_inputs = FORCE_HORIZON * ACTION_SIZE + 2 * (STATE_SIZE + 3 * WRENCH_SIZE)
        self.force_head = mlp(force_inputs, 2 * config.width, FORCE_HORIZON * 3 * WRENCH_SIZE)
        weights = (config.horizon_decay ** torch.arange(CHUNK_STEPS)).clamp(min=LEAST_STEP_WEIGHT)
        self._step_weights = nn.Buffer(weights / weights.mean(), persistent=False)

    def losses(self, references: References, windows: Windows, targets: Targets) -> dict[str, Tensor]:
        """L_FM and the weighted L_force (equation 8), and our own loss for knowing when to stop."""
        condition = self.planner.retrieval(self.encoder(*references), windows)
        noise = torch.randn_like(targets.actions)
        time = 0.999 * torch.rand(len(noise), device=noise.device) ** self._config.flow_time_power
        clean, error = self.planner.head.denoise(targets.actions, noise, time, condition)
        finished = self.planner.finished(condition)[:, 0]
        return {
            "flow": (error * self._step_weights).mean(),
            "force": self._config.force_weight * self._force_loss(clean, windows, targets.wrench_change),
            "finished": 0.02 * functional.binary_cross_entropy_with_logits(finished, targets.finished),
        }

    def _force_loss(self, actions: Tensor, windows: Windows, change: Tensor) -> Tensor:
        """Of equation 7, which never sees the prompt, so can only be right if the actions bring the force about."""
        known = functional.pad(windows.has_touch[:, None].expand(-1, 2), (1, 0), value=1.0)[:, None, :, None]
        wrenches = known * torch.cat([windows.wrist[:, :, None], windows.fingertips], dim=2)
        history = torch.cat([windows.state, wrenches.flatten(2)], dim=-1)
        inputs = torch.cat(
            [actions[:, :FORCE_HORIZON].flatten(1), history[:, -1], history[:, -1] - history[:, 0]], dim=-1
        )
        return (known * (self.force_head(inputs).reshape(change.shape) - change)).square().mean()
