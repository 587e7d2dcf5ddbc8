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
from deftouch.learn.shelf import Shelf, Shelved
from deftouch.policy.backbone import Backbone


class Looks:
    def __init__(self, backbone: Backbone, shelf: Shelf) -> None:
        self.backbone, self._shelf = backbone, shelf
        self._by_episode: dict[int, Shelved] = {}

    def add(self, index: int, episode: Episode, engaged: Array) -> None:
        """`engaged` says, for each of the episode's periods, whether the hand has touched or grasped."""
        cameras = [episode.streams.get(CAMERA_PREFIX + name) for name in CAMERA_NAMES]
        if (first := cameras[0]) is None or not all(one and np.array_equal(one.time, first.time) for one in cameras):
            raise DeftouchError(f"It lacks images from the cameras {', '.join(CAMERA_NAMES)} at the same times.")
        pose = episode.streams["pose"]
        steps = np.searchsorted(pose.time, first.time[:MAX_LOOKS]).clip(max=len(engaged) - 1)
        steps = steps[: max((~engaged[steps]).sum(), 1)]
        tokens = self.backbone(np.stack([one.values[: len(steps)] for one in cameras if one], axis=1))
        fields = {
            "tokens": tokens.astype(np.float16),
            "hand": hand_features(Pose.from_vector(pose.values[steps])),
            "truth": np.tile(np.float32(episode.labels["object_xy"]), (len(steps), 1)),
        }
        self._by_episode[index] = self._shelf.put_rows(fields)

    def of(self, episodes: Sequence[int]) -> list[tuple[Shelved, int]]:
        """Where each of their looks is kept."""
        kept = [self._by_episode[index] for index in episodes if index in self._by_episode]
        return [(looks, row) for looks in kept for row in range(len(looks))]


def stacked(looks: Sequence[tuple[Shelved, int]]) -> list[Tensor]:
    """Their tokens, hand features and the object's true place."""
    records = [kept[row] for kept, row in looks]
    return [torch.from_numpy(np.stack([one[name] for one in records])).float() for name in ("tokens", "hand", "truth")]
