"""What the policies that run from a bundle have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import Action, Observation
from deftouch.policy.bundle import Bundle


class BundlePolicy(ABC):
    def __init__(self, bundle: Bundle) -> None:
        self.contract, self.folder = bundle.contract, bundle.folder
        self._settings = bundle.contract.execution

    @abstractmethod
    def reset(self, count: int) -> None: ...

    @abstractmethod
    def act(self, observation: Observation) -> Action: ...

    def prompted(self, recording: Episode | Sequence[Episode]) -> "BundlePolicy":
        raise DeftouchError(f"The {self.contract.task} policy takes no prompt. Prompts are for policies such as wipe.")

    def with_cameras(self) -> "BundlePolicy":
        raise DeftouchError(f"The {self.contract.task} policy works by feel alone. Cameras are for prompted policies.")
