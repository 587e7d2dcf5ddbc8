"""Cameras, from rendering to a policy that looks. The first run downloads DINOv2."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from transformers import Dinov2Model

import deftouch
from deftouch.core.signals import CAMERA_NAMES, CAMERA_PREFIX
from deftouch.learn.vision.backbone import IMAGENET_MEAN, IMAGENET_SPREAD
from deftouch.learn.vision.locator import Locator, LocatorConfig
from deftouch.policy.backbone import FOLDER_VARIABLE, Backbone, BackboneName
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import Conditions, draw_scenes
from deftouch.sim.tasks.turn import TurnTask

NAME = BackboneName(LocatorConfig.model, LocatorConfig.layers)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("turn") / "data"
    deftouch.collect("turn", folder, episodes=4, cameras=True)
    return folder


def filming(count):
    task = TurnTask()
    scenes = draw_scenes(task.draw, [Conditions(cameras=True)] * count, "training", 0, range(count))
    rig = make_rig("fast", task, count, cameras=True)
    rig.reset(np.arange(count), scenes)
    return rig, scenes


def test_the_object_lies_anywhere_within_four_centimetres_and_the_hand_does_not_show_where():
    rig, scenes = filming(40)
    distances = np.linalg.norm(scenes["target"][:, :2], axis=1)
    assert 0.035 < distances.max() <= 0.04
    assert_allclose(rig.observe().pose.position[:, :2], 0.0, atol=1e-4)


def test_episodes_hold_three_cameras_at_two_hertz(dataset):
    episode = deftouch.read(dataset / "000000")
    for name in CAMERA_NAMES:
        stream = episode.streams[CAMERA_PREFIX + name]
        assert_allclose(np.diff(stream.time), 0.5)
        assert stream.values.shape[1:] == (112, 112, 3)
        assert stream.values[0].std() > 10
        assert not np.array_equal(stream.values[0], stream.values[-1])


def test_libraries_with_compilers_of_their_own_load_after_rendering(tmp_path):
    script = f"""
import deftouch
deftouch.collect("turn", {str(tmp_path)!r}, episodes=2, cameras=True)
import torch, warp
torch.optim.AdamW([torch.zeros(1, requires_grad=True)]).step()
warp.init()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_exported_backbone_matches_the_publishers_model(dataset):
    images = deftouch.read(dataset / "000000").streams[CAMERA_PREFIX + "scene"].values[:3]
    assert deftouch.backbone("turn") == NAME.path
    model = Dinov2Model.from_pretrained(NAME.model)
    with torch.no_grad():
        pixels = ((torch.tensor(images) / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD).permute(0, 3, 1, 2)
        expected = model.layernorm(model(pixels, output_hidden_states=True).hidden_states[NAME.layers])
    assert_allclose(Backbone(NAME)(images), expected, atol=0.1)


@torch.no_grad()
def test_the_wrists_estimate_moves_with_the_hand_and_the_scenes_does_not():
    locator, tokens = Locator(LocatorConfig()).eval(), torch.randn(1, 3, 65, 384)
    hand = torch.tensor([[0.0, 0.0, 0.05, 1, 0, 0, 0, 1, 0]])
    here, there = locator(tokens, hand)[0][0], locator(tokens, hand + 0.01 * torch.eye(9)[0])[0][0]
    assert_allclose(there - here, [[0, 0], [0.01, 0]], atol=1e-6)


def test_training_on_cameras_gives_a_policy_that_runs_with_them_and_without(dataset, tmp_path):
    deftouch.train_prompt(dataset, tmp_path / "run", preset="smoke")
    for cameras in (True, False):
        result = deftouch.evaluate(
            tmp_path / "run", prompt=dataset / "000000", episodes=1, rig="fast", cameras=cameras, record=True
        )
        assert ("seen_place" in result.recordings[0].streams) == cameras


def test_a_policy_with_cameras_refuses_missing_or_wrong_images(dataset):
    deftouch.backbone("turn")
    policy, seen = (
        deftouch.load("turn").prompted(deftouch.read(dataset / "000000")).with_cameras(),
        filming(1)[0].observe(),
    )
    for images, reason in (
        ({}, "lacks scene"),
        ({name: image / 255 for name, image in seen.images.items()}, "bytes"),
        ({name: image[:, :64] for name, image in seen.images.items()}, "112 x 112"),
        ({name: image[0] for name, image in seen.images.items()}, "leading batch axis"),
    ):
        policy.reset(1)
        with pytest.raises(deftouch.DeftouchError, match=reason):
            policy.act(replace(seen, images=images))


@pytest.mark.parametrize("covered", CAMERA_NAMES)
def test_a_policy_with_a_covered_camera_does_not_move(dataset, covered):
    deftouch.backbone("turn")
    policy = deftouch.load("turn").prompted(deftouch.read(dataset / "000000")).with_cameras()
    seen = filming(2)[0].observe()
    seen.images[covered][0] = (9, 20, 3)
    policy.reset(2)
    action = policy.act(seen)
    assert action.done.tolist() == action.notes["blind"].tolist() == [True, False]
    assert_allclose(action.as_vector()[0], seen.command.as_vector()[0], atol=1e-4)


def test_a_missing_or_damaged_backbone_names_the_command_that_makes_it(tmp_path, monkeypatch):
    made = deftouch.backbone("turn")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(deftouch.DeftouchError, match="deftouch backbone"):
        deftouch.load("turn").with_cameras()
    shutil.copy(made, NAME.path)
    deftouch.load("turn").with_cameras()
    NAME.path.write_bytes(made.read_bytes()[:1000])
    for use in (deftouch.load("turn").with_cameras, lambda: deftouch.backbone("turn")):
        with pytest.raises(deftouch.DeftouchError, match="Delete it"):
            use()


def test_running_with_cameras_needs_no_torch_once_the_backbone_is_made(run_without_torch):
    assert run_without_torch("backbone", "turn").returncode == 0
