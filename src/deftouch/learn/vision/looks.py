"""The looks that demonstrators took before they touched anything, with the backbone's features computed once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from deftouch.control.prompted import MAX_LOOKS, hand_features
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.signals import CAMERA_NAMES, CAMERA_PREFIX
from deftouch.policy.backbone import Backbone


class Looks:
    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self._by_episode: dict[int, list[tuple[Tensor, Tensor, Tensor]]] = {}

    def add(self, index: int, episode: Episode, engaged: Array) -> None:
        """`engaged` says, for each of the episode's periods, whether the hand has touched or grasped."""
        cameras = [episode.streams.get(CAMERA_PREFIX + name) for name in CAMERA_NAMES]
        if (first := cameras[0]) is None or not all(one and np.array_equal(one.time, first.time) for one in cameras):
            raise DeftouchError(f"It lacks images from the cameras {', '.join(CAMERA_NAMES)} at the same times.")
        pose = episode.streams["pose"]
        steps = np.searchsorted(pose.time, first.time[:MAX_LOOKS]).clip(max=len(engaged) - 1)
        steps = steps[: max((~engaged[steps]).sum(), 1)]
        tokens = self.backbone(np.stack([one.values[: len(steps)] for one in cameras if one], axis=1))
        hands, truth = hand_features(Pose.from_vector(pose.values[steps])), torch.tensor(episode.labels["object_xy"])
        self._by_episode[index] = [
            (seen, hand, truth) for seen, hand in zip(torch.tensor(tokens).half(), torch.tensor(hands), strict=True)
        ]

    def of(self, episodes: Sequence[int]) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Each look's tokens, hand features and the object's true place."""
        return [look for index in episodes for look in self._by_episode.get(index, [])]


def stacked(looks: Sequence[tuple[Tensor, Tensor, Tensor]]) -> list[Tensor]:
    return [torch.stack(field).float() for field in zip(*looks, strict=True)]
