import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from deftouch.contact.understanding import understand_prompt
from deftouch.core.episode import Stream
from deftouch.core.errors import PromptError
from deftouch.data.read import read

TIME = np.arange(600) / 100
PRESS = np.interp(TIME, [1.0, 1.3, 4.7, 5.0], [0, 1, 1, 0])


def understand(recording):
    return understand_prompt(recording, "wipe", 0.05)


@given(st.integers(0, 999), st.floats(2, 35))
def test_the_sensors_frame_does_not_matter(force_log, seed, force):
    axis = Rotation.random(rng=seed).apply([0, 0, 1])
    prompt = understand(force_log(force * PRESS, axis=axis))
    assert_allclose(prompt.force.mean(), force, rtol=0.02)
    assert_allclose(prompt.frames["wrench"][:, [0, 1, 3, 4, 5]], 0.0)
    assert any("pressing direction" in note and f"{axis[0]:+.2f}" in note for note in prompt.notes)


@pytest.mark.parametrize("offset", [(0, 0, 1.0), (0, 0, 2.5), (0, 0, -2.5), (6.0, 0, 0), (0, 0, -8.0)])
def test_an_offset_seen_at_rest_is_not_force(force_log, offset):
    prompt = understand(force_log(np.outer(10 * PRESS, [0, 0, 1]) + offset))
    assert_allclose(prompt.force.mean(), 10.0, rtol=0.02)


@pytest.mark.parametrize(
    "force",
    [np.full(600, 3.0), np.full(600, 20.0), 4 + 3 * TIME, 25 - 3 * TIME, np.where(TIME < 3, 3.0, 12.0), 2 + 3 * TIME],
)
def test_a_recording_that_begins_in_contact_is_not_tared(force_log, force):
    assert_allclose(understand(force_log(force)).force.mean(), force.mean(), rtol=0.04)


@pytest.mark.parametrize(
    ("force", "reason"),
    [
        (np.random.default_rng(0).normal(0, 0.2, (600, 3)), "no contact"),
        (np.where(np.abs(TIME - 3) < 0.1, 10.0, 0.0), "no contact"),
        (np.full(20, 10.0), "lasts 0.19 s"),
        (10 * np.c_[np.cos(2 * TIME), np.sin(2 * TIME), 0 * TIME], "no dominant direction"),
        (np.full(600, 2.0), "no contact"),
        (8 + 10 * PRESS, "weight, bias or contact"),
        (2.8 + 7 * PRESS, "weight, bias or contact"),
        (np.where(TIME < 2, 2.0, 12.0), "weight, bias or contact"),
        (-8 + 3 * PRESS, "weight, bias or contact"),
        (8 + 15 * (np.abs(TIME - 3) < 0.4), "weight, bias or contact"),
        (np.where(TIME < 3, 10, np.nan), "not finite"),
    ],
)
def test_refusals_give_the_reason(force_log, force, reason):
    with pytest.raises(PromptError, match=reason):
        understand(force_log(force))


@pytest.mark.parametrize("offset", [(0, 0, 1.0), (0, 0, -4.0), (5.0, 0, 0)])
def test_a_clear_offset_is_removed_from_a_recording_that_stops_in_contact(force_log, offset):
    prompt = understand(force_log((np.outer(10 * PRESS, [0, 0, 1]) + offset)[:400]))
    assert_allclose(prompt.force.mean(), 10.0, rtol=0.02)


def test_friction_and_wander_on_a_steady_press_are_not_taken_for_the_only_contact(force_log):
    for force in (np.c_[4 * PRESS, 0 * TIME, 10 + 0 * TIME], 10 + 1.5 * np.sin(np.pi * TIME / 1.5) ** 3):
        assert_allclose(understand(force_log(force)).force.mean(), 10.2, rtol=0.04)


def test_a_steady_load_on_a_tool_that_stands_still_is_refused(force_log):
    recording = force_log(np.full(600, 8.0))
    recording.streams["position"] = Stream(TIME, np.random.default_rng(0).normal(0, 2e-5, (600, 3)))
    with pytest.raises(PromptError, match="weight, bias or contact"):
        understand(recording)


@pytest.mark.parametrize("noise", [0.0, 0.05, 0.8])
@pytest.mark.parametrize("travel", [None, 0.3])
def test_a_load_that_may_be_a_weight_is_refused_until_the_user_says_which(force_log, noise, travel):
    recording = force_log(np.random.default_rng(0).normal([12, 3, 16], noise, (600, 3)))
    if travel:
        recording.streams["position"] = Stream(TIME, np.outer(TIME / 6, [travel, 0, 0]))
    with pytest.raises(PromptError, match='first_load = "contact"'):
        understand(recording)
    recording.labels["first_load"] = "contact"
    assert_allclose(understand(recording).force.mean(), 20.2, rtol=0.02)
    recording.labels["first_load"] = "offset"
    with pytest.raises(PromptError, match="no contact"):
        understand(recording)


