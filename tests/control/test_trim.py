import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deftouch.contact.prompt import Prompt
from deftouch.control.trim import ForceTrim, stroke_length, usual_length
from deftouch.core.pose import Pose

PERIOD, LENGTH = 0.05, 0.1


def lifts(profile, places, forces, feedback=0.0):
    """The trim after each period. With `feedback`, that share of it comes off the next force."""
    trim, found = ForceTrim([Prompt.of_force(np.asarray(profile, float))], LENGTH, PERIOD), []
    for x, force in np.broadcast(places, forces):
        trim.update(Pose.at(np.array([[x, 0.0, 0.0]])), (force - feedback * trim.lift[0]) * np.eye(6)[2:3])
        found.append(trim.lift[0])
    return np.array(found)


def test_it_waits_for_the_stroke_and_then_takes_a_tenth_of_the_error_each_period():
    found = lifts([10, 10], [0.3, 0.3, 0.301, 0.303, 0.304, 0.305], [11, 11, 11, 11, 11, 8])
    assert found == pytest.approx([0, 0, 0, 0.1, 0.2, 0.0])


@given(st.floats(3, 35), st.floats(-0.1, 0.1))
def test_a_steady_error_is_removed_and_the_trim_is_let_go_after_the_stroke(level, error):
    found = lifts([level] * 2, np.arange(180) * 0.00125, level * (1 + error), feedback=0.6)
    assert 0.6 * found[78] == pytest.approx(level * error, abs=0.04)
    assert found[-1] == pytest.approx(0, abs=1e-3)


@given(st.floats(2, 35), st.lists(st.floats(0, 60), min_size=40, max_size=40))
def test_no_reading_moves_it_past_its_limit(level, forces):
    assert np.abs(lifts([level] * 2, np.arange(40) * 0.002, forces)).max() <= max(0.2 * level, 1.5) + 1e-9


@pytest.mark.parametrize("reading", [0.0, 2.0, 4.9, -6.0, -12.0])
def test_it_never_pushes_a_tool_that_is_not_pressed_whatever_it_weighs(reading):
    assert not lifts([10, 20], np.arange(80) * 0.00125, reading).any()


def test_a_step_is_met_at_its_place_whatever_was_brushed_on_the_way():
    brush, stroke = np.linspace(-0.1, -0.085, 10), np.arange(81) * 0.00125
    forces = np.r_[np.full(10, 8), np.zeros(6), np.where(stroke < 0.052, 8, 20)]
    found = lifts(np.repeat([8, 20], 50), np.r_[brush, np.linspace(-0.05, 0, 6), stroke], forces)
    assert np.abs(found[:54]).max() < 1e-9
    assert np.abs(found).max() < 1


@given(st.integers(1, 75), st.integers(1, 4))
def test_a_short_loss_of_contact_does_not_lose_the_place(first, periods):
    stroke = np.arange(81) * 0.00125
    forces = np.where(stroke < 0.052, 25.0, 8.0)
    forces[first : first + periods] = 1.0
    assert np.abs(lifts(np.repeat([25, 8], 50), stroke, forces)).max() < 1


def test_a_strokes_length_counts_the_way_back_and_hardly_a_trackers_noise():
    x = np.r_[np.linspace(0, 0.1, 81), np.linspace(0.1, 0.05, 41)[1:]]
    path, whole = np.outer(x, [1, 0, 0]), slice(0, len(x))
    assert stroke_length(Prompt({"position": path}, whole, whole)) == pytest.approx(0.15)
    noisy = path + np.random.default_rng(0).normal(0, 0.001, path.shape)
    assert stroke_length(Prompt({"position": noisy}, whole, whole)) == pytest.approx(0.15, rel=0.1)


def test_only_strokes_of_one_length_have_a_usual_one():
    assert usual_length([0.3, *np.linspace(0.095, 0.105, 19), 0.01]) == pytest.approx(0.1)
    assert (usual_length(np.linspace(0.05, 0.15, 20)), usual_length([0.0, 0.0])) == (None, None)
