"""What the rigs share: each period's readings, and the record of true contact beside them."""

from abc import ABC, abstractmethod

import mujoco
import numpy as np

from deftouch.contact.payload import GRAVITY
from deftouch.core.arrays import Array, peak_of_moving_mean, sample_mean
from deftouch.core.pose import Pose
from deftouch.core.signals import FORCE_WINDOW, Action, Observation
from deftouch.sim.cameras import Cameras
from deftouch.sim.gripper import Fingertips, grip_effort
from deftouch.sim.physics import new_batch
from deftouch.sim.rigs.latency import DelayLine
from deftouch.sim.rigs.model import compile_model, sensor_columns, weigh_tool
from deftouch.sim.scenes import Scenes
from deftouch.sim.sensors import POSITION_NOISE, SAMPLE_TIME, Noise, WristSensor
from deftouch.sim.tasks.base import Task

TARE_SAMPLES = 40


class Rig(ABC):
    """A batch of simulations of one task, each behaving as a `Robot`.

    Args:
        latency: The least and the most time before an action takes effect [s]. Each trial draws its own.
        noisy: False makes every sensor perfect.
        physics: 'cpu' for MuJoCo, or 'warp' for MuJoCo Warp.
    """

    def __init__(
        self,
        name: str,
        task: Task,
        count: int,
        timestep: float,
        latency: tuple[float, float],
        noisy: bool,
        cameras: bool,
        physics: str,
    ) -> None:
        self.name, self.task, self.count, self.timestep = name, task, count, timestep
        self.model = compile_model(name, task, timestep, self._build_carrier, cameras)
        self.batch = new_batch(self.model, count, physics)
        self._body_ids = {self.model.body(index).name: index for index in range(self.model.nbody)}
        self._columns = sensor_columns(self.model)
        self._positions, self._rotations = self.batch.xpos, self.batch.xmat
        self._sensordata = self.batch.sensordata
        self.noise = Noise(count, float(noisy))
        self._wrist = WristSensor(self.noise, count)
        self._compensator = weigh_tool(self.model, count)
        self.fingertips = Fingertips(self) if task.has_gripper else None
        self._cameras = Cameras(self) if cameras else None
        self.max_overlap = np.full(count, task.max_overlap)
        """A stage lowers it for a part with little clearance."""
        self.stage = task.stage(self)

        self._commands = DelayLine(latency, task.control.period, count)
        self._setpoint, self._grip = Pose.at(np.zeros((count, 3))), np.zeros(count)
        self._wrench, self._measured_peak = np.zeros((count, 6)), np.zeros(count)
        self._position_error = np.zeros((count, 3))
        self._recent_force = np.zeros((count, max(round(FORCE_WINDOW / timestep), 1), 3))

        self.target = np.zeros((count, 3))
        """Where the robot is told that the target is."""
        self.contact_force = np.zeros((count, 3))
        """The fixture's true net force on all else, averaged over the last period."""
        self.peak_force = np.zeros(count)
        """The trial's largest true contact force, averaged over 10 ms."""
        self.overlap = np.zeros(count)
        """The trial's deepest overlap of rigid parts [m]."""

    def reset(self, ids: Array, scenes: Scenes) -> None:
        self.batch.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self.target[ids] = scenes["target"]
        start = np.zeros((len(ids), 7))
        start[:, :3], start[:, 3] = scenes["start"], scenes["start_yaw"]
        start[:, 6] = self._grip[ids] = True if self.fingertips is None else scenes["in_hand"]
        self._commands.reset(ids, start, scenes["latency_fraction"])
        self._setpoint[ids] = Pose.upright(scenes["start"] - scenes["target"], scenes["start_yaw"])
        self.stage.place(ids, scenes)
        self._place_tool(ids, start, scenes)
        for device in (self.fingertips, self._cameras):
            if device is not None:
                device.place(ids, scenes)
        self.batch.forward(ids)
        for record in (self.contact_force, self.peak_force, self.overlap, self._recent_force):
            record[ids] = 0.0

        self.noise.reset(ids, scenes["sensor_seed"])
        self._wrist.reset(ids)
        self._wrist.noisiness[ids] = scenes.get("noisiness", 1.0)
        load = self.wrist_load(at_rest := self._sensordata[ids, None])
        self._compensator.tare(ids, self._wrist.read(ids, load, TARE_SAMPLES * SAMPLE_TIME), self._up(ids))
        self._take_readings(ids, self._measure(ids, load, SAMPLE_TIME), at_rest)

    def observe(self) -> Observation:
        tool = self.pose_of("tool")
        return Observation(
            Pose(tool.position + self._position_error - self.target, tool.rotation),
            self._wrench.copy(),
            self._measured_peak.copy(),
            Action(self._setpoint.copy(), self._grip.copy(), np.zeros(self.count, bool)),
            **({} if self.fingertips is None else self.fingertips.readings()),
            images={} if self._cameras is None else self._cameras.readings(),
        )

    def step(self, action: Action, active: Array) -> None:
        ids = np.flatnonzero(active)
        if not len(ids):
            return
        setpoint = self._setpoint[ids] = action.setpoint[ids]
        self._grip[ids] = action.grip[ids]
        command = np.column_stack([setpoint.position + self.target[ids], setpoint.yaw_pitch_roll(), action.grip[ids]])
        command[:, 3] = self._commands.unwrapped(ids, command[:, 3])
        self._commands.send(ids, self._received(ids, command))
        samples, measured = self._advance(ids)
        self._take_readings(ids, measured, samples)
        self.score(ids, samples)

    def score(self, ids: Array, samples: Array) -> None:
        """Add one period's sensor data to the trial's true record."""
        self._follow_contact(ids, samples)
        self.stage.update(ids, samples)

    def failure_causes(self, guard_cause: Array) -> Array:
        """(batch,) the first rule that each trial broke, or '' for a success."""
        rules = {
            "over_force": self.peak_force > self.task.control.limits.force,
            "penetration": (self.overlap > self.max_overlap) & (self.name != "fast"),
            "unstable_simulation": self.diverged,
        }
        causes = np.select(list(rules.values()), list(rules), self.stage.shortfall())
        return np.where(guard_cause != "", guard_cause, causes)

    def pose_of(self, body: str) -> Pose:
        """A body's true pose in the world."""
        index = self._body_ids[body]
        return Pose(self._positions[:, index].copy(), self._rotations[:, index].reshape(-1, 3, 3).copy())

    def position_of(self, body: str) -> Array:
        return self._positions[:, self._body_ids[body]].copy()

    def tool_yaw(self) -> Array:
        """The tool's true yaw, with whole turns kept."""
        return self._commands.unwrapped(slice(None), self.pose_of("tool").yaw())

    def sensor(self, name: str, samples: Array) -> Array:
        """One MuJoCo sensor's columns of recorded sensor data."""
        return samples[..., self._columns[name]]

    def true_streams(self) -> dict[str, Array]:
        streams = {"true_force": self.contact_force.copy()} | self.stage.streams()
        poses = Pose(self._positions, self._rotations.reshape(self.count, -1, 3, 3))[:, self.drawn_bodies]
        return streams | {"true_body_poses": poses.as_vector().astype(np.float32)}

    @property
    def diverged(self) -> Array:
        """(batch,) whether MuJoCo has warned of a bad state since the trial began."""
        return self.batch.warning[..., 1].any(axis=1)

    @property
    def drawn_bodies(self) -> Array:
        """The bodies that have a shape, in the order of the stream 'true_body_poses'."""
        return np.flatnonzero(self.model.body_geomnum)

    @abstractmethod
    def _build_carrier(self, spec: mujoco.MjSpec) -> mujoco.MjsBody:
        """Add what moves the tool, and return the body 'tool', whose origin is the tool centre point."""

    @abstractmethod
    def _place_tool(self, ids: Array, start: Array, scenes: Scenes) -> None: ...

    @abstractmethod
    def _advance(self, ids: Array) -> tuple[Array, Array]:
        """Simulate one period. Return each substep's sensor data, and the measured wrenches (n, samples, 6)."""

    def _received(self, ids: Array, command: Array) -> Array:
        """The command as the controller understands it."""
        return command

    def _simulate(self, ids: Array, servo_controls: Array, grip: Array) -> Array:
        if self.fingertips is not None:
            effort = np.broadcast_to(grip_effort(grip), servo_controls.shape[:2])
            servo_controls = np.concatenate([servo_controls, effort[..., None]], axis=-1)
        recorded = self.batch.rollout(servo_controls.shape[1], servo_controls, record=["sensordata"], ids=ids)
        return recorded["sensordata"]

    def wrist_load(self, samples: Array) -> Array:
        # MuJoCo reports what the wrist exerts on the tool; a sensor reports the reverse.
        return -self.sensor("wrist", samples)

    def _measure(self, ids: Array, load: Array, sample_time: float) -> Array:
        return self._compensator.compensate(ids, self._wrist.read(ids, load, sample_time), self._up(ids))

    def _up(self, ids: Array) -> Array:
        return -self.model.opt.gravity / GRAVITY @ self._rotations[ids, self._body_ids["tool"]].reshape(-1, 3, 3)

    def _take_readings(self, ids: Array, measured: Array, samples: Array) -> None:
        self._wrench[ids] = sample_mean(measured)
        window = max(round(FORCE_WINDOW * measured.shape[1] / self.task.control.period), 1)
        self._measured_peak[ids] = peak_of_moving_mean(measured[..., :3], window)
        self._position_error[ids] = POSITION_NOISE * self.noise.draw(ids, 3)
        if self.fingertips is not None:
            self.fingertips.update(ids, samples, self._grip[ids])
        if self._cameras is not None:
            self._cameras.update(ids)

    def _follow_contact(self, ids: Array, samples: Array) -> None:
        force = self.sensor("contact", samples)
        self.contact_force[ids] = sample_mean(force)
        window = self._recent_force.shape[1]
        force = np.concatenate([self._recent_force[ids], force], axis=1)
        self._recent_force[ids] = force[:, -window:]
        self.peak_force[ids] = np.maximum(self.peak_force[ids], peak_of_moving_mean(force[:, 1:], window))
        self.overlap[ids] = np.maximum(self.overlap[ids], 0.0 - self.sensor("overlap", samples).min(axis=(1, 2)))
