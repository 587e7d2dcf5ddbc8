"""The files of docs/extending.md, dropped into a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import deftouch
from deftouch.core.discovery import declared
from deftouch.core.errors import DeftouchError
from deftouch.data import read

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/extending.md").read_text()
EXTRAS = "torch av h5py zarr rosbags python_calamine xarm rtde_control pymarvin pyrealsense2 xensesdk ray warp"
USE = """
import json, os, sys, tomllib
from deftouch.cli.main import main
found = {"at start": sorted(sys.modules)}

import deftouch
from deftouch.data.robot_file import DeviceSpec
from deftouch.robots.catalog import open_device
options = tomllib.loads(sys.argv[1])["force"] | {"device": "port"}
os.mkfifo("port")
sensor = open_device("force_sensors", DeviceSpec(options.pop("driver"), options))
found["wrenches"] = []
with open("port", "wb", buffering=0) as port:
    for sent in (b"", b"1 2 3 4 5 6\\n7 8", b" 9 1 2 3\\n"):
        port.write(sent)
        found["wrenches"].append(sensor.read_wrenches().tolist())
sensor.close()
found["force"] = deftouch.read("logs").streams["wrench"].values[:, 2].tolist()
found["without a simulator"] = sorted(sys.modules)

from deftouch.sim.tasks.catalog import make_task
from deftouch.sim.tasks.own_task import Press
from deftouch.sim.demonstrators.catalog import DEMONSTRATORS
found["with all found"] = sorted(sys.modules)
found["statuses"] = [main(command.split()) for command in sys.argv[2:]]
found["variant"] = type(make_task("tight_plug")).__name__, deftouch.read("tight-data", episode=0).labels["task"]
found["pressed"] = deftouch.evaluate(Press(), "button", rig="fast", episodes=2).successes

import gymnasium
found["actions"] = gymnasium.make("deftouch/Plug-v0", task="tight_plug").action_space.shape
try:
    gymnasium.make("deftouch/Plug-v0", task="button")
except deftouch.DeftouchError as error:
    found["refusal"] = str(error)
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(Path(deftouch.__file__).parent, folder / "src/deftouch")
    for path, code in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (folder / path).write_text(code)
    shutil.copy(ROOT / "examples/own_task.py", package / "sim/tasks")
    rows = "".join(json.dumps({"t": step / 100, "force": [0, 0, step]}) + "\n" for step in range(20))
    (folder / "logs").mkdir()
    for log in ("press.jsonl", "logs/press.JSONL"):
        (folder / log).write_text(rows)
    table, commands = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1], re.findall(r"(?m)^    deftouch (.*)", PAGE)
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    words = [sys.executable, "-c", USE, table, *commands]
    done = subprocess.run(words, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def test_the_pages_commands_run(found):
    assert found["statuses"] == [0, 0]


def test_one_file_adds_a_task(found):
    assert (found["variant"], found["pressed"], found["actions"]) == (["TightPlug", "plug"], 2, [3])
    assert "button has no features or reward" in found["refusal"]


def test_one_file_adds_a_format(found):
    assert found["force"] == list(range(20))


def test_one_file_adds_a_driver(found):
    assert found["wrenches"] == [[], [[1, 2, 3, 4, 5, 6]], [[7, 8, 9, 1, 2, 3]]]


def test_nothing_is_imported_before_it_is_needed(found):
    assert not {"deftouch.core.discovery", "numpy"} & set(found["at start"])
    assert "mujoco" not in found["without a simulator"]
    assert not set(EXTRAS.split()) & set(found["with all found"])


def test_the_longest_suffix_decides(tmp_path, monkeypatch):
    def refuse(path, mapping):
        raise DeftouchError("The other reader was asked.")

    monkeypatch.setitem(read.BY_SUFFIX, ".FT.csv", refuse)
    for name in ("a.csv", "a.ft.csv"):
        (tmp_path / name).write_text("t,fx,fy,fz\n0,0,0,1\n0.01,0,0,2\n")
    assert deftouch.read(tmp_path / "a.csv").streams["wrench"].values[:, 2].tolist() == [1, 2]
    with pytest.raises(DeftouchError, match="other reader"):
        deftouch.read(tmp_path / "a.ft.csv")


def test_a_name_that_two_files_give_is_refused(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / f"{name}.py").write_text("ARMS = {'arm': object()}")
    (package := ModuleType("twice")).__path__ = [str(tmp_path)]
    monkeypatch.setitem(sys.modules, "twice", package)
    with pytest.raises(DeftouchError, match=r"twice\.first and twice\.second both have 'arm'"):
        declared("ARMS", package)
