from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deftouch
from deftouch.contact.stroke import share_in_band
from deftouch.evaluation.ablations import FORCE_FIELDS, SENSE_ABLATIONS, exchanged
from deftouch.evaluation.held_out import verdicts
from deftouch.evaluation.intervals import wilson_interval
from deftouch.evaluation.results import Result
from deftouch.sim.tasks.wipe import WipeTask

ROW = {"success": True, "cause": "", "time_s": 1.0, "timed_out": False, "peak_force_n": 1.0, "penetration_mm": 0.0}


def test_the_band_is_one_standard_deviation_around_the_prompts_mean():
    assert share_in_band(np.array([8.0, 12.0]), np.array([7.9, 8.1, 11.9, 12.1, 10.0])) == 0.6
    assert share_in_band(np.full(5, 0.1 + 0.2), np.full(5, 0.3)) is None


def test_the_band_score_needs_a_success_and_half_the_stroke_in_the_band():
    cases = [(5, 0.5, True), (5, 0.49, True), (20, 0.9, False), (20, 0.9, True), (10, 1.0, True)]
    rows = [
        ROW | {"prompt_force_n": force, "force_mae_n": 0.0, "share_in_band": share, "success": success}
        for force, share, success in cases
    ]
    assert Result(rows, {}).summary()["force_band"] == {
        "light": {"successes": 1, "episodes": 2},
        "heavy": {"successes": 2, "episodes": 3},
    }


def test_a_knob_that_hardly_moves_has_not_gone_the_prompted_way():
    angles = [(90, 40), (-90, -100), (90, -90), (90, 2)]
    summary = Result([ROW | {"prompt_angle_deg": asked, "turned_deg": got} for asked, got in angles], {}).summary()
    assert summary["prompted_way"] == {"successes": 2, "episodes": 4}
    assert summary["angle_error_deg"] == (50 + 10 + 180 + 88) / 4


@given(st.integers(2, 300))
def test_an_exchange_leaves_no_trial_with_its_own(count):
    assert sorted(exchanged(count)) == list(range(count))
    assert (exchanged(count) != np.arange(count)).all()


@pytest.mark.parametrize("name", ["zero_force", "shuffle_force"])
def test_a_force_ablation_reaches_every_force_reading_and_spares_the_guards_copy(exact_rig, name):
    seen = exact_rig("fast", WipeTask(), 2).observe()
    seen = replace(
        seen, **{field: np.random.default_rng(0).random(getattr(seen, field).shape) for field in FORCE_FIELDS}
    )
    before = {field: getattr(seen, field).copy() for field in FORCE_FIELDS}
    altered = SENSE_ABLATIONS[name](seen)
    for field, reading in before.items():
        assert np.array_equal(getattr(altered, field), reading[::-1] * (name == "shuffle_force"))
        assert np.array_equal(getattr(seen, field), reading)


def test_a_verdict_needs_clearly_fewer_successes_or_a_clearly_larger_error():
    def answers(zero_force, swap_prompt):
        lines = {
            "as_trained": (35, 1.0),
            "zero_force": zero_force,
            "shuffle_force": (35, 1.0),
            "swap_prompt": swap_prompt,
        }
        return verdicts(
            {name: {"ci95": wilson_interval(won, 36), "force_error_n": n} for name, (won, n) in lines.items()}
        )

    assert answers((10, 1.0), (36, 4.0)) == {"uses_force": True, "follows_prompt": True}
    assert answers((32, 1.9), (35, 1.0)) == {"uses_force": False, "follows_prompt": False}


def test_a_users_own_policy_is_scored_against_the_prompt_that_is_given(tmp_path):
    class Own:
        def __init__(self, policy):
            self.reset, self.act = policy.reset, policy.act

    deftouch.collect("turn", tmp_path / "data", episodes=1)
    own = Own(deftouch.load("turn").prompted(deftouch.read(tmp_path / "data/000000")))
    assert deftouch.evaluate(own, "turn", prompt=tmp_path / "data/000000", episodes=2).successes == 2
    assert "quarter of a turn" in deftouch.evaluate(own, "turn", episodes=1).notes[0]
