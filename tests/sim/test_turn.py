"""The knobs, their resistance, the score and the demonstrator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from deftouch.contact.understanding import understand_prompt
from deftouch.evaluation.demonstrations import demonstrate
from deftouch.sim.demonstrators.turn import Turning
from deftouch.sim.scenes import TRAINING, Conditions, draw_scenes
from deftouch.sim.tasks.turn import TurnTask

STAR, SCREW, CUBE = range(3)


@pytest.fixture
def grasping(exact_rig, hold):
    def make(name="fine", count=1, **scene):
        rig = exact_rig(name, TurnTask(), count, start=0.0, knob_yaw=0.0, drag=0.0, **scene)
        hold(rig, [0, 0, 0], 1.0)
        return rig

    return make


@pytest.mark.parametrize("name", ["fine", "arm"])
def test_the_wrist_reads_the_bearings_friction_against_the_turn(grasping, hold, name):
    rig = grasping(name, knob=CUBE, torque=0.3)
    seen = [hold(rig, [0, 0, 0], 0.05, turn=(0, 0, yaw))[0] for yaw in np.arange(0, 0.8, 0.02)]
    assert_allclose(np.mean([one.wrench[0, 5] for one in seen[-10:]]), -0.3, atol=0.03)
    assert_allclose(rig.stage.turned(), seen[-1].pose.yaw(), atol=0.03)
    assert_allclose(seen[-1].opening, 0.043, atol=1e-3)


def test_only_the_screw_rises_and_it_does_so_by_its_lead(grasping, hold):
    rig = grasping(count=3, knob=[STAR, SCREW, CUBE], torque=0.1)
    for yaw in np.arange(0, np.pi / 2, 0.03):
        hold(rig, [0, 0, 0], 0.05, turn=(0, 0, yaw))
    assert (rig.stage.turned() > 1.2).all()
    assert_allclose(rig.position_of("held")[:, 2], rig.stage.turned() / (2 * np.pi) * [0, 0.0015, 0], atol=2e-5)


def test_an_open_hand_turns_nothing(exact_rig, hold):
    rig = exact_rig("fine", TurnTask(), start=0.0, knob=SCREW)
    hold(rig, [0, 0, 0], 1.5, turn=(0, 0, 1.0), grip=0.0)
    assert_allclose(rig.stage.turned(), 0.0, atol=1e-3)


def test_the_score_is_the_objects_angle_within_ten_degrees(exact_rig):
    rig = exact_rig("fast", TurnTask(), 6, knob_yaw=0.0, angle=np.radians(-90))
    rig.batch.joint("spin").qpos[:, 0] = np.radians([-81, -99, -79, -101, 90, 5])
    assert rig.stage.shortfall().tolist() == ["", "", "not_far_enough", "too_far", "wrong_way", "not_turned"]


def test_a_seized_object_stops_the_hand_before_it_slips():
    task = TurnTask()
    scenes = draw_scenes(task.draw, [Conditions(object=name) for name in "ABC"], "training", 0, range(3))
    scenes["torque"][:] = 5.0
    episodes = demonstrate(task, "fine", scenes, [Turning(90.0)] * 3)
    assert [episode.labels["result"]["cause"] for episode in episodes] == ["over_torque"] * 3


def test_training_never_meets_an_unseen_object():
    task = TurnTask()
    assert draw_scenes(task.draw, [TRAINING] * 300, "training", 0, range(300))["knob"].min() == 3


@pytest.mark.parametrize("in_hand", [False, True])
def test_a_demonstration_shows_its_angle_its_way_and_its_press(in_hand):
    task, behaviours = TurnTask(), [Turning(45.0), Turning(-100.0, 10.0), Turning(186.0), Turning(-186.0, 5.0)]
    scenes = draw_scenes(task.draw, [Conditions(in_hand=in_hand)] * 4, "training", 0, range(4))
    for episode, behaviour in zip(demonstrate(task, "fast", scenes, behaviours), behaviours, strict=True):
        prompt = understand_prompt(episode, "turn", 0.05)
        assert episode.labels["result"]["success"]
        assert_allclose(np.degrees(prompt.angle), behaviour.angle_deg, atol=5.0)
        assert_allclose(prompt.demands["turning_force_n"], behaviour.press, atol=2.0)
