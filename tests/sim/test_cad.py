"""Parts from CAD files. The meshes are generated here; the STEP files were made with Open CASCADE."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import deftouch
from deftouch.core.errors import DeftouchError
from deftouch.evaluation.part_check import check_part, rig_at_mouth
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.catalog import make_task

MESHES = 'kind = "insert"\nheld_mesh = "peg.stl"\nfixed_mesh = "socket.stl"\nmesh_units = "mm"\n'
THREAD = MESHES.replace('"insert"', '"thread"\ndiameter_mm = 16\npitch_mm = 2')
PEG = [[0, 0], [4.5, 0], [5, 0.5], [5, 40], [0, 40]]
SOCKET = [[0, -4], [12, -4], [12, 10], [6.3, 10], [5.3, 9], [5.3, 0], [0, 0]]


def turned(profile):
    return trimesh.creation.revolve(profile, sections=48).apply_translation([30.0, -20.0, 0.0])


def threaded(internal, pitch=2.0, hand=1, height=1.0, clearance=0.4):
    """An M16 with the built-in thread's profile, as a radius for each angle and distance from its face."""
    angle, along = np.meshgrid(np.linspace(0, 2 * np.pi, 72, endpoint=False), np.linspace(0, 8, 81))
    z, sharp, outside = along * (1 if internal else -1), 0.866 * pitch, 8 + clearance / 4 * (1 if internal else -1)
    wave = np.abs((z / pitch - hand * angle / (2 * np.pi)) % 1 - 0.5) * 2
    radius = outside + sharp / 8 - sharp * (0.5 + height * (wave - 0.5))
    if internal:
        radius = np.maximum(
            np.clip(radius, outside - 5 / 8 * sharp, outside + sharp / 12), outside + sharp / 12 - along
        )
    else:
        radius = np.minimum(np.clip(radius, outside - 17 / 24 * sharp, outside), outside - 17 / 24 * sharp + along)
    rim = np.full((1, 72), 12.0 if internal else 0.0)
    radius, z, angle = np.r_[rim, radius, rim, rim], np.r_[z[:1], z, z[-1:], z[:1]], np.r_[angle[:3], angle]
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle), z], axis=-1)
    here = np.arange(points.size // 3).reshape(-1, 72)
    beside = np.roll(here, -1, axis=1)
    faces = [
        np.stack(corners, -1) for corners in ((here[:-1], beside[:-1], beside[1:]), (here[:-1], beside[1:], here[1:]))
    ]
    mesh = trimesh.Trimesh(points.reshape(-1, 3), np.reshape(faces, (-1, 3)))
    return mesh.submesh([mesh.nondegenerate_faces()])[0]


@pytest.fixture
def part_file(tmp_path):
    def write(held=None, fixed=None, text=MESHES):
        (held or turned(PEG)).export(tmp_path / "peg.stl")
        (fixed or turned(SOCKET)).export(tmp_path / "socket.stl")
        (tmp_path / "part.toml").write_text(text)
        return tmp_path / "part.toml"

    return write


@pytest.fixture
def round_part(monkeypatch):
    """It has the same play every way, so one of the check's four copies of the scene will do."""
    monkeypatch.setattr("deftouch.evaluation.part_check.DIRECTIONS", np.zeros(1))


def sizes_mm(task):
    fit = task.geometry.fit
    return np.array([fit.depth, fit.clearance, fit.capture_radius]) * 1e3


@pytest.mark.usefixtures("round_part")
def test_meshes_are_measured_judged_as_they_are_and_trained_as_prisms(part_file):
    task = make_task(part_file())
    assert_allclose(sizes_mm(task), [10, 0.6, 0.3 + 0.5 + 1.0], atol=0.02)
    checked = check_part(task)
    assert (checked.seats, checked.problems) == (True, [])
    assert_allclose(checked.clearance, 0.0006, rtol=0.1)
    assert checked.rig.model.ngeom == 2
    assert rig_at_mouth("fast", task).model.mesh_facenum.max() < 200


@pytest.mark.parametrize("seed", range(3))
def test_the_axis_and_the_seated_pose_put_cad_from_any_frames_together(part_file, seed):
    rng = np.random.default_rng(seed)
    fixed_frame, seated = np.tile(np.eye(4), (2, 1, 1))
    for frame in (fixed_frame, seated):
        frame[:3, :3], frame[:3, 3] = Rotation.random(rng=rng).as_matrix(), rng.uniform(-50, 50, 3)
    text = MESHES + f"axis = {(-3 * fixed_frame[:3, 2]).tolist()}\nseated_position_mm = {seated[:3, 3].tolist()}\n"
    text += f"seated_wxyz = {Rotation.from_matrix(seated[:3, :3]).as_quat(scalar_first=True).tolist()}"
    held = turned(PEG).apply_transform(np.linalg.inv(seated) @ fixed_frame)
    task = make_task(part_file(held, turned(SOCKET).apply_transform(fixed_frame), text))
    assert_allclose(sizes_mm(task), [10, 0.6, 1.8], atol=0.02)


def test_a_peg_drawn_against_one_wall_of_a_big_plate_with_a_tall_post_is_the_same_part(part_file):
    plate = trimesh.creation.box(bounds=[[-100, -100, -4], [150, 100, 0]])
    post = trimesh.creation.box(bounds=[[-90, -90, -1], [-70, -70, 60]])
    fixed = trimesh.boolean.union([turned(SOCKET), plate, post])
    task = make_task(part_file(turned(PEG).apply_translation([0.29, 0, 0]), fixed))
    assert_allclose(sizes_mm(task), [10, 0.6, 1.8], atol=0.03)
    assert task.geometry.meshes["fixture"].extents.max() < 0.045


@pytest.mark.usefixtures("round_part")
def test_the_held_part_may_be_the_one_with_the_hole(part_file):
    lever = trimesh.creation.box(bounds=[[20, -30, 0], [160, -10, 20]])
    sleeve = lever.difference(turned([[0, -1], [5.3, -1], [5.3, 21], [0, 21]]))
    shaft = turned([[0, -4], [12, -4], [12, 0], [5, 0], [5, 11], [4, 12], [0, 12]])
    task = make_task(part_file(sleeve, shaft))
    assert_allclose(sizes_mm(task), [12, 0.6, 1.3], atol=0.02)
    assert_allclose(task.geometry.meshes["fixture"].bounds.mean(axis=0)[:2], 0, atol=1e-5)
    assert check_part(task).problems == []


@pytest.mark.parametrize(
    ("peg", "socket", "expected"),
    [
        pytest.param(PEG, [*SOCKET[:3], [9.3, 10], [5.3, 6], *SOCKET[-2:]], [10, 0.6, 4.8], id="wide countersink"),
        pytest.param(
            [*PEG[:3], [5, 9], [8, 12], [0, 12]],
            [*SOCKET[:3], [6, 10], [5.3, 9.3], [5.3, -3], [0, -3]],
            [10, 0.6, 1.5],
            id="conical head",
        ),
        pytest.param(
            [*PEG[:3], [5, 10], [9, 10], [9, 14], [0, 14]],
            [[5.3, -4], *SOCKET[1:5], [5.3, -4]],
            [10, 0.6, 1.8],
            id="shoulder",
        ),
        pytest.param(PEG, [[0, -4], *SOCKET[1:5], [5.3, 0.48], [0, -2.7]], [10, 0.6, 1.8], id="drilled bottom"),
    ],
)
def test_seats_and_heads_do_not_confuse_the_measurements(part_file, peg, socket, expected):
    assert_allclose(sizes_mm(make_task(part_file(turned(peg), turned(socket)))), expected, atol=0.04)


def test_two_blades_with_unequal_play_are_one_part(part_file):
    blades = [trimesh.creation.box([1.5, 6, 12]).apply_translation([x, 0, 6]) for x in (-6, 6)]
    slots = [trimesh.creation.box([2.1, 8, 12]).apply_translation([x, 0, 6]) for x in (-6, 6)]
    plug = trimesh.boolean.union([*blades, trimesh.creation.box(bounds=[[-10, -6, 10], [10, 6, 20]])])
    task = make_task(part_file(plug, trimesh.boolean.difference([trimesh.creation.box([30, 20, 20]), *slots])))
    assert_allclose([*sizes_mm(task), task.geometry.fit.widest_play * 1e3], [10, 0.6, 0.3, 2.0], atol=0.03)
    assert check_part(task).problems == []


def test_step_files_bring_their_own_unit(tmp_path):
    shutil.copytree(Path(__file__).parent / "step", tmp_path, dirs_exist_ok=True)
    (tmp_path / "key.toml").write_text('kind = "insert"\nheld_mesh = "key_mm.step"\nfixed_mesh = "slot_inch.STP"\n')
    assert_allclose(sizes_mm(make_task(tmp_path / "key.toml")), [8, 0.5, 0.25], atol=0.02)
    (tmp_path / "key_mm.step").write_text("ISO-10303-21;\nnot a model")
    with pytest.raises(DeftouchError, match=r"key_mm\.step"):
        make_task(tmp_path / "key.toml")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_a_meshs_comments_may_be_in_any_language(part_file, encoding):
    part = part_file(text=MESHES.replace("peg.stl", "peg.OBJ"))
    (part.parent / "peg.OBJ").write_bytes(f"# Bauteil für Test\n{turned(PEG).export(file_type='obj')}".encode(encoding))
    assert_allclose(make_task(part).geometry.fit.depth, 0.01, rtol=1e-4)


@pytest.mark.parametrize("holds_the_bolt", [False, True])
def test_a_threads_meshes_catch_where_the_formula_for_its_sizes_says(part_file, holds_the_bolt):
    pair = [threaded(internal=True), threaded(internal=False)]
    if holds_the_bolt:
        pair = [mesh.apply_transform(np.diag([1, -1, -1, 1])) for mesh in reversed(pair)]
    measured = sizes_mm(make_task(part_file(*pair, THREAD)))
    expected = sizes_mm(AssemblyTask("nut"))
    assert_allclose(measured[1], expected[1], atol=0.03)
    assert 0 <= measured[0] - expected[0] < 0.2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda: {"held": turned(np.multiply(PEG, [1.1, 1]))}, "cannot go in"),
        (lambda: {"held": turned(np.add(PEG, [0, 30]))}, "assembled position"),
        (lambda: {"held": turned(PEG).apply_translation([40, 0, 0])}, "assembled position"),
        (lambda: {"held": turned(np.multiply(PEG, [1.056, 1]))}, "clearance comes out"),
        (lambda: {"held": turned(np.multiply(PEG, [1.06, 1]))}, "no clearance"),
        (lambda: {"held": turned([[0, 0], [2.5, 0], [2.5, 4], [5, 4], [5, 40], [0, 40]])}, "flat step"),
        (lambda: {"fixed": turned([*SOCKET[:3], [8, 10], [8, 6], [5.3, 6], *SOCKET[-2:]])}, "flat step"),
        (lambda: {"held": threaded(True), "text": THREAD.replace('"mm"', '"cm"')}, "mesh_units"),
        (
            lambda: {
                "held": turned([[0, 0], [5, 0], [5, 3], [3, 3], [3, 40], [0, 40]]),
                "fixed": turned([[0, -4], [12, -4], [12, 10], [3.3, 10], [3.3, 5], [5.3, 5], [5.3, 0], [0, 0]]),
            },
            "undercut",
        ),
        (lambda: {"text": MESHES + "axis = [0, 0, 1]"}, "axis points the wrong way"),
        (lambda: {"held": turned(SOCKET), "fixed": turned(PEG)}, "swapped"),
        (lambda: {"text": MESHES + "axis = [1, 0, 0]"}, "cannot go|axis"),
        (lambda: {"text": MESHES.replace('"mm"', '"m"')}, "Check mesh_units"),
        (lambda: {"text": MESHES.replace('"mm"', '"in"')}, "Check mesh_units"),
        (lambda: {"held": turned(PEG).apply_scale(1e-3)}, "Check mesh_units"),
        (lambda: {"text": MESHES.replace('mesh_units = "mm"', "")}, "Add mesh_units"),
        (lambda: {"text": MESHES.replace("peg.stl", "gone.stl")}, "gone.stl"),
        (lambda: {"text": MESHES.replace("peg.stl", "part.toml")}, "mesh format"),
        (lambda: {"text": THREAD}, "not diameter_mm = 16"),
        (lambda: {"held": threaded(True, hand=-1), "text": THREAD}, "left-handed"),
        (lambda: {"held": threaded(True, pitch=1.5), "text": THREAD}, "does not have pitch_mm = 2"),
        (lambda: {"held": threaded(True, height=0.0), "text": THREAD}, "no helical thread"),
        (lambda: {"held": threaded(True, clearance=-0.4), "fixed": threaded(False), "text": THREAD}, "cannot go on"),
    ],
)
def test_bad_cad_is_refused_with_the_cause(part_file, change, reason):
    with pytest.raises(DeftouchError, match=reason):
        make_task(part_file(**change()))


