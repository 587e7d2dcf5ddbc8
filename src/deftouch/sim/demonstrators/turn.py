"""A scripted demonstrator for `turn`. It knows the object's resistance, and goes by how far its own hand has turned."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deftouch.core.arrays import Array, norm
from deftouch.core.signals import Observation
from deftouch.sim.demonstrators.base import Demonstrator, Intent, homing_velocity
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.tasks.turn import TurnStage

REACH, CLOSE, TURN, RELEASE = range(4)
CLEAR_HEIGHT = 0.04
TURN_SPEED, TURN_HOMING_RATE = 0.9, 4.0
ARRIVED_WITHIN = np.radians(1.5)
RELEASE_TIME = 0.7
TRAINED_ANGLES = (38.0, 187.0)
"""A little wider than the task's, so that no prompt within the task's is at the edge [degrees]."""
MAX_PRESS, PRESSING_SHARE = 16.0, 0.65
REFERENCE_ANGLES = ((45.0, 110.0), (110.0, 180.0), (-110.0, -45.0), (-180.0, -110.0))


@dataclass(frozen=True)
class Turning:
    angle_deg: float
    """Anticlockwise from above."""
    press: float = 0.0
    """Along the axis, as a child-proof cap or a screw needs [N]."""

    @property
    def name(self) -> str:
        return f"{self.angle_deg:+.2f} degrees at {self.press:.2f} N"


class TurnDemonstrator(Demonstrator):
    def __init__(self, rig: Rig, scenes: Scenes, behaviours: Sequence[Turning]) -> None:
        super().__init__(rig, scenes, behaviours)
        assert isinstance(rig.stage, TurnStage)
        self._stage, self._angle = rig.stage, np.radians([behaviour.angle_deg for behaviour in behaviours])
        self._press = np.array([behaviour.press for behaviour in behaviours])

    @staticmethod
    def draw_behaviour(rng: np.random.Generator) -> Turning:
        press = rng.uniform(0.0, MAX_PRESS) * (rng.random() < PRESSING_SHARE)
        return Turning(rng.choice([-1, 1]) * rng.uniform(*TRAINED_ANGLES), press)

    @staticmethod
    def reference_behaviour(rng: np.random.Generator, index: int) -> Turning:
        return Turning(rng.uniform(*REFERENCE_ANGLES[index]), rng.uniform(4.0, 12.0) * (index in (1, 3)))

    def reset(self, count: int) -> None:
        super().reset(count)
        self._stage.goal[:] = self._angle

    def _intend(self, observation: Observation, position: Array) -> Intent:
        left = self._angle - self._recall.turned
        self._advance(
            {
                REACH: (norm(position) < 0.002) | self._scenes["in_hand"],
                CLOSE: self._baseline.settled,
                TURN: np.abs(left) < ARRIVED_WITHIN,
            }
        )
        phase, turning = self._phase, self._phase == TURN
        # Once it has hold, the hand goes where the object takes it.
        pull = self._damping * homing_velocity(position, np.zeros(3), CLEAR_HEIGHT) * (phase == REACH)[:, None]
        pull[turning, 2] = -self._press[turning]
        speed = np.clip(TURN_HOMING_RATE * left, -TURN_SPEED, TURN_SPEED)
        stiffness, damping = self._control.gains.stiffness_per_axis()[5], self._control.gains.damping_per_axis()[5]
        torque = (damping + self._scenes["drag"]) * speed + self._scenes["torque"] * np.sign(left)
        yaw = (observation.pose.yaw() + turning * torque / stiffness) * (phase != REACH)
        done = (phase == RELEASE) & (self._time_in_phase > RELEASE_TIME)
        return Intent(pull, np.outer(yaw, [0.0, 0.0, 1.0]), np.isin(phase, (CLOSE, TURN)), done, turning)


DEMONSTRATORS = {"turn": TurnDemonstrator}
