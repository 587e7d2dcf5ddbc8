"""A UFACTORY xArm7 with stiff position servos. Kinematics, masses and limits are the maker's published figures."""

from dataclasses import dataclass

import mujoco
import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.pose import Pose
from deftouch.sim.physics import add_mass, add_servo
from deftouch.sim.rigs.model import SENSOR_HEIGHT

# Offset [m], quarter turns about x, mass [kg], centre of mass [m], joint range [rad], torque limit [N m].
LINKS = (
    ((0.0, 0.0, 0.267), 0, 2.382, (-0.0002, 0.0291, -0.0123), (-6.283, 6.283), 50.0),
    ((0.0, 0.0, 0.0), -1, 1.869, (0.0002, -0.1286, 0.0174), (-2.059, 2.094), 50.0),
    ((0.0, -0.293, 0.0), 1, 1.638, (0.0466, -0.0246, -0.0077), (-6.283, 6.283), 30.0),
    ((0.0525, 0.0, 0.0), 1, 1.727, (0.0705, -0.1158, 0.0120), (-0.192, 3.927), 30.0),
    ((0.0775, -0.3425, 0.0), 1, 1.320, (-0.0003, 0.0160, -0.0260), (-6.283, 6.283), 30.0),
    ((0.0, 0.0, 0.0), 1, 1.325, (0.0647, 0.0328, 0.0214), (-1.693, 3.142), 20.0),
    ((0.076, 0.097, 0.0), -1, 0.170, (0.0, -0.0068, -0.0110), (-6.283, 6.283), 20.0),
)
HOME = np.array([0.0, -0.247, 0.0, 0.909, 0.0, 1.156, 0.0])
BASE_POSITION = (-0.42, 0.0, -0.12)
SERVO_STIFFNESS = np.array([4500.0, 4500.0, 4500.0, 4000.0, 2500.0, 2500.0, 1500.0])
SERVO_DAMPING = 0.025 * SERVO_STIFFNESS
ROTOR_INERTIA = 0.1
TOOL_MASS = 0.8


@dataclass(frozen=True)
class Build:
    """How one arm differs from the usual."""

    tilt: float = 0.0
    """Of the target's z, from upright towards the base [rad]. The world's axes stay the target's."""
    rigidity: float = 1.0
    """Scales the servos' gains."""

    @property
    def home(self) -> Array:
        return HOME - self.tilt * np.eye(len(HOME))[5]

    @property
    def base(self) -> Pose:
        """Within the world, such that the tool's home is the same at any tilt."""
        upright = Pose.at(BASE_POSITION)
        return upright @ flange_at(HOME) @ flange_at(self.home).inverse() if self.tilt else upright


def flange_at(angles: Array) -> Pose:
    """Within the base."""
    pose = Pose.at(np.zeros(3))
    for (offset, quarter_turns, *_), angle in zip(LINKS, angles, strict=True):
        pose = pose @ Pose.at(offset, [quarter_turns * np.pi / 2, 0.0, 0.0]) @ Pose.at(np.zeros(3), [0.0, 0.0, angle])
    return pose


def build_xarm7(spec: mujoco.MjSpec, build: Build) -> mujoco.MjsBody:
    """Add the arm and return its tool. The servos carry the arm's weight within their torque limits."""
    base = build.base
    spec.option.gravity = base.rotation @ spec.option.gravity
    link = spec.worldbody.add_body(name="base", pos=base.position, quat=base.as_vector()[3:])
    for index, (offset, quarter_turns, mass, centre, joint_range, torque) in enumerate(LINKS):
        name, half_angle = f"link{index + 1}", quarter_turns * np.pi / 4
        quaternion = [np.cos(half_angle), np.sin(half_angle), 0.0, 0.0]
        link = add_mass(link, name, mass, 0.08 if mass > 1 else 0.04, pos=offset, quat=quaternion, ipos=centre)
        link.add_joint(
            name=name, range=joint_range, armature=ROTOR_INERTIA, actfrcrange=[-torque, torque], actgravcomp=True
        )
        add_servo(spec, name, build.rigidity * SERVO_STIFFNESS[index], build.rigidity * SERVO_DAMPING[index])
    # The flange's z points at the work, and the tool's z points back at the wrist.
    return add_mass(
        link, "tool", TOOL_MASS, 0.06, pos=[0.0, 0.0, SENSOR_HEIGHT], quat=[0.0, 1.0, 0.0, 0.0], ipos=[0.0, 0.0, 0.11]
    )
