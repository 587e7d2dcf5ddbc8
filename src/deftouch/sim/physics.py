"""Solver and contact settings, and small helpers for building models."""

from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from deftouch.core.arrays import Array
from deftouch.core.errors import needing_extra, require_choice
from deftouch.core.machine import core_count

PHYSICS = ("cpu", "warp")
FINE_TIMESTEP = 0.001
BOX, SLIDE, HINGE = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtJoint.mjJNT_HINGE
_CONTACT_FIELDS = {"wrench": 0b10110, "force": 0b00010, "distance": 0b01000}
_NEAREST, _NET = 1, 3


def new_batch(model: mujoco.MjModel, count: int, physics: str = "cpu") -> Batch:
    require_choice("physics", physics, PHYSICS)
    if physics == "cpu":
        return Batch(model, count, min(core_count(), count))
    with needing_extra("warp", "MuJoCo Warp"):
        from deftouch.sim.warp import WarpBatch
    return WarpBatch(model, count)


def new_spec(timestep: float) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    option = spec.option
    option.timestep = timestep
    # Only this integrator solves contacts together with the heavy damping that a real arm needs.
    option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.impratio = 50.0
    option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_REFSAFE) | int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
    # MuJoCo lifts a sliding contact by friction x speed x damping / stiffness. Low damping and a soft first few
    # micrometres keep that lift inside the contact; with the defaults it breaks and remakes at every step.
    geom = spec.default.geom
    geom.solref = [-1.5 / timestep**2, -min(0.6 / timestep, 300.0)]
    geom.solimp = [0.1, 0.97, max(0.02 * timestep, 4e-5), 0.5, 2.0]
    return spec


def add_mass(parent: mujoco.MjsBody, name: str, mass: float, radius: float, **attributes: Any) -> mujoco.MjsBody:
    """A body with the inertia of a ball, whose weight is carried for it unless `gravcomp` says otherwise."""
    attributes = {"gravcomp": 1.0, "ipos": np.zeros(3)} | attributes
    return parent.add_body(
        name=name, mass=mass, inertia=[0.4 * mass * radius**2] * 3, explicitinertial=True, **attributes
    )


def add_friction_joint(
    body: mujoco.MjsBody, name: str, kind: Any, axis: int, friction: float, timestep: float, **attributes: Any
) -> None:
    """A joint that stays put until its load passes `friction` [N or N m]."""
    body.add_joint(
        name=name,
        type=kind,
        axis=np.eye(3)[axis],
        frictionloss=friction,
        # Added inertia keeps MuJoCo's soft friction from creeping under a light body.
        armature=1.0 if kind == SLIDE else 2e-3,
        solref_friction=[2 * timestep, 1.0],
        solimp_friction=[0.9999, 0.9999, 0.001, 0.5, 2.0],
        **attributes,
    )


def add_servo(spec: mujoco.MjSpec, joint: str, stiffness: float, damping: float) -> mujoco.MjsActuator:
    actuator = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.set_to_position(kp=stiffness, kv=damping)
    return actuator


def add_contact_sensor(spec: mujoco.MjSpec, name: str, data: str, source: str, on: str | None = None) -> None:
    """Sense contacts of the `source` subtree, with the `on` subtree or with anything.

    'force' is the net force that `source` exerts, along the world's axes. 'wrench' adds a torque and the point that it
    is about. 'distance' is that of the deepest contact.
    """
    subtree = mujoco.mjtObj.mjOBJ_XBODY
    spec.add_sensor(
        name=name,
        type=mujoco.mjtSensor.mjSENS_CONTACT,
        objtype=subtree,
        objname=source,
        intprm=[_CONTACT_FIELDS[data], _NEAREST if data == "distance" else _NET, 1],
        **({} if on is None else {"reftype": subtree, "refname": on}),
    )


def yaw_quaternion(angle: Array | float) -> Array:
    return np.array([np.cos(angle / 2), 0.0 * angle, 0.0 * angle, np.sin(angle / 2)]).T
