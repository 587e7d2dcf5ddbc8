"""Every task as a Gymnasium environment, single and vectorised."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector.utils import batch_space

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.sim.envs.assembly import AssemblyEnv
from deftouch.sim.envs.prompted import ENVS
from deftouch.sim.scenes import MAX_SEED
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.catalog import make_task


class VectorEnv(gymnasium.vector.VectorEnv):
    """All copies step in one MuJoCo batch. `task` is a name or a part file."""

    def __init__(self, task: str, num_envs: int = 1, rig: str = "fast", physics: str = "cpu") -> None:
        chosen = make_task(task)
        kind: Any = AssemblyEnv if isinstance(chosen, AssemblyTask) else ENVS.get(chosen.name)
        if kind is None:
            raise DeftouchError(f"{task} has no features or reward. Assemblies and {', '.join(ENVS)} have them.")
        self._env = kind(chosen, num_envs, int(self.np_random.integers(MAX_SEED)), rig, physics=physics)
        self.metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}
        self.num_envs, self.rig = num_envs, self._env.rig
        self.single_observation_space = Box(-np.inf, np.inf, (kind.feature_count,))
        self.single_action_space = Box(-1.0, 1.0, (kind.action_count,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        self._env.reseed(seed)
        self._env.restart(np.arange(self.num_envs))
        self._ended = np.zeros(self.num_envs, bool)
        return self._env.features(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if np.shape(actions) != self.action_space.shape:
            raise DeftouchError(f"Expected actions of shape {self.action_space.shape}, not {np.shape(actions)}.")
        outcome = self._env.advance(np.asarray(actions), ~self._ended)
        if self._ended.any():
            self._env.restart(np.flatnonzero(self._ended))
        self._ended = outcome.ended
        info = {"is_success": outcome.succeeded, "_is_success": outcome.ended}
        return self._env.features(), outcome.reward, outcome.ended & ~outcome.timed_out, outcome.timed_out, info


class SingleEnv(gymnasium.Env):
    def __init__(self, task: str, rig: str = "fast", physics: str = "cpu") -> None:
        self._batch = VectorEnv(task, 1, rig, physics)
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self._batch.reset(seed=seed)[0][0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        features, reward, terminated, truncated, info = self._batch.step(np.asarray(action)[None])
        success = {"is_success": bool(info["is_success"][0])}
        return features[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), success
