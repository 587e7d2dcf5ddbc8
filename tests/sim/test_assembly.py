"""Pegs, gears and threads as measured in the running model, and their context."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deftouch.control.moves import Mover, Z
from deftouch.core.fit import Fit
from deftouch.core.signals import CONTEXT_NAMES
from deftouch.data.parts import GearPart, InsertPart
from deftouch.evaluation.part_check import check_part
from deftouch.sim.context import ContactContext
from deftouch.sim.geometry.gear import involute_tooth
from deftouch.sim.geometry.insert import InsertGeometry
from deftouch.sim.geometry.solids import convex_pieces
from deftouch.sim.tasks.assembly import PARTS, AssemblyTask

ELL = [[0, 0], [14, 0], [14, 5], [5, 5], [5, 12], [0, 12]]


def pull_with(rig, hold, newtons, periods):
    """Keep the set-point this far above the tool, at the tool's own yaw."""
    for force in np.broadcast_to(newtons, periods):
        tool = rig.pose_of("tool")
        hold(rig, tool.position + np.array([0, 0, force / 1000]), 0.06, np.outer(tool.yaw(), [0, 0, 1]))


@pytest.mark.parametrize(
    ("part", "clearance_mm"),
    [
        (PARTS["peg"], 0.5),
        (replace(PARTS["peg"], clearance_mm=0.114), 0.114),
        (InsertPart(profile_mm=ELL, depth_mm=10, clearance_mm=0.3, chamfer_mm=0.5), 0.3),
        (GearPart(module_mm=0.8, teeth=24), 0.8),
        (GearPart(module_mm=1, teeth=100), 1.0),
        (GearPart(module_mm=1.5, teeth=23, neighbour_teeth=[17, 31]), 1.5),
    ],
)
def test_each_kind_of_part_seats_with_its_stated_clearance(part, clearance_mm):
    """A thread takes longest, so only the test of `deftouch check` measures one."""
    checked = check_part(AssemblyTask("part", part))
    assert (checked.seats, checked.problems) == (True, [])
    assert_allclose(checked.clearance * 1e3, clearance_mm, rtol=0.06, atol=0.012)


@pytest.mark.parametrize("name", ["fine", "arm"])
@pytest.mark.parametrize(("clearance", "seats"), [(0.0005, True), (-0.0001, False)])
def test_only_a_peg_that_fits_seats_under_forty_newtons(exact_rig, hold, name, clearance, seats):
    task = AssemblyTask()
    task.geometry = InsertGeometry.round(0.00425 - clearance / 2, Fit(0.025, clearance, 0.00075), 0.0005)
    rig = exact_rig(name, task, start=[0.0003, 0, 0.001], friction=0.5)
    for pull in np.r_[np.full(30, 8.0), np.linspace(8, 40, 16), np.full(30, 40.0)]:
        hold(rig, [0, 0, rig.stage.tip()[0, 2] - pull / 1000], 0.06)
    assert_allclose(rig.contact_force[0, 2], 40.0, rtol=0.02)
    assert rig.stage.seated()[0] == seats
    assert seats or rig.stage.tip()[0, 2] > -0.001
    assert rig.overlap[0] < 1e-4


def test_an_outline_goes_in_only_the_right_way_round(exact_rig, hold):
    task = AssemblyTask("ell", InsertPart(profile_mm=ELL, depth_mm=6, clearance_mm=0.3, chamfer_mm=0.3))
    rig = exact_rig("fine", task, count=2, start=[0, 0, 0.001], socket_yaw=[0.0, np.pi])
    pull_with(rig, hold, -8.0, 15)
    assert_allclose(rig.stage.tip()[:, 2], [-0.006, 0.0], atol=4e-4)


@pytest.mark.parametrize("name", ["fine", "arm"])
@pytest.mark.parametrize(("push", "seats"), [(9.0, False), (11.5, True)])
def test_a_connector_seats_only_with_more_than_its_mating_force(exact_rig, hold, name, push, seats):
    rig = exact_rig(name, AssemblyTask("plug", replace(PARTS["peg"], depth_mm=6, mating_force_n=10)), start=[0, 0, 0])
    pull_with(rig, hold, -push, 40)
    assert rig.stage.seated()[0] == seats
    assert_allclose(rig.contact_force[0, 2], push, rtol=0.05)


@given(st.lists(st.floats(0.3, 1.0), min_size=4, max_size=14), st.booleans())
def test_convex_pieces_make_up_the_section_exactly(radii, hollow):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    star = shapely.Polygon(0.01 * np.array(radii)[:, None] * np.c_[np.cos(angles), np.sin(angles)])
    section = shapely.box(-0.02, -0.02, 0.02, 0.02) - star if hollow else star
    pieces = convex_pieces(section)
    assert_allclose(sum(piece.convex_hull.area for piece in pieces), section.area, rtol=1e-5)
    assert (shapely.union_all(pieces) ^ section).area < 1e-5 * section.area


def test_a_tooth_is_half_a_pitch_thick_at_the_pitch_circle_and_thins_as_an_involute():
    tooth = involute_tooth(1.0, 40)
    thickness = [(tooth & shapely.Point(0, 0).buffer(radius, 400).exterior).length for radius in (20.0, 20.99)]
    assert_allclose(thickness, [np.pi / 2, 0.77], atol=0.02)


