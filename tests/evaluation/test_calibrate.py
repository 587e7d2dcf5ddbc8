import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import deftouch
from deftouch.cli.main import main
from deftouch.contact.sensor_fit import fit_payload
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.data.calibration import Ranges, read_calibration
from deftouch.evaluation.simulated import run_batch
from deftouch.sim.rigs.arm import ArmRig
from deftouch.sim.rigs.catalog import latency_range
from deftouch.sim.scenes import TRAINING, Conditions, draw_scenes
from deftouch.sim.tasks.assembly import AssemblyTask


@pytest.fixture(scope="module")
def plain_logs(tmp_path_factory):
    """At the policy's rate, as CSV, in the base of a robot whose socket is horizontal and whose tool's z points out."""
    task, folder = AssemblyTask("peg"), tmp_path_factory.mktemp("logs")
    scenes = draw_scenes(task.draw, [Conditions()] * 4, "evaluation", 100, range(4)) | {"friction": np.full(4, 0.35)}
    trials = run_batch(ArmRig(task, 4, (0.045, 0.045), True, False), deftouch.load("peg"), scenes, record=True)
    target, turned = Pose.at([0.6, 0.1, 0.4], [0.0, -np.pi / 2, 0.0]), Pose.at(np.zeros(3), [np.pi, 0.0, 0.0])
    pose = ["x", "y", "z", "qw", "qx", "qy", "qz"]
    header = ",".join(["t", *pose, *(f"cmd_{name}" for name in pose), "fx", "fy", "fz", "tx", "ty", "tz"])
    for index, trial in enumerate(trials):
        streams = trial.recording.streams
        poses = [
            (target @ Pose.from_vector(streams[name].values[:, :7]) @ turned).as_vector()
            for name in ("pose", "command")
        ]
        rows = np.column_stack([streams["pose"].time, *poses, streams["wrench"].values * ([1, -1, -1] * 2)])
        np.savetxt(folder / f"{index}.csv", rows, delimiter=",", header=header, comments="")
    return folder


def test_hidden_parameters_are_found_in_plain_logs_and_the_ranges_are_centred_on_them(plain_logs, tmp_path, capsys):
    out, mapping = tmp_path / "found.toml", tmp_path / "mapping.toml"
    assert "command_position" in " ".join(deftouch.calibrate(plain_logs, "peg", tmp_path / "less.toml")["notes"])
    mapping.write_text("command_position = [9, 10, 11]\ncommand_orientation = [12, 13, 14, 15]")
    assert (
        main(["calibrate", str(plain_logs), "--task", "peg", "--out", str(out), "--mapping", str(mapping), "--json"])
        == 0
    )
    found, ranges = json.loads(capsys.readouterr().out), read_calibration(out)
    assert found["latency_ms"] == pytest.approx(45, abs=5)
    assert found["friction"] == pytest.approx(0.35, rel=0.2)
    assert found["compliance_mm_per_n"] == pytest.approx(0.075, rel=0.3)
    assert found["force_error_n"]["calibrated"] < found["force_error_n"]["usual"]
    assert np.mean(ranges.friction) == pytest.approx(found["friction"], abs=0.001)
    assert np.mean(ranges.latency_ms) == pytest.approx(found["latency_ms"] + 30)
    assert Path(found["report"]).exists()
    assert main(["calibrate", str(plain_logs), "--task", "peg", "--out", str(out)]) == 2


@pytest.mark.slow
def test_hidden_parameters_are_found_in_the_logs_of_run(tmp_path):
    hidden = "latency_ms = 15\nfriction = 0.8\nsensor_noise = 2"
    (path := tmp_path / "sim.toml").write_text(f'driver = "sim"\nreal_time = false\nseed = 100\n{hidden}')
    with deftouch.connect(path, out=tmp_path / "run") as robot:
        robot.run("peg")
    found = deftouch.calibrate(tmp_path / "run", "peg", tmp_path / "found.toml")
    assert found["latency_ms"] == pytest.approx(15, abs=5)
    assert found["friction"] == pytest.approx(0.8, rel=0.2)
    assert found["sensor_noise_n"] == pytest.approx(0.3, rel=0.25)


def test_logs_of_force_alone_are_refused(tmp_path):
    (tmp_path / "log.csv").write_text("t,fx,fy,fz\n" + "".join(f"{step / 100},0,0,{step % 7}\n" for step in range(200)))
    with pytest.raises(DeftouchError, match="the tool's pose"):
        deftouch.calibrate(tmp_path / "log.csv", "peg", tmp_path / "found.toml")


def test_training_scenes_are_drawn_from_the_ranges():
    task = AssemblyTask("peg")
    task.calibrate(Ranges((0.2, 0.3), (40.0, 90.0), (1.1, 1.2), (0.3, 0.6)))
    scenes = draw_scenes(task.draw, [TRAINING] * 50, "training", 0, range(50))
    for name, ends in {"friction": (0.2, 0.3), "gain_scale": (1.1, 1.2), "noisiness": (2, 4)}.items():
        assert (scenes[name].min(), scenes[name].max()) == pytest.approx(ends, rel=0.06)
    assert latency_range("fast", task) == pytest.approx((0.04, 0.09))


@pytest.mark.parametrize("line", ["friction = [0.5, 0.2]", "friction = 0.5", "grip = [1, 2]", "latency_ms = [0, nan]"])
def test_a_range_that_is_not_one_is_refused(tmp_path, line):
    (path := tmp_path / "found.toml").write_text(f"[ranges]\n{line}")
    with pytest.raises(DeftouchError, match="Cannot use the calibration"):
        read_calibration(path)


@pytest.mark.slow
def test_a_wipe_is_calibrated_too_but_never_stands_in_for_a_part(tmp_path, force_log):
    prompt = force_log(np.r_[np.zeros(50), np.full(300, 12.0), np.zeros(50)])
    deftouch.evaluate(
        "wipe", rig="arm", episodes=2, object="B", latency_ms=40, prompt=prompt, seed=100, out=tmp_path / "logs"
    )
    found = deftouch.calibrate(tmp_path / "logs", "wipe", tmp_path / "found.toml")
    assert (found["latency_ms"], found["friction"]) == (pytest.approx(40, abs=5), pytest.approx(0.65, rel=0.2))
    assert found["force_error_n"]["calibrated"] < 2
    for refused in (
        partial(read_calibration, found["out"]),
        partial(deftouch.calibrate, tmp_path / "logs", "peg", tmp_path / "b"),
    ):
        with pytest.raises(DeftouchError, match="wipe"):
            refused()


def test_a_payload_is_told_from_a_drifting_bias():
    up, time = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1.0]]), np.arange(5.0)
    weight = -2 * 9.81 * up
    raw = np.c_[weight, np.cross([0.01, 0, 0.05], weight)] + np.outer(1 + time / 4, [1, 2, 3, 0.1, 0.2, 0.3])
    payload = fit_payload(up, raw, time)
    assert (payload.mass, *payload.centre, *payload.bias) == pytest.approx(
        (2, 0.01, 0, 0.05, 2, 4, 6, 0.2, 0.4, 0.6), abs=1e-9
    )
