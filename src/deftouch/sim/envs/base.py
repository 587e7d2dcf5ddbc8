"""A batch of episodes on one rig, behind the same guard as a deployed policy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from deftouch.control.guard import Guard
from deftouch.core.arrays import Array, clip
from deftouch.core.signals import Action
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import TRAINING, Scenes, draw_scenes
from deftouch.sim.tasks.base import Task


@dataclass(frozen=True)
class Outcome:
    reward: Array
    ended: Array
    timed_out: Array
    succeeded: Array


class BatchEnv(ABC):
    """Call `restart`, then `features` and `advance` in turn. Actions lie within [-1, 1]."""

    feature_count: int
    action_count: int

    def __init__(
        self, task: Task, count: int, seed: int, rig: str = "fast", first_trial: int = 0, physics: str = "cpu"
    ) -> None:
        self.task, self.count = task, count
        self.rig = make_rig(rig, task, count, physics=physics)
        self.seed, self.next_trial = seed, first_trial
        self._guard = Guard(task.control, count)
        self._steps = np.zeros(count, int)

    def reseed(self, seed: int | None) -> None:
        """With None, the scenes go on from where they are."""
        if seed is not None:
            self.seed, self.next_trial = seed, 0

    def restart(self, ids: Array) -> None:
        trials = range(self.next_trial, self.next_trial + len(ids))
        self.next_trial = trials.stop
        scenes = draw_scenes(self.task.draw, [TRAINING] * len(ids), "training", self.seed, trials)
        self.rig.reset(ids, scenes)
        self._guard.reset(ids)
        self._steps[ids] = 0
        self._begin(ids, scenes)

    def features(self) -> Array:
        self._observation = self.rig.observe()
        return self._features()

    def advance(self, action: Array, active: Array) -> Outcome:
        action = clip(action, -1.0, 1.0)
        before = self.rig.stage.progress()
        sent = self._guard.limit(self._decode(action), self._observation)
        self.rig.step(sent, active)
        self._steps += 1
        failed = sent.done | self.rig.diverged | (self.rig.peak_force > self.task.control.limits.force)
        reward, succeeded = self._judge(action, before, failed)
        timed_out = ~failed & ~succeeded & (self._steps >= round(self.task.time_limit / self.task.control.period))
        return Outcome(
            reward * active, (failed | succeeded | timed_out) & active, timed_out & active, succeeded & active
        )

    @abstractmethod
    def _begin(self, ids: Array, scenes: Scenes) -> None: ...

    @abstractmethod
    def _features(self) -> Array: ...

    @abstractmethod
    def _decode(self, action: Array) -> Action: ...

    @abstractmethod
    def _judge(self, action: Array, progress_before: Array, failed: Array) -> tuple[Array, Array]:
        """The step's reward, and whether the episode has ended in success."""