@pytest.mark.parametrize("name", ["fast", "fine", "arm"])
def test_a_gear_is_blocked_unless_its_teeth_line_up_with_both_neighbours(exact_rig, hold, name):
    half_teeth = np.pi / np.array([20, 60])
    angles = np.array([[1, 1], [0, 1], [1, 0], [0, 0]]) * half_teeth
    rig = exact_rig(name, AssemblyTask("gear"), count=4, start=[0, 0, -0.007], neighbour_angles=angles, socket_yaw=0)
    assert_allclose(np.cos(rig.stage.phases()), [[1, 1], [-1, 1], [1, -1], [-1, -1]], atol=1e-3)
    pull_with(rig, hold, -6.0, 25)
    assert_allclose(rig.stage.tip()[:, 2], [-0.02, -0.01, -0.01, -0.01], atol=8e-4)
    assert rig.stage.shortfall().tolist() == ["", *["not_seated"] * 3]


def test_a_meshed_gear_drives_its_neighbours_in_the_ratio_of_their_teeth(exact_rig, hold):
    angles = np.pi / np.array([20, 60])
    rig = exact_rig("fine", AssemblyTask("gear"), start=[0, 0, -0.019], neighbour_angles=angles, socket_yaw=0)
    hold(rig, [0, 0, -0.019], 4.0, [0, 0, 1.0])
    assert_allclose(rig.batch.qpos[0, -2:] - angles, [-40 / 20, -40 / 60], rtol=0.04)


@pytest.fixture(scope="module", params=["fast", "fine", "arm"])
def screwed_on(request, exact_rig):
    """Nuts at three thread angles, turned through the wrist's whole range, with their heights on the way."""
    task, everyone = AssemblyTask("nut"), np.ones(3, bool)
    start_yaw, angles = task.kind.start_yaw, [0.0, 2.1, 4.2]
    rig = exact_rig(request.param, task, count=3, start=[0, 0, 0.001], start_yaw=start_yaw, socket_yaw=angles)
    mover, path = Mover(rig, task.control), []
    mover.push(everyone, Z, -0.006, 5.0)
    for degrees in (0, 480, 595):
        assert mover.turn(everyone, -np.radians(degrees), press=5.0).all()
        path.append([rig.tool_yaw(), rig.stage.tip()[:, 2], rig.stage.seated()])
    return rig, np.array(path)


def test_a_nut_goes_on_only_by_turning_and_advances_by_its_pitch(screwed_on):
    yaw, height, seated = screwed_on[1].swapaxes(0, 1)
    assert (seated[0].any(), seated[-1].all()) == (False, True)
    assert np.ptp(height[-1]) > 0.001
    lead = 2 * np.pi * (height[2] - height[1]) / (yaw[2] - yaw[1])
    assert_allclose(np.median(lead), 0.002, rtol=0.1 if screwed_on[0].name == "fast" else 0.03)


def test_an_engaged_nut_holds_a_pull_of_ten_newtons_and_a_push_of_forty(screwed_on, hold):
    rig, start = screwed_on[0], screwed_on[1][-1, 1]
    yaw = np.outer(rig.pose_of("tool").yaw(), [0, 0, 1])
    for force in (10.0, -40.0):
        for ramp in np.minimum(np.linspace(0.2, 2.0, 30), 1.0):
            hold(rig, rig.position_of("tool") + np.array([0, 0, ramp * force / 1000]), 0.06, yaw)
        assert_allclose(rig.contact_force[:, 2], -force, rtol=0.1)
        assert_allclose(rig.stage.tip()[:, 2], start, atol=0.0007 if rig.name == "fast" else 0.0004)


@pytest.mark.parametrize("name", ["fine", "arm"])
def test_forty_newtons_do_not_push_a_nut_over_the_thread_at_any_angle(exact_rig, hold, name):
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    rig = exact_rig(name, AssemblyTask("nut"), count=8, start=[0, 0, 0], socket_yaw=angles, friction=0.1)
    for force in np.minimum(np.linspace(5, 70, 30), 40):
        hold(rig, rig.position_of("tool") * [0, 0, 1] - [0, 0, force / 1000], 0.06)
    assert_allclose(rig.contact_force[:, 2], 40, rtol=0.1)
    assert (rig.stage.turns_engaged() < 0.3).all()
    assert (rig.overlap < 1e-4).all()


def test_the_height_offset_moves_the_socket(exact_rig, hold):
    rig = exact_rig("fine", AssemblyTask(), start=[0.012, 0, 0.0], height=-0.004)
    assert_allclose(hold(rig, [0.012, 0, -0.01], 1.2)[-1].pose.position[0, 2], -0.004, atol=5e-5)


def test_the_context_tells_apart_contacts_that_have_the_same_force():
    tips = np.array([[0.003, 0, 0.005], [0.003, 0, 0], [0.00065, 0, -0.0001], [0, -0.00065, -0.0001], [0, 0, -0.025]])
    forces, seated = np.outer([0, 5, 5, 5, 5], [0, 0, 1.0]), np.arange(5) == 4
    context = ContactContext(0.0013 / 1.75, 0.5, 5)
    first, second = (dict(zip(CONTEXT_NAMES, context.update(tips, forces, seated).T, strict=True)) for _ in range(2))
    assert_allclose(first["onset"], [0, 1, 1, 1, 1])
    assert_allclose(second["onset"], first["onset"] / np.e, rtol=1e-6)
    assert_allclose(second["lateral"], [0, 0, 0, 0, 1])
    assert_allclose(second["guided"], [0, 0, 0.75, 0.75, 1], atol=1e-6)
    assert_allclose(second["direction_x"], [0, 0, -0.975, 0, 0], atol=1e-6)
    assert_allclose(second["direction_y"], [0, 0, 0, 0.975, 0], atol=1e-6)
    assert_allclose(second["jam"], np.tanh(1) * np.array([0, 1, 1, 1, 0]), atol=1e-6)
