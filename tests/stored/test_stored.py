"""Every set of samples must go on opening. `write.py` adds a set; none is ever changed."""

import json
import re
import runpy
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import deftouch
from deftouch.cli.main import main
from deftouch.core.errors import DeftouchError
from deftouch.data.versions import VERSIONS
from deftouch.sim.envs.assembly import AssemblyEnv
from deftouch.sim.tasks.assembly import AssemblyTask

HERE = Path(__file__).parent
SETS = sorted(known.parent for known in HERE.glob("[!.]*/known.json"))
FIRST = HERE / "0.1.0"
SAMPLES = [kept / name for kept in SETS for name in json.loads((kept / "known.json").read_bytes())]
reading = runpy.run_path(str(HERE / "readings.py"))["reading"]
REPRODUCE = "reproduce corma --out reproduction --quick --dry-run"
VERSIONED = [
    ("episode", "dataset/000000/episode.json", "convert dataset --out new"),
    ("episode", "run/episodes/000000/episode.json", "inspect run"),
    ("journal", "journal/journal.json", "inspect journal"),
    ("lerobot", "lerobot-v3/meta/deftouch.json", "inspect lerobot-v3"),
    ("lerobot", "lerobot-v2.1/meta/deftouch.json", "eval wipe --prompt lerobot-v2.1"),
    ("summary", "eval/summary.json", "compare eval eval"),
    ("summary", "eval.json", "compare eval.json eval.json"),
    ("summary", "run/summary.json", "compare run run"),
    ("bundle", "assembly/contract.json", "eval assembly"),
    ("bundle", "prompted/contract.json", "train prompt logs --from prompted --out new"),
    ("claim", "training/training/settings.json", "train assembly peg --preset smoke --out training"),
    ("claim", "reproduction/reproduction.json", REPRODUCE),
    ("cell", "reproduction/cells/*.json", REPRODUCE),
    ("calibration", "calibration.toml", "train assembly peg --calibration calibration.toml --out new"),
    ("target", "robot.targets/socket.json", "run peg --robot robot.toml --target socket --dry-run"),
]
each_versioned_file = pytest.mark.parametrize(
    ("kind", "pattern", "command"), VERSIONED, ids=[pattern for _, pattern, _ in VERSIONED]
)


def assert_holds(found, known, where="it"):
    """A later version may add fields, and another processor may round the networks' sums otherwise."""
    if isinstance(known, dict):
        for name, one in known.items():
            assert_holds(found[name], one, f"{where}/{name}")
    elif isinstance(known, list):
        assert len(found) == len(known), where
        for place, one in enumerate(known):
            assert_holds(found[place], one, f"{where}/{place}")
    elif isinstance(known, float):
        slack = 1e-5 if re.match("it/(actions|located)", where) else 1e-9
        assert found == pytest.approx(known, rel=100 * slack, abs=slack, nan_ok=True), where
    else:
        assert found == known, where


def assert_opens(sample):
    assert_holds(reading(sample), json.loads((sample.parent / "known.json").read_bytes())[sample.name])


@pytest.fixture
def copied(tmp_path, monkeypatch, pattern):
    """The versioned file and its sample, in a copy of the first set."""
    monkeypatch.chdir(shutil.copytree(FIRST, tmp_path / "set"))
    (file,) = Path().glob(pattern)
    return file, Path(file.parts[0])


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: f"{sample.parent.name}/{sample.name}")
def test_a_sample_opens_whole_and_gives_what_it_gave_when_it_was_written(sample):
    assert_opens(sample)


def test_the_first_set_holds_what_was_put_in():
    episode = deftouch.read(FIRST / "dataset")
    assert episode.streams["camera_scene"].values.shape == (2, 112, 112, 3)
    assert episode.streams["tactile_mm"].values.shape == (2, 2, 35, 20, 3)
    journal = deftouch.read(FIRST / "journal")
    assert journal.labels["result"] == {"success": False, "cause": "over_force"}
    for layout in ("lerobot-v3", "lerobot-v2.1"):
        converted = deftouch.read(FIRST / layout)
        for name in ("wrench", "pose", "tactile_mm", "camera_wrist"):
            assert np.allclose(converted.streams[name].values, journal.streams[name].values, atol=1e-5), name
    assert reading(FIRST / "robot.targets")[1]["size"] == pytest.approx([0.1, 0.04], abs=1e-3)


@pytest.mark.parametrize("kept", SETS, ids=lambda kept: kept.name)
def test_stored_weights_still_fit_the_networks_that_fine_tune_them(kept):
    from safetensors.torch import load_file
    from torch import nn

    from deftouch.learn.corma.adapter import AdapterConfig, TransformerAdapter
    from deftouch.learn.corma.ppo import ActorCritic
    from deftouch.learn.ctp.config import CtpConfig
    from deftouch.learn.ctp.train import first_model
    from deftouch.learn.vision.locator import Locator, LocatorConfig

    def config(kind, stored):
        return kind(**{field.name: stored[field.name] for field in fields(kind) if field.name in stored})

    settings = deftouch.load(kept / "prompted").contract.made_by["settings"]
    first_model(config(CtpConfig, settings), kept / "prompted")
    Locator(config(LocatorConfig, settings["locator"])).load_state_dict(
        load_file(kept / "prompted/locator.safetensors")
    )
    contract = deftouch.load(kept / "assembly").contract
    settings = contract.made_by["settings"]
    adapter = TransformerAdapter(config(AdapterConfig, settings["adapter"]))
    agent = ActorCritic(AssemblyEnv(AssemblyTask("peg"), 1, 0).reset(), tuple(settings["hidden"]))
    nn.ModuleDict({"adapter": adapter, "agent": agent}).load_state_dict(
        load_file(kept / "assembly/weights.safetensors")
    )
    assert adapter.history == contract.history


def test_each_format_has_a_sample_at_its_present_version():
    stored = {
        (kind, int(re.search(r'format_version"?(?::| =) (\d+)', file.read_text())[1]))
        for kept in SETS
        for kind, pattern, _ in VERSIONED
        for file in kept.glob(pattern)
    }
    assert set(VERSIONS.items()) <= stored


@each_versioned_file
def test_a_newer_file_is_refused_by_name_whatever_else_it_holds(copied, kind, pattern, command, capsys):
    (file, sample), newer = copied, VERSIONS[kind] + 1
    file.write_text(text := f"format_version = {newer}" if file.suffix == ".toml" else f'{{"format_version": {newer}}}')
    message = rf"{re.escape(str(file))} was written by a newer deftouch.*version {newer}.*Upgrade deftouch\."
    with pytest.raises(DeftouchError, match=message):
        reading(sample)
    assert main(command.split()) == 2
    assert re.search(message, capsys.readouterr().err)
    assert file.read_text() == text


@each_versioned_file
@pytest.mark.parametrize("version", ['"2"', "0", "1.5", "true"])
def test_a_version_that_is_not_one_is_refused_by_name(copied, kind, pattern, command, version):
    file, sample = copied
    file.write_text(re.sub(r'(format_version"?(:| =)) 1', rf"\1 {version}", file.read_text()))
    with pytest.raises(DeftouchError, match=sample.name):
        reading(sample)


@each_versioned_file
def test_a_file_from_before_it_had_a_version_still_opens(copied, kind, pattern, command):
    file, sample = copied
    text, removed = re.subn(r'"format_version": 1,|format_version = 1', "", file.read_text())
    assert removed == 1
    file.write_text(text)
    assert_opens(sample)
