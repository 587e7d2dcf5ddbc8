"""Runs in LeRobot's own environment, for check_lerobot.py. It knows nothing of deftouch."""

import sys
from pathlib import Path

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def load(root, out):
    """Every frame as LeRobot's loader gives it, and the inputs that its policies would make of the features."""
    from lerobot.datasets import utils

    if not hasattr(utils, "dataset_to_policy_features"):
        from lerobot.utils import feature_utils as utils
    dataset = LeRobotDataset("local/export", root=root, video_backend="pyav")
    frames = [dataset[index] for index in range(len(dataset))]
    values = {key: np.stack([np.asarray(frame[key]) for frame in frames]) for key in frames[0]}
    kinds = {f"kind/{key}": one.type.value for key, one in utils.dataset_to_policy_features(dataset.features).items()}
    means = {f"mean/{key}": stats["mean"] for key, stats in dataset.meta.stats.items()}
    np.savez(out, **values, **kinds, **means)


def write(root, source):
    arrays = dict(np.load(source))
    features = {
        "observation.state": {"dtype": "float32", "shape": (3,), "names": ["x", "y", "z"]},
        "observation.wrench": {"dtype": "float32", "shape": (6,), "names": None},
        "observation.tactile": {"dtype": "float32", "shape": (4, 5, 3), "names": None},
        "observation.images.top": {"dtype": "video", "shape": (64, 96, 3), "names": ["height", "width", "channels"]},
        "observation.images.still": {"dtype": "image", "shape": (64, 96, 3), "names": ["height", "width", "channels"]},
    }
    dataset = LeRobotDataset.create("local/theirs", 30, root=root, features=features)
    for episode in range(len(arrays["observation.state"])):
        for step in range(arrays["observation.state"].shape[1]):
            frame = {key: arrays[key][episode, step] for key in features}
            if hasattr(dataset, "finalize"):
                dataset.add_frame(frame | {"task": "press"})
            else:
                dataset.add_frame(frame, task="press")
        dataset.save_episode()
    if hasattr(dataset, "finalize"):
        dataset.finalize()


if __name__ == "__main__":
    {"load": load, "write": write}[sys.argv[1]](*map(Path, sys.argv[2:]))
