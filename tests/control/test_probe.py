"""The probe, at sizes that CI can afford. results/ has the full-size figures."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import deftouch
from deftouch.control.moves import Mover, X, Z
from deftouch.control.probe import Touches, verify
from deftouch.sim.tasks.assembly import FAULTS, AssemblyTask


@pytest.mark.parametrize("name", ["fine", "arm"])
def test_a_push_ends_at_its_force_whatever_the_gains_and_the_dead_zone(exact_rig, name):
    task, scales = AssemblyTask(), np.array([[0.71], [1.41], [1.41]])
    rig = exact_rig(name, task, 3, 0.05, start=[0.012, 0, 0.002], gain_scale=scales, dead_zone=[[5], [0], [5]])
    mover = Mover(rig, task.control)
    assert mover.push(np.array([True, True, False]), Z, -0.001, 15.0).tolist() == [True, True, False]
    assert_allclose(rig.contact_force[:, 2], [15, 15, 0], atol=3.0)
    assert not mover.push(np.array([False, False, True]), X, 0.015, 5.0).any()
    assert 0.015 < mover.position[2, X] < 0.017


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("policy", "rig"), [("peg", "fine"), ("peg", "arm"), ("gear", "fine"), ("nut", "fine")])
def test_no_failure_is_verified(policy, rig, fault):
    episodes = 4 if policy == "peg" else 2
    summary = deftouch.evaluate(policy, rig=rig, fault=fault, episodes=episodes, seed=7).summary()
    assert summary["successes"] <= (episodes - 1 if fault == "slipped" else 0)
    assert summary["verified_failures"] == 0


@pytest.mark.parametrize("policy", ["peg", "gear"])
def test_a_part_that_never_touched_the_rim_is_verified_and_left_seated(policy):
    summary = deftouch.evaluate(policy, noise_mm=0, episodes=4, seed=7).summary()
    assert (summary["successes"], summary["verified"]) == (4, 4)


@pytest.mark.slow
def test_the_top_of_a_gears_shaft_is_not_taken_for_its_neighbours_teeth():
    summary = deftouch.evaluate("gear", height_offset_mm=-7, fault="blocked", episodes=12, seed=7).summary()
    assert summary["verified"] == 0


def test_a_policy_that_stops_short_is_neither_verified_nor_helped():
    class Early:
        def reset(self, count):
            self.policy = deftouch.load("peg")
            self.policy.reset(count)

        def act(self, observation):
            return replace(self.policy.act(observation), done=observation.pose.position[:, 2] < -0.018)

    summary = deftouch.evaluate(Early(), "peg", episodes=3).summary()
    assert (summary["failures"], summary["doubts"]) == ({"not_seated": 3}, {"gives_way": 3})


@pytest.mark.parametrize("task", ["peg", "nut"])
@pytest.mark.parametrize(("height", "done"), [(np.nan, False), (0.01, True)])
def test_a_trial_that_ends_at_once_is_not_verified(task, height, done):
    class Brief:
        def reset(self, count):
            pass

        def act(self, observation):
            return deftouch.Action(deftouch.Pose.at([[0, 0, height]]), np.ones(1), np.array([done]))

    summary = deftouch.evaluate(Brief(), task, episodes=1).summary()
    assert (summary["successes"], summary["verified"]) == (0, 0)


@pytest.mark.parametrize(("strike", "doubt"), [(30.0, ""), (38.0, "forced")])
def test_a_strike_that_read_near_the_limit_is_doubted(exact_rig, strike, doubt):
    task, touches, everyone = AssemblyTask(), Touches(), np.ones(1, bool)
    rig = exact_rig("fine", task, start=[0, 0, -0.0245])
    Mover(rig, task.control, touches).push(everyone, Z, -0.03, 5.0)
    touches.record(replace(rig.observe(), peak_force=np.array([strike])), None, None, everyone)
    assert verify(rig, task.control, task.geometry.fit, touches, everyone).doubt.tolist() == [doubt]


def test_a_nut_is_verified_only_from_over_half_a_turn(exact_rig):
    task, goals = AssemblyTask("nut"), np.array([0.1, 0.3, 0.48, 0.7])
    rig = exact_rig("fine", task, count=4, start=[0, 0, 0.001], start_yaw=task.kind.start_yaw, socket_yaw=2.1)
    touches, everyone = Touches(), np.ones(4, bool)
    mover = Mover(rig, task.control, touches)
    mover.push(everyone, Z, -0.006, 5.0)
    fit = task.geometry.fit
    mover.turn(everyone, -np.radians(595), press=5.0, until_below=-fit.depth - (goals - 0.5) * fit.pitch)
    assert_allclose(rig.stage.turns_engaged(), goals, atol=0.04)
    verdict = verify(rig, task.control, fit, touches, everyone)
    assert verdict.insertion_verified.tolist() == [False, False, False, True]
    assert_allclose(rig.stage.turns_engaged()[3], 0.7, atol=0.05)


def test_a_nut_that_jams_does_not_set_the_arm_ringing():
    trials = deftouch.evaluate("nut", rig="arm", fault="blocked", episodes=3, seed=7).trials
    assert max(trial["peak_force_n"] for trial in trials) < 40
