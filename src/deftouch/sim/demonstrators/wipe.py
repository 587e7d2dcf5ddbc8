"""A scripted demonstrator for `wipe`, as unsteady as a person."""

from collections.abc import Sequence

import numpy as np

from deftouch.core.arrays import Array, clip_norm, norm
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.sim.demonstrators.behaviours import Behaviour
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.sensors import Noise
from deftouch.sim.tasks.wipe import LEDGE, REGION, WipeStage

REACH, CLOSE, CARRY, DESCEND, PRESS, STROKE, LIFT = range(7)
HALF_STROKE = REGION[0] / 2
TRAVEL_SPEED, STROKE_SPEED, LIFT_SPEED = 0.06, 0.03, 0.03
HOMING_RATE = 5.0
"""Speed per distance left [1/s]."""
APPROACH_PULL = (3.5, 6.0)
MAX_LOADING = 9.0
"""How much more than the present force it asks for [N]."""
FEEDBACK = 0.6
LIFT_TIME = 0.8
TREMOR_TIME = 0.3
FORCE_TREMOR, SPEED_TREMOR, TURN_TREMOR = 0.16, 0.005, 0.008
"""As a share of the force, in m/s and in rad. After the demonstrator's own corrections, the force wanders by 10%."""


class WipeDemonstrator:
    """Feels the true contact force and knows its own hand's stiffness, but sees only the target that it is told.

    What it means to do is recorded as the stream 'intent', and tremor is added to that. A policy that learns the intent
    learns to recover from disturbances without learning to shake.
    """

    def __init__(self, rig: Rig, scenes: Scenes, behaviours: Sequence[Behaviour]) -> None:
        assert isinstance(rig.stage, WipeStage)
        assert rig.fingertips is not None
        self._stage, self._baseline, self._control = rig.stage, rig.fingertips.baseline, rig.task.control
        self._scenes = scenes
        self._behaviours = behaviours
        self._stiffness = self._control.gains.stiffness * scenes["gain_scale"][:, :3]
        self._damping = self._control.gains.damping * np.sqrt(scenes["gain_scale"][:, :3])

    def reset(self, count: int) -> None:
        self._ids = np.arange(count)
        self._phase, self._lift_steps = np.full(count, REACH), np.zeros(count, int)
        self._noise = Noise(count)
        self._noise.reset(self._ids, self._scenes["sensor_seed"] // 2)
        self._tremor = self._noise.draw(self._ids, 7)

    def act(self, observation: Observation) -> Action:
        position, force = observation.pose.position, self._stage.force
        wanted = self._wanted_force(position[:, 0])
        self._advance_phase(position, norm(force) / wanted)
        pull = self._damping * self._velocity(position, wanted)
        pressing = np.isin(self._phase, (PRESS, STROKE))
        pull[pressing] += self._contact_pull(force, wanted)[pressing]
        pull += np.sign(pull) * np.minimum(self._scenes["dead_zone"], np.abs(pull))

        fade = np.exp(-self._control.period / TREMOR_TIME)
        self._tremor = fade * self._tremor + np.sqrt(1 - fade**2) * self._noise.draw(self._ids, 7)
        tremor = np.clip(self._tremor, -1.9, 1.9)
        shake = self._damping * SPEED_TREMOR * tremor[:, :3]
        shake[pressing, 2] = (pull[:, 2] * FORCE_TREMOR * tremor[:, 3])[pressing]
        shake[self._phase == CLOSE] = 0.0

        # Rolling with the board spreads a light touch over the eraser's whole length.
        turn = np.outer(self._scenes["board_tilt"][:, 0] * (self._phase >= PRESS), [1.0, 0.0, 0.0])
        grip = (self._phase >= CLOSE).astype(float)
        done = self._lift_steps * self._control.period > LIFT_TIME
        intent = Action(Pose.at(position + pull / self._stiffness, turn), grip, done)
        setpoint = Pose.at(position + (pull + shake) / self._stiffness, turn + TURN_TREMOR * tremor[:, 4:])
        return Action(setpoint, grip, done, {"intent": intent.as_vector()})

    def _wanted_force(self, x: Array) -> Array:
        shares = (x + HALF_STROKE) / (2 * HALF_STROKE)
        return np.array([behaviour.force_at(share) for behaviour, share in zip(self._behaviours, shares, strict=True)])

    def _advance_phase(self, position: Array, force_share: Array) -> None:
        ready_to_leave = {
            REACH: norm(position - LEDGE) < 0.003,
            CLOSE: self._baseline.settled,
            CARRY: position[:, 0] > -HALF_STROKE - 0.012,
            DESCEND: norm(self._stage.force) > 0.5,
            PRESS: np.abs(force_share - 1.0) < 0.25,
            STROKE: position[:, 0] > HALF_STROKE,
        }
        for phase, ready in ready_to_leave.items():
            self._phase[(self._phase == phase) & ready] += 1
        self._lift_steps += self._phase == LIFT

    def _velocity(self, position: Array, wanted: Array) -> Array:
        phase = self._phase
        goal = np.where((phase <= CLOSE)[:, None], LEDGE, [-HALF_STROKE, 0.0, LEDGE[2] + 0.01])
        velocity = HOMING_RATE * (goal - position)
        velocity[(phase == CLOSE) | (phase >= DESCEND), 2] = 0.0
        velocity[phase >= PRESS, 0] = 0.0
        velocity[phase == STROKE, 0] = STROKE_SPEED
        velocity[:, :2] = clip_norm(velocity[:, :2], TRAVEL_SPEED)
        velocity[:, 2] = np.clip(velocity[:, 2], -TRAVEL_SPEED, TRAVEL_SPEED)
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
