"""What the control loop asks of a robot, a policy and a recorder."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, runtime_checkable

from deftouch.core.arrays import Array
from deftouch.core.signals import Action, Observation


class Robot(Protocol):
    def observe(self) -> Observation: ...

    def step(self, action: Action, active: Array) -> None:
        """Follow `action` for one control period. Members of the batch that are not `active` stay as they are."""


@runtime_checkable
class Policy(Protocol):
    def reset(self, count: int) -> None:
        """Forget the past, and get ready for a batch of `count`."""

    def act(self, observation: Observation) -> Action: ...


class Workers(Protocol):
    """Runs a pure job on each item, and gives the results in order. The built-in `map` is one."""

    def __call__(self, job: Callable[[Any], Any], items: Iterable[Any], /) -> Iterator[Any]: ...


class Recorder(Protocol):
    def record(self, observation: Observation, asked: Action, sent: Action, active: Array) -> None:
        """Take one step: what was sensed, what the policy asked for and what the guard let through."""
