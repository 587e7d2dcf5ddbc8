"""What an engineer would try first: replay the prompt's set-points, and move along z to keep its force. No torch."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from deftouch.contact.prompt import Prompt
from deftouch.core.arrays import Array, clip_norm, norm
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.core.wrench import rotate_wrench
from deftouch.learn.ctp.survey import survey_of_one
from deftouch.policy.following import Following

FEEDBACK = 0.3
"""The share of the force's error that one period's shift corrects."""
CONTACT_FORCE = 1.0
SEARCH_SPEED, YIELD_SPEED, TRAVEL_SPEED = 0.02, 0.08, 0.06
"""Down to a surface that is not there yet, back from one that comes early, and to the prompt's start [m/s]."""
MAX_SHIFT = 0.04
ARRIVED_WITHIN = 0.002
OBSTACLE_FORCE = 8.0


class Replay(Following):
    """Its clock waits until the tool is at the prompt's start, and again until a first contact that is due comes.

    It gives up at an obstacle on the way to that start, and where it has sunk as far as it may without a contact.
    """

    def reset(self, count: int) -> None:
        super().reset(count)
        paths, objects = zip(*self._encoded, strict=True)
        lengths = np.array([len(path) for path in paths])
        self._frames = np.concatenate(paths)
        # Cameras say where the object is now, so the path counts from where it was then.
        self._anchor = np.array(objects)[self._followed] * self.uses_cameras
        self._at, self._last = (lengths.cumsum() - lengths)[self._followed], (lengths.cumsum() - 1)[self._followed]
        self._lift, self._started = np.zeros(count), np.zeros(count, bool)
        self._touched, self._closed = np.zeros(count, bool), np.zeros(count, bool)

    def _follow(self, observation: Observation) -> Action:
        command, grip, position, wanted = np.split(self._frames[self._at], [7, 8, 11], axis=1)
        grip, wanted, control, origin = grip[:, 0], wanted[:, 0], self.contract.control, self._origin - self._anchor
        to_start = position + origin - observation.pose.position
        self._started |= norm(to_start) < ARRIVED_WITHIN

        force = self._pressing(observation.pose, observation.wrench)
        due, felt = wanted > CONTACT_FORCE, force > CONTACT_FORCE
        self._touched |= felt & due
        searching = due & ~self._touched
        shift = np.where(searching, -np.inf, FEEDBACK * (force - wanted) / control.gains.stiffness * (due | felt))
        shift = self._started * shift.clip(-SEARCH_SPEED * control.period, YIELD_SPEED * control.period)
        self._lift = (self._lift + shift).clip(-MAX_SHIFT, MAX_SHIFT)

        pull = control.gains.damping * clip_norm(to_start / (3 * control.period), TRAVEL_SPEED)
        travelling = observation.pose.position + pull / control.gains.stiffness
        replayed = command[:, :3] + origin + np.outer(self._lift, [0.0, 0.0, 1.0])
        command[:, :3] = np.where(self._started[:, None], replayed, travelling)
        # A hand that starts with the tool in it keeps hold until the prompt has grasped.
        self._closed |= grip > 0.5
        grip = np.where(self._closed, grip, observation.command.grip)
        blocked = ~self._started & (norm(observation.wrench[:, :3]) > OBSTACLE_FORCE)
        done = (self._at == self._last) | blocked | ((self._lift == -MAX_SHIFT) & ~felt)
        self._at = self._at + (self._started & ~searching & ~done)
        return Action(Pose.from_vector(command), grip, done)

    def _pressing(self, pose: Pose, wrench: Array) -> Array:
        """The force along z. A wipe is judged by its whole force, so there friction counts too."""
        upward = rotate_wrench(pose.rotation, wrench)[:, 2]
        return np.copysign(norm(wrench[:, :3]), upward) if self.contract.task == "wipe" else upward

    def _encode(self, recording: Episode, prompt: Prompt) -> tuple[Array, Array]:
        """For each period, the set-point, the grip, the position and the force; and the object's place."""
        control = self.contract.control
        found = survey_of_one(recording, self.contract.task, control.period)
        streams = found.prepared(recording, 0, control).streams
        pose = Pose.from_vector(streams["pose"].values)
        force = gaussian_filter1d(self._pressing(pose, streams["wrench"].values), 1.0)
        low, high = pose.position.min(axis=0), pose.position.max(axis=0)
        corners = " to ".join(f"({', '.join(f'{value * 1e3:.0f}' for value in one)})" for one in (low, high))
        if (low < control.limits.workspace_low).any() or (high > control.limits.workspace_high).any():
            raise PromptError(f"The prompt's path, from {corners} mm about the target, leaves the task's workspace.")
        if not recording.labels.get("scripted"):
            whole = f"The whole path is replayed: from {corners} mm about the target, with up to {force.max():.0f} N."
            prompt.notes[:] = [*found.notes, whole]
        worked_at = pose.position[force.argmax(), :2] * (self.contract.task != "wipe")
        place = np.append(recording.labels.get("aim_xy", worked_at), 0.0)
        return np.c_[streams["command"].values, pose.position, force], place
