import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import deftouch
from deftouch.cli.main import main
from deftouch.learn.ctp.methods import METHODS

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wipe.toml").write_text('kind = "insert"\ndiameter_mm = 8\ndepth_mm = 25\nclearance_mm = 0.5\n')
    Path("mine").mkdir()
    Path("mine/report.html").write_text("my own page")
    for name, force in (("press", 12), ("idle", 0), ("crush", 80)):
        rows = "".join(f"{step / 100},0,0,0,0,0,{force},0,0,0\n" for step in range(300))
        Path(f"{name}.csv").write_text("t,x,y,z,fx,fy,fz,tx,ty,tz\n" + rows)


def run_json(capsys, command):
    assert main([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    "command",
    ["demo", "eval", "check", "collect", "backbone", "train assembly", "train prompt", "compare", "reproduce"],
)
def test_every_command_has_help_with_an_example(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"Example: deftouch {command}" in capsys.readouterr().out


def test_eval_prints_one_object_and_writes_a_row_and_a_recording_per_trial(capsys):
    summary = run_json(capsys, "eval wipe --prompt press.csv --episodes 2 --out run")
    assert {"successes", "success_rate", "ci95", "median_peak_force_n", "median_time_s", "failures"} < summary.keys()
    assert {"max_penetration_mm", "executed_force_n", "force_mae_n"} < summary.keys()
    assert (summary["episodes"], summary["prompt_force_n"]) == (2, pytest.approx(12.0))
    assert [row["object"] for row in csv.DictReader(Path("run/trials.csv").read_text().splitlines())] == ["A", "B"]
    assert deftouch.read("run/episodes/000001").streams["tactile_mm"].values.shape[1:] == (2, 35, 20, 3)


def test_eval_tells_the_user_how_a_foreign_prompt_was_understood(capsys):
    assert main(["eval", "wipe", "--prompt", "press.csv", "--episodes", "1"]) == 0
    printed = capsys.readouterr().out
    assert "taken as the pressing direction" in printed
    assert "(simulated): 1 of 1" in printed


def test_check_measures_a_part_and_draws_it_with_its_name_as_text(capsys):
    Path("<b>m10.toml").write_text((EXAMPLES / "parts/m10.toml").read_text())
    summary = run_json(capsys, "check <b>m10.toml")
    assert (summary["ok"], summary["seats"]) == (True, True)
    assert [summary["lead_mm"], summary["clearance_mm"]] == pytest.approx([1.5, 0.3], rel=0.03, abs=0.02)
    assert 0 < summary["penetration_mm"] < 0.1
    page = Path(summary["report"]).read_text()
    assert (page.count('<path class="held" d="M'), page.count("<b>m10")) == (4, 0)


def test_a_refused_part_gives_its_problems_as_data(capsys):
    Path("big.toml").write_text('kind = "insert"\ndiameter_mm = 8\ndepth_mm = 25\nclearance_mm = -0.1\n')
    assert main(["check", "big.toml", "--json"]) == 2
    printed = json.loads(capsys.readouterr().out)
    assert (printed["ok"], printed["seats"], "cannot go in" in printed["problems"][0]) == (False, False, True)


def test_collected_demonstrations_train_and_serve_as_prompts(capsys, monkeypatch):
    monkeypatch.setitem(METHODS["bpp"], "euler_steps", 2)  # Each is a copy of the head for the export to trace.
    assert run_json(capsys, "collect wipe --episodes 4 --out data")["episodes"] == 4
    assert run_json(capsys, "train prompt data --out policy --preset smoke --method bpp --trials 0")["method"] == "ctp"
    assert run_json(capsys, "eval wipe --prompt data/000000 --episodes 1")["successes"] == 1


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("eval pegg", "Give one of gear, nut, peg, plug, turn, wipe"),
        ("eval peg --rig real", "Choose from: fast, fine, arm"),
        ("eval peg --task wipe", "cannot do wipe"),
        ("eval wipe --task peg", "cannot do peg"),
        ("eval peg --task nut", "cannot do nut"),
        ("eval peg --fault gremlins", "Unknown fault"),
        ("eval wipe --fault blocked", "for assembly tasks"),
        ("check wipe", "not an assembly task"),
        ("check gone.toml", "gone.toml"),
        ("eval peg --task gone.toml", "gone.toml"),
        ("eval peg --episodes 0", "episodes must be between"),
        ("eval peg --seed -1", "seed must be between"),
        ("eval peg --noise-mm nan", "noise_mm must be between"),
        ("eval peg --latency-ms -5", "latency_ms must be between"),
        ("eval peg --time-limit-s 500", "time_limit_s must be between"),
        ("eval replay", "Say what to replay"),
        ("eval wipe --ablate zero_context", "for an assembly policy"),
        ("eval peg --task builtins:object", "lacks a task's"),
        ("train assembly peg --out run --method magic", "Choose from: corma, forge"),
        ("train assembly peg --out run --method forge --preset adapt", "use scratch"),
        ("reproduce rma --out run", "Choose from: corma, ctp"),
        ("reproduce ctp --out run --only table-9", "No cell is named"),
        ("reproduce ctp --out mine --quick", "already holds"),
        ("eval peg --prompt press.csv", "takes no prompt"),
        ("eval peg --object A", "no objects"),
        ("eval peg --out mine", "already holds"),
        ("eval wipe --object D", "Choose from: A, B, C"),
        ("eval wipe --prompt idle.csv", "no contact"),
        ("eval wipe --prompt crush.csv", "outside the range"),
        ("eval wipe --prompt gone.csv", "no file"),
        ("eval turn --prompt press.csv", "which way"),
        ("eval turn --task plug", "cannot do plug"),
        ("eval turn --height-offset-mm 25", "between -10 and 10"),
        ("eval plug --height-offset-mm 25", "between -30 and 20"),
        ("eval peg --cameras", "by feel alone"),
        ("eval wipe --ablate blank_images", "Add --cameras"),
        ("eval wipe --ablate luck", "Unknown ablation"),
        ("eval wipe --ablate shuffle_force --episodes 1", "two or more episodes"),
        ("eval wipe --ablate swap_prompt --prompt press.csv", "two or more prompts"),
        ("eval turn --ablate no_trim", "wiping network"),
        ("backbone peg", "without cameras"),
        ("eval nowhere:make --task peg", "Cannot find"),
        ("eval json:loads --task peg", "without arguments"),
        ("eval builtins:object --task peg", "lacks a policy's"),
        ("eval wipe --task wipe.toml", "cannot do wipe"),
        ("eval peg --height-offset-mm 10", "height_offset_mm must be between"),
        ("eval peg --out press.csv/run", "press.csv"),
        ("collect peg --out data", "Choose from: plug"),
        ("collect wipe --out mine", "already holds"),
        ("train assembly wipe --out run", "not an assembly task"),
        ("train assembly peg --out press.csv", "already holds"),
        ("train prompt mine --out run", "mine"),
        ("demo --out mine", "not a page that deftouch wrote"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2_and_harms_no_file(capsys, command, reason):
    before = sorted(Path().rglob("*"))
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert reason in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert (sorted(Path().rglob("*")), Path("mine/report.html").read_text()) == (before, "my own page")


def test_training_without_its_extra_names_the_install_command(run_without_torch):
    done = run_without_torch("train", "assembly", "peg", "--out", "run")
    assert done.returncode == 2
    assert b"[train]" in done.stderr


def test_a_users_own_policy_is_judged_by_its_factory(capsys, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    assert run_json(capsys, "eval own_policy:PressDown --task peg --episodes 2")["failures"] == {"missed_hole": 2}


@pytest.mark.parametrize("rig", ["fast", "fine", "arm"])
def test_a_users_own_task_runs_on_every_rig(capsys, monkeypatch, rig):
    monkeypatch.syspath_prepend(EXAMPLES)
    command = f"eval own_task:Press --task own_task:Button --episodes 3 --rig {rig}"
    assert run_json(capsys, command)["successes"] == 3
    assert run_json(capsys, f"{command} --time-limit-s 0.2")["failures"] == {"no_click": 3}


def test_the_scripted_baseline_finds_the_hole(capsys, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    assert run_json(capsys, "eval spiral_search:SpiralSearch --task peg --episodes 4")["successes"] >= 3


def test_the_prompting_example_runs():
    printed = subprocess.run(
        [sys.executable, EXAMPLES / "prompt_from_arrays.py"], capture_output=True, check=True
    ).stdout
    assert b"3 of 3" in printed


def test_a_command_that_exits_straight_after_reading_a_log_exits_cleanly():
    command = [sys.executable, "-c", "import deftouch; deftouch.read('idle.csv')"]
    runs = [subprocess.Popen(command) for _ in range(8)]
    assert [run.wait() for run in runs] == [0] * 8
