"""What a driver must do. docs/robot.md has the guide, and `robots/conformance.py` tests a driver against it.

Poses here have no batch axis. A constructor takes the keys of its table in the robot file, connects, and must move
nothing. A fault is raised as `Stopped`; any other error counts as a fault of that device.
"""

from typing import Protocol, runtime_checkable

from deftouch.core.arrays import Array
from deftouch.core.pose import Pose


class Stopped(Exception):
    """Motion must end, or has. `cause` is a key of `evaluation.causes.CAUSES`."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, detail

    def __str__(self) -> str:
        return self.detail or self.cause


class Device(Protocol):
    def close(self) -> None: ...


class Drive(Device, Protocol):
    rate: float
    """How often it is read and commanded [Hz]."""

    def start(self) -> None:
        """Get ready for a stream of commands, holding still, and arm the controller's watchdog if it has one."""

    def halt(self) -> None:
        """Hold still, and take no more commands. It is also called after a fault, and more than once."""

    def clear(self) -> None:
        """Acknowledge the controller's fault, without moving."""


@runtime_checkable
class Arm(Drive, Protocol):
    def read_flange(self) -> Pose:
        """Within the base. The flange's z points at the work."""

    def move_flange(self, goal: Pose) -> None:
        """Be there by the next tick."""


@runtime_checkable
class JointArm(Drive, Protocol):
    """An arm that takes joint angles. With a URDF it serves as an `Arm`."""

    def read_joints(self) -> Array:
        """[rad], from the base outwards."""

    def move_joints(self, angles: Array) -> None: ...


@runtime_checkable
class Guidable(Protocol):
    def guide(self) -> None:
        """Let a hand move the arm, until `halt`."""


@runtime_checkable
class ForceSensor(Device, Protocol):
    def read_wrenches(self) -> Array:
        """(samples, 6) that are new since the last call, without waiting for any.

        Each is the load on the sensor's tool side [N, N m], along its own axes and about its own origin.
        """


@runtime_checkable
class Gripper(Device, Protocol):
    max_opening: float
    """How far it opens when told to [m]."""

    def read_opening(self) -> float:
        """The gap between the fingers [m]."""

    def grip(self, closed: bool) -> None:
        """Start to close or to open, without waiting."""


@runtime_checkable
class Imager(Device, Protocol):
    """A camera or a tactile sensor."""

    def read_frame(self) -> Array:
        """Wait for the next frame: (height, width, 3) RGB bytes, or a (35, 20, 3) map in the sensor's own unit."""
