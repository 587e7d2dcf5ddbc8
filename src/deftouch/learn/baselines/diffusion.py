"""Diffusion Policy's head (Chi et al., 2023), on CTP's network: a cosine schedule, sampled by DDIM."""

import math

import torch
from torch import Tensor

from deftouch.learn.ctp.flow_heads import MlpHead


class DiffusionHead(MlpHead):
    """It predicts the clean chunk, as Diffusion Policy may. Time runs from noise at 0, as the flow's does."""

    def denoise(self, actions: Tensor, noise: Tensor, time: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        angle = torch.pi / 2 * time[:, None, None]
        clean = self.clean(angle.sin() * actions + angle.cos() * noise, time, condition)
        return clean, (clean - actions).square().mean(dim=-1)

    def sample(self, noise: Tensor, condition: Tensor, steps: int) -> Tensor:
        noisy = noise
        for step in range(steps):
            now, then = (math.pi / 2 * at / steps for at in (step, step + 1))
            clean = self.clean(noisy, torch.full_like(condition[:, 0], step / steps), condition)
            noisy = math.sin(then) * clean + math.cos(then) / math.cos(now) * (noisy - math.sin(now) * clean)
        return noisy
