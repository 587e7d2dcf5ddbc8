import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deftouch.contact.grasp import GraspBaseline
from deftouch.contact.payload import Compensator
from deftouch.contact.regimes import REGIMES, label_regimes
from deftouch.contact.resampling import average_evenly, hybrid_sample
from deftouch.contact.stroke import contact_runs, profile_error, stroke_within
from deftouch.core.episode import Stream
from deftouch.core.pose import Pose

ONE = np.array([0])


def test_regimes_follow_a_touch_a_slide_and_a_jam():
    force = np.array([[0, 0, 0.2]] + [[4, 0, 6]] * 4 + [[0.5, 0, 9]] + [[0, 0, 0]] + [[0, 0, 9]])
    expected = [
        "free",
        "first_contact",
        "first_contact",
        "guided_slide",
        "guided_slide",
        "jam",
        "free",
        "first_contact",
    ]
    assert [REGIMES[label] for label in label_regimes(force, 0.1)] == expected


def test_weight_and_bias_are_removed_however_the_tool_is_turned():
    # 1 kg hangs 0.1 m below a sensor that is 0.2 m above the tool centre point.
    compensator = Compensator(Pose.at([0, 0, 0.2]), 1.0, np.array([0, 0, 0.1]), 1)
    bias = np.array([1.0, -2.0, 3.0, 0.1, 0.2, 0.3])
    compensator.tare(ONE, (bias + np.array([0, 0, -9.81, 0, 0, 0]))[None, None], np.array([[0.0, 0.0, 1.0]]))
    on_its_side = bias + np.array([-9.81, 0, 0, 0, 0.981, 0])
    pushed_along_y = np.array([0, 5.0, 0, 1.0, 0, 0])
    found = compensator.compensate(ONE, (on_its_side + pushed_along_y)[None, None], np.array([[1.0, 0.0, 0.0]]))
    assert_allclose(found[0, 0], [0, 5, 0, 0, 0, 0], atol=1e-12)


def test_the_grasp_baseline_latches_once_the_fingers_rest_and_clears_when_they_open():
    baseline = GraspBaseline(1, 0.05)

    def read(value, opening, closing=True):
        return baseline.remove(ONE, np.full((1, 2, 6), value), np.array([opening]), np.array([closing]))[0, 0, 0]

    assert [read(0.1, 0.05) for _ in range(9)] == [0.0] * 9, "fingers that are slow to start have not settled"
    assert [read(30.0, 0.04), *(read(60.0, 0.03) for _ in range(6))] == [0.0] * 7
    assert read(65.0, 0.029) == 5.0
    assert read(20.0, 0.035, closing=False) == 0.0


def test_averaging_weighs_by_time_and_does_not_alias():
    crowded = Stream(np.array([0, 0.01, 0.02, 0.4, 0.6, 1.0]), np.array([[0.0], [0], [0], [0], [4], [4]]))
    assert_allclose(average_evenly(crowded, 1.0), [[2.0]])
    coarsely_stamped = Stream(np.array([0, 0, 0, 0, 1.0]), np.array([[0.0], [0], [8], [0], [0]]))
    assert_allclose(average_evenly(coarsely_stamped, 1.0), [[2.0]])
    time = np.arange(2001) / 1000
    assert np.abs(average_evenly(Stream(time, np.cos(2 * np.pi * 20 * time)[:, None]), 0.05)).max() < 1e-6


def test_hybrid_sampling_keeps_a_spike_that_even_sampling_misses():
    wrench = np.zeros((1000, 6))
    wrench[333, 2] = 9.0
    assert 333 not in hybrid_sample(wrench, 8, 0)
    assert 333 in hybrid_sample(wrench, 7, 1)


@given(st.integers(1, 300), st.integers(0, 99))
def test_hybrid_sampling_gives_ordered_frames_from_end_to_end(frames, seed):
    chosen = hybrid_sample(np.random.default_rng(seed).normal(size=(frames, 12)).round(), 16, 16)
    assert (len(chosen), chosen[0], chosen[-1]) == (32, 0, frames - 1)
    assert (np.diff(chosen) >= 0).all()
    assert len(set(chosen)) == min(frames, 32)


def test_contacts_bridge_short_breaks_and_come_longest_first():
    magnitude = np.repeat([5.0, 0, 5, 0, 5], [4, 20, 10, 2, 10])
    assert contact_runs(magnitude, 0.05) == [slice(24, 46), slice(0, 4)]


def test_a_stroke_starts_when_the_tool_moves_along_the_surface():
    position = np.array(
        [[0, 0, 0.01], [0, 0, 0], [0, 0, -0.005], [0.001, 0, -0.005], [0.003, 0, -0.005], [0.005, 0, 0]]
    )
    assert stroke_within(slice(1, 6), position) == slice(4, 6)


def test_profiles_are_compared_over_normalised_time():
    assert_allclose(profile_error(np.linspace(0, 10, 7), np.linspace(2, 12, 500)), 2.0)
