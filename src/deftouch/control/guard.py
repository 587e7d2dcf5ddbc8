"""Limits on force, speed, step, turn and workspace, which hold whatever a policy asks for."""

from dataclasses import replace

import numpy as np

from deftouch.core.arrays import Array, clip, clip_norm, norm, rotate, wrap_angle, zero_if_unknown
from deftouch.core.control_spec import ControlSpec
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation

WORKSPACE_MARGIN = 0.005
RUNAWAY_SPEED_RATIO = 2.0
WILD_STEP_RATIO = 10.0


class Guard:
    """Trims each set-point to the limits, and stops the tool for good once a reading or an action is past them.

    A stop puts the set-point on the tool, which relieves the contact, and leaves the gripper as it was.
    """

    def __init__(
        self,
        control: ControlSpec,
        count: int,
        turned: Array | float = 0.0,
        *,
        tick: float | None = None,
        judges_speed: bool = True,
    ) -> None:
        """`turned` is how much of the turn's range an earlier guard has seen used.

        `tick` is the time between calls, if that is not a period. A guard that cannot know it must not judge speed.
        """
        self._control = control
        self._share = 1.0 if tick is None else tick / control.period
        self._runaway = RUNAWAY_SPEED_RATIO * control.limits.speed * control.period if judges_speed else np.inf
        self._stride = np.zeros((count, 3))
        self.cause = np.full(count, "", object)
        """Why each member of the batch was stopped, or ''."""
        self._pose = Pose.at(np.zeros((count, 3)))
        self._fresh = np.ones(count, bool)
        self._turned = np.zeros(count) + turned

    @property
    def tripped(self) -> Array:
        return self.cause != ""

    def reset(self, ids: Array) -> None:
        self.cause[ids] = ""
        self._fresh[ids] = True
        self._turned[ids] = self._stride[ids] = 0.0

    def limit(self, asked: Action, observation: Observation) -> Action:
        """The action that is safe to send. It is `done`, and a stop, where the policy is done or the guard tripped."""
        self._check_readings(observation)
        self._check_action(asked)
        stop = self.tripped | asked.done
        setpoint = self._pose.where(stop, self._trim(self._pose.where(stop, asked.setpoint), observation))
        grip = np.where(stop, observation.command.grip, clip(asked.grip, 0.0, 1.0))
        return replace(asked, setpoint=setpoint, grip=grip, done=stop)

    def stop(self, observation: Observation) -> Action:
        return self.limit(replace(observation.command, done=np.ones(len(self.cause), bool)), observation)

    def _check_readings(self, observation: Observation) -> None:
        limits, pose = self._control.limits, observation.pose
        located = _is_finite(pose.position, pose.rotation)
        self._trip(~located | ~_is_finite(observation.wrench, observation.peak_force), "bad_reading")
        # Speed is judged over a period, since an arm that is let go springs forward for a tick or two.
        moved = np.where((self._fresh | ~located)[:, None], 0.0, pose.position - self._pose.position)
        self._stride = (1.0 - self._share) * self._stride + moved
        self._turned += np.where(self._fresh | ~located, 0.0, wrap_angle(pose.yaw() - self._pose.yaw()))
        # A tool whose pose is unknown stops where it was last seen or, failing that, where it was last sent.
        self._pose = pose.where(located, observation.command.setpoint.where(self._fresh, self._pose))
        self._fresh[:] = False
        self._trip(observation.peak_force > limits.force, "over_force")
        self._trip(np.abs(observation.wrench[:, 5]) > (limits.turn_torque or np.inf), "over_torque")
        self._trip(norm(self._stride) > self._runaway, "over_speed")
        self._trip(norm(pose.position - self._inside_workspace(pose.position)) > WORKSPACE_MARGIN, "out_of_workspace")

    def _check_action(self, asked: Action) -> None:
        setpoint = asked.setpoint
        wild = norm(setpoint.position - self._pose.position) > WILD_STEP_RATIO * self._control.limits.step
        rigid = np.abs(setpoint.rotation @ setpoint.rotation.swapaxes(1, 2).copy() - np.eye(3)).max(axis=(1, 2)) < 1e-3
        self._trip(~asked.done & (wild | ~rigid | ~_is_finite(setpoint.position, asked.grip)), "bad_action")

    def _trim(self, setpoint: Pose, observation: Observation) -> Pose:
        gains, limits = self._control.gains, self._control.limits
        previous = observation.command.setpoint.position
        position = previous + clip_norm(setpoint.position - previous, limits.step)
        lead = self._pose.error_to(Pose(self._inside_workspace(position), setpoint.rotation))
        # Whatever pull the contact does not balance drives the damper, so bounding it bounds the speed.
        length = np.maximum(norm(lead[:, :3]), 1e-12)
        force = rotate(self._pose.rotation, zero_if_unknown(observation.wrench[:, :3]))
        resisted = np.maximum(-(force * lead[:, :3]).sum(axis=1) / length, 0.0)
        pull = np.minimum(resisted + gains.damping * limits.speed, limits.force)
        lead[:, :3] *= np.minimum(pull / (gains.stiffness * length), 1.0)[:, None]
        lead[:, 3:5] = clip_norm(lead[:, 3:5], limits.angular_lead)
        within_range = clip(self._turned + lead[:, 5], *limits.turn_range) - self._turned
        lead[:, 5] = clip(within_range, -limits.turn_lead, limits.turn_lead)
        return self._pose.moved(lead)

    def _inside_workspace(self, position: Array) -> Array:
        return clip(position, self._control.limits.workspace_low, self._control.limits.workspace_high)

    def _trip(self, mask: Array, cause: str) -> None:
        if mask.any():
            self.cause[mask & ~self.tripped] = cause


def _is_finite(*arrays: Array) -> Array:
    return np.isfinite(np.concatenate([array.reshape(len(array), -1) for array in arrays], axis=1)).all(axis=1)
