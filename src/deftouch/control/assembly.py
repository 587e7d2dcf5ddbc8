"""What an assembly policy sees and what its actions mean, in training and in deployment alike."""

from dataclasses import dataclass

import numpy as np

from deftouch.contact.regimes import CONTACT_FORCE
from deftouch.core.arrays import Array, clip, norm, wrap_angle, zero_if_unknown
from deftouch.core.control_spec import ControlSpec
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.core.wrench import rotate_wrench

DRIFT_TIME = 0.5
STUCK_ACTION, STUCK_RATE, STUCK_TIME = 0.5, 0.08, 0.3
"""A turn is stuck once so large an action has given under this rate [rad/s] for this long [s]."""

FEATURES: dict[str, tuple[int, str, float | tuple[float, ...]]] = {
    "position": (3, "m", (0.005, 0.005, 0.015)),
    "above_seat": (1, "m", 0.005),
    "below_first_touch": (1, "m", 0.001),
    "tilt": (2, "rad", 0.02),
    "turned": (1, "rad", 4.0),
    "velocity": (3, "m/s", 0.015),
    "turn_rate": (1, "rad/s", 1.0),
    "drift": (3, "m/s", 0.01),
    "force": (3, "N", 5.0),
    "torque": (3, "N m", 0.05),
    "sweep": (2, "1", 1.0),
    "force_threshold": (1, "N", 10.0),
    "previous_move": (4, "1", 1.0),
}
"""Each feature's size, unit and scale. All are along the target's axes, and are divided by their scale."""
_SCALE = np.concatenate([np.broadcast_to(scale, size) for size, _, scale in FEATURES.values()])
_BOUND = np.concatenate([np.full(size, 4.0 if unit == "m" else 8.0) for size, unit, _ in FEATURES.values()])
FEATURE_COUNT = len(_SCALE)
ACTION_COUNT = 5


@dataclass(frozen=True)
class ActionSpace:
    """What an action means, in SI units. It travels in the bundle."""

    depth: float
    """From the target down to the seat."""
    sweep_pitch: float
    push_reach: float
    """How far a full action puts the set-point below the tool."""
    turn_reach: float
    """How far a full action turns the set-point from the tool. With 0, the set-point stays square to the target."""
    side_reach: float = 0.015
    gentle_reach: float = 0.012
    """The slope of small actions along z. Large ones grow faster, so that one range serves searching and forcing."""
    reach_per_newton: float = 0.0015
    push_smoothing: float = 0.5
    """The share of the last push that is kept. Without it a policy learns to hammer."""
    sweep_radius: float = 0.0062
    sweep_speed: float = 0.02
    sweep_turn_rate: float = 8.0
    sweep_saturation: float = 0.002
    """The distance from the spiral's point at which the sweep nears its full pull."""

    def spiral_point(self, time: Array) -> Array:
        """(batch, 2): a point that spirals out from the told target, then starts again between its earlier turns.

        The time to reach a radius is that for the turns plus that for the path, so tight turns are taken slowly.
        An arm with delay would swing wide on them otherwise, and leave gaps.
        """
        per_radius = 2 * np.pi / (self.sweep_pitch * self.sweep_turn_rate)
        per_area = np.pi / (self.sweep_pitch * self.sweep_speed)
        lap, elapsed = np.divmod(time, per_radius * self.sweep_radius + per_area * self.sweep_radius**2)
        radius = (np.sqrt(per_radius**2 + 4 * per_area * elapsed) - per_radius) / (2 * per_area)
        angle = 2 * np.pi * radius / self.sweep_pitch + np.pi * lap
        return (radius * np.exp(1j * angle)).view(float).reshape(-1, 2)

    def shift(self, move: Array, resistance: Array) -> Array:
        """(batch, 3) from the tool to the set-point, given the force that opposes a push."""
        along = self.gentle_reach * move[:, 2] - (self.push_reach - self.gentle_reach) * np.maximum(-move[:, 2], 0) ** 5
        # Unopposed, a hard push would only be a fast fall.
        allowed = self.gentle_reach + self.reach_per_newton * np.maximum(resistance, 0.0)
        shift = self.side_reach * move[:, :3]
        shift[:, 2] = np.maximum(along, -allowed)
        return shift


