"""Drivers by name: ours, those of other packages, and `module:Class`."""

import inspect
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from deftouch.core.devices import Arm, Stopped
from deftouch.core.discovery import declared
from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.data.robot_file import BUILT_IN, DeviceSpec, RobotSpec
from deftouch.robots import drivers

_SIMULATED = {"arms": {"sim": "deftouch.sim.driver:SimulatedArm"}}
"""By its address, so that a real robot's servo never imports the simulator."""
_URDF_KEYS = ("urdf", "flange_link", "base_link")
_TYPES = {
    float: (int, float),
    int: (int,),
    str: (str,),
    bool: (bool,),
    float | None: (int, float),
    bool | None: (bool,),
}


def find_driver(kind: str, spec: DeviceSpec) -> Callable[..., Any]:
    """Checks the options too, and connects to nothing."""
    driver = _load(kind, spec.driver)
    parameters = dict(inspect.signature(driver).parameters)
    if kind == "arms" and hasattr(driver, "read_joints"):
        always = inspect.Parameter.KEYWORD_ONLY
        parameters |= {key: inspect.Parameter(key, always, annotation=str) for key in _URDF_KEYS}
        parameters["base_link"] = parameters["base_link"].replace(default="")
    for key, value in spec.options.items():
        require_choice(f"key for the driver {spec.driver}", key, parameters)
        if type(value) not in (types := _TYPES.get(parameters[key].annotation, (type(value),))):
            raise DeftouchError(f"{key} of the driver {spec.driver} must be a {types[-1].__name__}, not {value!r}.")
    if missing := [key for key, one in parameters.items() if one.default is one.empty and key not in spec.options]:
        raise DeftouchError(f"The driver {spec.driver} needs {' and '.join(missing)} in the robot file.")
    return driver


def check_drivers(robot: RobotSpec) -> None:
    find_driver("arms", robot.arm)
    others = {"force_sensors": [robot.force.device], "grippers": [robot.gripper] if robot.gripper else []}
    for kind, specs in (
        others | {"cameras": [*robot.cameras.values()], "tactile_sensors": [*robot.tactile.values()]}
    ).items():
        for spec in specs:
            if spec.driver != BUILT_IN or kind not in others:
                find_driver(kind, spec)


def open_device(kind: str, spec: DeviceSpec) -> Any:
    driver = find_driver(kind, spec)
    try:
        return driver(**{key: value for key, value in spec.options.items() if kind != "arms" or key not in _URDF_KEYS})
    except DeftouchError:
        raise
    except Exception as error:  # SDKs raise whatever they like, a bare Exception included.
        said = str(error) if isinstance(error, Stopped | OSError) else repr(error)
        raise DeftouchError(f"Cannot connect through the driver {spec.driver}: {said}") from error


def open_arm(spec: DeviceSpec, folder: Path) -> tuple[Arm, Any]:
    """The arm, and the driver behind it, which may have further devices. A URDF is looked for from `folder`."""
    chain = None
    if hasattr(find_driver("arms", spec), "read_joints"):
        from deftouch.robots.urdf import read_chain

        chain = read_chain(folder / spec.options["urdf"], spec.options["flange_link"], spec.options.get("base_link"))
    driver = open_device("arms", spec)
    wanted = (
        "rate",
        "start",
        "halt",
        "clear",
        "close",
        *(("read_flange", "move_flange") if chain is None else ("move_joints",)),
    )
    if lacking := [name for name in wanted if not hasattr(driver, name)]:
        raise DeftouchError(
            f"The driver {spec.driver} lacks {', '.join(lacking)}. docs/robot.md says what an arm needs."
        )
    require_range(f"The rate of the driver {spec.driver}, in Hz,", driver.rate, 50, 1000)
    if chain is None:
        return driver, driver
    from deftouch.robots.jointed import JointedArm

    return JointedArm(driver, chain), driver


def _load(kind: str, name: str) -> Callable[..., Any]:
    """The kind `arms` is the table ARMS in drivers/, and the entry-point group deftouch.arms."""
    if name in (ours := declared(kind.upper(), drivers)):
        return ours[name]
    addresses = {point.name: point.value for point in entry_points(group=f"deftouch.{kind}")} | _SIMULATED.get(kind, {})
    if ":" not in name:
        require_choice(f"driver of {kind.replace('_', ' ')}", name, sorted(ours | addresses))
    try:
        return EntryPoint(name, addresses.get(name, name), kind).load()
    except (ImportError, AttributeError, ValueError) as error:
        raise DeftouchError(f"Cannot load the driver {name}: {error}. Is its folder on PYTHONPATH?") from error
