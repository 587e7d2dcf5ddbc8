"""Checks our export and our reader against the real LeRobot, which has an environment of its own.

python tests/peers/check_lerobot.py lerobot-v3|lerobot-v2.1 PYTHON
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import deftouch
from deftouch.core.pose import continuous


def lerobot(python, folder, *words):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    subprocess.run([python, Path(__file__).with_name("lerobot_side.py"), *words], env=environment, check=True)


def it_loads_our_export(to, python, folder):
    deftouch.collect("wipe", folder / "ours", episodes=2, cameras=True)
    deftouch.convert(folder / "ours", folder / "export", to=to)
    lerobot(python, folder, "load", folder / "export", folder / "loaded.npz")
    loaded = dict(np.load(folder / "loaded.npz"))
    for number, episode in enumerate(deftouch.read_all(folder / "ours")):
        rows, streams = loaded["episode_index"] == number, episode.streams
        pose, command, time = streams["pose"].values, streams["command"].values, streams["pose"].time
        felt = np.c_[streams["wrench"].values, streams["fingertip_wrench"].values.reshape(-1, 12)]
        expected = {
            "observation.state": np.c_[pose[:, :3], continuous(pose[:, 3:]), streams["opening"].values, felt],
            "observation.environment_state": felt,
            "action": np.c_[command[:, :3], continuous(command[:, 3:7]), command[:, 7]],
            "observation.tactile_mm": streams["tactile_mm"].values,
            "timestamp": time,
        }
        for key, values in expected.items():
            assert_allclose(loaded[key][rows], values, rtol=1e-6, atol=1e-9, err_msg=key)
        images = (loaded["observation.images.scene"][rows] * 255).round().transpose(0, 2, 3, 1)
        assert_array_equal(images, streams["camera_scene"].held_at(time))
    assert set(loaded["task"]) == {"wipe"}
    assert (loaded["kind/observation.state"], loaded["kind/observation.environment_state"]) == ("STATE", "ENV")
    assert_allclose(loaded["mean/observation.state"], loaded["observation.state"].mean(axis=0), atol=1e-4)


def we_read_what_it_writes(python, folder):
    rng = np.random.default_rng(0)
    shades = np.broadcast_to(np.arange(0, 240, 4, dtype=np.uint8).reshape(3, 20, 1, 1, 1), (3, 20, 64, 96, 3))
    shapes = {"state": (3,), "wrench": (6,), "tactile": (4, 5, 3)}
    arrays = {f"observation.{name}": rng.normal(size=(3, 20, *shape)).astype("f") for name, shape in shapes.items()}
    np.savez(folder / "source.npz", **arrays, **{f"observation.images.{name}": shades for name in ("top", "still")})
    lerobot(python, folder, "write", folder / "theirs", folder / "source.npz")
    episodes = list(deftouch.read_all(folder / "theirs"))
    assert len(episodes) == 3
    for number, episode in enumerate(episodes):
        streams = episode.streams
        for ours, theirs in (("position", "state"), ("wrench", "wrench"), ("tactile", "tactile")):
            assert_array_equal(streams[ours].values.squeeze(), arrays[f"observation.{theirs}"][number])
        assert_allclose(streams["wrench"].time, np.arange(20) / 30)
        assert_array_equal(streams["camera_still"].values, shades[number])
        assert_allclose(streams["camera_top"].values.astype(float), shades[number], atol=2)  # Its video is lossy.
        assert episode.labels["instruction"] == "press"


if __name__ == "__main__":
    to, python = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        it_loads_our_export(to, python, Path(name))
        we_read_what_it_writes(python, Path(name))
    sys.stdout.write(f"{to}: LeRobot loads our export with equal values, and we read what it wrote.\n")
