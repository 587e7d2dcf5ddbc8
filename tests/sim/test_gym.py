import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import deftouch


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize(
    ("name", "rig"),
    [
        ("Peg", "fast"),
        ("Peg", "arm"),
        ("Gear", "fast"),
        ("Nut", "fine"),
        ("Wipe", "fine"),
        ("Turn", "fast"),
        ("Plug", "fast"),
    ],
)
def test_gymnasium_accepts_the_environments(name, rig):
    env = gymnasium.make(f"deftouch/{name}-v0", rig=rig).unwrapped
    check_env(env)
    assert env.observation_space.contains(env.reset(seed=0)[0])


def test_a_vector_environment_times_out_and_restarts_on_the_next_step():
    env = gymnasium.make_vec("deftouch/Peg-v0", num_envs=3)
    env.reset(seed=1)
    with pytest.raises(deftouch.DeftouchError, match="shape"):
        env.step(np.zeros((3, 3)))
    stay = np.tile([0, 0, 0, 0, -1], (3, 1))
    assert [env.step(stay)[3].all() for _ in range(250)] == [False] * 249 + [True]
    _, reward, terminated, truncated, _ = env.step(stay)
    assert not (reward.any() or terminated.any() or truncated.any())  # noqa: PT018


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, deftouch",
        "import deftouch.cli.main, sys; assert 'numpy' not in sys.modules; import gymnasium",
    ],
)
def test_environments_are_registered_whichever_is_imported_first_and_commands_start_light(imports):
    assert subprocess.run([sys.executable, "-c", f"{imports}; gymnasium.spec('deftouch/Nut-v0')"]).returncode == 0
