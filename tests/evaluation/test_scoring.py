from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import binomtest

import deftouch
from deftouch.evaluation import protocol
from deftouch.evaluation.intervals import wilson_interval
from deftouch.evaluation.results import Result
from deftouch.sim.tasks.assembly import AssemblyTask


@pytest.mark.parametrize(("successes", "trials", "interval"), [(13, 20, (0.433, 0.819)), (0, 20, (0.0, 0.161))])
def test_wilson_intervals_match_cormas_table_3(successes, trials, interval):
    assert_allclose(wilson_interval(successes, trials), interval, atol=5e-4)


@given(st.integers(0, 500), st.integers(1, 500))
def test_wilson_intervals_match_scipy(successes, others):
    expected = binomtest(successes, successes + others).proportion_ci(method="wilson")
    assert_allclose(wilson_interval(successes, successes + others), expected, atol=1e-12)


def test_a_seated_peg_still_fails_on_force_overlap_or_a_tripped_guard(exact_rig):
    depths = [-0.0241, -0.0239, -0.025, -0.025, -0.025, -0.027]
    rig = exact_rig("fine", AssemblyTask(), count=6, start=np.outer(depths, [0, 0, 1]))
    rig.peak_force[2], rig.overlap[3] = 40.1, 1.1e-4
    causes = rig.failure_causes(np.array(["", "", "", "", "bad_action", ""], object))
    assert causes.tolist() == ["", "not_seated", "over_force", "penetration", "bad_action", "too_deep"]


@pytest.mark.usefixtures("kept_references")
@pytest.mark.parametrize("task", ["peg", "wipe"])
def test_results_do_not_depend_on_the_batch_size(monkeypatch, task):
    def run():
        trials = deftouch.evaluate(task, rig="fast", episodes=6, seed=2, object="A" if task == "wipe" else None).trials
        return [[trial["time_s"], trial["peak_force_n"], trial.get("prompt_force_n", 0)] for trial in trials]

    together = run()
    monkeypatch.setattr(protocol, "BATCH_SIZE", 4)
    assert_allclose(run(), together, rtol=0.02)


def test_the_protocol_has_four_references_an_object_in_scenes_of_their_own():
    result = deftouch.evaluate("wipe", episodes=15, rig="fast", height_offset_mm=20, record=True)
    assert [trial["object"] for trial in result.trials] == list("ABC") * 5
    assert len({(trial["object"], trial["prompt_force_n"]) for trial in result.trials}) == 12
    lowest = [recording.streams["pose"].values[:, 2].min() for recording in result.recordings]
    assert 0.012 < np.median(lowest) < 0.022


def test_a_policy_is_judged_on_the_truth_and_not_on_its_own_word():
    class Boastful:
        def reset(self, count):
            self.policy = deftouch.load("peg")
            self.policy.reset(count)

        def act(self, observation):
            return replace(self.policy.act(observation), done=observation.pose.position[:, 2] < -0.01)

    assert deftouch.evaluate(Boastful(), "peg", episodes=3).summary()["failures"] == {"not_seated": 3}


def test_trials_of_several_tasks_add_up_whichever_scores_each_has():
    shared = {"success": True, "cause": "", "time_s": 1.0, "timed_out": False, "peak_force_n": 9.0}
    probed = {"insertion_verified": True, "doubt": "", "probe_time_s": 1}
    scores = [{}, {"executed_force_n": 3.0}, {"executed_force_n": 5.0, "prompt_force_n": 7.0}, probed]
    summary = Result([shared | one for one in scores], {}).summary()
    assert (summary["force_error_n"], summary["verified"]) == (2.0, 1)


def test_no_trials_have_no_summary():
    with pytest.raises(deftouch.DeftouchError, match="No trial"):
        Result([], {}).summary()


@pytest.mark.parametrize("ablate", ["zero_context", "true_context", "blank_images", "shuffle_force", "luck"])
def test_an_impossible_ablation_is_refused_before_anything_is_simulated(monkeypatch, ablate):
    monkeypatch.delattr("deftouch.workflows.evaluate.scripted_prompts")
    with pytest.raises(deftouch.DeftouchError):
        deftouch.evaluate("wipe", episodes=1, ablate=ablate)


def test_collecting_gives_up_on_a_demonstrator_that_never_succeeds(monkeypatch, tmp_path):
    monkeypatch.setattr("deftouch.workflows.collect._demonstrate", lambda *_: [])
    with pytest.raises(deftouch.DeftouchError, match="no pair of successes in 100 attempts"):
        deftouch.collect("wipe", tmp_path, episodes=4)