def test_a_stated_offset_is_removed_however_large(force_log):
    recording = force_log(np.outer(30 + 10 * PRESS, [0, 0, 1]))
    recording.labels["first_load"] = "offset"
    assert_allclose(understand(recording).force.mean(), 10.0, rtol=0.02)


def test_the_real_hanging_weight_is_no_prompt(real_data):
    with pytest.raises(PromptError, match="weight, bias or contact"):
        understand(read(real_data / "robotiq-hanging-weight"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_short_light_phase_is_kept(force_log, order):
    force = np.where(TIME < 5.2, 20.0, 5.0)[::order]
    assert_allclose(understand(force_log(force)).force.mean(), force.mean(), rtol=0.01)


def test_real_people_are_read_at_the_force_that_they_pressed_with(real_data):
    paths = sorted(real_data.glob("kuleuven-contour-peg/contour/*.dat"))
    assert paths
    for path in paths:
        table = np.loadtxt(path, skiprows=1)
        mean = np.trapezoid(np.linalg.norm(table[:, 8:11], axis=1), table[:, 0]) / table[-1, 0]
        assert_allclose(understand(read(path)).force.mean(), mean, rtol=0.04)


def turning_log(force_log, degrees, press=8.0, axis=(0, 0, 1), mounting=0):
    """The hand passes through `degrees` at an even pace between 1.5 s and 4.5 s."""
    angles = np.radians(np.interp(TIME, np.linspace(1.5, 4.5, len(degrees)), degrees))
    rotations = Rotation.from_rotvec(np.outer(angles, axis)) * Rotation.random(rng=mounting)
    recording = force_log(press * PRESS + 0.8)
    recording.streams["pose"] = Stream(TIME, np.c_[np.zeros((600, 3)), rotations.as_quat(scalar_first=True)])
    return recording


@given(st.integers(0, 999), st.floats(40, 400), st.sampled_from([-1, 1]), st.floats(0, 15))
def test_a_logged_turn_gives_its_angle_however_the_tool_is_mounted(force_log, mounting, degrees, way, press):
    prompt = understand_prompt(turning_log(force_log, [20, 20 + way * degrees], press, mounting=mounting), "turn", 0.05)
    assert_allclose([np.degrees(prompt.angle), prompt.demands["turning_force_n"]], [way * degrees, press], atol=0.05)
    assert f"degrees {'anticlockwise' if way > 0 else 'clockwise'}" in prompt.notes[0]


@pytest.mark.parametrize(
    ("degrees", "axis", "reason"),
    [
        ([0, 90, 0], (0, 0, 1), "both ways"),
        ([0, 90, 0, 90], (0, 0, 1), "both ways"),
        ([0, 40, -60], (0, 0, 1), "both ways"),
        ([0, 3], (0, 0, 1), "no turn"),
        ([0, 90], (0.6, 0, 0.8), "z axis"),
    ],
)
def test_a_logged_turn_that_could_mean_two_things_is_refused(force_log, degrees, axis, reason):
    with pytest.raises(PromptError, match=reason):
        understand_prompt(turning_log(force_log, degrees, axis=axis), "turn", 0.05)


@pytest.mark.parametrize(
    ("degrees", "torques", "turned"),
    [([0, 40, 130], [0, 0.3], 90), ([0, -90, 0, -90], [0.3, 0, 0.3], -180), ([0, 20, 100], [0.5, 0.04], 100)],
)
@pytest.mark.parametrize("bias", [0.0, 0.05, -0.08])
def test_turning_that_the_torque_shows_to_be_in_free_air_does_not_count(force_log, degrees, torques, turned, bias):
    recording = turning_log(force_log, degrees)
    recording.streams["wrench"].values[150:450, 5] = np.repeat(torques, 300 // len(torques))
    recording.streams["wrench"].values[:, 5] += bias
    assert_allclose(np.degrees(understand_prompt(recording, "turn", 0.05).angle), turned, atol=4.6)  # One period.


@pytest.mark.parametrize("press", [0.0, 6.0])
def test_what_a_turning_hand_reads_aloft_is_not_pressing(force_log, press):
    recording = turning_log(force_log, [0, 90], press)
    recording.streams["wrench"].values[:, 2] += 9.0
    recording.streams["pose"].values[:, 2] = np.interp(TIME, [0, 1, 5, 6], [0.05, 0, 0, 0.05])
    assert_allclose(understand_prompt(recording, "turn", 0.05).demands["turning_force_n"], press, atol=0.01)


@pytest.mark.parametrize(
    "levels", [(0, 9, 9, 9, 0, 20, 0), (0, 4, 4, 20, 0), (0, 20, 0, -28, -28, 0), (0, 20, -28, -28, 0), (0, -20, 28, 0)]
)
def test_a_plug_is_seated_by_the_hardest_push_and_not_by_the_search_or_the_unplugging(force_log, levels):
    assert_allclose(understand_prompt(force_log(np.repeat(levels, 100)), "plug", 0.05).force, 20.0, atol=0.01)
