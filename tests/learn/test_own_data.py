import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from safetensors.torch import load_file
from scipy.spatial.transform import Rotation

import deftouch
from deftouch import DeftouchError, Episode, Pose, Stream
from deftouch.cli.main import main
from deftouch.contact.tactile import as_two_pads
from deftouch.control.recovery import grip_from_opening, recover_setpoints
from deftouch.control.senses import nominal_opening
from deftouch.core.wrench import rotate_wrench
from deftouch.learn.ctp.config import PRESETS
from deftouch.learn.ctp.dataset import Demonstrations
from deftouch.learn.ctp.model import CtpModel
from deftouch.learn.ctp.pairing import pair
from deftouch.learn.ctp.survey import survey
from deftouch.learn.shelf import Shelf
from deftouch.policy.bundle import SHIPPED, WEIGHTS_FILE
from deftouch.sim.tasks.wipe import WipeTask

CONTROL = WipeTask.control


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    deftouch.collect("wipe", folder := tmp_path_factory.mktemp("wipe") / "data", episodes=8, seed=1)
    return folder


@pytest.fixture(scope="module")
def episodes(dataset):
    return list(deftouch.read_all(dataset))


def bare(episode, *names):
    return Episode({name: episode.streams[name] for name in ("pose", "wrench", *names)})


def prepared(recordings):
    found = survey(recordings, None, CONTROL.period)
    return found, [found.prepared(one, place, CONTROL).streams for place, one in enumerate(recordings)]


def test_a_set_point_leads_by_the_damping_and_the_load_over_the_stiffness():
    pose = Pose.at(np.outer(np.arange(5) * 0.001, [1, 0, 0]), [0, 0, np.pi / 2])
    setpoints = recover_setpoints(pose, np.tile([0, 3.0, 10.0, 0, 0, 1.5], (5, 1)), CONTROL.gains, 0.05)
    # 20 mm/s takes 4 N and the friction 3 N, and the tool moves 0.5 mm in half a period.
    assert_allclose(pose.error_to(setpoints), np.tile([0.0075, 0, -0.01, 0, 0, -0.1], (5, 1)), atol=1e-12)


def test_recovered_commands_are_close_to_those_that_the_simulator_was_sent(episodes):
    found, recovered = prepared([bare(one) for one in episodes])
    assert (found.task, found.senses.touch, found.senses.grip) == ("wipe", False, False)
    for episode, streams in zip(episodes, recovered, strict=True):
        sent, ours = episode.streams["command"].held_at(streams["command"].time), streams["command"].values
        assert np.linalg.norm(ours[:, :3] - sent[:, :3], axis=1).mean() < 0.0025
        assert (ours[:, 7] != sent[:, 7]).sum() <= 3


def test_a_hand_that_starts_closed_looks_unlike_an_empty_one_from_its_first_step():
    empty, just_closed, long_closed = nominal_opening(np.array([0.0, CONTROL.period, 1.0]))
    assert empty - just_closed > just_closed - long_closed > 0


def test_the_grip_follows_a_recorded_opening():
    opening = np.interp(np.arange(60), [10, 15, 40, 45], [0.08, 0.03, 0.03, 0.08])
    assert np.flatnonzero(np.diff(grip_from_opening(opening, 0.05))).tolist() == [8, 38]
    assert grip_from_opening(np.full(9, 0.03), 0.05).all()


@pytest.mark.parametrize("turn", [(0, 0, 0), (0, 0, 2.0), (np.pi / 2, 0, 0)])
def test_the_robots_own_frames_bias_and_idle_start_make_no_difference(episodes, turn):
    base, flipped = Pose.at([0.5, -0.2, 0.3], turn), Pose.at([0, 0, 0], [np.pi, 0, 0])

    def as_a_robot_logs_it(episode):
        rows = np.r_[np.zeros(40, int), np.arange(len(episode.streams["pose"].time))]
        pose = base @ Pose.from_vector(episode.streams["pose"].values[rows]) @ flipped
        wrench = rotate_wrench(flipped.rotation.T, episode.streams["wrench"].values[rows]) + np.array(
            [0.8, 0, 0.5, 0.1, 0, 0]
        )
        return Episode(
            {"pose": Stream(time := np.arange(len(rows)) * 0.05, pose.as_vector()), "wrench": Stream(time, wrench)}
        )

    found, moved = prepared([as_a_robot_logs_it(one) for one in episodes])
    assert np.abs(base.error_to(found.target)[:3]).max() < 0.015
    for plain, streams in zip(prepared([bare(one) for one in episodes])[1], moved, strict=True):
        shift = streams["pose"].values[:, :3] - plain["pose"].values[:, :3]
        assert np.abs(shift - shift.mean(axis=0)).max() < 0.005
        assert_allclose(streams["wrench"].values[:, :3], plain["wrench"].values[:, :3], atol=2.5)
        assert np.degrees(Rotation.from_quat(streams["pose"].values[:, 3:], scalar_first=True).magnitude()).max() < 10


