import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deftouch.core.errors import DeftouchError
from deftouch.data.read import read
from deftouch.data.store import save_episode


def read_text(folder, text):
    (folder / "log.csv").write_text(text, encoding="utf-8")
    return read(str(folder / "log.csv"))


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
        ("Peg of 8 mm, held for 200 ms\n" + log_at("t", 0, 0.1), [0, 0.1]),
    ],
)
def test_time_is_seconds_from_the_first_row(tmp_path, text, seconds):
    assert read_text(tmp_path, text).streams["wrench"].time == pytest.approx(seconds, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (log_at("t", 0, 2, 4), r"unlikely to be seconds.*'t \[ms\]'"),
        (log_at("t", 0, 2000000), r"'t \[ns\]'"),
        (log_at("t", 45730.39, 45730.39001), "spreadsheet's days"),
        (log_at("t", 0, 0.2, 0.1), "Line 4.*earlier than the row above"),
        (log_at("t", 3, 3), "as does every other row"),
        (log_at("t", "01/02/2025 09:00:00"), "Line 2.*Write every stamp like"),
        (log_at("t", "2025-02-30T09:00:00"), "impossible date.*2025-02-30"),
        (log_at("t [ticks]", 0), "unknown time unit 'ticks'"),
        ("t,fx_counts,fy_counts,fz_counts\n0,1,2,3", "unknown force unit 'counts'"),
        ("t,fx,fy,fz [kN]\n0,1,2,3", r"'fx' has no unit.*'fx \[kN\]'"),
        ("Forces in lbf\n" + log_at("t", 0), "Line 1 mentions lbf"),
        ("t,fx,fy,fz\n# s,kN,kN,kN\n0,1,2,3", "Line 2 mentions kN"),
        ("t,fx,fy,fz,x,y,z\n0,1,2,3,450,0,0", r"Line 2.*'x \[mm\]'"),
        ("t,fx,fy,fz,x,y,z,qw,qx,qy,qz\n0,1,2,3,0,0,0,0,0,0,0", "Line 2.*length 0"),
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
    with pytest.raises(DeftouchError, match="not an episode"):
        read(tmp_path)
    with pytest.raises(DeftouchError, match="no file or folder"):
        read(tmp_path / "absent.csv")


def test_real_logs_match_their_known_facts(real_data):
    facts = json.loads((real_data / "facts.json").read_text())
    facts = [fact for fact in facts if fact["path"].startswith(("kuleuven", "ur-rtde-record"))]
    assert facts
    for fact in facts:
        streams = read(real_data / fact["path"]).streams
        wrench = streams["wrench"]
        assert set(streams) == {"wrench", "position"}
        assert wrench.values.shape == (fact["rows"], 6)
        assert wrench.time[-1] == pytest.approx(fact["duration_s"], abs=1e-4)
        assert np.linalg.norm(wrench.values[:, :3], axis=1).max() == pytest.approx(fact["peak_force_n"], abs=1e-4)