@pytest.mark.usefixtures("round_part")
def test_a_peg_that_would_fall_through_its_hole_is_refused_before_any_training(part_file, tmp_path):
    tube = turned([[5.3, -4], [12, -4], [12, 10], [5.3, 10], [5.3, -4]])
    with pytest.raises(DeftouchError, match="Nothing stops the part"):
        deftouch.train_assembly(part_file(fixed=tube), tmp_path / "run", preset="smoke")
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("round_part")
@pytest.mark.slow
def test_a_bundle_keeps_its_cad_and_never_resumes_on_other_cad(part_file, tmp_path):
    deftouch.train_assembly(part_file(), tmp_path / "run", preset="smoke", trials=0)
    with pytest.raises(DeftouchError, match="another CAD file"):
        deftouch.train_assembly(part_file(turned(np.multiply(PEG, [0.99, 1]))), tmp_path / "run", preset="smoke")
    (tmp_path / "peg.stl").unlink()
    assert deftouch.evaluate(tmp_path / "run", episodes=1, rig="fast").settings["task"] == "part"


@pytest.mark.usefixtures("round_part")
@pytest.mark.slow
def test_nvidias_nut_and_bolt_have_the_lead_and_clearance_that_their_vertices_show(real_data):
    checked = check_part(make_task(real_data / "nvidia-cad/nut.toml"))
    assert checked.problems == []
    assert_allclose([checked.lead, checked.clearance], [0.002, 0.00042], rtol=0.03, atol=2e-5)
