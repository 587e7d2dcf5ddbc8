"""The floating hand of `fast` and `fine`: MuJoCo's actuators are its spring and damper."""

from functools import cached_property

import mujoco
import numpy as np

from deftouch.core.arrays import Array, clip, sample_mean
from deftouch.sim.physics import FINE_TIMESTEP, HINGE, SLIDE, add_mass, add_servo
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.sensors import SAMPLE_TIME
from deftouch.sim.tasks.base import Task

JOINTS = {"x": (SLIDE, 0), "y": (SLIDE, 1), "z": (SLIDE, 2), "yaw": (HINGE, 2), "pitch": (HINGE, 1), "roll": (HINGE, 0)}
AXIS_OF_JOINT = [axis + 3 * (kind == HINGE) for kind, axis in JOINTS.values()]
"""Gains are listed by axis, and the hinges come in the reverse order."""


class HandRig(Rig):
    def __init__(
        self, name: str, task: Task, count: int, latency: tuple[float, float], noisy: bool, cameras: bool, physics: str
    ) -> None:
        timestep = task.fast_timestep if name == "fast" else FINE_TIMESTEP
        super().__init__(name, task, count, timestep, latency, noisy, cameras, physics)
        self._substeps = round(task.control.period / self.timestep)
        self._gain, self._bias = self.batch.expand("actuator_gainprm"), self.batch.expand("actuator_biasprm")
        self._qpos, self._slack = self.batch.qpos, np.zeros((count, 3))

    def _build_carrier(self, spec: mujoco.MjSpec) -> mujoco.MjsBody:
        carriage = add_mass(spec.worldbody, "carriage", 0.9, 0.12)
        for (name, (kind, axis)), stiffness, damping in zip(JOINTS.items(), *self._gains, strict=True):
            carriage.add_joint(name=name, type=kind, axis=np.eye(3)[axis])
            add_servo(spec, name, stiffness, damping)
        return add_mass(carriage, "tool", 0.1, 0.03, ipos=[0.0, 0.0, 0.08])

    @cached_property
    def _gains(self) -> tuple[Array, Array]:
        gains = self.task.control.gains
        return gains.stiffness_per_axis()[AXIS_OF_JOINT], gains.damping_per_axis()[AXIS_OF_JOINT]

    def _place_tool(self, ids: Array, start: Array, scenes: Scenes) -> None:
        stiffness, damping = self._gains
        stiffness = stiffness * scenes["gain_scale"]
        self._gain[ids, :6, 0] = stiffness
        self._bias[ids, :6, 1] = -stiffness
        self._bias[ids, :6, 2] = -damping * np.sqrt(scenes["gain_scale"])
        self._slack[ids] = scenes["dead_zone"] / stiffness[:, :3]
        self._qpos[ids, :6] = self.batch.ctrl[ids, :6] = start[:, :6]

    def _received(self, ids: Array, command: Array) -> Array:
        # The dead zone takes its share of the pull once a period, so that no Python runs between physics steps.
        command[:, :3] -= clip(command[:, :3] - self._qpos[ids, :3], -(slack := self._slack[ids]), slack)
        return command

    def _advance(self, ids: Array) -> tuple[Array, Array]:
        commands = self._commands.in_force(ids, self._substeps)
        samples = self._simulate(ids, commands[..., :6], commands[..., 6])
        per_sample = max(round(SAMPLE_TIME / self.timestep), 1)
        load = sample_mean(self.wrist_load(samples).reshape(len(ids), -1, per_sample, 6))
        return samples, self._measure(ids, load, per_sample * self.timestep)
