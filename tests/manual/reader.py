"""Does what a page says, in the current folder, at a small size and with no hardware."""

import io
import re
import runpy
import shutil
import sys
import tomllib
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.metadata import EntryPoint
from inspect import signature
from pathlib import Path
from urllib.request import urlopen

import pytest
from accounts import account_for
from processes import command
from steps import steps_of
from websockets.sync.client import connect

import deftouch
from deftouch.cli.main import main
from deftouch.data.mapping import read_mapping
from deftouch.data.robot_file import read_robot
from deftouch.robots.catalog import check_drivers

SIMULATED_ARM = 'driver = "sim"\nreal_time = false\n'
SERVED_PORT = "8000"


def follow(page):
    """What each step printed, by its command, or by the number of its block among those of its language."""
    printed, numbers = {}, {}
    with reading() as reader:
        for step in steps_of(page):
            numbers[step.kind] = numbers.get(step.kind, 0) + 1
            if account_for(step) is None:
                name = " ".join(step.words) if step.kind == "command" else f"{step.kind} {numbers[step.kind]}"
                printed[name] = reader.do(step)
    return printed


@contextmanager
def reading():
    with pytest.MonkeyPatch.context() as patch, ExitStack() as servers:
        patch.setattr("sys.stdin", io.StringIO())  # With nobody to answer, only a simulated robot moves.
        _shrink(patch)
        yield Reader(patch, servers)


class Reader:
    def __init__(self, patch, servers):
        self._patch, self._servers, self._port, self._names = patch, servers, None, {}

    def do(self, step):
        if "ws://" in step.text or "WebsocketClient" in step.text:
            assert self._port, f"{step.page} connects before it serves."
            assert re.search(rf'127\.0\.0\.1(:|", ){SERVED_PORT}', step.text), "Only the page's own server is tried."
            step = replace(step, text=step.text.replace(SERVED_PORT, self._port))
        ways = {"command": self._command, "python": self._python, "toml": self._toml}
        assert step.kind in ways, f"{step.page}: teach reader.py to run {step.kind}, or fence it as text."
        with redirect_stdout(io.StringIO()) as printed:
            ways[step.kind](step)
        return printed.getvalue()

    def _command(self, step):
        words = step.words
        if words[0].startswith("PYTHONPATH="):
            self._patch.syspath_prepend(Path(words.pop(0).partition("=")[2]).resolve())
        match words:
            case ["deftouch", "serve" | "record", *_]:
                self._listen(words[1:])
            case ["deftouch", *arguments]:
                assert main(arguments) == 0, step.text
            case ["python", script, *_] if script.endswith(".py"):
                self._patch.setattr(sys, "argv", words[1:])
                runpy.run_path(script, run_name="__main__")
            case _:
                pytest.fail(f"{step.page}: `{step.text}` is neither run by reader.py nor listed in accounts.py.")

    def _listen(self, arguments):
        """A server lasts until the page ends. `record` has its page fetched, and then Finish clicked."""
        process = self._servers.enter_context(command(Path.cwd(), *arguments, "--port", "0"))
        lines = process.stdout if arguments[0] == "serve" else process.stderr
        address = next(filter(None, map(re.compile(r"(ws|http)://127\.0\.0\.1:(\d+)").search, lines)), None)
        assert address, f"{arguments} ended without listening."
        if arguments[0] == "serve":
            self._port = address[2]
        else:
            with urlopen(address[0]) as page:
                assert b"</html>" in page.read()
            with connect(f"ws://127.0.0.1:{address[2]}") as console:
                console.send('{"order": "finish"}')
                said = process.communicate(timeout=60)
            assert process.returncode == 0, said

    def _python(self, step):
        if step.saved_as:
            Path(step.saved_as).write_text(step.text)
        else:
            exec(compile(step.text, step.page, "exec"), self._names)

    def _toml(self, step):
        (path := Path(step.saved_as or "unnamed.toml")).write_text(step.text)
        match tomllib.loads(step.text):
            case {"driver": _}:
                check_drivers(read_robot(path))
                path.write_text(SIMULATED_ARM)
            case {"kind": _} if not step.saved_as:  # A part with a name is checked by its page's own commands.
                assert main(["check", str(path)]) == 0
            case {"kind": _}:
                pass
            case {"project": {"entry-points": groups}}:
                for group, points in groups.items():
                    assert all(EntryPoint(name, value, group).attr in self._names for name, value in points.items())
            case _:
                read_mapping(path)


def _shrink(patch):
    """Commands call these functions too, so one rule serves them and the Python blocks."""
    patch.setattr(deftouch, "collect", _overruled(deftouch.collect, episodes=4))
    patch.setattr(deftouch, "run", _overruled(deftouch.run, trials=1))
    patch.setattr(deftouch, "evaluate", partial(_evaluate_briefly, deftouch.evaluate))
    for name in ("train_assembly", "train_prompt"):
        patch.setattr(deftouch, name, partial(_train_once, getattr(deftouch, name), {}))


def _overruled(job, **small):
    return lambda *given, **options: job(*given, **options | small)


def _evaluate_briefly(evaluate, *given, **options):
    """Only trials that are kept, for a later step to look at, run to their end."""
    small = {"episodes": 2} if options.get("out") else {"episodes": 1, "time_limit_s": 0.5}
    return evaluate(*given, **options | small)


def _train_once(train, trained, source, out, *, progress=None, **options):
    """A page that shows one training as a command and in Python gets a copy the second time."""
    from deftouch.learn.corma.config import PRESETS

    call = signature(train).bind(list(map(str, source if isinstance(source, list) else [source])), None, **options)
    call.apply_defaults()
    key = repr(call.arguments)
    if key in trained:
        shutil.copytree(trained[key][0], out)
        return trained[key][1]
    is_part = str(source).endswith(".toml")  # It starts from the shipped weights, and so can be run on the arm.
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PRESETS, "smoke", _least(PRESETS["smoke"], from_shipped=is_part))
        trained[key] = out, train(source, out, **options | {"preset": "smoke", "trials": int(is_part)})
    return trained[key][1]


def _least(config, *, from_shipped):
    stages = {name: replace(getattr(config, name), iterations=1) for name in ("teacher", "fine_tuning", "settling")}
    fit = replace(config.adaptation, rounds=1, updates_per_round=1, learning_rate=1e-5)
    return replace(config, from_shipped=from_shipped, adaptation=fit, readaptation=fit, **stages)
