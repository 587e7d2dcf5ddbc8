"""A scripted demonstrator for `wipe`. It feels the true contact force."""

from collections.abc import Sequence

import numpy as np

from deftouch.core.arrays import Array, norm
from deftouch.core.signals import Observation
from deftouch.sim.demonstrators.base import Demonstrator, Intent, homing_velocity
from deftouch.sim.demonstrators.behaviours import Behaviour
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.tasks.wipe import LEDGE, REGION, WipeStage

REACH, CLOSE, CARRY, DESCEND, PRESS, STROKE, LIFT = range(7)
HALF_STROKE = REGION[0] / 2
STROKE_SPEED, LIFT_SPEED = 0.024, 0.05
CLEAR_HEIGHT = 0.045
APPROACH_PULL = (3.5, 6.0)
MAX_LOADING = 9.0
"""How much more than the present force it asks for [N]."""
FEEDBACK = 0.6
LIFT_TIME = 0.7
REFERENCE_FORCE_BANDS = ((3.0, 6.0), (6.0, 12.0), (12.0, 22.0), (22.0, 32.0))


class WipeDemonstrator(Demonstrator):
    draw_behaviour = staticmethod(Behaviour.draw)

    def __init__(self, rig: Rig, scenes: Scenes, behaviours: Sequence[Behaviour]) -> None:
        super().__init__(rig, scenes, behaviours)
        assert isinstance(rig.stage, WipeStage)
        self._stage = rig.stage

    @staticmethod
    def reference_behaviour(rng: np.random.Generator, index: int) -> Behaviour:
        return Behaviour.even(rng.uniform(*REFERENCE_FORCE_BANDS[index]))

    def _intend(self, observation: Observation, position: Array) -> Intent:
        force, wanted = self._stage.force, self._wanted_force(position[:, 0])
        self._advance(
            {
                REACH: (norm(position - LEDGE) < 0.003) | self._scenes["in_hand"],
                CLOSE: self._baseline.settled,
                CARRY: position[:, 0] > -HALF_STROKE - 0.012,
                DESCEND: norm(force) > 0.5,
                PRESS: np.abs(norm(force) / wanted - 1.0) < 0.25,
                STROKE: position[:, 0] > HALF_STROKE,
            }
        )
        phase = self._phase
        pull, pressing = self._damping * self._velocity(position, wanted), np.isin(phase, (PRESS, STROKE))
        pull[pressing] += self._contact_pull(force, wanted)[pressing]
        # Rolling with the board spreads a light touch over the eraser's whole length.
        turn = np.outer(self._scenes["board_tilt"][:, 0] * (phase >= PRESS), [1.0, 0.0, 0.0])
        return Intent(pull, turn, phase >= CLOSE, (phase == LIFT) & (self._time_in_phase > LIFT_TIME), pressing)

    def _wanted_force(self, x: Array) -> Array:
        shares = (x + HALF_STROKE) / (2 * HALF_STROKE)
        return np.array([behaviour.force_at(share) for behaviour, share in zip(self._behaviours, shares, strict=True)])

    def _velocity(self, position: Array, wanted: Array) -> Array:
        phase, carried = self._phase, np.array([-HALF_STROKE, 0.0, LEDGE[2] + 0.01])
        velocity = np.where(
            (phase == REACH)[:, None],
            homing_velocity(position, LEDGE, CLEAR_HEIGHT),
            homing_velocity(position, carried, 0.0),
        )
        velocity[phase == CLOSE] = 0.0
        velocity[phase >= PRESS, ::2] = 0.0
        velocity[phase == STROKE, 0] = STROKE_SPEED
        velocity[phase == DESCEND, 2] = (-np.clip(wanted, *APPROACH_PULL) / self._damping[:, 2])[phase == DESCEND]
        velocity[phase == LIFT, 2] = LIFT_SPEED
        return velocity

    def _contact_pull(self, force: Array, wanted: Array) -> Array:
        """The pull that balances a net contact force of the wanted size, friction included."""
        load = norm(force)
        size = np.minimum(wanted + FEEDBACK * (wanted - load), load + MAX_LOADING)
        # Friction is met at its sliding value. Meeting only what is felt would never break a sticking eraser free.
        drag = np.where(self._phase == STROKE, self._scenes["friction"], 0.0)
        tilt = self._scenes["board_tilt"]
        direction = np.column_stack([drag - tilt[:, 1], tilt[:, 0], -1.0 - drag * tilt[:, 1]])
        direction /= norm(direction)[:, None]
        pull = direction * np.column_stack([load, load, size])
        pull[:, 2] -= self._damping[:, 2] * STROKE_SPEED * tilt[:, 1] * (self._phase == STROKE)
        return pull


DEMONSTRATORS = {"wipe": WipeDemonstrator}
