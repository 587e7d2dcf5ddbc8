"""Runs a CTP bundle: the prompt is encoded once, and action chunks are planned on a receding horizon (Algorithm 1)."""

from collections import deque
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from deftouch.contact.prompt import Prompt, understand_prompt
from deftouch.control.prompted import (
    ACTION_SIZE,
    CHUNK_STEPS,
    decode_actions,
    reference_inputs,
    state_features,
    wrench_features,
)
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, PromptError
from deftouch.core.pose import Pose
from deftouch.core.signals import TACTILE_SHAPE, Action, Observation
from deftouch.policy.base import BundlePolicy
from deftouch.policy.bundle import Bundle

SUSTAINED_TIME = 0.5


def sustained_force(prompt: Prompt, period: float) -> tuple[float, float]:
    """The least and the most force that a prompt keeps up for a while [N]."""
    smooth = uniform_filter1d(prompt.force_only().force, round(SUSTAINED_TIME / period), mode="nearest")
    return float(smooth.min()), float(smooth.max())


class PromptedPolicy(BundlePolicy):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self._encoder, self._planner = bundle.graph("encoder"), bundle.graph("planner")
        self.prompts: list[Prompt] = []
        self._tokens: list[Array] = []

    def prompted(self, recording: Episode | Sequence[Episode]) -> "PromptedPolicy":
        """A copy that follows this recording. Given several, member i of a batch follows the i-th, cycling round."""
        policy = copy(self)
        recordings: list[Any] = list(recording) if isinstance(recording, list | tuple) else [recording]
        if not all(isinstance(one, Episode) for one in recordings):
            raise DeftouchError("A prompt is an Episode. For a file, call policy.prompted(deftouch.read(path)).")
        policy.prompts = [
            understand_prompt(one, self.contract.task, self.contract.control.period) for one in recordings
        ]
        policy._tokens = [self._encode(prompt) for prompt in policy.prompts]  # noqa: SLF001
        return policy

    def reset(self, count: int) -> None:
        if not self.prompts:
            raise DeftouchError("This policy needs a prompt first: call policy.prompted(deftouch.read(path)).")
        self._batch_tokens = np.stack([self._tokens[index % len(self._tokens)] for index in range(count)])
        self._history: deque[Observation] = deque(maxlen=self.contract.history)
        self._step = 0
        self._rng = np.random.default_rng(0)

    def act(self, observation: Observation) -> Action:
        if observation.opening is None:
            raise DeftouchError(f"The {self.contract.task} policy needs a gripper that reports its opening.")
        self._history.extend([observation] * (1 if self._step else self.contract.history))
        index = self._step % self._settings["executed_steps"]
        if index == 0:
            actions, self._finished = self._planner.run(None, self._planner_inputs())
            self._chunk, self._grip = decode_actions(observation.pose, actions.astype(float))
        self._step += 1
        return Action(self._chunk[:, index], self._grip[:, index], self._finished > 0.5)

    def _planner_inputs(self) -> dict[str, Array]:
        observations = list(self._history)
        count, history, map_history = len(self._batch_tokens), len(observations), self._settings["map_history"]
        has_touch = observations[-1].fingertip_wrench is not None and observations[-1].tactile is not None

        def past(name: str, steps: int = history) -> Array:
            return np.stack([getattr(observation, name) for observation in observations[-steps:]], axis=1)

        pose = Pose(
            np.stack([observation.pose.position for observation in observations], axis=1),
            np.stack([observation.pose.rotation for observation in observations], axis=1),
        )
        sent = np.stack([observation.command.setpoint.position for observation in observations], axis=1)
        maps = past("tactile", map_history) * 1e3 if has_touch else np.zeros((count, map_history, 2, *TACTILE_SHAPE))
        # One draw serves the whole batch, so that a trial does not depend on the batch that it is in.
        noise = self._settings["noise_scale"] * self._rng.standard_normal((1, CHUNK_STEPS, ACTION_SIZE))
        inputs = {
            "prompt": self._batch_tokens,
            "state": state_features(pose, sent, past("opening")),
            "wrist": wrench_features(past("wrench")),
            "fingertips": wrench_features(past("fingertip_wrench") if has_touch else np.zeros((count, history, 2, 6))),
            "maps": maps,
            "has_touch": np.full(count, has_touch),
            "noise": noise.repeat(count, axis=0),
        }
        return {name: values.astype(np.float32, copy=False) for name, values in inputs.items()}

    def _encode(self, prompt: Prompt) -> Array:
        self._check_force(prompt)
        inputs = reference_inputs(prompt, **self._settings["sampling"])
        return self._encoder.run(None, {name: values[None].astype(np.float32) for name, values in inputs.items()})[0][0]

    def _check_force(self, prompt: Prompt) -> None:
        """A policy saturates silently outside the forces that it was trained on."""
        mean = float(prompt.force.mean())
        least, most = sustained_force(prompt, self.contract.control.period)
        for found, what, (low, high) in (
            (mean, "on average", self.contract.trained_on["mean_force_n"]),
            (most, "at its hardest", self.contract.trained_on["sustained_force_n"]),
            (least, "at its lightest", self.contract.trained_on["sustained_force_n"]),
        ):
            if not low <= found <= high:
                raise PromptError(
                    f"The prompt presses with {found:.1f} N {what}, outside the range of {low:.1f} to {high:.1f} N "
                    "that this policy was trained on. Record one within that range, or train on data that covers it."
                )
