"""The gripper, the pads, the eraser, the score and the demonstrator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deftouch.core.pose import Pose
from deftouch.core.wrench import transform_wrench
from deftouch.evaluation.demonstrations import demonstrate
from deftouch.sim import pad
from deftouch.sim.demonstrators.behaviours import Behaviour
from deftouch.sim.gripper import PAD_HEIGHT
from deftouch.sim.scenes import TRAINING, draw_scenes
from deftouch.sim.tasks.wipe import LEDGE, WipeTask

LEVEL = {"board_height": 0.0, "board_tilt": 0.0, "eraser_shift": 0.0, "eraser_yaw": 0.0}
ERASER_WEIGHT = 0.015 * 9.81


@pytest.fixture
def holding(exact_rig, hold):
    """A rig that has picked the eraser up, and holds it just above the start of the region."""

    def make(name="fine", **scene):
        rig = exact_rig(name, WipeTask(), start=LEDGE, **LEVEL | {"width": 0.03, "length": 0.06} | scene)
        hold(rig, LEDGE, 0.8)
        for place in (LEDGE + np.array([0, 0, 0.01]), [-0.05, 0, 0.05], [-0.05, 0, 0.004]):
            hold(rig, place, 1.0)
        return rig

    return make


def wipe_along(rig, hold, end, depth=0.008, start=-0.05):
    for x in np.arange(start, end, 0.002):
        hold(rig, [x, 0, -depth], 0.05)


@given(st.integers(0, 999))
def test_a_pads_field_adds_up_to_its_wrench(seed):
    wrench = np.random.default_rng(seed).normal(size=6) * np.repeat([20, 0.2], 3)
    forces = pad.displacement_map(wrench) * pad.CELL_STIFFNESS
    assert forces.shape == (35, 20, 3)
    assert_allclose(forces.sum(axis=(0, 1)), wrench[:3], atol=1e-3)
    assert_allclose(np.cross(pad.cell_positions(), forces).sum(axis=(0, 1)), wrench[3:], atol=1e-5)


@given(st.integers(0, 999), st.floats(0.005, 0.06))
def test_two_pads_share_a_net_wrench_and_hold_no_opposing_shear(seed, opening):
    rng, pads = np.random.default_rng(seed), Pose.at([[-opening / 2, 0, 0], [opening / 2, 0, 0]])
    wrenches = rng.normal(size=(1, 2, 6)) * np.repeat([20, 0.2], 3)
    shared = pad.shared_elastically(wrenches, np.array([opening]))
    assert_allclose(transform_wrench(pads, shared[0]).sum(axis=0), transform_wrench(pads, wrenches[0]).sum(axis=0))
    locked_in = np.array([[0, 0, 50, 0, -25 * opening, 0], [0, 0, -50, 0, -25 * opening, 0]])
    assert_allclose(pad.shared_elastically(wrenches + locked_in, np.array([opening])), shared, atol=1e-9)


@pytest.mark.parametrize("name", ["fine", "arm"])
def test_the_wrist_the_fingertips_and_the_maps_all_match_the_true_contact(holding, hold, name):
    rig = holding(name, stiffness=4000.0)
    free = hold(rig, [-0.05, 0, 0.004], 0.5)[-1]
    assert_allclose(free.wrench[0, :3], [0, 0, -ERASER_WEIGHT], atol=0.02)
    seen = hold(rig, [-0.047, 0.001, -0.025], 1.5)[-1]
    # The hand's spring and the eraser's are in series.
    assert_allclose(rig.stage.force[0, 2], 0.025 / (1 / 1000 + 1 / 4000), rtol=0.03)
    change = seen.wrench[0] - free.wrench[0]
    assert_allclose(seen.pose.rotation[0] @ change[:3], rig.stage.force[0], atol=0.05)
    assert_allclose(seen.opening, 0.03, atol=5e-4)

    pads = Pose.at([[-0.015, 0, PAD_HEIGHT], [0.015, 0, PAD_HEIGHT]])
    total = transform_wrench(pads, seen.fingertip_wrench[0] - free.fingertip_wrench[0]).sum(axis=0)
    assert_allclose(total[:3], change[:3], atol=0.05)
    assert_allclose(total[3:], change[3:], atol=0.005)
    assert_allclose(seen.fingertip_wrench[0, :, 2], seen.wrench[0, 2] / 2, rtol=0.15)
    assert np.abs(free.fingertip_wrench[0, :, :3]).max() < 0.5
    assert_allclose((seen.tactile[0] * pad.CELL_STIFFNESS).sum(axis=(1, 2)), seen.fingertip_wrench[0, :, :3], atol=1e-3)


def test_only_friction_holds_the_eraser(holding, hold):
    rig = holding()
    hold(rig, [-0.05, 0, 0.03], 1.0)
    assert rig.pose_of("held").position[0, 2] > 0.025
    hold(rig, [-0.05, 0, 0.03], 1.5, grip=0.0)
    assert rig.pose_of("held").position[0, 2] < 0.002


@pytest.mark.parametrize(("length", "end", "coverage"), [(0.06, 0.06, 1.0), (0.06, -0.015, 0.5), (0.02, 0.06, 0.5)])
def test_coverage_is_the_area_swept(holding, hold, length, end, coverage):
    rig = holding(length=length, friction=0.05)
    hold(rig, [-0.05, 0, -0.008], 0.5)
    wipe_along(rig, hold, end)
    hold(rig, [end, 0, -0.008], 1.0)
    assert_allclose(rig.stage.progress(), coverage, atol=0.03)
    assert rig.stage.shortfall()[0] == ("" if coverage == 1 else "not_covered")


def test_a_touch_under_one_newton_wipes_nothing(holding, hold):
    rig = holding(stiffness=9000.0, friction=0.05)
    hold(rig, [-0.05, 0, -0.0007], 1.5)
    wipe_along(rig, hold, 0.06, depth=0.0007)
    assert 0.3 < rig.stage.force[0, 2] < 1.0
    assert rig.stage.progress()[0] == 0.0


def test_lifting_off_in_mid_stroke_fails(holding, hold):
    rig = holding()
    hold(rig, [-0.05, 0, -0.008], 0.5)
    wipe_along(rig, hold, 0.0)
    hold(rig, [-0.01, 0, 0.005], 0.7)
    wipe_along(rig, hold, 0.07, start=-0.02)
    assert rig.stage.progress()[0] > 0.9
    assert rig.stage.shortfall()[0] == "lost_contact"


def test_the_demonstrator_follows_its_profile_and_wanders_by_a_tenth():
    task, levels = WipeTask(), np.tile([3.0, 10.0, 25.0], 5)
    behaviours = [*map(Behaviour.even, levels), Behaviour((5, 25)), Behaviour((24, 6), (0.47, 0.53))]
    episodes = demonstrate(task, "fast", draw_scenes(task.draw, [TRAINING] * 17, "training", 0, range(17)), behaviours)
    assert all(episode.labels["result"]["success"] and episode.labels["scripted"] for episode in episodes)
    *even, rise, step = (episode.streams["true_stroke_force"].values[3:-5] for episode in episodes)
    shares = np.concatenate([force / level for force, level in zip(even, levels, strict=True)])
    assert_allclose(shares.mean(), 1.0, atol=0.04)
    assert_allclose(shares.std(), 0.1, atol=0.02)
    assert rise[-10:].mean() > 2.5 * rise[:10].mean()
    assert step[:20].mean() > 3 * step[-20:].mean()
