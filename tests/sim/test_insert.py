"""The peg's geometry as measured in the running model, and its context."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CONTEXT_NAMES
from deftouch.sim.context import ContactContext
from deftouch.sim.geometry import RoundGeometry
from deftouch.sim.tasks.assembly import PEG, AssemblyTask
from deftouch.sim.tasks.catalog import make_task

SIZES = 'kind = "insert"\ndiameter_mm = 8\ndepth_mm = 25\nclearance_mm = 0.5\n'
MESHES = 'kind = "insert"\nheld_mesh = "peg.stl"\nfixed_mesh = "socket.stl"\nmesh_units = "mm"\n'


def play_across(exact_rig, hold, task, directions):
    """How far the half-inserted part moves from wall to wall, in each of these directions."""
    inside = np.array([0, 0, -task.geometry.depth / 2])
    push = np.c_[np.cos(directions), np.sin(directions), 0 * directions] * 0.002
    rig = exact_rig("fine", task, count=len(directions), start=inside, friction=0.01)
    ends = [hold(rig, inside + side * push, 0.36)[-1].pose.position for side in (1, -1)]
    return ((ends[0] - ends[1]) * push).sum(axis=1) / 0.002


@pytest.fixture
def mesh_part(tmp_path):
    def write(peg_radius=5.0, lift=0.0, text=MESHES):
        centre = np.array([30.0, -20.0, 0.0])
        peg = trimesh.creation.cylinder(peg_radius, 40.0, sections=48).apply_translation(
            np.add(centre, [0, 0, 20 + lift])
        )
        profile = [[0, -4], [12, -4], [12, 15], [5.3, 15], [5.3, 0], [0, 0]]
        peg.export(tmp_path / "peg.stl")
        trimesh.creation.revolve(profile, sections=48).apply_translation(centre).export(tmp_path / "socket.stl")
        (tmp_path / "part.toml").write_text(text)
        return tmp_path / "part.toml"

    return write


@pytest.mark.parametrize("clearance_mm", [0.5, 0.114])
def test_the_measured_clearance_is_the_stated_one(exact_rig, hold, clearance_mm):
    task = AssemblyTask("peg", replace(PEG, clearance_mm=clearance_mm))
    give_under_load_mm = 0.012
    measured = play_across(exact_rig, hold, task, np.linspace(0, 3, 7)) * 1e3
    assert_allclose(measured, clearance_mm, rtol=0.1, atol=give_under_load_mm)


def test_a_part_given_as_meshes_collides_as_those_meshes(exact_rig, hold, mesh_part):
    task = make_task(mesh_part())
    assert_allclose([task.geometry.depth, task.geometry.clearance], [0.015, 0.0006], rtol=0.01)
    assert_allclose(play_across(exact_rig, hold, task, np.array([0.0, 1.0])), 0.0006, rtol=0.1)


@pytest.mark.parametrize("name", ["fine", "arm"])
@pytest.mark.parametrize(("clearance", "seats"), [(0.0005, True), (-0.0001, False)])
def test_only_a_peg_that_fits_seats_under_forty_newtons(exact_rig, hold, name, clearance, seats):
    task = AssemblyTask()
    task.geometry = RoundGeometry(radius=0.00425 - clearance / 2, depth=0.025, clearance=clearance, chamfer=0.0005)
    rig = exact_rig(name, task, start=[0.0003, 0, 0.001], friction=0.5)
    for pull in np.r_[np.full(30, 8.0), np.linspace(8, 40, 16), np.full(30, 40.0)]:
        hold(rig, [0, 0, rig.stage.tip()[0, 2] - pull / 1000], 0.06)
    assert_allclose(rig.contact_force[0, 2], 40.0, rtol=0.02)
    assert rig.stage.seated()[0] == seats
    assert seats or rig.stage.tip()[0, 2] > -0.001
    assert rig.overlap[0] < 1e-4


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


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"peg_radius": 5.5}, "does not sit inside"),
        ({"lift": 30.0}, "assembled position"),
        ({"text": MESHES.replace('"mm"', '"m"')}, "Check mesh_units"),
        ({"text": MESHES.replace('mesh_units = "mm"', "")}, "add mesh_units"),
        ({"text": MESHES.replace("peg.stl", "gone.stl")}, "gone.stl"),
        ({"text": MESHES.replace("peg.stl", "part.toml")}, "mesh format"),
        ({"text": SIZES.replace("insert", "thread")}, "only kind"),
        ({"text": SIZES.replace("diameter_mm", "diameter")}, "Unknown key"),
        ({"text": SIZES.replace("8", '"8"')}, "must be a number"),
        ({"text": SIZES.replace("8", "0.008")}, "diameter_mm must be between"),
        ({"text": SIZES.replace("0.5", "nan")}, "clearance_mm must be between"),
        ({"text": "kind = insert"}, "line 1"),
    ],
)
def test_a_bad_part_is_refused_with_the_cause(mesh_part, change, reason):
    with pytest.raises(DeftouchError, match=reason):
        make_task(mesh_part(**change))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_a_meshs_comments_may_be_in_any_language(mesh_part, encoding):
    part = mesh_part(text=MESHES.replace("peg.stl", "peg.obj"))
    text = trimesh.load_mesh(part.parent / "peg.stl").export(file_type="obj")
    (part.parent / "peg.obj").write_bytes(f"# Bauteil für Test\n{text}".encode(encoding))
    assert_allclose(make_task(part).geometry.depth, 0.015)