class AssemblyInterface:
    """Call `features` once a period, and then `decode`."""

    def __init__(self, space: ActionSpace, control: ControlSpec, count: int) -> None:
        self._space, self._period = space, control.period
        self._either_way = min(control.limits.turn_range) < 0 < max(control.limits.turn_range)
        self._way, self._stuck_time = np.ones(count), np.zeros(count)
        self._position, self._yaw = np.full((count, 3), np.nan), np.full(count, np.nan)
        self._first_touch = np.full(count, np.nan)
        self._drift, self._previous_move = np.zeros((count, 3)), np.zeros((count, 4))
        self._time, self._turned = np.zeros(count), np.zeros(count)

    def reset(self, ids: Array) -> None:
        self._position[ids] = self._yaw[ids] = self._first_touch[ids] = np.nan
        self._way[ids], self._stuck_time[ids] = 1.0, 0.0
        self._time[ids] = self._turned[ids] = self._drift[ids] = self._previous_move[ids] = 0.0

    def features(self, observation: Observation, force_threshold: Array) -> Array:
        pose = observation.pose
        height, yaw = pose.position[:, 2], pose.yaw()
        velocity = zero_if_unknown(pose.position - self._position) / self._period
        turn = self._follow_turn(zero_if_unknown(wrap_angle(yaw - self._yaw)))
        self._position, self._yaw = pose.position.copy(), yaw
        self._drift += (velocity - self._drift) * self._period / DRIFT_TIME
        touched = (self._time > 0) | (norm(observation.wrench[:, :3]) > CONTACT_FORCE)
        self._first_touch = np.where(touched & (self._time == 0), height, self._first_touch)
        to_spiral = self._space.spiral_point(self._time) - pose.position[:, :2]
        self._sweep = np.tanh(to_spiral / self._space.sweep_saturation)
        self._time += self._period * touched
        wrench = rotate_wrench(pose.rotation, observation.wrench)
        self._resistance = wrench[:, 2]
        values = [
            *(pose.position, height + self._space.depth, zero_if_unknown(self._first_touch - height)),
            *(pose.rotation[:, :2, 2], self._turned, velocity, turn / self._period, self._drift),
            *(wrench, self._sweep, force_threshold, self._previous_move),
        ]
        return clip(np.column_stack(values) / _SCALE, -_BOUND, _BOUND).astype(np.float32)

    def decode(self, action: Array, done: Array) -> Action:
        """`action` (batch, 5) is the set-point's shift from the tool, its turn about z, and the sweep's share.

        The sweep is a pull towards a spiral that starts at first contact, and replaces that share of the sideways
        shift. A policy that has to invent its own search settles on loops with gaps in them; this one learns when to
        follow the spiral and when to leave it.
        """
        action = clip(action, -1.0, 1.0).astype(float)
        action[:, :2] += (action[:, 4:] + 1) / 2 * (self._sweep - action[:, :2])
        action[:, 2] += self._space.push_smoothing * (self._previous_move[:, 2] - action[:, 2])
        turns = self._space.turn_reach > 0
        move = self._previous_move = clip(action[:, :4], -1.0, 1.0) * [1, 1, 1, turns]
        yaw = turns * self._yaw + self._way * self._space.turn_reach * move[:, 3]
        return Action(
            Pose.upright(self._position + self._space.shift(move, self._resistance), yaw), np.ones(len(action)), done
        )

    def _follow_turn(self, turn: Array) -> Array:
        """The turn as the policy sees it.

        A gear's teeth can wedge tip against tip, and a wrist runs out of range. Where either way will do, a turn that
        is stuck goes back the other way, and the policy sees that as a fresh start.
        """
        stuck = (np.abs(self._previous_move[:, 3]) > STUCK_ACTION) & (np.abs(turn) < STUCK_RATE * self._period)
        self._stuck_time = stuck * (self._stuck_time + self._period)
        reverse = self._either_way & (self._stuck_time > STUCK_TIME)
        self._way[reverse], self._stuck_time[reverse] = -self._way[reverse], 0.0
        self._turned = ~reverse * (self._turned + self._way * turn)
        return self._way * turn
