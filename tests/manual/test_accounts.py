"""What is not run must still be well formed, and what prose mentions must exist."""

import ast
import io
import re
import runpy
import tomllib
from contextlib import redirect_stdout
from functools import cache, wraps
from importlib import import_module

import pytest
import tyro
from accounts import ACCOUNTS, account_for
from steps import PAGES, ROOT, Step, mentions_of, steps_of

import deftouch
from deftouch.cli.main import main

STEPS = [step for page in PAGES for step in steps_of(page) if account_for(step)]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
TARGETS = re.findall(r"(?m)^([\w-]+):(?!=)", (ROOT / "Makefile").read_text())
COMMANDS = "demo|eval|inspect|convert|check|collect|backbone|teach|run|record|serve|calibrate|compare|reproduce"
MENTION = re.compile(rf"(?:deftouch )?({COMMANDS}|train assembly|train prompt) .*")


class ParsedError(BaseException):
    """A command has got as far as its job."""


def require_parsed(arguments, monkeypatch):
    def stop(*_, **__):
        raise ParsedError

    for job in ("collect", "convert", "evaluate", "inspect", "train_assembly", "train_prompt"):
        monkeypatch.setattr(deftouch, job, stop)
    with pytest.raises(ParsedError):
        main(arguments)


@cache
def options_of(command):
    with redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    return set(re.findall(r"--[\w-]+", printed.getvalue()))


@pytest.mark.parametrize("account", ACCOUNTS, ids=lambda account: account.pattern)
def test_each_account_is_needed_and_names_a_test_that_exists(account):
    assert account in map(account_for, STEPS)
    file, _, name = account.reason.partition("::")
    assert not name or f"def {name}" in (ROOT / file).read_text()


@pytest.mark.parametrize("step", STEPS, ids=lambda step: f"{step.page}: {step.text[:60]}")
def test_what_is_not_run_is_parsed_by_its_own_program(step, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if step.kind != "command":
        assert {"python": ast.parse, "toml": tomllib.loads}[step.kind](step.text)
        return
    match step.words:
        case ["deftouch", "reproduce", *arguments]:
            assert main(["reproduce", *arguments, "--dry-run"]) == 0
        case ["deftouch", *arguments]:
            require_parsed(arguments, monkeypatch)
        case ["torchrun", *arguments]:
            launch = import_module("torch.distributed.run").parse_args(arguments)
            assert (launch.module, launch.training_script) == (True, "deftouch")
            require_parsed(launch.training_script_args, monkeypatch)
        case ["ray", "start", *arguments]:
            options = import_module("ray.scripts.scripts").start.make_context("start", arguments).params
            assert options["head"] or options["address"]
        case ["python", "-m", "benchmarks", *arguments]:
            monkeypatch.syspath_prepend(ROOT)
            benchmark = runpy.run_path(str(ROOT / "benchmarks/__main__.py"))["main"]
            assert tyro.cli(wraps(benchmark)(lambda **options: options), args=arguments)
        case ["python", script, *arguments]:  # These match their words by hand, so look the job's name up.
            source = (ROOT / script).read_text()
            assert all(f'"{job}"' in source for word in arguments[:1] for job in word.split("|"))
        case ["pip", "install", *_, requirement]:
            assert set(re.search(r"\[(.*)\]", requirement)[1].split(",")) <= EXTRAS.keys()
        case ["make", target]:
            assert target in TARGETS
        case _:
            pytest.fail(f"Nothing checks `{step.text}`.")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_options_functions_and_targets_that_prose_and_tables_mention_exist(page):
    for span in mentions_of(page):
        if found := MENTION.fullmatch(span):
            assert set(re.findall(r"--[\w-]+", span)) <= options_of(found[1]), span
        elif span.startswith("make "):
            assert span.split()[1] in TARGETS
        elif found := re.search(r"\bdeftouch\.(\w+)\(", span):
            assert found[1] in deftouch.__all__


def test_the_commands_behind_the_measured_tables_still_parse(monkeypatch):
    tables = "".join((ROOT / "docs" / name).read_text() for name in ("results.md", "performance.md"))
    rows = re.findall(r"(?m)^\| `((?:eval|collect|convert|train) .*?)`", tables)
    shapes = {re.sub(r"(?<= )[^- ]\S*| -\d+", "", row): Step("", "command", row) for row in rows if "--" in row}
    assert shapes
    for step in shapes.values():
        require_parsed(step.words, monkeypatch)
