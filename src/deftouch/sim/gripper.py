"""A two-finger, force-controlled gripper with a sensor in each fingertip."""

from __future__ import annotations

from typing import TYPE_CHECKING

import mujoco
import numpy as np

from deftouch.contact.grasp import GraspBaseline
from deftouch.core.arrays import Array
from deftouch.core.signals import MAX_OPENING
from deftouch.core.wrench import rotate_wrench
from deftouch.sim import pad
from deftouch.sim.physics import BOX, SLIDE, add_contact_sensor, add_mass
from deftouch.sim.scenes import Scenes
from deftouch.sim.sensors import FINGERTIP_NOISE

if TYPE_CHECKING:
    from deftouch.sim.rigs.base import Rig

FINGERS = ("left", "right")
PAD_HEIGHT = 0.036
"""Of the pads' centres above the tool centre point [m]."""
GRIP_FORCE = 60.0
CLOSING_SPEED = 0.05
PAD_FRICTION = 1.2


def build_gripper(spec: mujoco.MjSpec, tool: mujoco.MjsBody) -> None:
    """Add fingers that close along the tool's x. Each finger's origin is the centre of its pad's face."""
    for name, side in zip(FINGERS, (-1.0, 1.0), strict=True):
        finger = add_mass(tool, name, 0.03, 0.015, pos=[side * MAX_OPENING / 2, 0.0, PAD_HEIGHT])
        finger.add_joint(
            name=name,
            type=SLIDE,
            axis=[-side, 0.0, 0.0],
            range=[0.0, MAX_OPENING / 2],
            damping=GRIP_FORCE / CLOSING_SPEED,
            armature=1.0,
            solref_limit=[0.005, 1.0],
        )
        finger.add_geom(
            type=BOX,
            size=pad.HALF_SIZE,
            pos=[side * pad.HALF_SIZE[0], 0.0, 0.0],
            friction=[PAD_FRICTION, 0.0, 0.0],
            priority=2,
            solimp=[0.9, 0.995, 2e-4, 0.5, 2.0],
            solref=[0.01, 1.0],
        )
        add_contact_sensor(spec, name, "wrench", name)
    spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        name1=FINGERS[0],
        name2=FINGERS[1],
        data=np.eye(mujoco.mjNEQDATA)[1],
        solref=[0.005, 1.0],
        solimp=[0.99, 0.99, 0.001, 0.5, 2.0],
    )
    # One motor drives both fingers through the coupling.
    spec.add_actuator(
        name="grip", target=FINGERS[0], trntype=mujoco.mjtTrn.mjTRN_JOINT, gear=2 * GRIP_FORCE * np.eye(6)[0]
    )


def grip_effort(grip: Array) -> Array:
    """The motor's control. It saturates early, so that a nearly closed command holds at full force."""
    return np.clip(4.0 * (grip - 0.5), -1.0, 1.0)


class Fingertips:
    """The gripper's readings."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.baseline = GraspBaseline(rig.count, rig.task.control.period)
        self._wrench = np.zeros((rig.count, 2, 6))

    @property
    def opening(self) -> Array:
        left, right = (self._rig.batch.joint(name).qpos[:, 0] for name in FINGERS)
        return MAX_OPENING - left - right

    def place(self, ids: Array, scenes: Scenes) -> None:
        for name in FINGERS:
            self._rig.batch.joint(name).qpos[ids, 0] = scenes["in_hand"] * (MAX_OPENING - scenes["width"]) / 2
        self.baseline.reset(ids)

    def update(self, ids: Array, samples: Array, grip: Array) -> None:
        rig = self._rig
        in_world = np.stack([self._load_on(name, ids, samples) for name in FINGERS], axis=1)
        wrench = rotate_wrench(rig.pose_of("tool")[ids].inverse().rotation[:, None], in_world)
        wrench = pad.shared_elastically(wrench, self.opening[ids])
        wrench += FINGERTIP_NOISE * rig.noise.draw(ids, 2, 6)
        self._wrench[ids] = self.baseline.remove(ids, wrench, self.opening[ids], grip > 0.5)

    def readings(self) -> dict[str, Array]:
        wrench = self._wrench.copy()
        return {"opening": self.opening, "fingertip_wrench": wrench, "tactile": pad.displacement_map(wrench)}

    def _load_on(self, finger: str, ids: Array, samples: Array) -> Array:
        force, torque, point = np.split(self._rig.sensor(finger, samples), 3, axis=-1)
        # The last sample alone is matched by the finger's present position.
        lever = point[:, -1] - self._rig.pose_of(finger).position[ids]
        return -np.concatenate([force.mean(axis=1), torque[:, -1] + np.cross(lever, force[:, -1])], axis=-1)
