"""The `arm` rig: a position-controlled arm, driven as hardware is, through admittance and inverse kinematics."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from deftouch.control.admittance import Admittance
from deftouch.control.ik import InverseKinematics
from deftouch.core.arrays import Array, sample_mean
from deftouch.core.pose import Pose
from deftouch.sim.physics import FINE_TIMESTEP, new_spec
from deftouch.sim.rigs.base import Rig
from deftouch.sim.rigs.xarm7 import HOME, SERVO_DAMPING, SERVO_STIFFNESS, Build, build_xarm7
from deftouch.sim.scenes import Scenes
from deftouch.sim.tasks.base import Task

TICK = 0.005
"""The servo period. Each tick acts on the force of the tick before, which is the force loop's delay."""
JOINTS = len(HOME)


class ArmRig(Rig):
    def __init__(
        self,
        task: Task,
        count: int,
        latency: tuple[float, float],
        noisy: bool,
        cameras: bool,
        physics: str = "cpu",
        build: Build | None = None,
    ) -> None:
        self.build = build or Build()
        super().__init__("arm", task, count, FINE_TIMESTEP, latency, noisy, cameras, physics)
        bare = new_spec(FINE_TIMESTEP)
        build_xarm7(bare, self.build)
        arm = bare.compile()
        self._ik = InverseKinematics(arm, "tool", count)
        self._inertia = _inertia_at(arm, self.build.home)
        self._admittance = Admittance(task.control, TICK, count)
        self.angles, self._rates = np.zeros((count, JOINTS)), np.zeros((count, JOINTS))
        self._last_wrench = np.zeros((count, 6))

    def angles_for(self, ids: Array, goal: Pose) -> Array:
        return self._ik.solve(ids, self.angles[ids], goal)

    def track(self, ids: Array, goal: Pose, grip: Array) -> Array:
        """Move to `goal` over one tick, as the arm's own controller would, and return the sensor data."""
        return self.track_joints(ids, self.angles_for(ids, goal), grip, TICK)

    def track_joints(self, ids: Array, angles: Array, grip: Array, tick: float) -> Array:
        rates = (angles - self.angles[ids]) / tick
        # Industrial servos feed speed and acceleration forward. Here that is an offset on the position command.
        torque = SERVO_DAMPING * rates + (rates - self._rates[ids]) / tick @ self._inertia / self.build.rigidity
        elapsed = np.arange(1, round(tick / FINE_TIMESTEP) + 1)[:, None] * FINE_TIMESTEP
        controls = (self.angles[ids] + torque / SERVO_STIFFNESS)[:, None] + rates[:, None] * elapsed
        self.angles[ids], self._rates[ids] = angles, rates
        return self._simulate(ids, controls, grip[:, None])

    def _build_carrier(self, spec: mujoco.MjSpec) -> mujoco.MjsBody:
        return build_xarm7(spec, self.build)

    def _place_tool(self, ids: Array, start: Array, scenes: Scenes) -> None:
        pose = _pose_of_command(start)
        wound_back = self.build.home - np.outer(start[:, 3], np.eye(JOINTS)[-1])
        self.angles[ids] = self._ik.solve(ids, wound_back, pose, iterations=12)
        self.batch.qpos[ids, :JOINTS] = self.batch.ctrl[ids, :JOINTS] = self.angles[ids]
        self._rates[ids] = self._last_wrench[ids] = 0.0
        self._admittance.reset(ids, pose)

    def _advance(self, ids: Array) -> tuple[Array, Array]:
        samples, measured = [], []
        commands = self._commands.in_force(ids, round(self.task.control.period / TICK)).swapaxes(0, 1)
        setpoints = _pose_of_command(commands)
        for tick, command in enumerate(commands):
            tool = self.pose_of("tool")[ids]
            goal = self._admittance.advance(ids, setpoints[tick], tool, self._last_wrench[ids])
            samples.append(self.track(ids, goal, command[:, 6]))
            measured.append(self._measure(ids, sample_mean(self.wrist_load(samples[-1]))[:, None], TICK))
            self._last_wrench[ids] = measured[-1][:, 0]
        return np.concatenate(samples, axis=1), np.concatenate(measured, axis=1)


def _pose_of_command(command: Array) -> Pose:
    return Pose(command[..., :3], Rotation.from_euler("ZYX", command[..., 3:6]).as_matrix())


def _inertia_at(arm: mujoco.MjModel, angles: Array) -> Array:
    data = mujoco.MjData(arm)
    data.qpos[:] = angles
    mujoco.mj_forward(arm, data)
    inertia = np.zeros((JOINTS, JOINTS))
    for row, unit in zip(inertia, np.eye(JOINTS), strict=True):
        mujoco.mj_mulM(arm, data, row, unit)
    return inertia
