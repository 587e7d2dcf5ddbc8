from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deftouch.control.guard import Guard
from deftouch.control.loop import run_trials
from deftouch.control.recorder import EpisodeRecorder
from deftouch.core.control_spec import ControlSpec, Gains, Limits
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.sim.tasks.assembly import AssemblyTask

LIMITS = Limits(force=30, speed=0.05, step=0.04, angular_lead=0.2, workspace_low=(-0.1,) * 3, workspace_high=(0.1,) * 3)
CONTROL = ControlSpec(0.05, Gains(1000, 200, 10, 4), LIMITS)


def seen(position=(0, 0, 0), force=(0, 0, 0), sent=None, grip=1.0):
    command = asked(np.nan_to_num(position) if sent is None else sent, grip=grip)
    return Observation(Pose.at([position]), np.array([[*force, 0, 0, 0.0]]), np.array([np.linalg.norm(force)]), command)


def asked(position, turn=(0, 0, 0), grip=1.0):
    return Action(Pose.at([position], turn), np.array([grip]), np.array([False]))


def test_a_modest_action_passes_unchanged():
    action = asked([0.003, 0, -0.004], [0.1, 0, 0])
    assert_allclose(Guard(CONTROL, 1).limit(action, seen()).as_vector(), action.as_vector(), atol=1e-12)


@pytest.mark.parametrize(("force", "lead"), [(0, 0.01), (12, 0.022), (29, 0.03), (-20, 0.01)])
def test_the_pull_is_held_to_the_speed_limit_plus_what_resists_it_and_to_the_force_limit(force, lead):
    sent = Guard(CONTROL, 1).limit(asked([0, 0, -0.039]), seen(force=(0, 0, force)))
    assert_allclose(sent.setpoint.position[0], [0, 0, -lead], atol=1e-12)


def test_the_setpoint_moves_one_step_at_most():
    sent = Guard(CONTROL, 1).limit(asked([0, 0, 0.3]), seen(sent=(0, 0, -0.035)))
    assert_allclose(sent.setpoint.position[0], [0, 0, 0.005], atol=1e-12)


@given(st.tuples(*[st.floats(-0.1, 0.1)] * 3), st.tuples(*[st.floats(-0.3, 0.3)] * 3), st.floats(-3, 3))
def test_whatever_is_asked_the_setpoint_stays_within_the_limits(position, goal, turn):
    sent = Guard(CONTROL, 1).limit(asked(goal, (turn, 0, 0)), seen(position)).setpoint
    assert np.abs(sent.position).max() <= 0.1 + 1e-12
    assert np.linalg.norm(sent.position - position) <= 0.01 + 1e-12
    assert np.linalg.norm(sent.rotation_vector()) <= 0.2 + 1e-9


@pytest.mark.parametrize(
    ("action", "observation", "cause"),
    [
        (asked([np.nan, 0, 0]), seen(), "bad_action"),
        (asked([np.inf, 0, 0]), seen(), "bad_action"),
        (asked([5, 0, 0]), seen(), "bad_action"),
        (asked([0, 0, 0], grip=np.nan), seen(), "bad_action"),
        (Action(Pose(np.zeros((1, 3)), np.zeros((1, 3, 3))), np.ones(1), np.zeros(1, bool)), seen(), "bad_action"),
        (asked([0, 0, -0.01]), seen(force=(0, 0, 31)), "over_force"),
        (asked([0, 0, -0.01]), seen(force=(0, 0, np.nan)), "bad_reading"),
        (asked([0, 0, -0.01]), seen((np.nan, 0, 0)), "bad_reading"),
        (asked([0, 0, -0.01]), seen((0.02, 0, 0)), "over_speed"),
    ],
)
def test_a_fault_stops_the_tool_where_it_is_keeps_the_grip_and_latches(action, observation, cause):
    guard = Guard(CONTROL, 1)
    guard.limit(asked([0, 0, -0.005]), seen())
    sent = guard.limit(action, observation)
    assert_allclose(sent.setpoint.position, np.nan_to_num(observation.pose.position))
    assert guard.limit(asked([0, 0, -0.005], grip=0.0), seen()).done[0]
    assert (guard.cause[0], sent.done[0], sent.grip[0]) == (cause, True, 1.0)


