"""Opens the devices that the servo's process owns."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from deftouch.core.devices import Arm, Device, ForceSensor, Gripper
from deftouch.core.errors import DeftouchError
from deftouch.data.robot_file import BUILT_IN, DeviceSpec, RobotSpec
from deftouch.robots.catalog import open_arm, open_device


@dataclass(frozen=True)
class Devices:
    arm: Arm
    driver: Any
    """Behind the arm."""
    force: ForceSensor | None
    gripper: Gripper | None


def open_devices(robot: RobotSpec, closing: ExitStack, *, arm_only: bool = False) -> Devices:
    """Switching a sensor or a gripper on takes a command, so `arm_only` is the one way to send nothing."""
    arm, driver = open_arm(robot.arm, robot.path.parent)
    closing.callback(close_quietly, arm)

    def attached(kind: str, spec: DeviceSpec | None, protocol: Any) -> Any:
        if spec is None or arm_only:
            return None
        device = driver
        if spec.driver != BUILT_IN:
            closing.callback(close_quietly, device := open_device(kind, spec))
        elif spec.options:
            raise DeftouchError(f"The arm's own {kind[:-1].replace('_', ' ')} takes no {next(iter(spec.options))}.")
        if not isinstance(device, protocol):
            name = robot.arm.driver if device is driver else spec.driver
            raise DeftouchError(f"The driver {name} has no {kind[:-1].replace('_', ' ')}. Name another.")
        return device

    return Devices(
        arm,
        driver,
        attached("force_sensors", robot.force.device, ForceSensor),
        attached("grippers", robot.gripper, Gripper),
    )


def close_quietly(device: Device) -> None:
    """One that has failed must not keep the others open."""
    with suppress(Exception):
        device.close()
