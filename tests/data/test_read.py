import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deftouch
from deftouch.core.errors import DeftouchError
from deftouch.data.read import read, read_all
from deftouch.data.store import save_episode


def read_text(folder, text, **options):
    (folder / "log.csv").write_text(text, encoding="utf-8")
    return read(str(folder / "log.csv"), **options)


def log_at(clock, *stamps):
    return f"{clock},fx,fy,fz\n" + "".join(f"{stamp},1,2,3\n" for stamp in stamps)


def test_a_full_log_gives_a_wrench_a_position_and_a_pose(tmp_path):
    episode = read_text(tmp_path, "t,x,y,z,qx,qy,qz,qw,fx,fy,fz,tx,ty,tz\n7,.1,.2,.3,0,.6,0,.8,1,2,3,4,5,6\n")
    assert episode.streams["wrench"].values.tolist() == [[1, 2, 3, 4, 5, 6]]
    assert episode.streams["position"].values.tolist() == [[0.1, 0.2, 0.3]]
    assert episode.streams["pose"].values[0] == pytest.approx([0.1, 0.2, 0.3, 0.8, 0, 0.6, 0])
    assert (episode.labels["source"], episode.labels["wrench_frame"]) == ("log.csv", "unknown")


def test_assumptions_are_noted(tmp_path):
    episode = read_text(tmp_path, "t,fx,fy,fz,mode\n0,1,2,3,a\n")
    assert list(episode.streams) == ["wrench"]
    assert episode.streams["wrench"].values.tolist() == [[1, 2, 3, 0, 0, 0]]
    assert episode.labels["notes"] == [
        "Read the time from 't', assuming s where no unit is given.",
        "Read the force from 'fx', 'fy', 'fz', assuming N where no unit is given.",
        "There are no torque columns, so the torque is zero.",
        "Left out 'mode'.",
    ]


