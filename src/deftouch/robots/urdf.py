"""The one chain of a URDF that leads to the flange, as a MuJoCo model. Meshes and masses are not needed."""

from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError, refusing_damage, require_choice

FLANGE = "flange"
_ENDLESS = 100.0


def read_chain(path: Path, flange_link: str, base_link: str | None = None) -> mujoco.MjModel:
    """From `base_link`, or the URDF's root, to a body named `FLANGE`."""
    try:
        text = path.read_bytes()
        with refusing_damage("URDF"):
            return _build(_joints_to(ElementTree.fromstring(text), flange_link, base_link))
    except (OSError, DeftouchError) as error:
        raise DeftouchError(f"Cannot use the URDF {path}. {error}") from error


def _joints_to(robot: ElementTree.Element, flange_link: str, base_link: str | None) -> list[ElementTree.Element]:
    above = {joint.findall("child")[0].attrib["link"]: joint for joint in robot.findall("joint")}
    require_choice("flange_link", flange_link, above)
    joints, link = [], flange_link
    while link in above and link != base_link:
        joints.append(above.pop(link))
        link = joints[-1].findall("parent")[0].attrib["link"]
    if base_link and link != base_link:
        raise DeftouchError(f"No chain leads from {base_link} to {flange_link}.")
    return joints[::-1]


def _build(joints: list[ElementTree.Element]) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    body = spec.worldbody
    for joint in joints:
        require_choice("kind of joint", kind := joint.attrib["type"], ("revolute", "continuous", "fixed"))
        turn = Rotation.from_euler("xyz", _numbers(joint, "origin", "rpy", "0 0 0")).as_quat(scalar_first=True)
        place = _numbers(joint, "origin", "xyz", "0 0 0")
        body = body.add_body(pos=place, quat=turn, mass=1.0, inertia=[1.0] * 3, explicitinertial=True)
        if kind != "fixed":
            limits = [_numbers(joint, "limit", end, "0")[0] for end in ("lower", "upper")]
            limits = limits if kind == "revolute" else [-_ENDLESS, _ENDLESS]
            body.add_joint(axis=_numbers(joint, "axis", "xyz", "1 0 0"), range=limits)
    body.name = FLANGE
    model = spec.compile()
    if model.nq < 6:
        raise DeftouchError(f"Its chain has {model.nq} joints, and a tool's pose needs six.")
    return model


def _numbers(joint: ElementTree.Element, tag: str, attribute: str, default: str) -> Array:
    element = joint.find(tag)
    return np.array((default if element is None else element.get(attribute, default)).split(), float)
