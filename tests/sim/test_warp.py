"""MuJoCo Warp against MuJoCo, on Warp's CPU device unless there is a GPU."""

import os

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

import deftouch
from deftouch.evaluation.simulated import run_batch
from deftouch.sim.demonstrators.catalog import DEMONSTRATORS
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import Conditions, draw_scenes, generator
from deftouch.sim.tasks.catalog import make_task

# Warp compiles kernels anew for each scene. `make check-warp` takes them all.
TASKS = ("peg", "gear", "nut", "wipe", "turn", "plug") if os.environ.get("DEFTOUCH_TEST_ALL_WARP") else ("peg",)
COUNT = 3


@pytest.mark.parametrize("name", TASKS)
def test_whole_trials_agree(name):
    task, rows = make_task(name), {}
    scenes = draw_scenes(task.draw, [Conditions(noise_mm=1.0)] * COUNT, "evaluation", 5, range(COUNT))
    for physics in ("cpu", "warp"):
        rig = make_rig("fast", task, COUNT, physics=physics)
        if name in DEMONSTRATORS:
            behaviours = [DEMONSTRATORS[name].draw_behaviour(generator("behaviour", 5, i)) for i in range(COUNT)]
            policy = DEMONSTRATORS[name](rig, scenes, behaviours)
        else:
            policy = deftouch.load(name)
        rows[physics] = [trial.row for trial in run_batch(rig, policy, scenes, record=False)]
    cpu, other = ({key: np.array([row[key] for row in rows[one]]) for key in rows[one][0]} for one in rows)
    assert cpu["success"].any()
    assert other["cause"].tolist() == cpu["cause"].tolist()
    # Whether teeth mesh at once turns on micrometres, so single trials may part ways.
    for key in ("time_s", "peak_force_n"):
        assert np.median(np.abs(other[key] / cpu[key] - 1)) < 0.15


def test_steps_agree_in_contact_and_across_restarts():
    envs = [gymnasium.make_vec("deftouch/Peg-v0", COUNT, physics=physics) for physics in ("cpu", "warp")]
    press = np.tile(np.float32([0.0, 0.0, -0.7, 0.0, -1.0]), (COUNT, 1))
    for seed in (1, 2):
        assert_allclose(*(env.reset(seed=seed)[0] for env in envs))
        for _ in range(45):
            for env in envs:
                env.step(press)
            assert_allclose(*(env.unwrapped.rig.position_of("held") for env in envs), atol=2e-5)
            assert_allclose(*(env.unwrapped.rig.contact_force for env in envs), atol=0.3)
        assert (envs[1].unwrapped.rig.contact_force[:, 2] > 3.0).all()


def test_a_simulation_that_diverges_ends_its_own_episode_and_spreads_no_nan():
    env = gymnasium.make_vec("deftouch/Peg-v0", COUNT, physics="warp")
    env.reset(seed=1)
    env.unwrapped.rig.batch.qvel[1] = np.nan
    for ended in ([False, True, False], [False] * COUNT, [False] * COUNT):
        features, reward, terminated, _, _ = env.step(np.zeros((COUNT, 5)))
        assert terminated.tolist() == ended
        assert np.isfinite(np.c_[features, reward]).all()


def test_an_unknown_back_end_is_refused(tmp_path):
    with pytest.raises(deftouch.DeftouchError, match="cpu, warp"):
        deftouch.train_assembly("peg", tmp_path, physics="gpu")
