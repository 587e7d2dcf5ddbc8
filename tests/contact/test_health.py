import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from deftouch import Episode, Stream
from deftouch.contact.feel import feel_of
from deftouch.contact.health import health_warnings

TIME = np.arange(10_000) / 500
PRESS = np.interp(TIME, [0.5, 0.51, 15, 15.5], [0, 1, 1, 0])


def sound():
    noise = np.random.default_rng(0).normal(0, [0.1] * 3 + [0.005] * 3, (len(TIME), 6))
    return noise + np.outer(PRESS * (10 + 3 * np.sin(TIME)), [0.3, 0.4, 1.2, 0, 0, 0])


def flags(wrench, time=TIME, **streams):
    episode = Episode({"wrench": Stream(time, wrench)} | {name: Stream(time, one) for name, one in streams.items()})
    return [warning.split(":")[0] for warning in health_warnings(episode, feel_of(episode))]


def test_a_sound_recording_has_no_flags_even_if_coarse_or_logged_faster_than_it_is_read():
    assert flags(sound()) == flags(sound()[::10].repeat(10, axis=0)) == flags(sound().round(2)) == []
    assert flags(sound() * (PRESS > 0)[:, None]) == []
    assert "Frozen channel" not in flags(sound().round(0) * [1, 1, 1, 0, 0, 0])


def test_each_fault_gives_its_own_flag():
    kept, frozen, dead = np.abs(TIME - 5) > 0.1, sound(), sound()
    frozen[2000:2500, 1], dead[:, 3] = frozen[2000, 1], 0.0
    assert flags(sound()[kept], TIME[kept]) == ["Gaps"]
    assert flags(sound().clip(max=14.0)) == ["Saturation"]
    assert flags(frozen) == flags(dead) == ["Frozen channel"]
    assert flags(sound() + np.outer(TIME / 10, np.eye(6)[0])) == ["Drift"]
    assert flags(sound(), position=np.outer(np.where(np.abs(TIME - 5) < 1, 4, TIME), [0.02, 0, 0])) == [
        "Frozen channel"
    ]
    noisy = sound() + np.random.default_rng(1).normal(0, 1.0, (len(TIME), 6))
    assert flags(noisy - 3 * np.eye(6)[2]) == ["Uncompensated weight or bias"]
    assert flags(sound() - 6 * np.eye(6)[2]) == ["Uncompensated weight or bias"]
    assert flags(np.roll(sound(), 1000, axis=0), position=np.zeros((len(TIME), 3))) == ["Idle start"]


def test_a_weight_that_follows_the_tilt_is_weighed():
    tilt = Rotation.from_rotvec(np.outer(np.sin(TIME), [0.7, 0, 0]))
    wrench = np.c_[tilt.inv().apply([0, 0, -12.0]), np.zeros((len(TIME), 3))] + sound() * (TIME < 6)[:, None]
    pose = np.c_[np.zeros((len(TIME), 3)), tilt.as_quat(scalar_first=True)]
    episode = Episode({"wrench": Stream(TIME, wrench), "pose": Stream(TIME, pose)})
    assert "a weight of 12.0 N" in health_warnings(episode, feel_of(episode))[-1]


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0), (2, 0, 1)])
def test_the_onset_and_its_features_are_those_worked_by_hand(axes):
    feel = feel_of(Episode({"wrench": Stream(TIME, sound()[:, [*axes, 3, 4, 5]])}))
    time, features = feel.onset_features()
    assert_allclose(feel.time[feel.onset], 0.5, atol=0.03)
    assert_allclose(1 - feel.regime_shares["free"], 15 / 20, atol=0.01)
    assert_allclose(features["lateral_ratio"][time > 0.2], 5 / 13, atol=0.01)
    assert_allclose(features["direction"][time > 0.2], 53.13, atol=2)
    assert abs(time[features["normalised_rate"].argmax()]) < 0.05


def test_a_swaying_weight_is_contact_only_until_the_user_says_that_it_is_none():
    episode = Episode(
        {"wrench": Stream(TIME, np.outer(20 + 1.5 * np.sin(3 * TIME), [0.6, 0, 0.8, 0, 0, 0]) + sound() / 9)}
    )
    assert (feel_of(episode).regime_shares["free"], round(feel_of(episode).unclear)) == (0, 21)
    episode.labels["first_load"] = "offset"
    assert feel_of(episode).regime_shares["free"] == 1


def test_a_slick_slide_is_no_jam_where_the_position_shows_it():
    wrench = Stream(TIME, sound() * [0.1, 0.1, 1, 1, 1, 1])
    for speed, regime in ((0.0, "jam"), (0.02, "guided_slide")):
        position = Stream(TIME, np.outer(TIME, [speed, 0, 0]))
        assert feel_of(Episode({"wrench": wrench, "position": position})).regime_shares[regime] > 0.7
