import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError
from deftouch.data.store import list_episodes, load_episode, save_episode


def episode_of(values=None, name="wrench", **labels):
    values = np.arange(12.0).reshape(2, 6) if values is None else values
    return Episode({name: Stream(np.arange(len(values)) / 3, values)}, labels)


@pytest.fixture
def saved(tmp_path):
    save_episode(episode_of(task="peg", notes=["Held at 45°."]), tmp_path / "one")
    return tmp_path / "one"


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(arrays.arrays(st.sampled_from(["?", "u1", "i8", "f2", "f4", "f8"]), arrays.array_shapes(max_dims=5, max_side=3)))
def test_values_round_trip_bit_for_bit(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("dataset") / "one"
    episode = episode_of(values.T)  # Not contiguous.
    save_episode(episode, folder)
    before, after = episode.streams["wrench"], load_episode(folder).streams["wrench"]
    assert (after.values.dtype, after.values.shape) == (before.values.dtype, before.values.shape)
    assert after.values.tobytes() == before.values.tobytes()
    assert after.time.tolist() == before.time.tolist()
    assert after.values.flags.writeable


def test_the_manifest_describes_the_episode(saved):
    labels = {"task": "peg", "notes": ["Held at 45°."]}
    assert json.loads((saved / "episode.json").read_text()) == {
        "format_version": 1,
        "labels": labels,
        "streams": {"wrench": {"shape": [2, 6], "dtype": "float64"}},
    }
    assert load_episode(saved).labels == labels


def test_tactile_maps_are_compressed(tmp_path):
    maps = np.zeros((50, 2, 35, 20, 3), np.float16)
    maps[:, :, 10:15, 5:10] = np.random.default_rng(0).normal(size=(50, 2, 5, 5, 3))
    save_episode(episode_of(maps, "tactile"), tmp_path / "one")
    assert (tmp_path / "one/tactile.parquet").stat().st_size < maps.nbytes / 10


def test_an_episode_is_never_overwritten(saved):
    with pytest.raises(DeftouchError, match="already exists"):
        save_episode(episode_of(task="nut"), saved)
    assert load_episode(saved).labels["task"] == "peg"


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    def fail(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr("pyarrow.parquet.write_table", fail)
    with pytest.raises(DeftouchError, match="No space left"):
        save_episode(episode_of(), tmp_path / "one")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("episode", "message"),
    [
        *[(episode_of(name=name), "cannot be a file's name") for name in ("../out", "a/b", "a\\b", "", "..")],
        (Episode(episode_of().streams | episode_of(name="Wrench").streams), "letter case"),
        (episode_of(np.array(["a", "b"])), "boolean, integer or float"),
        (episode_of(when=object()), "Labels must be"),
    ],
)
def test_what_cannot_be_stored_is_refused(tmp_path, episode, message):
    with pytest.raises(DeftouchError, match=message):
        save_episode(episode, tmp_path / "one")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "version 2.*Upgrade"),
        ({"streams": None}, "episode.json is missing or damaged"),
        ({"streams": {"../out": {"shape": [2, 6], "dtype": "float64"}}}, "cannot be a file's name"),
        ({"streams": {"pose": {"shape": [2, 7], "dtype": "float64"}}}, "pose.parquet is missing"),
        ({"streams": {"wrench": {"shape": [3, 4], "dtype": "float64"}}}, "manifest says 3"),
    ],
)
def test_a_wrong_manifest_is_refused(saved, change, message):
    manifest = saved / "episode.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(DeftouchError, match=message):
        load_episode(saved)


@pytest.mark.parametrize("name", ["episode.json", "wrench.parquet"])
def test_a_truncated_file_is_named(saved, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:40])
    with pytest.raises(DeftouchError, match=f"{name} is missing or damaged"):
        load_episode(saved)


def test_a_flipped_bit_is_noticed(tmp_path):
    save_episode(episode_of(np.random.default_rng(0).normal(size=(100, 60))), tmp_path / "one")
    file = tmp_path / "one/wrench.parquet"
    damaged = bytearray(file.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    file.write_bytes(damaged)
    with pytest.raises(DeftouchError, match="damaged"):
        load_episode(tmp_path / "one")


def test_a_dataset_lists_its_finished_episodes_in_order(tmp_path):
    for name in ("b", "a", ".c.unfinished"):
        save_episode(episode_of(), tmp_path / name)
    (tmp_path / "plots").mkdir()
    (tmp_path / "README").touch()
    assert list_episodes(tmp_path) == [tmp_path / "a", tmp_path / "b"]
    assert list_episodes(tmp_path / "b") == [tmp_path / "b"]
    for name in ("plots", "README", "absent"):
        with pytest.raises(DeftouchError, match="Give a folder"):
            list_episodes(tmp_path / name)
