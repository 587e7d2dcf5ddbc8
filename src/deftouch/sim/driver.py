"""The driver `sim`: an arm, its force sensor and its gripper, in a world of their own."""

import inspect
from typing import Any

from deftouch.core.arrays import Array
from deftouch.core.pose import Pose
from deftouch.core.signals import MAX_OPENING
from deftouch.sim.world import Setup, World


class SimulatedArm:
    """Each reading of the flange is one tick later than the last."""

    __signature__ = inspect.signature(Setup)
    max_opening = MAX_OPENING

    def __init__(self, **setup: Any) -> None:
        self.world = self.simulated_world = World(Setup(**setup))
        self.rate = 1 / self.world.tick
        self._started = False

    def start(self) -> None:
        self._started = True

    def halt(self) -> None:
        self._started = False

    def clear(self) -> None:
        """It has no faults."""

    def close(self) -> None:
        self.halt()

    def read_flange(self) -> Pose:
        self.world.advance()
        return self.world.flange

    def move_flange(self, goal: Pose) -> None:
        if self._started:
            self.world.move_flange(goal)

    def read_wrenches(self) -> Array:
        return self.world.wrench[None]

    def read_opening(self) -> float:
        return self.world.opening

    def grip(self, closed: bool) -> None:
        self.world.closed = closed
