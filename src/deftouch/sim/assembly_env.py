"""An assembly task as a batch of reinforcement-learning environments that restart by themselves."""

from dataclasses import dataclass

import numpy as np

from deftouch.control.assembly import AssemblyInterface
from deftouch.control.guard import Guard
from deftouch.core.arrays import Array, norm
from deftouch.sim.context import ContactContext
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import TRAINING, draw_scenes
from deftouch.sim.tasks.insert import InsertStage, InsertTask

SEATED_STEPS = 6
"""An episode ends after this long on the bottom, which is what the success predictor learns from."""
PROGRESS_REWARD = 2.0
WAITING_COST = 0.05
"""Per step, times the share of the way that is left."""
SUCCESS_REWARD = 2.0
TRIP_PENALTY = 5.0
FORCE_PENALTY = 0.01
"""Per newton over the episode's force threshold."""
STRIKE_PENALTY = 8.0
"""Per m/s over `SAFE_SPEED`, when falling on the socket's top or bottom. A stiff arm strikes in proportion to it."""
SAFE_SPEED = 0.015
JERK_PENALTY = 0.005


@dataclass(frozen=True)
class Step:
    """What the learner sees. Only `features` exists on a robot."""

    features: Array
    context: Array
    privileged: Array
    seated: Array
    force: Array
    """As measured."""


@dataclass(frozen=True)
class Outcome:
    reward: Array
    ended: Array
    timed_out: Array
    succeeded: Array


class AssemblyEnv:
    def __init__(self, task: InsertTask, count: int, seed: int, rig: str = "fast", first_trial: int = 0) -> None:
        self.task, self.count = task, count
        self.rig = make_rig(rig, task, count)
        assert isinstance(self.rig.stage, InsertStage)
        self._stage = self.rig.stage
        self._seed, self._next_trial = seed, first_trial
        self._guard = Guard(task.control, count)
        self._interface = AssemblyInterface(task.control.period, count)
        self._context = ContactContext(task.control.period, count)
        self._threshold = np.zeros(count)
        self._dynamics = np.zeros((count, 10))
        self._steps, self._seated_steps = np.zeros(count, int), np.zeros(count, int)
        self._action = np.zeros((count, 3))
        self._everyone = np.ones(count, bool)

    def reset(self) -> Step:
        self._restart(np.arange(self.count))
        return self._observe()

    def step(self, action: Array) -> tuple[Step, Outcome]:
        """Where an episode ends, the step returned is already the next episode's first."""
        before, height_before = self._stage.progress(), self._stage.tip()[:, 2]
        sent = self._guard.limit(self._interface.decode(action, ~self._everyone), self._observation)
        self.rig.step(sent, self._everyone)
        self._steps += 1
        self._seated_steps = (self._seated_steps + 1) * self._stage.seated()

        failed = sent.done | (self.rig.peak_force > self.task.control.limits.force)
        succeeded = ~failed & (self._seated_steps >= SEATED_STEPS)
        timed_out = ~failed & ~succeeded & (self._steps * self.task.control.period >= self.task.time_limit)
        action = np.clip(action, -1.0, 1.0)
        reward = (
            PROGRESS_REWARD * (self._stage.progress() - before)
            - WAITING_COST * (1.0 - before)
            + SUCCESS_REWARD * succeeded
            - TRIP_PENALTY * failed
            - FORCE_PENALTY * np.maximum(norm(self.rig.contact_force) - self._threshold, 0.0)
            - STRIKE_PENALTY * self._strike_speed(height_before)
            - JERK_PENALTY * norm(action - self._action)
        )
        self._action = action
        ended = failed | succeeded | timed_out
        if ended.any():
            self._restart(np.flatnonzero(ended))
        return self._observe(), Outcome(reward, ended, timed_out, succeeded)

    def _strike_speed(self, height_before: Array) -> Array:
        speed = (height_before - self._stage.tip()[:, 2]) / self.task.control.period
        gap = np.where(height_before > 0, height_before, height_before + self._stage.full_depth)
        return (gap < 0.003) * np.maximum(speed - SAFE_SPEED, 0.0)

    def _restart(self, ids: Array) -> None:
        trials = range(self._next_trial, self._next_trial + len(ids))
        self._next_trial = trials.stop
        scenes = draw_scenes(self.task.draw, TRAINING, "training", self._seed, trials)
        self.rig.reset(ids, scenes)
        for part in (self._guard, self._interface, self._context):
            part.reset(ids)
        self._threshold[ids] = scenes["force_threshold"]
        self._dynamics[ids] = np.column_stack(
            [scenes["gain_scale"][:, :3], scenes["dead_zone"] / 5, scenes["in_hand_tilt"][:, :2] * 100]
            + [scenes[name] for name in ("friction", "latency_fraction")]
        )
        self._steps[ids] = self._seated_steps[ids] = self._action[ids] = 0

    def _observe(self) -> Step:
        self._observation = self.rig.observe()
        tip, seated = self._stage.tip(), self._stage.seated()
        privileged = [tip / [0.005, 0.005, 0.015], np.tanh(tip / 0.001), self._seated_steps / SEATED_STEPS, self._dynamics]
        return Step(
            self._interface.features(self._observation, self._threshold),
            self._context.update(tip, self.rig.contact_force, seated),
            np.column_stack(privileged).astype(np.float32),
            seated,
            self._observation.wrench[:, :3],
        )
