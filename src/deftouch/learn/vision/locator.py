"""From one look through the three cameras to where the object is, and how sure that is."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from deftouch.core.signals import CAMERA_NAMES
from deftouch.learn.ctp.layers import mlp

TOKEN_WIDTH, GRID = 384, 8
REACH = 0.04
"""The scale of the places that it reports [m]."""
LEAST_SPREAD = 2e-4


@dataclass(frozen=True)
class LocatorConfig:
    model: str = "facebook/dinov2-small"
    layers: int = 4
    """Early layers keep more of where things are, and cost less."""
    pooling: Literal["patches", "class"] = "patches"
    width: int = 48
    keypoints: int = 16
    dropout: float = 0.1
    steps: int = 2000
    batch: int = 48
    learning_rate: float = 3e-3


class Keypoints(nn.Module):
    """Each patch votes for a place near itself, for each keypoint, and the votes are averaged by a softmax."""

    def __init__(self, config: LocatorConfig) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(TOKEN_WIDTH, config.width), nn.GELU(), nn.Dropout(config.dropout))
        self.neighbours = nn.Conv2d(config.width, config.width, 3, padding=1, groups=4)
        self.vote = nn.Linear(config.width, 3 * config.keypoints)
        self._centres = nn.Buffer(
            torch.cartesian_prod(*[torch.linspace(-1.0, 1.0, GRID)] * 2)[:, None], persistent=False
        )

    def forward(self, tokens: Tensor) -> Tensor:
        patches = self.embed(tokens[:, 1:])
        around = self.neighbours(patches.unflatten(1, (GRID, GRID)).permute(0, 3, 1, 2)).flatten(2).mT
        votes = self.vote(patches + functional.gelu(around)).unflatten(-1, (-1, 3))
        return (votes[..., :1].softmax(dim=1) * (self._centres + votes[..., 1:] / GRID)).sum(dim=1).flatten(1)


class ClassToken(nn.Module):
    def __init__(self, config: LocatorConfig) -> None:
        super().__init__()
        self.layers = mlp(TOKEN_WIDTH, TOKEN_WIDTH, 2 * config.keypoints)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(tokens[:, 0])


class Locator(nn.Module):
    """The scene camera places the object in the robot's frame, and the wrist cameras place it from the hand.

    Neither is told where the hand is sideways. A demonstrator's hand is soon over the object, and that would be copied.
    """

    def __init__(self, config: LocatorConfig) -> None:
        super().__init__()
        pool, size = Keypoints if config.pooling == "patches" else ClassToken, 2 * config.keypoints
        self.scene_pool, self.wrist_pool = pool(config), pool(config)
        self.from_scene, self.from_wrist = mlp(size, 128, 3), mlp((len(CAMERA_NAMES) - 1) * size + 3, 128, 3)
        self.mean, self.scale = (nn.Buffer(torch.full((TOKEN_WIDTH,), value)) for value in (0.0, 1.0))

    def forward(self, tokens: Tensor, hand: Tensor) -> tuple[Tensor, Tensor]:
        """Two places (batch, 2, 2) and their standard deviations (batch, 2) [m]."""
        tokens = (tokens - self.mean) / self.scale
        scene = self.from_scene(self.scene_pool(tokens[:, 0]))
        wrists = self.wrist_pool(tokens[:, 1:].flatten(0, 1)).reshape(tokens.shape[0], -1)
        height, tilt = hand[:, 2:3] / REACH, 10 * hand[:, [5, 8]]
        wrist = self.from_wrist(torch.cat([wrists, height, tilt], dim=-1))
        beside_hand = hand[:, :2] + REACH * (wrist[:, :1] * hand[:, 3:5] + wrist[:, 1:2] * hand[:, 6:8])
        spreads = LEAST_SPREAD + 0.1 * REACH * functional.softplus(torch.stack([scene[:, 2], wrist[:, 2]], dim=1))
        return torch.stack([REACH * scene[:, :2], beside_hand], dim=1), spreads

    def losses(self, tokens: Tensor, hand: Tensor, truth: Tensor) -> dict[str, Tensor]:
        """The places learn from their plain error, so that a hard look is not given up as merely uncertain."""
        places, spreads = self(tokens, hand)
        miss = (places - truth[:, None]).norm(dim=-1)
        return {
            "miss": miss.mean() / REACH,
            "doubt": 0.01 * (miss.detach() / spreads + 2 * (spreads / REACH).log()).mean(),
        }
