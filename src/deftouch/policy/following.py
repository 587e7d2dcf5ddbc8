"""What prompted policies that run here have in common, whatever they make of their prompt."""

from abc import abstractmethod
from copy import copy
from typing import Self

import numpy as np

from deftouch.control.recall import Recall
from deftouch.core.arrays import Array
from deftouch.core.signals import Action, Observation
from deftouch.policy.base import Prompted
from deftouch.policy.bundle import Bundle
from deftouch.policy.sight import Sight


class Following(Prompted):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle.contract, bundle.folder)
        self._bundle = bundle
        self._sight: Sight | None = None

    def with_cameras(self, spare_cores: int = 0) -> Self:
        """A copy that finds the object in the images, and so needs them with each trial's first observation."""
        policy = copy(self)
        policy._sight, policy.uses_cameras = Sight(self._bundle, spare_cores), True  # noqa: SLF001
        return policy

    def reset(self, count: int) -> None:
        self._followed = np.arange(count) % len(self._require_encoded())
        """Which prompt each member of the batch follows."""
        self._recall = Recall(count, self.contract.control.period)
        if self._sight is not None:
            self._sight = copy(self._sight)  # Copies of a policy must not share a trial's state.
            self._sight.reset(count)
        self._step = 0

    def act(self, observation: Observation) -> Action:
        self._recall.update(observation.pose, observation.wrench, observation.command.grip)
        if self._sight is not None and (observation.images or not self._step):
            self._sight.look(observation, self._recall.engaged)
        planned = self._follow(observation)
        self._step += 1
        if self._sight is None:
            return planned
        blind = self._sight.blind
        notes = {"seen_place": self._sight.place.copy(), "blind": blind}
        grip = np.where(blind, observation.command.grip, planned.grip)
        return Action(observation.pose.where(blind, planned.setpoint), grip, planned.done | blind, notes)

    @abstractmethod
    def _follow(self, observation: Observation) -> Action: ...

    @property
    def _origin(self) -> Array:
        """(batch, 3) from the told target to where the object is taken to be."""
        return np.zeros((len(self._followed), 3)) if self._sight is None else self._sight.place
