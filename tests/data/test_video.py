import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CAMERA_PREFIX
from deftouch.data.store import load_episode, save_episode

NAME = f"{CAMERA_PREFIX}scene"


def filmed(images):
    time = np.arange(len(images)) ** 1.5
    return Episode({NAME: Stream(time, images), "wrench": Stream(time, np.zeros((len(time), 6)))})


@pytest.fixture
def saved(tmp_path):
    save_episode(filmed(np.random.default_rng(0).integers(256, size=(5, 32, 48, 3), dtype=np.uint8)), tmp_path / "one")
    return tmp_path / "one"


@settings(max_examples=15)
@given(arrays.arrays(np.uint8, st.tuples(st.integers(1, 4), st.integers(1, 19), st.integers(1, 19), st.just(3))))
def test_images_of_any_size_and_their_times_round_trip_bit_for_bit(tmp_path_factory, images):
    episode, folder = filmed(images), tmp_path_factory.mktemp("dataset") / "one"
    save_episode(episode, folder)
    stream = load_episode(folder).streams[NAME]
    assert np.array_equal(stream.values, images)
    assert np.array_equal(stream.time, episode.streams[NAME].time)


def test_a_camera_is_an_ordinary_video_that_can_be_left_unread(saved):
    with av.open(saved / f"{NAME}.mp4") as container:
        assert (container.streams.video[0].codec_context.name, container.streams.video[0].frames) == ("h264", 5)
    (saved / f"{NAME}.mp4").unlink()
    assert list(load_episode(saved, cameras=False).streams) == ["wrench"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data[:9000] + bytes(40) + data[9040:], lambda data: b""],
    ids=["cut short", "overwritten", "empty"],
)
def test_a_damaged_video_is_named(saved, damage):
    video = saved / f"{NAME}.mp4"
    video.write_bytes(damage(video.read_bytes()))
    with pytest.raises(DeftouchError, match=r"scene\.mp4 is missing or damaged"):
        load_episode(saved)
