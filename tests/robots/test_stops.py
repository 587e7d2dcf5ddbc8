"""Every fault, in mid-contact, on an injected clock."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from actors import Press
from stand_ins import ARMS, connected

import deftouch
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.data.journal import Journal
from deftouch.evaluation.causes import CAUSES
from deftouch.sim.world import World

WITHIN = 0.05


def each_tick(change):
    """Spoils the world's readings from the cue on."""

    def start(robot, bench, action, monkeypatch):
        first = bench.world.wrench.copy()
        bench.on_tick.insert(0, lambda: change(bench.world, first))

    return start


def silence(robot, bench, action, monkeypatch):
    del bench.on_tick[0]


def jump(shift, turn):
    def start(robot, bench, action, monkeypatch):
        true = World.flange.fget
        monkeypatch.setattr(World, "flange", property(lambda world: true(world) @ Pose.at(shift, turn)))

    return start


def answer(**changes):
    return lambda robot, bench, action, monkeypatch: replace(action, **changes)


def controller_error(code):
    return lambda robot, bench, action, monkeypatch: setattr(bench, "fault", code)


def full_disk(robot, bench, action, monkeypatch):
    def fail(self):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Journal, "_batches", fail)
    threading.Event().wait(0.5)


FAULTS = {
    "NaN action": ("xarm", "bad_action", answer(setpoint=Pose.at([[np.nan, 0, 0]]))),
    "wild action": ("xarm", "bad_action", answer(setpoint=Pose.at([[0, 0, -1.0]]))),
    "NaN ahead": ("xarm", "bad_action", answer(ahead=np.full((1, 4, 8), np.nan))),
    "misshapen action": ("xarm", "bad_action", answer(grip=np.ones(3))),
    "NaN grip": ("xarm", "bad_action", answer(grip=np.array([np.nan]))),
    "notes of text": ("xarm", "bad_action", answer(notes={"mood": ["calm"]})),
    "a note in a stream's place": ("xarm", "bad_action", answer(notes={"wrench": np.zeros(1)})),
    "dead policy": ("xarm", "policy_failed", lambda *_: 1 / 0),
    "over-force": ("xarm", "over_force", lambda robot, bench, *_: bench.world.push_tool(np.array([45.0, 0, 0]))),
    "frozen sensor": ("xarm", "sensor_frozen", each_tick(lambda world, first: setattr(world, "wrench", first))),
    "NaN force": ("ur", "bad_reading", each_tick(lambda world, first: setattr(world, "wrench", first * np.nan))),
    "silent sensor": ("marvin", "sensor_silent", silence),
    "saturated sensor": ("xarm", "sensor_saturated", each_tick(lambda world, first: world.wrench.put(3, 8.0))),
    "pose jump": ("ur", "pose_jump", jump([0.005, 0, 0], [0, 0, 0])),
    "turn jump": ("xarm", "pose_jump", jump([0, 0, 0], [0, 0, 0.1])),
    "cancelled": ("ur", "cancelled", lambda robot, *_: robot.cancel()),
}


def run_into(fault, robot, bench, monkeypatch):
    """The outcome, and the true force at each tick from the cue on."""
    forces = []

    def cue(action):
        if forces:
            return None
        rig = bench.world.rig
        forces.append(0.0)
        bench.on_tick.append(lambda: forces.append(np.linalg.norm(rig.sensor("contact", rig.batch.sensordata))))
        return fault(robot, bench, action, monkeypatch)

    outcome = robot.run(Press(cue), task="peg")
    return outcome, forces[1:]


def require_logged(outcome, cause):
    episode = deftouch.read(outcome.episode)
    assert (outcome.success, outcome.cause, outcome.stopped) == (False, cause, True)
    assert episode.labels["stop"]["cause"] == episode.labels["result"]["cause"] == cause in CAUSES
    assert "warnings" not in episode.labels
    assert np.diff(episode.streams["pose"].time).max() < 0.006
    return episode


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_stops_in_time_relieves_the_contact_and_latches(name, tmp_path, monkeypatch):
    arm, cause, fault = FAULTS[name]
    with connected(arm, tmp_path, "range_nm = 8\n", seed=100) as (robot, bench):
        cued = []
        outcome, forces = run_into(lambda *a: cued.append(bench.ticks) or fault(*a), robot, bench, monkeypatch)
        episode = require_logged(outcome, cause)
        poses = episode.streams["pose"].time
        assert episode.labels["stop"]["time_s"] - poses[cued[0] - bench.ticks - 1] <= WITHIN
        if name != "over-force":  # There, the push goes on.
            assert max(forces) < 14
            assert forces[-1] < 2
        assert bench.world.closed
        assert robot.stopped == cause
        with pytest.raises(DeftouchError, match="until it is reset"):
            robot.run(Press(), task="peg")
        assert robot.result.summary()["failures"] == {cause: 1}


