import json
import resource
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import deftouch
from deftouch import DeftouchError, Episode, Stream
from deftouch.data.store import save_episode

TARGETS = ["deftouch", "lerobot-v3", "lerobot-v2.1"]


def recording(seed, frames=12):
    rng, time = np.random.default_rng(seed), np.arange(frames) / 20
    pose = np.c_[rng.normal(size=(frames, 3)), np.tile([0.6, 0, 0, 0.8], (frames, 1))]
    values = {
        "pose": pose,
        "command": np.c_[pose[::-1], rng.random(frames)],
        "opening": rng.uniform(0, 0.08, frames),
        "wrench": rng.normal(size=(frames, 6)),
        "fingertip_wrench": rng.normal(size=(frames, 2, 6)),
        "tactile": rng.normal(size=(frames, 2, 5, 4, 3)),
        "camera_top": rng.integers(0, 255, (frames, 16, 16, 3), np.uint8),
    }
    return Episode({name: Stream(time, one) for name, one in values.items()}, {"behaviour": f"<b>{seed}"})


@pytest.fixture
def dataset(tmp_path):
    for seed in range(3):
        save_episode(recording(seed), tmp_path / "source" / str(seed))
    return tmp_path / "source"


@pytest.mark.parametrize("to", TARGETS)
def test_every_stream_and_label_comes_back(dataset, tmp_path, to):
    assert deftouch.convert(dataset, tmp_path / "out", to=to)["episodes"] == 3
    for seed, episode in enumerate(deftouch.read_all(tmp_path / "out")):
        assert episode.labels["behaviour"] == f"<b>{seed}"
        for name, stream in recording(seed).streams.items():
            assert_allclose(episode.streams[name].values, stream.values, rtol=1e-6, atol=1e-7, err_msg=name)
            assert_allclose(episode.streams[name].time, stream.time)


def test_the_force_is_in_the_state_and_the_statistics_are_of_all_frames(dataset, tmp_path):
    deftouch.convert(dataset, out := tmp_path / "out", to="lerobot-v3")
    state = np.vstack(pd.read_parquet(out / "data")["observation.state"])
    names = json.loads((out / "meta/info.json").read_text())["features"]["observation.state"]["names"]
    assert_allclose(state[:12, names.index("fz")], recording(0).streams["wrench"].values[:, 2], rtol=1e-6)
    stats = json.loads((out / "meta/stats.json").read_text())["observation.state"]
    assert_allclose(
        [stats["mean"], stats["std"], stats["q50"]], [state.mean(0), state.std(0), np.median(state, 0)], atol=1e-5
    )
    assert pd.read_parquet(out / "meta/tasks.parquet").index.tolist() == ["work by feel"]
    (out / "meta/deftouch.json").unlink()
    assert_array_equal(deftouch.read(out, episode=0).streams["wrench"].values, state[:12, 8:14])


@pytest.mark.parametrize("hum_hz", [22, 30, 50, 59.5, 211])
def test_a_hum_does_not_alias_into_a_slower_export(tmp_path, hum_hz):
    time = np.sort(np.arange(4000) / 1000 + np.random.default_rng(0).uniform(0, 4e-4, 4000))
    force = 3 * np.sin(2 * np.pi * time) + 5 * np.sin(2 * np.pi * hum_hz * time)
    pd.DataFrame({"t": time, "fx": 0, "fy": 0, "fz": force}).to_csv(tmp_path / "log.csv", index=False)
    deftouch.convert(tmp_path / "log.csv", tmp_path / "out", to="lerobot-v3", fps=30)
    wrench = deftouch.read(tmp_path / "out").streams["wrench"]
    assert_allclose(wrench.values[8:-8, 2], 3 * np.sin(2 * np.pi * wrench.time[8:-8]), atol=0.1)


@pytest.mark.parametrize("to", TARGETS)
def test_a_bad_source_leaves_nothing_and_a_users_folder_is_never_taken(dataset, tmp_path, to):
    (dataset / "9.csv").write_text("t,fx,fy,fz\n0,nan,nan,nan\n")
    with pytest.raises(DeftouchError, match=r"9\.csv"):
        deftouch.convert(dataset, tmp_path / "out", to=to)
    with pytest.raises(DeftouchError, match="already holds"):
        deftouch.convert(dataset / "0", dataset, to=to)
    assert [path.name for path in tmp_path.iterdir()] == ["source"]
    assert "9.csv" in deftouch.inspect(dataset)["skipped"][0]


@pytest.mark.parametrize("to", TARGETS)
def test_a_mapping_that_comes_too_late_says_so(dataset, tmp_path, to):
    deftouch.convert(dataset / "0", tmp_path / "out", to=to)
    episode = deftouch.read(tmp_path / "out", mapping={"force_unit": "lbf"})
    assert "force_unit had no effect" in episode.labels["warnings"][0]
    assert_allclose(episode.streams["wrench"].values, recording(0).streams["wrench"].values, rtol=1e-6)


def test_episodes_with_other_sensors_are_not_mixed_in_lerobot(dataset, tmp_path):
    (dataset / "9.csv").write_text("t,fx,fy,fz\n0,1,2,3\n")
    with pytest.raises(DeftouchError, match="same sensors"):
        deftouch.convert(dataset, tmp_path / "out", to="lerobot-v3")


def test_a_killed_convert_leaves_no_dataset_and_can_be_run_again(dataset, tmp_path):
    die = "lambda stage, done, *_: done == 2 and os.kill(os.getpid(), 9)"
    script = f"import deftouch, os, sys; deftouch.convert(*sys.argv[1:], progress={die})"
    assert subprocess.run([sys.executable, "-c", script, dataset, tmp_path / "out"]).returncode == -9
    with pytest.raises(DeftouchError, match="did not finish"):
        deftouch.read(tmp_path / "out")
    assert deftouch.convert(dataset, tmp_path / "out")["episodes"] == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "source"]


@pytest.mark.parametrize("to", [*TARGETS, "page"])
def test_a_write_that_runs_out_of_room_says_so_and_loses_nothing(dataset, tmp_path, to):
    deftouch.inspect(dataset, tmp_path / "look")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(DeftouchError, match="Cannot write"):
            deftouch.inspect(dataset, tmp_path / "look") if to == "page" else deftouch.convert(
                dataset, tmp_path / "out", to=to
            )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
