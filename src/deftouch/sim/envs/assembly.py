"""An assembly task's rewards, and what its teacher and critic may see."""

from dataclasses import dataclass, replace

import numpy as np

from deftouch.control.assembly import ACTION_COUNT, FEATURE_COUNT, AssemblyInterface
from deftouch.core.arrays import Array, norm
from deftouch.core.signals import Action
from deftouch.sim.context import GUIDED_CAPTURE_RADII, ContactContext
from deftouch.sim.envs.base import BatchEnv, Outcome
from deftouch.sim.scenes import Scenes
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.assembly_stages import AssemblyStage, ThreadStage

SEATED_STEPS = 7
"""An episode ends after this long on the bottom, which is what the success predictor learns from."""
PROGRESS_REWARD = 2.0
WAITING_COST = 0.05
"""Per step, times the share of the way that is left."""
SUCCESS_REWARD = 2.0
TRIP_PENALTY = 5.0
FORCE_PENALTY = 0.01
"""Per newton over the episode's force threshold."""
STRIKE_PENALTY = 30.0
"""Per m/s over `SAFE_SPEED`, when falling on the socket's top or bottom. A stiff arm strikes in proportion to it."""
SAFE_SPEED = 0.015
JERK_PENALTY = 0.01
WANDER_PENALTY = 0.03
"""For leaving the sweep where nothing can be felt of the hole. That is quicker without latency, and fails with it."""
EARLY_TURN_PENALTY = 0.05
"""For tightening before a nut is on its bolt, which spends the wrist's range for nothing."""


@dataclass(frozen=True)
class Step:
    """What the learner sees. Only `features` exists on a robot."""

    features: Array
    context: Array
    privileged: Array
    seated: Array
    force: Array
    """As measured."""


class AssemblyEnv(BatchEnv):
    feature_count, action_count = FEATURE_COUNT, ACTION_COUNT

    def __init__(
        self, task: AssemblyTask, count: int, seed: int, rig: str = "fast", first_trial: int = 0, physics: str = "cpu"
    ) -> None:
        super().__init__(task, count, seed, rig, first_trial, physics)
        assert isinstance(self.rig.stage, AssemblyStage)
        self._stage = self.rig.stage
        fit = self._stage.fit
        self._interface = AssemblyInterface(replace(task.action_space, depth=fit.depth), task.control, count)
        self._context = ContactContext(fit.capture_radius, task.control.period, count)
        self._ledges = np.array([0.0, fit.ledge, 0.0 if fit.pitch else fit.depth])
        self._lead_in = np.array([fit.capture_radius, 0.0, 0.0])
        self._mating_force = task.mating_force
        self._threshold = np.zeros(count)
        self._dynamics = np.zeros((count, 10))
        self._seated_steps = np.zeros(count, int)
        self._action = np.zeros((count, ACTION_COUNT))

    def reset(self, seed: int | None = None) -> Step:
        self.reseed(seed)
        self.restart(np.arange(self.count))
        return self._step_with_truth()

    def step(self, action: Array) -> tuple[Step, Outcome]:
        """Where an episode ends, the step returned is already the next episode's first."""
        outcome = self.advance(action, np.ones(self.count, bool))
        if outcome.ended.any():
            self.restart(np.flatnonzero(outcome.ended))
        return self._step_with_truth(), outcome

    def _begin(self, ids: Array, scenes: Scenes) -> None:
        self._interface.reset(ids)
        self._context.reset(ids)
        self._threshold[ids] = scenes["force_threshold"]
        hand = [scenes["gain_scale"][:, :3], scenes["dead_zone"] / 5, scenes["latency_fraction"]]
        self._dynamics[ids] = np.column_stack([*hand, scenes["in_hand_turn"][:, :2] * 100, scenes["friction"]])
        self._seated_steps[ids] = self._action[ids] = 0

    def _features(self) -> Array:
        self._tip = self._stage.tip()
        return self._interface.features(self._observation, self._threshold)

    def _decode(self, action: Array) -> Action:
        return self._interface.decode(action, np.zeros(self.count, bool))

    def _judge(self, action: Array, progress_before: Array, failed: Array) -> tuple[Array, Array]:
        self._seated_steps = (self._seated_steps + 1) * self._stage.finished()
        succeeded = ~failed & (self._seated_steps >= SEATED_STEPS)
        allowed_force = self._threshold + self._mating_force * (self._tip[:, 2] < 0)
        reward = (
            PROGRESS_REWARD * (self._stage.progress() - progress_before)
            - WAITING_COST * (1.0 - progress_before)
            + SUCCESS_REWARD * succeeded
            - TRIP_PENALTY * failed
            - FORCE_PENALTY * np.maximum(norm(self.rig.contact_force) - allowed_force, 0.0)
            - STRIKE_PENALTY * self._excess_strike_speed()
            - EARLY_TURN_PENALTY * self._early_turn(action)
            - WANDER_PENALTY * self._lost() * (1.0 - action[:, 4]) / 2
            - JERK_PENALTY * norm(action - self._action)
        )
        self._action[:] = action
        return reward, succeeded

    def _excess_strike_speed(self) -> Array:
        height_before = self._tip[:, 2]
        speed = (height_before - self._stage.tip()[:, 2]) / self.task.control.period
        gaps = height_before[:, None] + self._ledges
        return ((gaps > -self._lead_in) & (gaps < 0.003)).any(axis=1) * np.maximum(speed - SAFE_SPEED, 0.0)

    def _lost(self) -> Array:
        return norm(self._tip[:, :2]) > GUIDED_CAPTURE_RADII * self._stage.fit.capture_radius

    def _early_turn(self, action: Array) -> Array | float:
        if not isinstance(self._stage, ThreadStage):
            return 0.0
        on_bolt = (norm(self._tip[:, :2]) < self._stage.fit.capture_radius / 2) & (self._tip[:, 2] < 0)
        return ~on_bolt * np.maximum(-action[:, 3], 0.0)

    def _step_with_truth(self) -> Step:
        features, seated = self.features(), self._stage.finished()
        place = [self._tip / [0.005, 0.005, 0.015], np.tanh(self._tip / 0.001), self._seated_steps / SEATED_STEPS]
        phases = self._stage.phases()
        return Step(
            features,
            self._context.update(self._tip, self.rig.contact_force, seated),
            np.column_stack([*place, np.cos(phases), np.sin(phases), self._dynamics]).astype(np.float32),
            seated,
            self._observation.wrench[:, :3],
        )