@pytest.mark.parametrize(
    "header",
    [
        "t,x_mm,y_cm,z_in,Fx [N],fy (kN),fz_lbf,Tx (N mm),ty [N·m],tz [lbf-in]",
        "t,x,y,z,fx,fy,fz,tx,ty,tz\n-,mm,cm,in,N,kN,lbf,Nmm,Nm,in-lb",
    ],
)
def test_units_are_converted(tmp_path, header):
    streams = read_text(tmp_path, header + "\n0" + ",2" * 9).streams
    assert streams["position"].values[0] == pytest.approx([0.002, 0.02, 0.0508])
    assert streams["wrench"].values[0] == pytest.approx([2, 2000, 8.896443, 0.002, 2, 0.2259697])


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (log_at("t", 5, 5, 5.125, 5.5), [0, 0, 0.125, 0.5]),
        (log_at("t [s]", 0, 10), [0, 10]),
        (log_at("time_ms", 1000, 1002), [0, 0.002]),
        (log_at("t [µs]", 0, 250), [0, 0.00025]),
        (log_at("stamp_ns", 1700000000000000001, 1700000000001000002), [0, 0.001000001]),
        (log_at("time", "2025-12-31T23:59:59.75", "2026-01-01 00:00:00"), [0, 0.25]),
        (log_at("time", "2025-03-30T00:59:59Z", "2025-03-30T03:00:00+02:00"), [0, 1]),
        (log_at("time", "09:59:59.9", "10:00:00.1"), [0, 0.2]),
        (log_at("timestamp", 1677963752663.0, 1677963752681.0), [0, 0.018]),
        (log_at("timestamp", 1677963752663000, 1677963752665000), [0, 0.002]),
        (log_at("%time", 1700000000000000001, 1700000000002000001), [0, 0.002]),
        (log_at("%time", 5000000, 7000000), [0, 0.002]),
        (log_at("t [s]", *range(60), 60.5), [*range(60), 60.5]),
        (log_at("time", "23:59:59.9", "00:00:00.1"), [0, 0.2]),
        (log_at("time", "01/02/2025 12:59:59.5 PM", "01/02/2025 1:00:00 PM"), [0, 0.5]),
        (log_at("time", "31.01.2025 23:59:59", "01.02.2025 00:00:01"), [0, 2]),
        (log_at("time", "59:59.8", "00:00.1"), [0, 0.3]),
        (log_at("stamp.sec,stamp.nanosec", "7,900000000", "8,100000000"), [0, 0.2]),
        (log_at("date,cycle_time,T,t", "2025-01-01,5,21.5,0", "2025-01-01,4,21.6,0.25"), [0, 0.25]),
        (log_at("timestamp,time", "1700000000.5,0", "1700000000.75,0.25"), [0, 0.25]),
        (log_at("t", 0.3, 0.2, 0.1), [0, 0.1, 0.2]),
        ("Sample rate: 62,5 Hz\n" + log_at("n", 1, 2), [0, 0.016]),
        ("Sample rate: 10\nCamera frame rate: 30\nFrequency: 2 Hz\nPayload [kg]: 1\n" + log_at("n", 1, 2), [0, 0.1]),
        (log_at("sec,usec", "7,900000", "8,100000"), [0, 0.2]),
        (log_at("ms_time", 0, 2), [0, 0.002]),
        (log_at("time", 0, 1.7e9, 1.7e9 + 0.25, 1.7e9 + 0.5), [0, 0.25, 0.5]),
        ("t,fx,fy,fz,Comment\n0,1,2,3\n0.1,1,2,3,in\n0.2,1,2,3\n", [0, 0.1, 0.2]),
        ("t,fx,fy,fz,Frequency = 1000\n0,1,2,3\n0.1,1,2,3\n", [0, 0.1]),
        ("t,fx,fy,fz,tx,ty,tz\n0,1,2,3,nan,nan,nan\n", [0]),
        ("Peg of 8 mm, held for 200 ms\n" + log_at("t", 0, 0.1), [0, 0.1]),
    ],
)
def test_time_is_seconds_from_the_first_row(tmp_path, text, seconds):
    assert read_text(tmp_path, text).streams["wrench"].time == pytest.approx(seconds, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (log_at("t", 0, 2, 4), r"unlikely to be seconds.*'t \[ms\]'"),
        (log_at("t", 0, 2000), 'time_unit = "us"'),
        (log_at("n", 0, 1), "no time column.*--rate"),
        (log_at("t,time", "0,0", "0.1,0.3"), 'disagree.*time = "t"'),
        (log_at("t", *np.random.default_rng(0).permutation(200) / 200), "back about as often"),
        (log_at("t", *np.tile(np.arange(5) / 10, 20)), "earlier than the row above"),
        (log_at("loop_time", 0.0021, 0.0019), "no time column"),
        ("Sample rate: 500\nData rate: 100\n" + log_at("n", 1), "no time column"),
        ("# time in ms\n" + log_at("t", 0, 0.2), "Line 1 mentions ms"),
        ("# raw ADC counts\n" + log_at("t", 0), "counts_per_force"),
        ("t,fx,fy,fz\n0,4500000,0,0", "unlikely to be newtons"),
        ("Force Units: lbf\nt,fx [N],fy [N],fz [N]\n0,1,2,3", "is in N, but force_unit is lbf"),
        (log_at("t,sensor", *(f"{row // 2 / 10},{'ab'[row % 2]}" for row in range(20))), "alternate between sensors"),
        (log_at("t", 45730.39, 45730.39001), "spreadsheet's days"),
        (log_at("t", 3, 3), "same time in every row"),
        (log_at("t", "09:00:00", "9 o'clock"), "Line 3.*Write stamps like"),
        (log_at("t [ticks]", 0), "unknown time unit 'ticks'"),
        ("t,fx_counts,fy_counts,fz_counts\n0,1,2,3", "unknown force unit 'counts'"),
        ("t,fx,fy,fz [kN]\n0,1,2,3", r"'fx' has no unit.*'fx \[kN\]'"),
        ("Forces in lbf\n" + log_at("t", 0), "Line 1 mentions lbf"),
        ("t,fx,fy,fz\n# s,kN,kN,kN\n0,1,2,3", "Line 2 mentions kN"),
    ],
)
def test_a_doubtful_log_is_refused_with_the_fix(tmp_path, text, message):
    with pytest.raises(DeftouchError, match=rf"log\.csv.*{message}"):
        read_text(tmp_path, text)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(0, 45), st.integers(0, 4), st.text('\n\r\t ,;"#[]():.-e09tx\0é', max_size=4))
