"""The commands as users run them, with the servo in its own process."""

import json
import os
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from processes import PATIENT, command, has_ended, servo_of, wait_until

import deftouch

RUN = ("--robot", "robot.toml", "--task", "peg", "--out", "run", "--json")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "robot.toml").write_text(PATIENT)
    return tmp_path


def require_relieved(episode, cause):
    assert episode.labels["result"]["cause"] == episode.labels["stop"]["cause"] == cause
    assert episode.streams["wrench"].values[:, 2].max() > 10
    assert np.linalg.norm(episode.streams["wrench"].values[-1, :3]) < 2


@pytest.mark.slow
def test_the_shipped_peg_runs_on_a_file_of_one_line(folder):
    with command(folder, "run", "peg", *RUN) as process:
        printed, said = process.communicate(timeout=120)
    summary = json.loads(printed)
    assert (process.returncode, summary["episodes"], summary["successes"], summary["verified"]) == (0, 1, 1, 1)
    assert {
        "success_rate",
        "ci95",
        "median_peak_force_n",
        "median_time_s",
        "failures",
        "max_penetration_mm",
    } < summary.keys()
    assert said.index("It will press with") < said.index("Move the simulated robot?")
    assert deftouch.inspect(folder / "run")["episodes"][0]["rate_hz"] > 100


def test_after_a_kill_the_arm_stops_and_every_episode_is_whole(folder):
    with command(folder, "run", "actors:SecondTime", *RUN, "--trials", "2") as process:
        wait_until((folder / "cue").exists)
        servo = servo_of(process)
        process.kill()
        wait_until(lambda: has_ended(servo))
    first, second = deftouch.read_all(folder / "run")
    assert first.labels["result"]["cause"] == "no_contact"
    require_relieved(second, "caller_died")
    assert not list(folder.rglob("*.arrows"))


def test_with_the_servo_killed_too_the_open_episode_is_recovered_to_within_a_second(folder):
    with command(folder, "run", "actors:pressing", *RUN) as process:
        wait_until((folder / "cue").exists)
        killed = time.time()
        for pid in (servo_of(process), process.pid):
            os.kill(pid, signal.SIGKILL)
    episode = deftouch.read(folder / "run")
    reached = datetime.fromisoformat(episode.labels["started"]).timestamp() + episode.streams["wrench"].time[-1]
    assert killed - reached < 1.0
    assert episode.labels["result"] == {"success": False, "cause": "killed"}
    assert "not finished" in episode.labels["warnings"][0]


def test_ctrl_c_stops_logs_and_counts_the_trial(folder):
    with command(folder, "run", "actors:pressing", *RUN, "--trials", "3") as process:
        wait_until((folder / "cue").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    require_relieved(deftouch.read(folder / "run"), "interrupted")
    assert json.loads((folder / "run/summary.json").read_text())["failures"] == {"interrupted": 1}


def test_a_hung_policy_ends_the_run(folder):
    with command(folder, "run", "actors:hanging", *RUN, "--trials", "3") as process:
        summary = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, summary["stopped"], summary["episodes"], summary["not_run"]) == (
        1,
        "policy_silent",
        1,
        2,
    )
    require_relieved(deftouch.read(folder / "run"), "policy_silent")


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGKILL, "policy_failed"), (signal.SIGSTOP, "policy_silent")])
def test_a_dead_or_hung_server_ends_the_run(folder, number, cause):
    with command(folder, "serve", "actors:pressing", "--port", "0", "--json") as server:
        address = json.loads(server.stdout.readline())["address"]
        with command(folder, "run", address, *RUN) as process:
            wait_until((folder / "cue").exists)
            server.send_signal(number)
            assert json.loads(process.communicate(timeout=60)[0])["stopped"] == cause
    require_relieved(deftouch.read(folder / "run"), cause)


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGKILL, "servo_died"), (signal.SIGTERM, "interrupted")])
def test_a_servo_that_is_ended_ends_the_run_with_its_log(folder, number, cause):
    with command(folder, "run", "actors:pressing", *RUN) as process:
        wait_until((folder / "cue").exists)
        os.kill(servo_of(process), number)
        assert json.loads(process.communicate(timeout=60)[0])["stopped"] == cause
    assert deftouch.read(folder / "run").labels["result"]["cause"] == cause


def test_nothing_is_imported_while_the_arm_moves(folder):
    """An import can take longer than the servo waits."""
    (folder / "robot.toml").write_text('driver = "sim"\nreal_time = false')
    script = """
import sys, deftouch
from actors import Press
with deftouch.connect("robot.toml") as robot:
    for policy, task in (("peg", None), (Press(lambda action: action.done.fill(True)), "plug")):
        seen = []
        robot.run(policy, task=task, progress=lambda *_: seen.append(set(sys.modules)))
        assert len(seen) == 4 and not seen[-1] - seen[0], seen[-1] - seen[0]
"""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, check=True)
