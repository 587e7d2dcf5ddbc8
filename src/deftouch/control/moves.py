"""Slow scripted moves that end at their goal or against something, behind the guard."""

import numpy as np

from deftouch.control.guard import Guard
from deftouch.core.arrays import Array, clip_norm, norm, rotate, wrap_angle
from deftouch.core.control_spec import ControlSpec
from deftouch.core.pose import Pose
from deftouch.core.protocols import Recorder, Robot
from deftouch.core.signals import Action

SPEED = 0.012
"""A stiff arm strikes with about 1 N per mm/s."""
ARRIVAL_TIME, ARRIVED_WITHIN, TURNED_WITHIN = 0.35, 1e-4, 0.03
STILL_SPEED, STILL_PERIODS = 0.0008, 3
FORCE_WITHIN = 1.0
PULL_GAIN = 0.35
"""The share of the missing pull that is added each period. More would swing with 60 ms of latency."""
TURN_GAIN = 1.5
MESHED_BY = 0.0015
"""How far below the teeth's faces a gear is surely in mesh, and not just tilted [m]."""
SPARE_TIME = 3.0
X, Y, Z = range(3)
_DOWN = np.array([0.0, 0.0, -1.0])


class Mover:
    """Each move is made by the members of the batch that it names, while the others wait."""

    def __init__(
        self, robot: Robot, control: ControlSpec, recorder: Recorder | None = None, turned: Array | float = 0.0
    ) -> None:
        self._robot, self._control, self._recorder = robot, control, recorder
        self._observation = robot.observe()
        count = len(self._observation.wrench)
        self.guard = Guard(control, count, turned)
        self.time = np.zeros(count)
        self._yaw, self._turned = self._observation.pose.yaw(), np.zeros(count)
        self._turn_goal = np.zeros(count)

    @property
    def position(self) -> Array:
        return self._observation.pose.position

    def push(self, who: Array, axis: int, limit: Array | float, force: Array | float) -> Array:
        """Go along one axis, the others limp, until `force` is resisted. Returns who was stopped before `limit`."""
        way = np.outer(np.sign(limit - self.position[:, axis]), np.eye(3)[axis])
        deadline = self.time + SPARE_TIME + np.abs(limit - self.position[:, axis]) / SPEED
        pull, velocity = np.zeros((2, *way.shape))
        still, stopped, active = np.zeros(len(who), int), np.zeros(len(who), bool), who
        while True:
            spare = force - self._resistance(way)
            still = (still + 1) * ((spare < FORCE_WITHIN) & (np.abs(velocity[:, axis]) < STILL_SPEED))
            short = way[:, axis] * (limit - self.position[:, axis]) > 0
            stopped |= active & short & (still >= STILL_PERIODS)
            active = active & short & ~stopped & self._may_go_on(deadline)
            if not active.any():
                return stopped
            pull = self._pull(pull, way * self._speed_for(spare)[:, None], velocity * np.abs(way))
            velocity = self._step(pull, active)

    def go_over(self, who: Array, place: Array) -> None:
        """Go to the (batch, 2) `place` through free space, at the present height."""
        deadline = self.time + 2 * SPARE_TIME
        pull, velocity = np.zeros((2, len(who), 3))
        while True:
            left = np.pad(place - self.position[:, :2], ((0, 0), (0, 1)))
            who = who & ((norm(left) > ARRIVED_WITHIN) | (norm(velocity) > STILL_SPEED)) & self._may_go_on(deadline)
            if not who.any():
                return
            pull = self._pull(pull, clip_norm(left / ARRIVAL_TIME, SPEED), velocity) * [1, 1, 0]
            velocity = self._step(pull, who)

    def turn(self, who: Array, angle: float, *, press: float = 0.0, until_below: Array | float = -np.inf) -> Array:
        """Turn about z to `angle` from the yaw at the start, pressing down with `press` [N]. Returns who got there."""
        gains, limits = self._control.gains, self._control.limits
        rate = limits.turn_lead * gains.stiffness_per_axis()[5] / gains.damping_per_axis()[5]
        self._turn_goal[who] = angle
        deadline = self.time + SPARE_TIME + 2 * np.abs(angle - self._turned) / rate
        pull, velocity = np.zeros((2, len(who), 3))
        while True:
            arrived = np.abs(angle - self._turned) < TURNED_WITHIN
            active = who & ~arrived & (self.position[:, Z] > until_below) & self._may_go_on(deadline)
            if not active.any():
                return who & arrived
            if press:
                wanted = np.outer(self._speed_for(press - self._resistance(_DOWN)), _DOWN)
                pull = self._pull(pull, wanted, velocity) * [0, 0, 1]
            velocity = self._step(pull, active)

    def turn_until_below(self, who: Array, height: Array | float, press: float) -> None:
        """Press and turn, one way and then the other, until the teeth line up and let the tool down."""
        for angle in (np.pi, -np.pi):
            self.turn(who, angle, press=press, until_below=height)
        self._turn_goal[who] = self._turned[who]

    def release(self, who: Array) -> None:
        """Put the set-point on the tool, which relieves the contact."""
        self._robot.step(self.guard.stop(self._robot.observe()), who)

    def _may_go_on(self, deadline: Array) -> Array:
        return (self.time < deadline) & ~self.guard.tripped

    def _resistance(self, way: Array) -> Array:
        return -(way * rotate(self._observation.pose.rotation, self._observation.wrench[:, :3])).sum(axis=1)

    def _speed_for(self, spare_force: Array) -> Array:
        return np.minimum(spare_force / self._control.gains.damping, SPEED)

    def _pull(self, pull: Array, wanted: Array, velocity: Array) -> Array:
        """Integrate the error in speed, so that neither a dead zone nor wrong gains change the force."""
        gain = PULL_GAIN * self._control.gains.damping
        return clip_norm(pull + gain * (wanted - velocity), self._control.limits.force)

    def _step(self, pull: Array, active: Array) -> Array:
        """Returns the period's mean velocity."""
        before, count = self._observation, len(active)
        turn = np.clip(TURN_GAIN * (self._turn_goal - self._turned), -1.0, 1.0)
        setpoint = Pose.upright(self.position + pull / self._control.gains.stiffness, self._yaw + turn)
        asked = Action(setpoint, before.command.grip, np.zeros(count, bool))
        sent = self.guard.limit(asked, before)
        if self._recorder is not None:
            self._recorder.record(before, asked, sent, active)
        self._robot.step(sent, active)
        self._observation = self._robot.observe()
        yaw = self._observation.pose.yaw()
        self._yaw, self._turned = yaw, self._turned + wrap_angle(yaw - self._yaw)
        self.time += active * self._control.period
        return (self.position - before.pose.position) / self._control.period
