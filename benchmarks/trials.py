"""What a policy sees in a simulated trial, to be shown to it again as a batch of one."""

from collections.abc import Iterator
from itertools import cycle

import deftouch
from deftouch.core.protocols import Policy
from deftouch.core.signals import Action, Observation
from deftouch.evaluation.protocol import Plan, scripted_references
from deftouch.sim.scenes import Conditions
from deftouch.sim.tasks.catalog import make_task

SEED = 7


class _Watched:
    def __init__(self, policy: Policy) -> None:
        self.reset, self._policy, self.seen = policy.reset, policy, []

    def act(self, observation: Observation) -> Action:
        self.seen.append(observation)
        return self._policy.act(observation)


def observations(policy: Policy, task: str, *, cameras: bool = False) -> list[Observation]:
    deftouch.evaluate(watched := _Watched(policy), task, episodes=1, seed=SEED, cameras=cameras)
    return watched.seen


def wiping_prompt() -> deftouch.Episode:
    return scripted_references(Plan(make_task("wipe"), "fine", 1, SEED, Conditions(), ["A"]))[-1]


def replay(policy: Policy, seen: list[Observation]) -> Iterator[Observation]:
    """The same trial again and again, with the policy reset before each."""
    for step, observation in cycle(enumerate(seen)):
        if not step:
            policy.reset(1)
        yield observation
