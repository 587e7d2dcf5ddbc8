import inspect
from importlib import import_module
from pathlib import Path

import pytest

import deftouch
from deftouch.workflows.command_line import command_line
from deftouch.workflows.train.steps import training_command


def test_options_are_spelled_as_a_shell_takes_them():
    line = command_line("collect", "wipe", out="my data", seed=0, levels_n=[5, 20], cameras=True, json=False, rate=None)
    assert line == "deftouch collect wipe --out 'my data' --seed 0 --levels-n 5 20 --cameras"


def test_a_bundles_command_names_each_input_but_not_its_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "logs").mkdir()
    monkeypatch.chdir(folder)
    line = training_command("prompt", [".", "/data/more/"], mapping=Path("/data/m.toml"), rate=0.5, task=None)
    assert line == "deftouch train prompt logs more --out DIR --mapping m.toml --rate 0.5"


@pytest.mark.parametrize(
    ("command", "job"),
    [
        *((f"{job}.{job}", job) for job in ("collect", "convert", "inspect", "record", "run", "serve", "teach")),
        ("eval.evaluate", "evaluate"),
        ("train.assembly", "train_assembly"),
        ("train.prompt", "train_prompt"),
    ],
)
def test_a_command_has_the_defaults_of_its_function(command, job):
    module, name = command.split(".")
    typed = inspect.signature(getattr(import_module(f"deftouch.cli.{module}"), name)).parameters
    called = inspect.signature(getattr(deftouch, job)).parameters
    shared = typed.keys() & called.keys()
    assert shared
    assert {key: typed[key].default for key in shared} == {key: called[key].default for key in shared}
