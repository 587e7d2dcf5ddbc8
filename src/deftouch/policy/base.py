"""What the policies that come with a contract have in common, whether they run here or on a server."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from deftouch.contact.prompt import Prompt
from deftouch.contact.understanding import understand_prompt
from deftouch.control.assembly import ActionSpace
from deftouch.control.senses import Senses
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, PromptError
from deftouch.core.signals import Action, Observation
from deftouch.policy.bundle import Contract

DEMANDS = {
    "mean_force_n": ("presses with {:.1f} N on average", "N", (True, True)),
    "hardest_force_n": ("presses with {:.1f} N at its hardest", "N", (True, True)),
    "lightest_force_n": ("presses with {:.1f} N at its lightest", "N", (True, False)),
    "angle_deg": ("turns by {:.1f} degrees", "degrees", (True, True)),
    "turning_force_n": ("presses with {:.1f} N as it turns", "N", (False, True)),
}
"""How to say each of a prompt's demands, its unit, and whether too little and too much are faults."""


class BundlePolicy(ABC):
    def __init__(self, contract: Contract, folder: Path | None) -> None:
        """A served policy has no folder."""
        self.contract, self.folder, self._settings = contract, folder, contract.execution

    @abstractmethod
    def reset(self, count: int) -> None: ...

    @abstractmethod
    def act(self, observation: Observation) -> Action: ...

    def prompted(self, recording: Episode | Sequence[Episode]) -> Self:
        raise DeftouchError(f"The {self.contract.task} policy takes no prompt. Prompts are for policies such as wipe.")

    def with_cameras(self, spare_cores: int = 0) -> Self:
        raise DeftouchError(f"The {self.contract.task} policy works by feel alone. Cameras are for prompted policies.")


class Assembling(BundlePolicy):
    def __init__(self, contract: Contract, folder: Path | None) -> None:
        super().__init__(contract, folder)
        self.action_space = ActionSpace(**self._settings["action_space"])

    def for_part(self, space: ActionSpace) -> Self:
        """The same policy, with the depth, the fineness of search and the hardest push of another part."""
        other = copy(self)
        other.action_space = replace(
            self.action_space, depth=space.depth, sweep_pitch=space.sweep_pitch, push_reach=space.push_reach
        )
        return other


class Prompted(BundlePolicy):
    uses_cameras = False

    def __init__(self, contract: Contract, folder: Path | None) -> None:
        super().__init__(contract, folder)
        self.senses = Senses(**self._settings.get("senses", {}))
        self.prompts: list[Prompt] = []
        self._encoded: list[Any] = []

    @property
    def keeps_to_prompt(self) -> bool:
        """Whether it presses as hard as its prompt. Some baselines are not told that force, or feel none."""
        trained = self.contract.made_by.get("settings", {})
        feels = trained.get("prompt_contact", True) and trained.get("online_contact", True)
        return feels and self.contract.method != "dp-ft"

    def prompted(self, recording: Episode | Sequence[Episode]) -> Self:
        """A copy that follows this recording. Given several, member i of a batch follows the i-th, cycling round."""
        policy = copy(self)
        recordings: list[Any] = list(recording) if isinstance(recording, list | tuple) else [recording]
        if not all(isinstance(one, Episode) for one in recordings):
            raise DeftouchError("A prompt is an Episode. For a file, call policy.prompted(deftouch.read(path)).")
        policy.prompts = [self._understood(one) for one in recordings]
        policy._encoded = list(map(self._encode, recordings, policy.prompts, strict=True))  # noqa: SLF001
        return policy

    def followable(self, recordings: Sequence[Episode]) -> list[Episode]:
        """Those that it accepts as prompts."""
        accepted = []
        for recording in recordings:
            with suppress(PromptError):
                self._understood(recording)
                accepted.append(recording)
        return accepted

    def reordered(self, order: Sequence[int]) -> Self:
        """A copy whose i-th prompt is this one's `order[i]`-th."""
        policy = copy(self)
        policy.prompts = [self.prompts[index] for index in order]
        policy._encoded = [self._encoded[index] for index in order]  # noqa: SLF001
        return policy

    @abstractmethod
    def _encode(self, recording: Episode, prompt: Prompt) -> Any: ...

    def _require_encoded(self) -> list[Any]:
        if not self._encoded:
            raise DeftouchError(
                "This policy needs a prompt first: give --prompt, call policy.prompted(deftouch.read(path)) or, to a "
                "server, send a demonstration."
            )
        return self._encoded

    def _understood(self, recording: Episode) -> Prompt:
        """A policy saturates silently outside what it was trained on."""
        prompt = understand_prompt(recording, self.contract.task, self.contract.control.period)
        for name, found in prompt.demands.items():
            (low, high), (wording, unit, (has_least, has_most)) = self.contract.trained_on[name], DEMANDS[name]
            if (has_least and found < low) or (has_most and found > high):
                raise PromptError(
                    f"The prompt {wording.format(found)}, outside the range of {low * has_least:.1f} to "
                    f"{high:.1f} {unit} that this policy was trained on. Record one within that range, or train on "
                    "data that covers it."
                )
        return prompt


def contract_of(policy: object) -> Contract | None:
    return policy.contract if isinstance(policy, BundlePolicy) else None