def test_a_wrench_of_the_wrong_sign_is_refused_with_the_lines_that_fit(episodes):
    negated = [bare(one) for one in episodes]
    for one in negated:
        one.streams["wrench"] = replace(one.streams["wrench"], values=-one.streams["wrench"].values)
    with pytest.raises(DeftouchError, match='lines:\nwrench_axes = "tool"\nwrench_on = "environment"'):
        survey(negated, None, CONTROL.period)


@pytest.mark.parametrize("turn", [(np.pi, 0, 0), (0, -np.pi / 2, 0)])
def test_without_an_orientation_the_sensor_must_lie_along_the_positions_axes(episodes, turn):
    def logged(episode, rotation):
        wrench = episode.streams["wrench"]
        return Episode(
            {"position": episode.position, "wrench": replace(wrench, values=rotate_wrench(rotation, wrench.values))}
        )

    assert survey([logged(one, np.eye(3)) for one in episodes], "wipe", CONTROL.period).left_out == []
    with pytest.raises(DeftouchError, match="no orientation was read"):
        survey([logged(one, Pose.at([0, 0, 0], turn).rotation) for one in episodes], "wipe", CONTROL.period)


def test_a_spoiled_episode_is_left_out_but_a_spoiled_dataset_is_refused(episodes):
    forces = [Episode({"wrench": one.streams["wrench"]}, {"source": "dud"}) for one in episodes]
    assert survey([*episodes, forces[0]], None, CONTROL.period).left_out[0].startswith("dud: It has no pose")
    with pytest.raises(DeftouchError, match="Cannot train on 8 of 8"):
        survey(forces, None, CONTROL.period)


@given(st.integers(0, 99), st.sampled_from([None, "one label for all"]))
def test_unlabelled_episodes_pair_with_the_likest_and_never_with_a_held_out_one(seed, label):
    forces = np.random.default_rng(seed).uniform(0, 3, 45)
    partners, held_out, by_label = pair([label] * 45, forces[:, None])
    assert (held_out, by_label) == ([[19], [39]], False)
    for index, others in partners.items():
        gaps = np.abs(forces - forces[index])
        gaps[[index, 19, 39]] = np.inf
        assert others == ([other for other in gaps.argsort()[:2] if gaps[other] < 0.12] or [index])


@given(st.integers(1, 2), st.integers(1, 60), st.integers(1, 60), st.sampled_from([1, 3]))
def test_a_map_of_any_size_keeps_its_mean(pads, rows, columns, channels):
    maps = np.random.default_rng(0).normal(size=(2, pads, rows, columns, channels))
    resized = as_two_pads(maps)
    assert resized.shape == (2, 2, 35, 20, 3)
    assert_allclose(resized[:, :pads, ..., -channels:].mean(axis=(2, 3)), maps.mean(axis=(2, 3)), atol=1e-5)


@pytest.mark.parametrize("names", [(), ("opening", "command"), ("fingertip_wrench",), ("tactile_mm",), ("tactile",)])
@pytest.mark.parametrize("constant", [0.0, 4000.0])
def test_any_set_of_sensors_trains_and_constant_channels_do_no_harm(episodes, tmp_path, names, constant):
    recordings = []
    for episode in episodes[:3]:
        time, wrench = episode.streams["pose"].time, episode.streams["wrench"].values.copy()
        wrench[:, 3:] = constant / 1e4
        extra = {"wrench": Stream(time, wrench), "tactile": Stream(time, np.full((len(time), 1, 4, 4, 1), constant))}
        recordings.append(bare(Episode(episode.streams | extra), *names))
    found = survey(recordings, None, CONTROL.period)
    config = replace(PRESETS["smoke"], touch=found.senses.touch)
    data = Demonstrations(recordings, found, CONTROL, config, Shelf(tmp_path))
    batch = data.batch(data.training, np.random.default_rng(0))
    assert max(field.abs().max() for group in batch for field in group) < 10
    assert sum(CtpModel(config).losses(*batch).values()) < 10


@pytest.mark.slow
def test_the_tutorial_runs_from_plain_logs_to_a_policy_that_wipes(dataset, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", str(dataset), "logs"])
    runpy.run_path(Path(__file__).parents[2] / "examples/write_logs.py")
    monkeypatch.setitem(PRESETS, "smoke", replace(PRESETS["default"], steps=120, learning_rate=1e-3))
    assert main(["convert", "logs", "--out", "data"]) == 0
    assert main(["train", "prompt", "data", "--out", "policy", "--from", "wipe", "--preset", "smoke"]) == 0
    assert "The task is taken to be wipe" in capsys.readouterr().out
    first, tuned = (load_file(folder / WEIGHTS_FILE) for folder in (SHIPPED / "wipe", tmp_path / "policy"))
    assert all(torch.allclose(first[name], tuned[name], atol=0.1) for name in first)
    result = deftouch.evaluate("policy", prompt="logs/log_0001.csv", episodes=6, seed=100)
    assert result.successes >= 4
    assert deftouch.load("policy").contract.execution["stroke_m"] == pytest.approx(0.1, abs=0.005)
    assert len(deftouch.load("policy").followable(list(deftouch.read_all("logs")))) == 8
    assert any("outside what the policy" in note for note in deftouch.evaluate("policy", episodes=1, rig="fast").notes)
