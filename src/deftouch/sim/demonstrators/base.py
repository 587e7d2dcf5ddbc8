"""What the scripted demonstrators share: a hand as unsteady as a person's, and a record of what it meant to do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from deftouch.control.recall import Recall
from deftouch.core.arrays import Array, clip_norm, norm
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.sensors import Noise

TRAVEL_SPEED = 0.06
HOMING_RATE = 5.0
"""Speed per distance left [1/s]."""
FUNNEL_RADIUS, FUNNEL_SLOPE = 0.004, 4.0
"""Beyond this far from its goal, the hand stays this much higher for each further metre."""
TREMOR_TIME, TURN_TREMOR = 0.3, 0.008
FORCE_TREMOR = 0.16
"""As a share of the pull. After a demonstrator's own corrections, the force wanders by 10%."""
REFERENCES = 4
"""How many behaviours the paper's protocol shows on each object."""


class Intent(NamedTuple):
    pull: Array
    """(batch, 3) the force that the spring should exert [N]."""
    turn: Array
    """(batch, 3) the set-point's rotation vector."""
    grip: Array
    done: Array
    pressing: Array
    """Where the tremor along z is a share of the pull."""


class Demonstrator(ABC):
    """Knows its own hand's stiffness, but judges where the object is only to a few millimetres.

    What it means to do is recorded as the stream 'intent', and tremor is added to that. A policy that learns the intent
    learns to recover from disturbances without learning to shake.
    """

    speed_tremor: ClassVar[float] = 0.005

    def __init__(self, rig: Rig, scenes: Scenes, behaviours: Sequence[Any]) -> None:
        assert rig.fingertips is not None
        self._baseline, self._control = rig.fingertips.baseline, rig.task.control
        self._scenes, self._behaviours = scenes, behaviours
        self._stiffness = self._control.gains.stiffness * scenes["gain_scale"][:, :3]
        self._damping = self._control.gains.damping * np.sqrt(scenes["gain_scale"][:, :3])

    @staticmethod
    @abstractmethod
    def draw_behaviour(rng: np.random.Generator) -> Any:
        """One for training. It has a `name`."""

    @staticmethod
    @abstractmethod
    def reference_behaviour(rng: np.random.Generator, index: int) -> Any:
        """One of `REFERENCES` kinds. Taken in reverse order, each kind meets one that is clearly different."""

    def reset(self, count: int) -> None:
        self._ids, self._phase = np.arange(count), np.zeros(count, int)
        self._time_in_phase = np.zeros(count)
        self._recall, self._noise = Recall(count, self._control.period), Noise(count)
        self._noise.reset(self._ids, self._scenes["sensor_seed"] // 2)
        self._tremor = self._noise.draw(self._ids, 7)

    def act(self, observation: Observation) -> Action:
        position = observation.pose.position
        self._recall.update(observation.pose, observation.wrench, observation.command.grip)
        self._time_in_phase += self._control.period
        pull, turn, grip, done, pressing = self._intend(observation, position - self._scenes["aim"])
        pull = pull + np.sign(pull) * np.minimum(self._scenes["dead_zone"], np.abs(pull))

        fade = np.exp(-self._control.period / TREMOR_TIME)
        self._tremor = fade * self._tremor + np.sqrt(1 - fade**2) * self._noise.draw(self._ids, 7)
        tremor = np.clip(self._tremor, -1.9, 1.9)
        shake = self._damping * self.speed_tremor * tremor[:, :3]
        shake[pressing, 2] = (pull[:, 2] * FORCE_TREMOR * tremor[:, 3])[pressing]
        shake[grip & ~self._baseline.settled] = 0.0
        intent = Action(Pose.at(position + pull / self._stiffness, turn), grip.astype(float), done)
        setpoint = Pose.at(position + (pull + shake) / self._stiffness, turn + TURN_TREMOR * tremor[:, 4:])
        return Action(setpoint, intent.grip, done, {"intent": intent.as_vector()})

    @abstractmethod
    def _intend(self, observation: Observation, position: Array) -> Intent:
        """`position` is the tool's, from where the demonstrator believes the target to be."""

    def _advance(self, ready_to_leave: dict[int, Array]) -> None:
        for phase, ready in ready_to_leave.items():
            leaving = (self._phase == phase) & ready
            self._phase[leaving] += 1
            self._time_in_phase[leaving] = 0.0


def homing_velocity(position: Array, goal: Array, clear_height: float) -> Array:
    """Straight to `goal`, but keeping `clear_height` above it until nearly over it."""
    offset = goal - position
    offset[:, 2] += np.clip(FUNNEL_SLOPE * (norm(offset[:, :2]) - FUNNEL_RADIUS), 0.0, clear_height)
    velocity = HOMING_RATE * offset
    return np.c_[clip_norm(velocity[:, :2], TRAVEL_SPEED), np.clip(velocity[:, 2], -TRAVEL_SPEED, TRAVEL_SPEED)]
