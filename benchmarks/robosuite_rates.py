"""Prints the simulated seconds a second of robosuite's assembly tasks. It runs in robosuite's own environment."""

import json
import time

import numpy as np
import robosuite

TASKS = {"NutAssemblyRound": 1, "NutAssemblySquare": 1, "TwoArmPegInHole": 2}
WARM_UP, STEPS = 20, 300


def rate(task: str, arms: int) -> float:
    unseen = {"has_renderer": False, "has_offscreen_renderer": False, "use_camera_obs": False}
    env = robosuite.make(task, robots=["Panda"] * arms, **unseen)
    env.reset()
    moments = []
    for action in np.random.default_rng(0).uniform(-0.2, 0.2, (WARM_UP + STEPS + 1, env.action_dim)):
        env.step(action)
        moments.append(time.perf_counter())
    return STEPS / env.control_freq / (moments[-1] - moments[WARM_UP])


if __name__ == "__main__":
    print(json.dumps({task: rate(task, arms) for task, arms in TASKS.items()}))
