"""A scripted demonstrator for `plug`. It finds the hole from the robot's own sensors, and never sees the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.signals import Observation
from deftouch.sim.demonstrators.base import Demonstrator, Intent, homing_velocity
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Scenes

APPROACH, SEARCH, HOLD = range(3)
CREEP = ((0.0, 11.0, 24.0), (-0.0042, 0.0048, -0.0058))
"""Times since the first touch [s], and where along x it searches then [m]."""
SWEEP_REACH, SWEEP_SPEED = 0.004, 0.015
SLOW_FROM, TOUCH_SPEED = 0.004, 0.012
SEARCH_PRESS, FRICTION = 5.0, 0.35
CAUGHT_DROP = (0.00015, 0.00035)
"""Over this much sinking, sweeping gives way to pushing [m]."""
SURELY_INSIDE, SEATING_DROP = 0.004, 0.002
"""Below the believed mouth, and below the first touch [m]."""
LOADING = 3.0
"""How much more than the present force it asks for while pushing [N]."""
HOLD_TIME = 0.9
SEATING_RANGE = (8.0, 32.0)
REFERENCE_FORCE_BANDS = ((17.0, 19.5), (19.5, 22.0), (22.0, 24.5), (24.5, 27.0))


@dataclass(frozen=True)
class Plugging:
    seating_force: float

    @property
    def name(self) -> str:
        return f"seated with {self.seating_force:.3f} N"


class PlugDemonstrator(Demonstrator):
    """Touches down to one side, and sweeps to and fro along y while it creeps along x, until the plug sinks."""

    speed_tremor = 0.001

    def __init__(self, rig: Rig, scenes: Scenes, behaviours: Sequence[Plugging]) -> None:
        super().__init__(rig, scenes, behaviours)
        self._seating_force = np.array([behaviour.seating_force for behaviour in behaviours])

    @staticmethod
    def draw_behaviour(rng: np.random.Generator) -> Plugging:
        return Plugging(rng.uniform(*SEATING_RANGE))

    @staticmethod
    def reference_behaviour(rng: np.random.Generator, index: int) -> Plugging:
        return Plugging(rng.uniform(*REFERENCE_FORCE_BANDS[index]))

    def reset(self, count: int) -> None:
        super().reset(count)
        self._heading = np.ones(count)

    def _intend(self, observation: Observation, position: Array) -> Intent:
        recall, load = self._recall, observation.wrench[:, 2]
        inside = position[:, 2] < -SURELY_INSIDE
        home = (inside | (recall.drop > SEATING_DROP)) & (load > 0.92 * self._seating_force)
        self._advance({APPROACH: recall.touched, SEARCH: home})
        touching = self._phase != APPROACH

        velocity = homing_velocity(position, np.array([CREEP[1][0], 0.0, SLOW_FROM - 0.003]), 0.012)
        velocity[:, 2] = np.where(position[:, 2] < SLOW_FROM, -TOUCH_SPEED, velocity[:, 2])
        caught = np.maximum(np.interp(recall.drop, CAUGHT_DROP, (0.0, 1.0)), inside)[:, None]
        push = np.outer(np.clip(load + LOADING, SEARCH_PRESS, self._seating_force), [0.0, 0.0, -1.0])
        pull = np.where(
            touching[:, None], caught * push + (1 - caught) * self._sweep(position), self._damping * velocity
        )
        done = (self._phase == HOLD) & (self._time_in_phase > HOLD_TIME)
        return Intent(pull, np.zeros_like(pull), np.ones(len(pull), bool), done, touching & (load < 2 * SEARCH_PRESS))

    def _sweep(self, position: Array) -> Array:
        self._heading = np.where(np.abs(position[:, 1]) > SWEEP_REACH, -np.sign(position[:, 1]), self._heading)
        across = self._stiffness[:, 0] * 2.0 * (np.interp(self._recall.touch_time, *CREEP) - position[:, 0])
        along = self._heading * (self._damping[:, 1] * SWEEP_SPEED + FRICTION * SEARCH_PRESS)
        return np.column_stack([np.clip(across, -4.0, 4.0), along, np.full(len(along), -SEARCH_PRESS)])


DEMONSTRATORS = {"plug": PlugDemonstrator}
