"""The shipped policies, at sizes that CI can afford. results/ has the full-size figures."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import deftouch
from deftouch.core.errors import DeftouchError, PromptError
from deftouch.policy.bundle import CONTRACT_FILE, SHIPPED

pytestmark = pytest.mark.usefixtures("kept_references")


def forces(result):
    return np.array([[trial["executed_force_n"], trial["prompt_force_n"]] for trial in result.trials]).T


@pytest.mark.parametrize(("rig", "least"), [("fine", 12), ("arm", 11)])
def test_the_peg_seats_gently_and_stops_by_itself(rig, least):
    result = deftouch.evaluate("peg", rig=rig, episodes=12, seed=7)
    assert sum(trial["success"] and not trial["timed_out"] for trial in result.trials) >= least
    assert result.summary()["median_peak_force_n"] < (20 if rig == "fine" else 32)


@pytest.mark.parametrize("rig", ["fine", "arm"])
@pytest.mark.parametrize(("name", "episodes"), [("gear", 3), ("nut", 1)])
def test_the_gear_and_the_nut_go_on_stop_by_themselves_and_are_verified(name, episodes, rig):
    trials = deftouch.evaluate(name, rig=rig, episodes=episodes, seed=7).trials
    assert all(row["success"] and row["insertion_verified"] and not row["timed_out"] for row in trials)


@pytest.mark.slow
def test_the_peg_seats_in_meshes_made_by_others(real_data):
    assert deftouch.evaluate("peg", real_data / "nvidia-cad/peg.toml", episodes=1, seed=7).successes == 1


@pytest.mark.parametrize("rig", ["fine", "arm"])
def test_wiping_follows_even_prompts_on_unseen_objects(force_log, rig):
    levels = [3.0, 7.0, 18.0, 32.0]
    policy = deftouch.load("wipe").prompted([force_log(np.full(300, level), axis=(0.6, -0.8, 0)) for level in levels])
    result = deftouch.evaluate(policy, rig=rig, episodes=12, seed=7)
    executed, prompted = forces(result)
    assert result.successes >= 11
    assert_allclose(prompted, levels * 3)
    assert (np.abs(executed - prompted) <= np.maximum(0.1 * prompted, 0.5)).all()


def test_wiping_follows_the_order_of_a_prompts_forces(force_log):
    rise, step = np.linspace(6, 24, 400), np.repeat([7.0, 21.0], 200)
    prompts = [force_log(profile) for profile in (rise, rise[::-1], step, step[::-1])]
    result = deftouch.evaluate(deftouch.load("wipe").prompted(prompts), episodes=4)
    assert all(trial["force_mae_n"] < 0.12 * trial["prompt_force_n"] for trial in result.trials)


def test_the_trim_brings_a_wipe_nearer_to_its_prompt(force_log):
    policy = deftouch.load("wipe").prompted(force_log(np.linspace(5, 30, 400)))
    trimmed, alone = (deftouch.evaluate(policy, episodes=3, seed=7, ablate=one).summary() for one in (None, "no_trim"))
    assert trimmed["force_mae_n"] < 0.85 * alone["force_mae_n"]


@pytest.mark.parametrize("length", ["0.099", [0.1], 0, -0.1, 99, float("nan")])
def test_a_stroke_length_that_cannot_be_is_refused_before_any_trial(length, tmp_path):
    folder = shutil.copytree(deftouch.load("wipe").folder, tmp_path / "wipe")
    contract = json.loads((folder / "contract.json").read_text())
    contract["execution"]["stroke_m"] = length
    (folder / "contract.json").write_text(json.dumps(contract))
    with pytest.raises(DeftouchError, match="stroke_m"):
        deftouch.load(folder)


def test_wiping_follows_real_people(real_data):
    recordings = [deftouch.read(path) for path in sorted(real_data.glob("kuleuven-contour-peg/contour/*.dat"))]
    result = deftouch.evaluate(deftouch.load("wipe").prompted(recordings), episodes=len(recordings), seed=7)
    assert result.successes == len(recordings) > 1
    assert_allclose(*forces(result), rtol=0.1)
    assert any("pressing direction" in note for note in result.notes)


@pytest.mark.parametrize("name", ["wipe", "turn", "plug"])
@pytest.mark.parametrize(
    "options", [{"rig": "arm", "cameras": True}, {"wrist_only": True, "in_hand": True}], ids=["cameras", "wrist"]
)
def test_prompted_policies_work_on_unseen_objects_with_more_senses_or_fewer(name, options):
    trials = deftouch.evaluate(name, episodes=3, seed=7, **options).trials
    assert [trial["object"] for trial in trials if trial["success"]] == list("ABC")
    assert name == "plug" or max(trial["time_s"] for trial in trials) < 15


@pytest.mark.parametrize("ablate", ["blank_images", "shuffle_images"])
def test_a_displaced_object_is_not_found_without_its_own_images(ablate):
    assert deftouch.evaluate("turn", episodes=3, seed=7, cameras=True, ablate=ablate).successes <= 1


def test_turning_follows_a_log_of_pose_and_force(force_log):
    def log(degrees, force):
        recording, yaw = force_log(np.full(300, force)), np.radians(np.linspace(0, degrees, 300))
        pose = deftouch.Pose.upright(np.zeros((300, 3)), yaw).as_vector()
        return replace(recording, streams=recording.streams | {"pose": deftouch.Stream(np.arange(300) / 100, pose)})

    result = deftouch.evaluate(deftouch.load("turn").prompted([log(-170, 4.0), log(60, 12.0)]), episodes=6, seed=7)
    assert_allclose([trial["turned_deg"] for trial in result.trials], [-170, 60] * 3, atol=6)
    assert_allclose(forces(result)[0], [4.0, 12.0] * 3, rtol=0.2)


def test_plugging_seats_as_hard_as_a_force_log_does(force_log):
    policy = deftouch.load("plug").prompted([force_log(np.full(200, level)) for level in (16.0, 28.0)])
    result = deftouch.evaluate(policy, episodes=4, object="A", seed=7)
    assert result.successes == 4
    assert_allclose(*forces(result), rtol=0.15)


@pytest.mark.parametrize(
    "force", [np.full(300, 60.0), np.full(300, 38.0), np.repeat([10.0, 48.0, 12.0], [300, 100, 300])]
)
def test_a_prompt_outside_the_trained_range_is_refused(force_log, force):
    with pytest.raises(PromptError, match="outside the range"):
        deftouch.load("wipe").prompted(force_log(force))


def test_a_policy_without_a_prompt_does_not_move():
    with pytest.raises(DeftouchError, match="needs a prompt"):
        deftouch.load("wipe").reset(1)
    with pytest.raises(DeftouchError, match="is an Episode"):
        deftouch.load("wipe").prompted("my_demo.csv")


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        (CONTRACT_FILE, json.dumps({"format_version": 2}), "Upgrade"),
        (CONTRACT_FILE, "{", "not a readable contract"),
        (CONTRACT_FILE, json.dumps({"format_version": 1}), "not a readable contract"),
        ("step.onnx", "version 1", "missing or damaged"),
    ],
)
def test_a_newer_or_damaged_bundle_is_refused(tmp_path, file, content, reason):
    shutil.copytree(SHIPPED / "peg", tmp_path / "peg")
    (tmp_path / "peg" / file).write_text(content)
    with pytest.raises(DeftouchError, match=reason):
        deftouch.load(tmp_path / "peg")


def test_shipped_bundles_are_small_and_name_no_machines_paths():
    files = [path.read_bytes() for path in SHIPPED.glob("*/*")]
    assert 0 < sum(map(len, files)) < 25e6
    assert not any(b"site-packages" in content or b"src/deftouch" in content for content in files)
