"""The rigs against physical law, and against each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from deftouch.core.arrays import rotate
from deftouch.core.pose import Pose
from deftouch.sim.rigs.arm import TICK
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import Conditions, draw_scenes
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.catalog import make_task
from deftouch.sim.tasks.wipe import WipeTask

RIGS = ("fast", "fine", "arm")
ALOFT = np.array([0.0, 0.0, 0.04])
ON_THE_RIM = np.array([0.012, 0.0, 0.0])
ONE = np.array([0])


def apply_load(rig, body, force):
    """Push on a body's centre of mass, along the world's axes."""
    rig.batch.xfrc_applied[:, rig.model.body(body).id, :3] = force


@pytest.mark.parametrize("name", RIGS)
def test_every_rig_gives_the_step_response_of_the_same_spring_and_damper(exact_rig, hold, name):
    step = np.array([0.006, -0.004, 0.005])
    seen = hold(exact_rig(name, AssemblyTask(), start=ALOFT), ALOFT + step, 1.8)
    time = 0.06 * np.arange(1, len(seen) + 1)
    expected = ALOFT + np.outer(1 - np.exp(-time * 1000 / 400), step)
    # The coarse step and the admittance's virtual mass each make the start a little late.
    assert_allclose([one.pose.position[0] for one in seen], expected, atol=1e-4 if name == "fine" else 4e-4)


@pytest.mark.parametrize("name", RIGS)
@pytest.mark.parametrize("axis", range(3))
def test_every_rig_has_the_tasks_stiffness_about_each_axis(exact_rig, hold, name, axis):
    rig = exact_rig(name, AssemblyTask(), start=ALOFT)
    rig.batch.xfrc_applied[:, rig.model.body("held").id, 3 + axis] = 0.2
    turned = hold(rig, ALOFT, 3.0)[-1].pose.rotation_vector()[0]
    assert_allclose(turned, 0.2 * np.eye(3)[axis] / [10, 10, 4], atol=1e-3)


@pytest.mark.parametrize("name", RIGS)
def test_a_known_load_on_a_turned_wrist_has_the_right_sign_and_moment(exact_rig, hold, name):
    rig, force = exact_rig(name, AssemblyTask(), start=ALOFT), np.array([3.0, -2.0, 4.0])
    apply_load(rig, "held", force)
    seen = hold(rig, ALOFT, 4.2, turn=(0.3, -0.2, 1.0))[-1]
    assert np.linalg.norm(seen.pose.rotation_vector()) > 1.0
    in_tool = seen.pose.rotation[0].T @ force
    assert_allclose(seen.wrench[0, :3], in_tool, atol=0.01)
    assert_allclose(seen.wrench[0, 3:], np.cross(rig.model.body("held").ipos, in_tool), atol=1e-3)
    assert_allclose(seen.pose.position[0] - ALOFT, force / 1000, atol=2e-5)


@pytest.mark.parametrize("name", RIGS)
def test_observations_match_the_truth_with_noise_off(exact_rig, hold, name):
    target = np.array([0.002, -0.001, 0.001])
    rig = exact_rig(name, AssemblyTask(), start=ON_THE_RIM + np.array([0, 0, 0.003]), start_yaw=0.1, target=target)
    first = rig.observe()
    assert_allclose(first.pose.position[0], ON_THE_RIM + np.array([0, 0, 0.003]) - target, atol=1e-7)
    assert_allclose(first.pose.rotation_vector()[0], [0, 0, 0.1], atol=1e-6)
    assert_allclose(first.wrench, 0.0, atol=1e-6)

    seen = hold(rig, ON_THE_RIM - target + [0.002, 0, -0.01], 1.5, turn=(0, 0, 0.1))[-1]
    assert_allclose(seen.pose.position[0] + target, rig.pose_of("tool").position[0], atol=1e-5)
    assert_allclose(rotate(seen.pose.rotation, seen.wrench[:, :3]), rig.contact_force, atol=0.02)
    assert_allclose(rig.contact_force[0, 2], 10.0, rtol=0.02)
    assert_allclose(seen.peak_force, np.linalg.norm(rig.contact_force), rtol=0.03)


@pytest.mark.parametrize("name", ["fine", "arm"])
def test_sliding_friction_is_coulombs(exact_rig, hold, name):
    rig = exact_rig(name, AssemblyTask(), start=[0.012, -0.008, 0.001], friction=0.6)
    hold(rig, [0.012, -0.008, -0.008], 0.6)
    hold(rig, [0.012, 0.008, -0.008], 0.3)
    assert_allclose(-rig.contact_force[0, 1] / rig.contact_force[0, 2], 0.6, rtol=0.05)


def test_the_dead_zone_swallows_its_share_of_the_pull(exact_rig, hold):
    rig = exact_rig("fine", AssemblyTask(), start=ON_THE_RIM, dead_zone=3.0)
    assert_allclose(hold(rig, ON_THE_RIM - [0, 0, 0.01], 1.2)[-1].wrench[0, 2], 7.0, rtol=0.02)


@pytest.mark.parametrize("name", ["fine", "arm"])
@pytest.mark.parametrize("latency", [0.02, 0.06, 0.15])
def test_latency_delays_the_response_by_that_long(exact_rig, hold, name, latency):
    def left(delay):
        seen = hold(exact_rig(name, AssemblyTask(), latency=delay, start=ALOFT), ALOFT + np.array([0.01, 0, 0]), 0.6)
        return np.log([0.01 - one.pose.position[0, 0] for one in seen])

    prompt = left(0.0)
    decay_rate = (prompt[-2] - prompt[-1]) / 0.06
    assert_allclose((left(latency)[-1] - prompt[-1]) / decay_rate, latency, atol=0.002)


@pytest.mark.parametrize("axis", np.eye(3))
def test_the_arm_is_about_ten_kilonewtons_a_metre_stiff(exact_rig, axis):
    rig = exact_rig("arm", AssemblyTask(), start=ALOFT)
    apply_load(rig, "held", 10 * axis)
    for _ in range(100):
        rig.track(ONE, Pose.at([ALOFT]), np.ones(1))
    assert 6_000 < 10 / ((rig.pose_of("tool").position[0] - ALOFT) @ axis) < 16_000


def test_the_unloaded_arm_tracks_within_a_tenth_of_a_millimetre(exact_rig):
    rig, errors = exact_rig("arm", AssemblyTask(), start=ALOFT), []
    for time in TICK * np.arange(1, 300):
        goal = ALOFT + 0.008 * np.array([np.sin(4 * time), 1 - np.cos(4 * time), np.sin(2 * time)])
        rig.track(ONE, Pose.at([goal]), np.ones(1))
        errors.append(np.linalg.norm(rig.pose_of("tool").position[0] - goal))
    assert max(errors) < 1e-4


@pytest.mark.parametrize(("pull", "slips"), [(40.0, False), (50.0, True)])
def test_on_the_arm_the_part_slips_only_past_the_grips_friction(exact_rig, pull, slips):
    rig = exact_rig("arm", AssemblyTask(), start=ALOFT)
    apply_load(rig, "held", [0, 0, pull])
    for _ in range(20 if slips else 400):
        rig.track(ONE, Pose.at([ALOFT]), np.ones(1))
    assert (rig.batch.joint("slip_z").qpos[0, 0] > 5e-5) == slips


def test_the_sensor_is_noisy_and_drifts_after_its_tare(exact_rig, hold):
    seen = hold(exact_rig("fine", AssemblyTask(), count=40, noisy=True, start=ALOFT), ALOFT, 15.0)
    force = np.array([one.wrench[:, :3] for one in seen])
    assert 0.02 < np.diff(force, axis=0).std() < 0.2
    assert force[-20:].mean(axis=0).std() > 3 * force[:20].mean(axis=0).std()


@pytest.mark.parametrize("task", [AssemblyTask(), WipeTask()])
def test_scenes_depend_on_the_seed_and_purpose_but_not_on_the_batch(task):
    def draw(trials, seed=3, purpose="evaluation"):
        return draw_scenes(task.draw, [Conditions(noise_mm=2.0)] * len(trials), purpose, seed, trials)

    whole = draw(range(200))
    assert all((values[5:7] == draw(range(5, 7))[key]).all() for key, values in whole.items())
    assert not np.isin(
        whole["start"], [draw(range(200), seed=4)["start"], draw(range(200), purpose="training")["start"]]
    ).any()
    assert_allclose(np.linalg.norm(whole["target"][:, :2], axis=1), 0.002)
    assert_allclose(whole["target"][:, 2].std(), 0.001, rtol=0.15)


@pytest.mark.parametrize(
    ("name", "rig"),
    [("peg", "arm"), ("gear", "fast"), ("nut", "fast"), ("wipe", "fine"), ("turn", "fast"), ("plug", "fast")],
)
def test_a_trial_owes_nothing_to_the_one_before_it_on_the_same_rig(name, rig, hold):
    task, seen = make_task(name), []
    for earlier in ((), (1,)):
        used = make_rig(rig, task, 2)
        for seed in (*earlier, 2):
            used.reset(np.arange(2), draw_scenes(task.draw, [Conditions()] * 2, "training", seed, range(2)))
            steps = [used.observe(), *hold(used, [0.0, 0.0, -0.005], 1.2)]
        seen.append([step.streams() for step in steps])
    np.testing.assert_equal(*seen)
