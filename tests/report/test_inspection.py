import base64
import json
import re
from pathlib import Path

import numpy as np
import pytest

import deftouch
from deftouch import Action, Episode, Pose, Stream
from deftouch.cli.main import main
from deftouch.control import probe
from deftouch.data.store import save_episode
from deftouch.report.evidence import DOUBTS


def plotted(page):
    return json.loads(re.search(r"const episodes = (.*), regimeNames", page.read_text())[1])


def test_a_long_log_gives_a_small_page_with_every_peak(tmp_path):
    rng = np.random.default_rng(0)
    wrench, time = rng.normal(0, 0.05, (1_000_000, 6)), np.arange(1_000_000) / 1000
    rows = np.arange(100, len(time), 50)[rng.random(len(time) // 50 - 2) < 0.2]  # Many lie 50 ms apart.
    wrench[rows, 2] = rng.uniform(2, 40, len(rows))
    streams = {"wrench": Stream(time, wrench), "position": Stream(time, wrench[:, 3:].cumsum(axis=0) / 1e3)}
    save_episode(Episode(streams), tmp_path / "long")
    deftouch.inspect(tmp_path / "long", tmp_path)
    name, curve = plotted(tmp_path / "report.html")["0"]["panels"][0][1][0]
    shown = np.frombuffer(base64.b64decode(curve["y"]["bdata"]), "<f4")
    assert name == "magnitude"
    assert shown[shown > 1] == pytest.approx(np.linalg.norm(wrench[rows, :3], axis=1), rel=1e-6)
    assert (tmp_path / "report.html").stat().st_size < 10e6


class Rammer:
    def reset(self, count):
        self.steps = 0

    def act(self, observation):
        self.steps += 1
        down = Pose(observation.pose.position - [0, 0, 0.2 if self.steps < 5 else np.nan], observation.pose.rotation)
        return Action(down, observation.command.grip, np.zeros(len(down.position), bool))


def test_our_own_runs_show_their_guard_events_causes_and_verified_rate(tmp_path, capsys):
    good = deftouch.evaluate("peg", episodes=3, out=tmp_path / "good").summary()
    deftouch.evaluate(Rammer(), "peg", episodes=2, out=tmp_path / "bad")
    assert main(["inspect", str(tmp_path / "good"), str(tmp_path / "bad"), "--out", str(tmp_path), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    first, second = summary["runs"]
    assert (first["trials"], first["verified"], first["ci95"]) == (3, good["verified"], good["ci95"])
    assert (second["verified"], second["failures"]) == (0, {"bad_action": 2})
    assert second["verified_ci95"] == pytest.approx([0, 0.6576], abs=1e-4)
    assert [event["event"] for event in summary["episodes"][3]["guard_events"]] == ["trimmed", "bad_action"]
    panels = dict(plotted(tmp_path / "report.html")["0"]["panels"])
    assert {"commanded z", "z", "jam"} <= {name for curves in panels.values() for name, _ in curves}
    assert "It failed: the policy asked" in (tmp_path / "report.html").read_text()


def test_every_doubt_of_the_probe_is_put_in_words():
    assert set(re.findall(r'require\(.*"(\w+)"\)', Path(probe.__file__).read_text())) | {"guard_tripped"} == set(DOUBTS)


def test_the_command_says_what_it_understood_and_takes_a_rate_and_a_mapping(tmp_path, capsys):
    (tmp_path / "log.csv").write_text("a,b,c\n3,0,4\n6,0,8\n")
    (tmp_path / "map.toml").write_text('Force = ["a", "b", "c"]\r\nforce_unit = "kN"\r\n', "utf-8-sig")
    assert main(["inspect", str(tmp_path / "log.csv"), "--rate", "50", "--mapping", str(tmp_path / "map.toml")]) == 0
    said = capsys.readouterr().out
    assert "2 samples over 0.02 s at 50 Hz, with no pose. Peak force 10000.00 N" in said
    assert "Read the force from 'a', 'b', 'c', in kN." in said