def test_a_damaged_log_gives_finite_samples_or_a_message(tmp_path_factory, start, length, noise):
    text = log_at("t", 0, 0.01, 0.02)
    try:
        outcome = read_text(tmp_path_factory.mktemp("log"), text[:start] + noise + text[start + length :])
    except DeftouchError as error:
        outcome = str(error)
    assert "log.csv" in outcome if isinstance(outcome, str) else np.isfinite(outcome.streams["wrench"].values).all()


def test_an_episode_folder_is_read_and_other_paths_are_refused(tmp_path):
    episode = read_text(tmp_path, log_at("t", 0))
    save_episode(episode, tmp_path / "one")
    assert read(tmp_path / "one").labels == episode.labels
    with pytest.raises(DeftouchError, match="more than one episode"):
        read(tmp_path)
    with pytest.raises(DeftouchError, match="no file or folder"):
        read(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("columns", "cells", "advice", "streams"),
    [
        ("x,y,z", "450,0,0", 'position_unit = "mm"', ["wrench"]),
        ("x,y,z,qw,qx,qy,qz", "0,0,0,0,0,0,0", "impossible", ["wrench", "position"]),
        ("x,y,z,rx,ry,rz", "0,0,0,0,0,1", 'orientation_form = "rotvec"', ["wrench", "position"]),
        ("x,y,z,roll,pitch,yaw", "0,0,0,0,0,90", 'angle_unit = "deg"', ["wrench", "position"]),
        ("a_pos_x,a_pos_y,a_pos_z,b_pos_x,b_pos_y,b_pos_z", "0,0,0,1,1,1", r'position = ["b_pos_x"', ["wrench"]),
    ],
)
def test_a_doubtful_pose_is_left_out_and_does_not_stop_the_force(tmp_path, columns, cells, advice, streams):
    episode = read_text(tmp_path, f"t,fx,fy,fz,{columns}\n0,1,2,3,{cells}")
    assert list(episode.streams) == streams
    assert advice in episode.labels["warnings"][0]


@pytest.mark.parametrize(
    ("form", "cells"),
    [
        ("wxyz", [0.5, 0.5, 0.5, 0.5]),
        ("rotvec", [2 * np.pi / 3 / 3**0.5] * 3),
        ("rpy", [np.pi / 2, 0, np.pi / 2]),
        ("ypr", [np.pi / 2, 0, np.pi / 2]),
        ("matrix", [0, 0, 1, 1, 0, 0, 0, 1, 0]),
        ("two_columns", [0, 1, 0, 0, 0, 1]),
        ("two_rows", [0, 0, 1, 1, 0, 0]),
    ],
)
def test_each_form_gives_the_turn_that_takes_x_to_y_and_y_to_z(tmp_path, form, cells):
    text = ",".join(map(str, [0, 1, 0, 0, 0, 0, 0, *cells]))
    mapping = {"time": 1, "force": [2, 3, 4], "position": [5, 6, 7], "orientation": list(range(8, 8 + len(cells)))}
    streams = read_text(tmp_path, text, mapping=mapping | {"orientation_form": form, "wrench_axes": "base"}).streams
    assert np.abs(streams["pose"].values[0, 3:] @ np.full(4, 0.5)) == pytest.approx(1)
    assert streams["wrench"].values[0, :3] == pytest.approx([0, 0, 1])  # The base's x is the tool's z.


def test_quaternions_are_kept_continuous_and_xyzw_is_reordered(tmp_path):
    text = "t,fx,fy,fz,x,y,z,q0,q1,q2,q3\n0,1,2,3,0,0,0,0,0,.6,.8\n.1,1,2,3,0,0,0,0,0,-.6,-.8\n"
    episode = read_text(tmp_path, text, mapping={"orientation_form": "xyzw", "wrench_on": "environment"})
    assert episode.streams["pose"].values[:, 3:] == pytest.approx(np.tile([0.8, 0, 0, 0.6], (2, 1)))
    assert episode.streams["wrench"].values[0, :3].tolist() == [-1, -2, -3]


def test_a_restarted_clock_parts_episodes_but_a_late_or_stray_stamp_does_not(tmp_path):
    stamps = [*(np.arange(100, 130) / 100), *(np.arange(20) / 100)]
    stamps[5], stamps[6], stamps[15] = stamps[6], stamps[5], 0.0
    (tmp_path / "log.csv").write_text(log_at("t", *stamps))
    first, second = read_all(tmp_path / "log.csv")
    assert first.streams["wrench"].time == pytest.approx(np.delete(np.arange(30), 15) / 100)
    assert read(tmp_path / "log.csv", episode=1).streams["wrench"].time == pytest.approx(np.arange(20) / 100)
    assert second.labels["source"] == "log.csv episode 1"
    with pytest.raises(DeftouchError, match=r"Line 32: the clock restarts.*--prompt-episode"):
        read(tmp_path / "log.csv")