@pytest.mark.parametrize("grip", [0.0, 1.0])
@pytest.mark.parametrize(("position", "force"), [((0.05, 0, 0), (np.nan, 0, 0)), ((np.nan, 0, 0), (0, 0, 0))])
def test_a_fault_on_the_very_first_step_moves_neither_the_tool_nor_the_gripper(position, force, grip):
    sent = Guard(CONTROL, 1).limit(asked([0, 0, 0], grip=1 - grip), seen(position, force, (0.05, 0, 0), grip))
    assert (sent.setpoint.position[0].tolist(), sent.grip[0]) == ([0.05, 0, 0], grip)


@pytest.mark.parametrize("way", [1, -1])
def test_the_tool_turns_through_its_range_and_no_farther_even_past_a_full_circle(way):
    guard = Guard(replace(CONTROL, limits=replace(LIMITS, turn_lead=0.5, turn_range=(-10.0, 0.25))), 1)
    yaws = [3.0]
    for _ in range(30):
        observation = replace(seen(), pose=Pose.at([[0, 0, 0]], [0, 0, yaws[-1]]))
        sent = guard.limit(asked([0, 0, 0], (0, 0, yaws[-1] + way)), observation)
        yaws.append(yaws[-1] + observation.pose.error_to(sent.setpoint)[0, 5])
    assert_allclose([yaws[1] - 3.0, yaws[-1] - 3.0], [0.25, 0.25] if way > 0 else [-0.5, -10.0])


@pytest.mark.parametrize(("options", "cause"), [({}, "over_speed"), ({"judges_speed": False}, "")])
def test_a_leap_between_calls_is_too_fast_only_for_a_guard_that_knows_their_pace(options, cause):
    guard = Guard(CONTROL, 1, **options)
    for height in (0.0, 0.02):
        guard.limit(asked([0, 0, height]), seen((0, 0, height)))
    assert guard.cause[0] == cause


def test_a_tool_outside_the_workspace_is_stopped():
    guard = Guard(CONTROL, 1)
    assert guard.limit(asked([0.1, 0, 0]), seen((0.11, 0, 0))).done[0]
    assert guard.cause[0] == "out_of_workspace"


class Reckless:
    def reset(self, count):
        pass

    def act(self, observation):
        return Action(Pose.at(observation.pose.position - [0, 0, 0.15]), np.ones(1), np.zeros(1, bool))


@pytest.mark.parametrize("name", ["fine", "arm"])
def test_the_loop_keeps_a_reckless_policy_slow_and_ends_with_the_contact_relieved(exact_rig, name):
    task = AssemblyTask()
    rig, recorder = exact_rig(name, task, start=[0.012, 0, 0.02]), EpisodeRecorder(task.control.period)
    run_trials(rig, Reckless(), task.control, 3.0, [recorder])
    streams = recorder.episode(0, {}).streams
    height = streams["pose"].values[:, 2]
    assert np.abs(np.diff(height)).max() / task.control.period < 1.05 * task.control.limits.speed
    assert_allclose(streams["command"].values[-1, 2], height[-1], atol=1e-9)
    assert 1000 * (height - streams["command"].values[:, 2]).max() <= task.control.limits.force + 1e-6


@pytest.mark.parametrize("fault", [KeyboardInterrupt, RuntimeError])
def test_a_policy_that_dies_in_contact_does_not_leave_the_tool_pressing(exact_rig, fault):
    class Dying(Reckless):
        def act(self, observation):
            if observation.wrench[0, 2] > 5:
                raise fault
            return super().act(observation)

    task = AssemblyTask()
    rig = exact_rig("fine", task, start=[0.012, 0, 0.002])
    with pytest.raises(fault):
        run_trials(rig, Dying(), task.control, 3.0)
    assert abs(rig.observe().command.setpoint.position[0, 2]) < 1e-4
    assert rig.contact_force[0, 2] < 1.0


@pytest.mark.parametrize(("torque", "cause"), [(0.79, ""), (0.81, "over_torque"), (-0.81, "over_torque")])
def test_a_turn_stops_at_its_torque_limit(torque, cause):
    guard = Guard(replace(CONTROL, limits=replace(LIMITS, turn_torque=0.8)), 1)
    guard.limit(asked([0, 0, 0]), replace(seen(), wrench=torque * np.eye(6)[5:]))
    assert guard.cause[0] == cause
