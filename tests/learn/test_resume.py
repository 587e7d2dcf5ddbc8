"""A run that is stopped anywhere goes on from its last checkpoint. Nothing is tidied on the way out, as with a kill."""

import shutil
from contextlib import suppress

import pytest
import torch
from safetensors.torch import load_file

import deftouch
from deftouch.data.claim import claim_folder
from deftouch.learn import fitting
from deftouch.learn.corma import ppo


class KilledError(BaseException):
    pass


def run_until(train, out, *end):
    """Returns the steps that it took."""
    taken = []

    def progress(stage, done, total, detail=""):
        taken.append((stage, done))
        if (stage, done) == end:
            raise KilledError

    with suppress(KilledError):
        train(out, progress)
    assert taken[-1] == end
    return taken


def assert_same_checkpoints(first, second):
    names = [path.name for path in (first / "training").glob("*.safetensors")]
    assert names
    for name in names:
        torch.testing.assert_close(*(load_file(out / "training" / name) for out in (first, second)), rtol=0, atol=0)


def assembly(out, progress):
    deftouch.train_assembly("peg", out, preset="smoke", progress=progress)


def test_assembly_killed_in_every_stage_ends_with_the_weights_of_a_whole_run(tmp_path):
    run_until(assembly, tmp_path / "whole", "export", 0)
    # Where it is killed, and the first step of the run before which it had to start or resume.
    for end, first in (
        (("teacher", 1), ("teacher", 1)),
        (("adapter", 5), ("teacher", 1)),
        (("fine-tuning", 1), ("adapter", 3)),
        (("adapter again", 2), ("fine-tuning", 1)),
        (("settling", 1), ("adapter again", 0)),
        (("export", 0), ("settling", 1)),
        (("export", 0), ("export", 0)),
    ):
        assert run_until(assembly, tmp_path / "killed", *end)[0] == first
    assert_same_checkpoints(tmp_path / "whole", tmp_path / "killed")


def test_reinforcement_learning_resumes_within_a_stage(tmp_path, monkeypatch):
    monkeypatch.setattr(ppo, "CHECKPOINT_EVERY", 1)
    run_until(assembly, tmp_path, "teacher", 1)
    assert run_until(assembly, tmp_path, "teacher", 2) == [("teacher", 2)]


def test_prompt_training_killed_within_its_stages_ends_with_the_weights_of_a_whole_run(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_EVERY", 2)
    deftouch.collect("wipe", data := tmp_path / "data", episodes=4)

    def prompt(out, progress):
        deftouch.train_prompt(data, out, preset="smoke", progress=progress)

    run_until(prompt, tmp_path / "whole", "export", 0)
    for end in (("surveying", 2), ("reading", 2), ("pretraining", 1), ("policy", 3)):
        run_until(prompt, tmp_path / "killed", *end)
    last = run_until(prompt, tmp_path / "killed", "export", 0)
    assert [step for step in last if step[0] in ("pretraining", "policy")] == [("policy", 3), ("policy", 4)]
    assert_same_checkpoints(tmp_path / "whole", tmp_path / "killed")


@pytest.mark.parametrize("empty_marker", [False, True])
def test_a_claim_that_was_cut_short_is_made_again_but_never_over_a_users_files(tmp_path, empty_marker):
    (folder := tmp_path / "out/training").mkdir(parents=True)
    if empty_marker:
        (folder / "settings.json").touch()
    shutil.copytree(tmp_path / "out", tmp_path / "mine")
    claim_folder(tmp_path / "out", "training/settings.json", {"seed": 1})
    assert "seed" in (folder / "settings.json").read_text()
    (tmp_path / "mine/training/notes.txt").touch()
    with pytest.raises(deftouch.DeftouchError, match="already holds"):
        claim_folder(tmp_path / "mine", "training/settings.json", {"seed": 1})
