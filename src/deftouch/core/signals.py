"""What passes between a robot and a policy. Every array has a leading batch axis; a real arm is a batch of one."""

from dataclasses import dataclass, field

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.pose import Pose

TACTILE_SHAPE = (35, 20, 3)
CAMERA_NAMES = ("scene", "wrist_left", "wrist_right")
IMAGE_SIZE = 112
FORCE_WINDOW = 0.01
"""A force is held against its limit as the mean over this long [s]."""
MAX_OPENING = 0.06
"""Of the simulated gripper, which is all that the shipped policies know [m]."""
CAMERA_PREFIX = "camera_"
"""Starts the name of each stream of images."""
CONTEXT_NAMES = ("onset", "lateral", "guided", "direction_x", "direction_y", "jam")
_NOWHERE = np.array([np.nan, np.nan, np.nan, 1.0, 0.0, 0.0, 0.0])


@dataclass(frozen=True)
class Action:
    """A compliance set-point: the tool is pulled towards it by the task's spring and damper."""

    setpoint: Pose
    """In the target's frame."""
    grip: Array
    """(batch,) from 0, open, to 1, closed at full force."""
    done: Array
    """(batch,) true once the policy holds that it has finished."""
    notes: dict[str, Array] = field(default_factory=dict)
    """Further (batch, ...) values to record as streams, such as the inferred context."""
    ahead: Array | None = None
    """(batch, steps, 8) vectors for the following periods, which a real arm goes on with while the policy thinks."""

    @classmethod
    def from_vector(cls, vector: Array, done: Array) -> Action:
        """A vector that holds no rotation gives a set-point that is not finite, which the guard stops at."""
        sound = (np.isfinite(vector).all(axis=1) & (np.abs(vector[:, 3:7]).max(axis=1) > 0.1))[:, None]
        return cls(Pose.from_vector(np.where(sound, vector[:, :7], _NOWHERE)), vector[:, 7] * 1.0, done)

    def as_vector(self) -> Array:
        """(batch, 8): position, wxyz quaternion and grip."""
        return np.concatenate([self.setpoint.as_vector(), self.grip[:, None]], axis=1)


@dataclass(frozen=True)
class Observation:
    """Sensor readings only. Simulator truth never travels here."""

    pose: Pose
    """The tool centre point, in the frame of the target that the robot was told."""
    wrench: Array
    """(batch, 6), averaged over the last control period."""
    peak_force: Array
    """(batch,) the largest force measured within the last control period, averaged over 10 ms [N]."""
    command: Action
    """The last action that the robot was sent. Before the first, it holds the tool and the grip as they are."""
    opening: Array | None = None
    """(batch,) the gap between the fingers [m]."""
    fingertip_wrench: Array | None = None
    """(batch, 2, 6) on the left and right pads, along the tool's axes, about each pad, less the grasp baseline."""
    tactile: Array | None = None
    """(batch, 2, 35, 20, 3) displacement of each pad's surface [m]."""
    images: dict[str, Array] = field(default_factory=dict)
    """(batch, 112, 112, 3) RGB bytes from each camera, in the periods in which there are new ones."""

    def streams(self) -> dict[str, Array]:
        """The readings as an episode stores them."""
        streams = {
            "pose": self.pose.as_vector(),
            "wrench": self.wrench,
            "opening": self.opening,
            "fingertip_wrench": self.fingertip_wrench,
            # Maps are most of a dataset's size, and half precision holds millimetres well.
            "tactile_mm": None if self.tactile is None else (self.tactile * 1e3).astype(np.float16),
        } | {CAMERA_PREFIX + name: image for name, image in self.images.items()}
        return {name: values for name, values in streams.items() if values is not None}
