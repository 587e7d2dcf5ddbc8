"""Every file in examples/. A script is run by the command in its docstring."""

import ast
import json
import re
import shutil
import tomllib

import pytest
from reader import reading
from stand_ins import standing_in
from steps import ROOT, Step

import deftouch
from deftouch.data.robot_file import read_robot
from deftouch.robots.catalog import check_drivers

EXAMPLES = ROOT / "examples"
RUN_ELSEWHERE = {
    "cell.py": "tests/robots/test_cell.py",
    "write_logs.py": "tests/manual/test_tutorials.py",
    "parts/m10.toml": "tests/cli/test_commands.py",
}
WIRING = ("address", "port", "http_port", "side", "urdf", "flange_link", "controller_tcp")


def named(pattern):
    paths = [path for path in sorted(EXAMPLES.glob(pattern)) if str(path.relative_to(EXAMPLES)) not in RUN_ELSEWHERE]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("robots")))


def test_no_example_is_left_out():
    files = {path for path in EXAMPLES.rglob("*") if path.is_file() and path.suffix != ".pyc"}
    assert files == {path for pattern in ("*.py", "parts/*.toml", "robots/*.toml") for path in EXAMPLES.glob(pattern)}
    assert all(name in (ROOT / test).read_text() for name, test in RUN_ELSEWHERE.items())


@named("*.py")
def test_a_script_runs_as_its_docstring_says(path):
    usage = re.search(r"PYTHONPATH=.*", ast.get_docstring(ast.parse(path.read_text())))
    with reading() as reader:
        assert "succeeded" in reader.do(Step(path.name, "command", usage[0] if usage else f"python {path.name}"))


@named("parts/*.toml")
def test_a_part_seats(path):
    assert deftouch.check(path)["problems"] == []


@named("robots/*.toml")
def test_a_robot_file_connects_and_is_found_sound_at_rest(path, tmp_path):
    check_drivers(read_robot(path))
    example = tomllib.loads(path.read_text())
    with standing_in(example["driver"].replace("sim", "xarm"), tmp_path) as (ours, bench):
        if example["driver"] != "sim":
            ours.write_text(wired(example, tomllib.loads(ours.read_text())))
            assert set(re.findall(r'address = "(.*)"', ours.read_text())) == {"127.0.0.1"}
        found = deftouch.check_robot(
            path if example["driver"] == "sim" else ours, tell=print, still=True, clock=bench.clock
        )
    assert (found["robot"], found["problems"]) == (path.stem, [])


def wired(example, stand_in):
    """The example, with the stand-ins' addresses. Cameras and pads are left to tests/robots/test_drivers.py."""

    def lines(table, theirs):
        wiring = {key: theirs[key] for key in WIRING if key in theirs and theirs["driver"] == table["driver"]}
        return [f"{key} = {json.dumps(value)}" for key, value in (table | wiring).items() if type(value) is not dict]

    text = lines(example, stand_in)
    for name in ("tool", "force", "gripper", "limits"):
        text += [f"[{name}]", *lines(example[name], stand_in[name])]
    return "\n".join(text)
