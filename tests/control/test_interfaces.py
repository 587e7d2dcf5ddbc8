from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deftouch.control import assembly
from deftouch.control.prompted import decode_actions, encode_actions
from deftouch.core.pose import Pose
from deftouch.core.signals import Observation
from deftouch.sim.tasks.assembly import AssemblyTask


def control(task):
    return replace(AssemblyTask(task).control, period=0.1)


def in_units(features):
    sizes = np.cumsum([size for size, _, _ in assembly.FEATURES.values()])
    parts = zip(assembly.FEATURES.items(), np.split(features[0], sizes), strict=False)
    return {name: values * scale for (name, (_, _, scale)), values in parts}


def test_assembly_features_hold_the_readings_along_the_targets_axes():
    interface, threshold = (
        assembly.AssemblyInterface(assembly.ActionSpace(0.025, 0.0012, 0.032, 0.0), control("peg"), 1),
        np.array([7.5]),
    )
    wrench = np.array([[0, 0, 5.0, 0, 0.02, 0]])
    first = interface.features(Observation(Pose.at([[0.001, 0, 0.01]]), wrench, np.zeros(1), None), threshold)
    assert_allclose(in_units(first)["velocity"], 0.0)
    action = interface.decode(np.array([[0.5, 0, -3.0, 1.0, -1.0]]), np.zeros(1, bool))
    assert_allclose(action.setpoint.position, [[0.0085, 0, 0.01 - 0.012 / 2 - 0.02 / 32]])
    assert_allclose(action.setpoint.rotation[0], np.eye(3))

    later = Observation(Pose.at([[0.002, 0, 0.008]], [0.1, 0, 0]), wrench, np.zeros(1), None)
    found = in_units(interface.features(later, threshold))
    assert_allclose(found["velocity"], [0.01, 0, -0.02], atol=1e-8)
    assert_allclose(found["tilt"], [0, -np.sin(0.1)], atol=1e-7)
    assert_allclose(found["force"], [0, -5 * np.sin(0.1), 5 * np.cos(0.1)], atol=1e-6)
    assert_allclose(found["previous_move"], [0.5, 0, -0.5, 0])
    assert_allclose([found["below_first_touch"], found["above_seat"]], [[0.002], [0.02]], rtol=1e-6)

    interface.reset(np.array([0]))
    assert_allclose(
        interface.features(Observation(Pose.at([[0.001, 0, 0.01]]), wrench, np.zeros(1), None), threshold), first
    )


def test_a_full_push_grows_only_with_what_resists_it():
    space = assembly.ActionSpace(0.025, 0.0012, 0.032, 0.0)
    assert_allclose(space.shift(np.tile([0, 0, -1.0], (3, 1)), np.array([0, 4, 30]))[:, 2], [-0.012, -0.018, -0.032])


def test_turns_add_up_past_half_a_circle_and_are_made_from_the_tool():
    interface = assembly.AssemblyInterface(assembly.ActionSpace(0.003, 0.002, 0.032, 0.5), control("nut"), 1)
    for yaw in np.arange(2.0, -6.1, -0.5):
        seen = Observation(Pose.at([[0, 0, 0]], [0, 0, yaw]), np.zeros((1, 6)), np.zeros(1), None)
        found = in_units(interface.features(seen, np.array([7.5])))
    assert_allclose([found["turned"], found["turn_rate"]], [[-8], [-5]], rtol=1e-6)
    setpoint = interface.decode(np.array([[0, 0, 0, -0.4, -1]]), np.zeros(1, bool)).setpoint
    assert_allclose(seen.pose.error_to(setpoint)[0, 3:], [0, 0, -0.2], atol=1e-9)


@pytest.mark.parametrize(("task", "last_yaw"), [("gear", 0.5), ("nut", -1.0)])
def test_a_stuck_turn_goes_back_only_where_either_way_will_do(task, last_yaw):
    interface, yaws = assembly.AssemblyInterface(AssemblyTask(task).action_space, control(task), 1), [0.0]
    for _ in range(14):
        pose = Pose.at([[0, 0, 0]], [0, 0, yaws[-1]])
        interface.features(Observation(pose, np.zeros((1, 6)), np.zeros(1), None), np.array([7.5]))
        setpoint = interface.decode(np.array([[0, 0, 0, -1, -1]]), np.zeros(1, bool)).setpoint
        yaws.append(np.clip(yaws[-1] + pose.error_to(setpoint)[0, 5], -1.0, 0.5))
    assert (min(yaws), yaws[-1]) == (-1.0, last_yaw)


def test_the_sweep_passes_close_to_every_place_that_the_hole_may_be():
    path = AssemblyTask().action_space.spiral_point(np.arange(0, 9, 0.005))
    holes = np.random.default_rng(0).uniform(-0.004, 0.004, (200, 1, 2))
    assert np.linalg.norm(holes - path, axis=-1).min(axis=1).max() < 0.00075


@given(st.integers(0, 999))
def test_action_chunks_are_relative_and_decode_to_what_was_encoded(seed):
    rng = np.random.default_rng(seed)
    pose, world = (Pose.at(*rng.normal(0, 0.3, (2, 2, 3))) for _ in range(2))
    setpoints, grip = Pose.at(*rng.normal(0, 0.1, (2, 2, 5, 3))), rng.random((2, 5))
    actions = encode_actions(pose, setpoints, grip)
    assert_allclose(encode_actions(world @ pose, world[:, None] @ setpoints, grip), actions, atol=1e-4)
    decoded, decoded_grip = decode_actions(pose, actions.astype(float))
    assert_allclose(decoded.as_nine(), setpoints.as_nine(), atol=1e-5)
    assert_allclose(decoded_grip, grip, atol=1e-6)
