"""Runs a CTP bundle: the prompt is encoded once, and action chunks are planned on a receding horizon (Algorithm 1)."""

from collections import deque
from copy import copy
from dataclasses import replace

import numpy as np

from deftouch.contact.prompt import Prompt, as_logged
from deftouch.control.prompted import (
    ACTION_SIZE,
    CHUNK_STEPS,
    decode_actions,
    reference_inputs,
    state_features,
    wrench_features,
)
from deftouch.control.recall import Recall
from deftouch.control.senses import nominal_opening
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.signals import TACTILE_SHAPE, Action, Observation
from deftouch.policy.base import Prompted
from deftouch.policy.bundle import Bundle
from deftouch.policy.sight import Sight


class PromptedPolicy(Prompted):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle.contract, bundle.folder)
        if "turning" not in self._settings["sampling"]:
            raise DeftouchError(f"{bundle.folder} takes other inputs than this deftouch gives. Train it again.")
        self._bundle = bundle
        self._encoder, self._planner = bundle.graph("encoder"), bundle.graph("planner")
        self._sight: Sight | None = None

    def with_cameras(self, spare_cores: int = 0) -> "PromptedPolicy":
        """A copy that finds the object in the images, and so needs them with each trial's first observation."""
        policy = copy(self)
        policy._sight, policy.uses_cameras = Sight(self._bundle, spare_cores), True  # noqa: SLF001
        return policy

    def reset(self, count: int) -> None:
        tokens = self._require_encoded()
        self._batch_tokens = np.stack([tokens[index % len(tokens)] for index in range(count)])
        self._history: deque[Observation] = deque(maxlen=self.contract.history)
        self._recall = Recall(count, self.contract.control.period)
        self._recalled: deque[Array] = deque(maxlen=self.contract.history)
        if self._sight is not None:
            self._sight = copy(self._sight)  # Copies of a policy must not share a trial's state.
            self._sight.reset(count)
        self._step = 0
        self._rng = np.random.default_rng(0)

    def act(self, observation: Observation) -> Action:
        self._recall.update(observation.pose, observation.wrench, observation.command.grip)
        if not self.senses.opening:
            observation = replace(observation, opening=nominal_opening(self._recall.grip_time))
        elif observation.opening is None:
            raise DeftouchError(f"The {self.contract.task} policy needs a gripper that reports its opening.")
        repeats = 1 if self._step else self.contract.history
        self._history.extend([observation] * repeats)
        self._recalled.extend([self._recall.features(self.contract.task)] * repeats)
        if self._sight is not None and (observation.images or not self._step):
            self._sight.look(observation, self._recall.engaged)
        index = self._step % self._settings["executed_steps"]
        if index == 0:
            actions, self._finished = self._planner.run(None, self._planner_inputs())
            self._chunk, self._grip = decode_actions(observation.pose, actions.astype(float))
        self._step += 1
        grip = self._grip[:, index]
        grip = grip if self.senses.grip else np.maximum(grip > 0.5, observation.command.grip)
        planned = Action(self._chunk[:, index], grip, self._finished > 0.5)
        if self._sight is None:
            return planned
        blind = self._sight.blind
        notes = {"seen_place": self._sight.place.copy(), "blind": blind}
        grip = np.where(blind, observation.command.grip, planned.grip)
        return Action(observation.pose.where(blind, planned.setpoint), grip, planned.done | blind, notes)

    def _planner_inputs(self) -> dict[str, Array]:
        observations = list(self._history)
        count, history, map_history = len(self._batch_tokens), len(observations), self._settings["map_history"]

        def past(name: str, steps: int = history) -> Array:
            return np.stack([getattr(observation, name) for observation in observations[-steps:]], axis=1)

        origin = 0.0 if self._sight is None else self._sight.place[:, None]
        pose = Pose(
            np.stack([observation.pose.position for observation in observations], axis=1) - origin,
            np.stack([observation.pose.rotation for observation in observations], axis=1),
        )
        sent = np.stack([observation.command.setpoint.position for observation in observations], axis=1) - origin
        to_stored = 1e3 if self.senses.tactile_scale is None else 1.0
        touch = self.senses.touch_from(
            None if observations[-1].fingertip_wrench is None else past("fingertip_wrench"),
            None if observations[-1].tactile is None else past("tactile", map_history) * to_stored,
        )
        fingertips, maps = touch or (
            np.zeros((count, history, 2, 6)),
            np.zeros((count, map_history, 2, *TACTILE_SHAPE), "f"),
        )
        sent = sent if self.senses.intent else pose.position
        # One draw serves the whole batch, so that a trial does not depend on the batch that it is in.
        noise = self._settings["noise_scale"] * self._rng.standard_normal((1, CHUNK_STEPS, ACTION_SIZE))
        inputs = {
            "prompt": self._batch_tokens,
            "state": state_features(pose, sent, past("opening"), np.stack(list(self._recalled), axis=1)),
            "wrist": wrench_features(past("wrench")),
            "fingertips": wrench_features(fingertips),
            "maps": maps[:, -map_history:],
            "has_touch": np.full(count, touch is not None),
            "noise": noise.repeat(count, axis=0),
        }
        return {name: values.astype(np.float32, copy=False) for name, values in inputs.items()}

    def _encode(self, recording: Episode, prompt: Prompt) -> Array:
        if self.contract.task == "turn" and not self.senses.opening:  # It has only met turns as logs give them.
            prompt = as_logged(prompt, "turn")
        inputs = reference_inputs(self.senses.of_prompt(prompt), **self._settings["sampling"])
        return self._encoder.run(None, {name: values[None].astype(np.float32) for name, values in inputs.items()})[0][0]
