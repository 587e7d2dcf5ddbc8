"""Runs a CTP bundle: the prompt is encoded once, and action chunks are planned on a receding horizon (Algorithm 1)."""

from abc import abstractmethod
from collections import deque
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Self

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
from deftouch.control.senses import nominal_opening
from deftouch.control.trim import ForceTrim, is_length
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, PromptError
from deftouch.core.pose import Pose
from deftouch.core.signals import TACTILE_SHAPE, Action, Observation
from deftouch.policy.bundle import Bundle
from deftouch.policy.following import Following


class Planning(Following):
    """Keeps the recent observations, and follows the first steps of each chunk made of them (algorithm 1)."""

    def reset(self, count: int) -> None:
        super().reset(count)
        self._history: deque[Observation] = deque(maxlen=self.contract.history)
        self._recalled: deque[Array] = deque(maxlen=self.contract.history)
        self._rng = np.random.default_rng(0)

    @abstractmethod
    def _plan(self, inputs: dict[str, Array]) -> Sequence[Array]:
        """Each member's chunk, and the probability that its task is over."""

    def _follow(self, observation: Observation) -> Action:
        if not self.senses.opening:
            observation = replace(observation, opening=nominal_opening(self._recall.grip_time))
        elif observation.opening is None:
            raise DeftouchError(f"The {self.contract.task} policy needs a gripper that reports its opening.")
        repeats = 1 if self._step else self.contract.history
        self._history.extend([observation] * repeats)
        self._recalled.extend([self._recall.features(self.contract.task)] * repeats)
        index = self._step % self._settings["executed_steps"]
        if index == 0:
            actions, self._finished = self._plan(self._planner_inputs())
            self._chunk, self._grip = decode_actions(observation.pose, actions.astype(float))
        grip = self._grip[:, index]
        grip = grip if self.senses.grip else np.maximum(grip > 0.5, observation.command.grip)
        return Action(self._chunk[:, index], grip, self._finished > 0.5)

    def _planner_inputs(self) -> dict[str, Array]:
        observations = list(self._history)
        count, history, map_history = len(self._followed), len(observations), self._settings["map_history"]

        def past(name: str, steps: int = history) -> Array:
            return np.stack([getattr(observation, name) for observation in observations[-steps:]], axis=1)

        origin = self._origin[:, None]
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
            "state": state_features(pose, sent, past("opening"), np.stack(list(self._recalled), axis=1)),
            "wrist": wrench_features(past("wrench")),
            "fingertips": wrench_features(fingertips),
            "maps": maps[:, -map_history:],
            "has_touch": np.full(count, touch is not None),
            "noise": noise.repeat(count, axis=0),
        }
        return {name: values.astype(np.float32, copy=False) for name, values in inputs.items()}


class PromptedPolicy(Planning):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        if "turning" not in self._settings["sampling"]:
            raise DeftouchError(f"{bundle.folder} takes other inputs than this deftouch gives. Train it again.")
        self._encoder, self._planner = bundle.graph("encoder"), bundle.graph("planner")
        self._stroke_length: float | None = self._settings.get("stroke_m") if self.keeps_to_prompt else None
        if self._stroke_length is not None and not is_length(self._stroke_length):
            raise DeftouchError(f"{bundle.folder} is damaged: its stroke_m must be null, or a length in metres.")

    def untrimmed(self) -> Self:
        """A copy that leaves a wipe's force to the network alone, as the paper does."""
        policy = copy(self)
        policy._stroke_length = None  # noqa: SLF001
        return policy

    @property
    def tokens(self) -> Array:
        """(prompts, tokens, width)"""
        return np.stack(self._require_encoded())

    def reset(self, count: int) -> None:
        super().reset(count)
        self._batch_tokens = self.tokens[self._followed]
        prompts, period = [self.prompts[index] for index in self._followed], self.contract.control.period
        self._trim = None if self._stroke_length is None else ForceTrim(prompts, self._stroke_length, period)

    def _follow(self, observation: Observation) -> Action:
        if self._trim is None:
            return super()._follow(observation)
        # The network is shown the set-point that it chose, or it would answer the trim as a disturbance.
        chosen = self._lifted(observation.command, -self._trim.lift)
        self._trim.update(observation.pose, observation.wrench)
        return self._lifted(super()._follow(replace(observation, command=chosen)), self._trim.lift)

    def _lifted(self, action: Action, force: Array) -> Action:
        shift = np.outer(force / self.contract.control.gains.stiffness, [0.0, 0.0, 1.0])
        return replace(action, setpoint=Pose(action.setpoint.position + shift, action.setpoint.rotation))

    def _plan(self, inputs: dict[str, Array]) -> Sequence[Array]:
        return self._planner.run(None, inputs | {"prompt": self._batch_tokens})

    def _encode(self, recording: Episode, prompt: Prompt) -> Array:
        if not self._settings["sampling"].get("contact", True) and "position" not in prompt.frames:
            raise PromptError("This policy reads its prompt's motion alone, so it needs one that deftouch recorded.")
        if self.contract.task == "turn" and not self.senses.opening:  # It has only met turns as logs give them.
            prompt = as_logged(prompt, "turn")
        inputs = reference_inputs(self.senses.of_prompt(prompt), **self._settings["sampling"])
        return self._encoder.run(None, {name: values[None].astype(np.float32) for name, values in inputs.items()})[0][0]