@pytest.mark.parametrize("arm", ARMS)
def test_an_arm_fault_halts_at_once_and_a_reset_lets_it_work_again(arm, tmp_path, monkeypatch):
    with connected(arm, tmp_path, seed=100) as (robot, bench):
        outcome, forces = run_into(controller_error(31), robot, bench, monkeypatch)
        episode = require_logged(outcome, "arm_fault")
        assert episode.labels["stop"]["time_s"] - episode.streams["goal"].time[-1] < 0.011
        assert max(forces) < 14
        bench.fault *= arm != "ur"  # Someone unlocks it at the pendant.
        robot.reset()
        assert robot.run(Press(lambda action: replace(action, done=~action.done)), task="peg").cause == "missed_hole"
        assert not robot.stopped


def test_a_slow_policy_has_its_actions_dropped_and_is_stopped_at_the_timeout(tmp_path):
    def dawdle(action):
        bench.clock.sleep_until(bench.clock.now() + 0.07)

    with connected("xarm", tmp_path, seed=100) as (robot, bench):
        outcome = robot.run(Press(dawdle), task="peg")
    episode = require_logged(outcome, "policy_silent")
    last_in_time = episode.streams["command"].time[episode.streams["inference_ms"].values < 1][-1]
    assert episode.labels["stop"]["time_s"] - last_in_time == pytest.approx(0.2, abs=0.011)
    assert outcome.row["late_actions"] == 2
    assert np.linalg.norm(episode.streams["wrench"].values[-1, :3]) < 2


def test_a_slow_policy_that_sends_chunks_keeps_the_arm_moving_and_is_not_taken_for_a_runaway(tmp_path):
    class Slow(Press):
        def act(self, observation):
            bench.clock.sleep_until(bench.clock.now() + 0.17)
            path = observation.pose.as_vector() + np.outer(0.03 + 0.005 * np.arange(9), np.eye(7)[0])
            done = observation.pose.position[:, 0] > -0.04
            return replace(observation.command, ahead=np.c_[path, np.ones(9)][None], done=done)

    with connected("xarm", tmp_path, in_hand=True) as (robot, bench):
        outcome = robot.run(Slow(), task="wipe")
    assert (outcome.stopped, outcome.row["late_actions"] >= 9) == (False, True)
    pose = deftouch.read(outcome.episode).streams["pose"]
    assert np.diff(pose.values[80:, 0]).min() / 0.005 > 0.09


def test_a_joint_limit_is_failed_ik(tmp_path):
    def twist(action):
        return replace(action, setpoint=Pose.at(action.setpoint.position, [0, 0, 1.0]))

    with connected("marvin", tmp_path, last_joint_limit=0.15, seed=100) as (robot, _):
        episode = require_logged(robot.run(Press(twist), task="peg"), "ik_failed")
    assert episode.streams["wrench"].values[-1, 2] < 2


def test_a_pose_that_freezes_while_the_arm_moves_cannot_run_the_arm_away(tmp_path, monkeypatch):
    def freeze(stage, *_):
        if stage == "policy":
            monkeypatch.setattr(World, "flange", bench.world.flange)

    class Rise(Press):
        def act(self, observation):
            return replace(observation.command, setpoint=Pose.at([[0, 0, 0.03]]))

    with connected("ur", tmp_path, seed=100) as (robot, bench):
        assert robot.run(Rise(), task="peg", progress=freeze).cause == "not_following"
        assert bench.world.rig.position_of("tool")[0, 2] < 0.04


def test_a_sensor_of_the_wrong_sign_does_not_make_the_relief_press_on(tmp_path):
    with connected("xarm", tmp_path, "sign = -1\n", seed=100) as (robot, bench):
        outcome = robot.run("peg")
        assert (outcome.cause, outcome.peak_force_n > 40) == ("over_force", True)
        assert np.linalg.norm(deftouch.read(outcome.episode).streams["wrench"].values[-1, :3]) < 2
        assert bench.world.rig.peak_force[0] < 80


def test_a_stop_keeps_the_gripper_shut_even_if_the_same_action_opens_it(tmp_path):
    class Drop(Press):
        def act(self, observation):
            return replace(observation.command, setpoint=Pose.at([[np.nan, 0, 0]]), grip=np.zeros(1))

    with connected("xarm", tmp_path, in_hand=True) as (robot, bench):
        assert robot.run(Drop(), task="wipe").cause == "bad_action"
        with pytest.raises(DeftouchError, match="stopped"):
            robot.grip(closed=False)
    assert not [call for call in bench.sent if call.startswith("grip")]


def test_an_error_in_the_callers_own_code_counts_as_a_failure_and_a_reset_recovers(tmp_path):
    with connected("xarm", tmp_path, seed=100) as (robot, _):
        with pytest.raises(ZeroDivisionError):
            robot.run(Press(), task="peg", progress=lambda stage, *_: stage == "policy" and 1 / 0)
        robot.reset()
        robot.run(Press(lambda action: replace(action, grip=[1.0], done=[True])), task="peg")
        assert robot.result.summary()["failures"] == {"interrupted": 1, "missed_hole": 1}


def test_a_full_disk_stops_the_arm_and_says_so(tmp_path, monkeypatch):
    with connected("xarm", tmp_path, seed=100) as (robot, bench):
        with pytest.raises(DeftouchError, match="No space left"):
            run_into(full_disk, robot, bench, monkeypatch)
        assert robot.stopped == "log_failed"