def test_columns_can_number_and_label_episodes(tmp_path):
    (tmp_path / "log.csv").write_text(
        log_at("t,run_id,label,insertion_verified", "0,a,soft,0", ".1,,soft,1", ".2,b,7,0")
    )
    labels = [(one.labels["behaviour"], one.labels["result"]["insertion_verified"]) for one in read_all(tmp_path)]
    assert labels == [("soft", True), ("7", False)]


@pytest.mark.parametrize("cell", ["", "nan", "#N/A", "inf"])
@pytest.mark.parametrize("column", [0, 2])
def test_a_rare_bad_cell_costs_its_row_and_is_reported(tmp_path, cell, column):
    rows = [[str(row / 100), "1", "2", "3"] for row in range(30)]
    rows[4][column] = cell
    episode = read_text(tmp_path, "t,fx,fy,fz\n" + "\n".join(map(",".join, rows)))
    assert episode.streams["wrench"].time == pytest.approx(np.delete(np.arange(30), 4) / 100)
    assert "Line 6" in episode.labels["warnings"][0]


@pytest.mark.parametrize(
    ("top", "name", "cell", "newtons"),
    [
        ("", "f{}_pounds", 2, 8.896443),
        ("", "force_kN_{}", 2, 2000),
        ("", "F{}kN", 2, 2000),
        ("", "TCPForce{}", 2, 2),
        ("", "f{}_bias_removed", 2, 2),
        ("Force units: Newtons (N)\n", "f{}", 2, 2),
        ("Counts per Unit Force: 1000\n", "F{} (N)", 2000, 2),
        ("Counts per Unit Force: 1000\n", "F{} (N)", 2.5, 2.5),
    ],
)
def test_a_unit_counts_wherever_it_is_stated(tmp_path, top, name, cell, newtons):
    text = f"{top}t,{','.join(map(name.format, 'xyz'))}\n0,{cell},0,0"
    assert read_text(tmp_path, text).streams["wrench"].values[0, 0] == pytest.approx(newtons)


def test_conventions_apply_once_whether_before_or_after_converting(tmp_path):
    mapping = {"wrench_on": "environment", "wrench_axes": "base"}
    (tmp_path / "log.csv").write_text("t,fx,fy,fz,x,y,z,qw,qx,qy,qz\n0,1,2,3,0,0,0,0,1,0,0\n")
    for number, (to, first) in enumerate([("deftouch", None), ("deftouch", mapping), ("lerobot-v3", mapping)]):
        deftouch.convert(tmp_path / "log.csv", tmp_path / str(number), to=to, mapping=first)
        assert read(tmp_path / str(number), mapping=mapping).streams["wrench"].values[0, :3] == pytest.approx(
            [-1, 2, 3]
        )


def test_a_folder_is_read_in_counting_order_past_files_without_force(tmp_path):
    for name in ("trial10.csv", "trial2.CSV", ".hidden.csv"):
        (tmp_path / name).write_text(log_at("t", 0))
    (tmp_path / "notes.txt").write_text("The columns are: time fx fy fz")
    assert [one.labels["source"] for one in read_all(tmp_path)] == ["trial2.CSV", "trial10.csv"]


def test_real_recordings_match_their_known_facts_or_say_what_they_hold(real_data):
    facts = json.loads((real_data / "facts.json").read_text())
    assert facts
    for fact in facts:
        path = real_data / fact["path"]
        if fact["peak_force_n"] is None:
            with pytest.raises(DeftouchError, match=f"no force.*Found {fact['rows']} " if fact["rows"] else "Git LFS"):
                read(path)
            continue
        [found] = deftouch.inspect(path, rate=fact["rate_hz"] if fact["time_base"] == "nominal" else None)["episodes"]
        assert (found["samples"], found["has_pose"]) == (fact["rows"], fact["has_pose"])
        for key in ("duration_s", "rate_hz", "peak_force_n"):
            assert found[key] == pytest.approx(fact[key], abs=1e-3)
