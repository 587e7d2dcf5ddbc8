"""Every other page, each in a folder that holds only what its reader is taken to have."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from reader import follow
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore
from steps import PAGES, ROOT

import deftouch

TUTORIALS = ("show-it-once.md", "your-part.md")
TIME = np.arange(300) / 100
FORCE = np.outer(np.interp(TIME, [0.3, 0.5, 2.5, 2.7], [0, 12, 12, 0]), [0, 0, 1])


def write_log(path, header="t,fx,fy,fz", rows=None):
    rows = np.c_[TIME, FORCE] if rows is None else rows
    np.savetxt(path, rows, "%.3f", ",", header=header, comments="")


def my_demo():
    write_log("my_demo.csv")


def logs():
    Path("logs").mkdir()
    write_log("logs/first.csv", "t,x,y,z,fx,fy,fz", np.c_[TIME, np.outer(TIME, [0.03, 0, 0]), FORCE])
    write_log("channels.csv", "s1,s2,s3", FORCE)


def bag():
    store = get_typestore(Stores.ROS1_NOETIC)
    vector, point = store.types["geometry_msgs/msg/Vector3"], store.types["geometry_msgs/msg/Point"]
    with Writer("more.bag") as writer:
        topics = {"/ft/force": (vector, FORCE), "/tcp/position": (point, np.outer(TIME, [0.03, 0, 0]))}
        for topic, (kind, rows) in topics.items():
            link = writer.add_connection(topic, kind.__msgtype__, typestore=store)
            for time, row in zip(TIME, rows, strict=True):
                writer.write(link, round((1.7e9 + time) * 1e9), store.serialize_ros1(kind(*row), link.msgtype))


def meshes():
    outlines = {
        "plug.stl": [[0, 0], [3.5, 0], [4, 0.5], [4, 12], [0, 12]],
        "socket.stl": [[0, -2], [8, -2], [8, 5], [4.3, 5], [4.3, 0], [0, 0]],
    }
    for name, outline in outlines.items():
        trimesh.creation.revolve(outline, sections=12).export(name)


def a_persons_wipe():
    """tests/robots/test_record.py steers one from a browser. Here it is scripted."""
    deftouch.collect("wipe", "my_wipes", episodes=1)


def examples():
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("robots"))  # They have addresses.


GIVEN = {
    "data.md": (my_demo, logs, bag),
    "parts.md": (meshes,),
    "reference.md": (my_demo, examples),
    "robot.md": (a_persons_wipe,),
    "tasks.md": (my_demo,),
}
PROMISED = {
    "README.md": ["report.html in a browser", "turn on fine (simulated)", "peg on arm (simulated)"],
    "data.md": ["Peak force 53.38 N", "2 episodes"],
    "parts.md": ["clearance 0.5", "mm, lead ", "The closing probe passed 0"],
    "reference.md": ["Button on arm", "wipe on fine", "cells are done"],
    "robot.md": ["sim (simulated) passed", "Nothing was sent.", "1 of 1 succeeded", "True ", "Latency"],
    "tasks.md": ["plug on fine (simulated, cameras)", "The backbone is"],
}


@pytest.mark.parametrize("page", [page for page in PAGES if page.name not in TUTORIALS], ids=lambda page: page.name)
def test_a_page_can_be_followed_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for provide in GIVEN.get(page.name, ()):
        provide()
    printed = "".join(follow(page).values())
    assert [words for words in PROMISED.get(page.name, ()) if words not in printed] == [], printed


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("    tensorboard --logdir runs", pytest.fail.Exception),
        ("1. First:\n\n       deftouch inspect gone.csv", AssertionError),
        ("```sh\ndeftouch demo --no-such-option\n```", SystemExit),
        ("```python\nimport deftouch\ndeftouch.gone()\n```", AttributeError),
        ("```toml\nforse_unit = 'N'\n```", deftouch.DeftouchError),
        ("```yaml\nkey: 1\n```", AssertionError),
    ],
)
def test_a_step_that_is_wrong_or_unknown_fails_its_page(text, error, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (page := tmp_path / "new.md").write_text(f"# New\n\n{text}\n")
    with pytest.raises(error):
        follow(page)
