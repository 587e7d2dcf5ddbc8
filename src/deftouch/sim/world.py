"""The `arm` rig as a robot's drivers meet it: joints that follow commands, a raw sensor, and a scene for each trial."""

from collections import deque
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.core.arrays import Array, wrap_angle
from deftouch.core.errors import require_choice, require_range
from deftouch.core.pose import Pose
from deftouch.data.robot_file import TURNED_OVER
from deftouch.data.targets import Target
from deftouch.sim.physics import FINE_TIMESTEP
from deftouch.sim.rigs.arm import JOINTS, TICK, ArmRig
from deftouch.sim.rigs.model import SENSOR_HEIGHT
from deftouch.sim.rigs.xarm7 import Build
from deftouch.sim.scenes import MAX_SEED, Conditions, draw_scenes
from deftouch.sim.sensors import POSITION_NOISE, Noise, WristSensor
from deftouch.sim.shapes import describe_shapes
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.prompted import PromptedStage, PromptedTask

MAX_TRIAL_TIME = 700.0
CLEAR_HEIGHT = 0.004
_ONE = np.arange(1)
_FLANGE = Pose(np.array([0.0, 0.0, SENSOR_HEIGHT]), TURNED_OVER)
"""Within the tool."""


@dataclass(frozen=True)
class Setup:
    """The keys of a simulated robot's file. docs/robot.md explains each."""

    seed: int = 0
    noise_mm: float = 3.0
    tilt_deg: float = 0.0
    object: str | None = None
    in_hand: bool | None = None
    friction: float | None = None
    latency_ms: float = 0.0
    rigidity: float = 1.0
    sensor_noise: float = 1.0

    def __post_init__(self) -> None:
        require_choice("object", self.object or PromptedTask.unseen_objects[0], PromptedTask.unseen_objects)
        ranges = {"seed": (0, MAX_SEED), "noise_mm": (0, 20), "tilt_deg": (0, 90), "friction": (0.02, 2)}
        for name, limits in (
            ranges | {"latency_ms": (0, 100), "rigidity": (0.25, 4), "sensor_noise": (0.1, 10)}
        ).items():
            if (value := getattr(self, name)) is not None:
                require_range(name, value, *limits)


class World:
    """Poses are within the arm's base. The sensor sits on the flange, and drifts for as long as the world lasts."""

    def __init__(self, setup: Setup, tick: float = TICK) -> None:
        self.setup, self.tick = setup, tick
        self._build = Build(np.radians(setup.tilt_deg), setup.rigidity)
        self._base = self._build.base
        self._noise = Noise(1)
        self._noise.reset(_ONE, np.random.default_rng(setup.seed).integers(2**31, size=1))
        self._sensor = WristSensor(self._noise, 1, setup.sensor_noise)
        self._sensor.reset(_ONE)
        self._trials, self._scored = 0, list[Array]()
        self._prompt: Prompt | None = None
        self.set_task(AssemblyTask())

    def set_task(self, task: Task, *, in_hand: bool = False) -> None:
        """Build the task's first scene, with the arm at its start. The setup may overrule `in_hand`."""
        task = copy(task)
        task.time_limit = MAX_TRIAL_TIME
        in_hand |= task.name == "wipe" and self.setup.tilt_deg > 0  # An eraser would slide off its ledge.
        self._in_hand = in_hand if self.setup.in_hand is None else self.setup.in_hand
        self.rig = ArmRig(task, 1, (0.0, 0.0), noisy=False, cameras=False, build=self._build)
        self._trials = 0
        self._place(None)

    def next_scene(self) -> Target:
        """Replace a part that has been tried, and return the told target. A tool that is clear stays put."""
        if self._used:
            tool = self.rig.pose_of("tool")
            self._trials += 1
            self._place(tool if tool.position[0, 2] > CLEAR_HEIGHT else None)
        return Target(self._base.inverse() @ Pose.upright(self.rig.target[0], np.array(self._start_yaw)))

    def begin_scoring(self, prompt: Prompt | None) -> None:
        self._scoring, self._used, self._scored, self._prompt = True, True, [], prompt
        if prompt is not None and isinstance(self.rig.stage, PromptedStage):
            self.rig.stage.follow([prompt])

    def judge(self, *, last: bool) -> dict[str, Any]:
        """The truth about the trial so far."""
        rig, self._scoring = self.rig, not last
        row: dict[str, Any] = {
            "cause": str(rig.failure_causes(np.array([""]))[0]),
            "true_peak_force_n": float(rig.peak_force[0]),
            "penetration_mm": float(rig.overlap[0]) * 1e3,
        }
        scores = rig.stage.scores(0, self._prompt) if isinstance(rig.stage, PromptedStage) else {}
        return row | {name: score for name, score in scores.items() if name != "share_in_band"}

    def shapes(self) -> list[dict[str, Any]]:
        return describe_shapes(self.rig, 0)

    def body_poses(self) -> Array:
        """(bodies, 7) in the true target's frame, as `shapes` counts them."""
        return self.rig.true_streams()["true_body_poses"][0]

    def put_tool(self, point: Array) -> None:
        """As a person would who teaches a target: the tool goes to this point of the true target's frame."""
        self._place(Pose.upright(point[None], np.array([self._start_yaw])))

    def push_tool(self, force: Array) -> None:
        """As a person would who tests the sensor. `force` is along the base's axes."""
        self.rig.batch.xfrc_applied[0, self.rig.model.body("tool").id, :3] = self._base.rotation @ force

    @property
    def flange(self) -> Pose:
        tool = self.rig.pose_of("tool")[0]
        return self._base.inverse() @ Pose(tool.position + self._position_error, tool.rotation) @ _FLANGE

    @property
    def joints(self) -> Array:
        return self.rig.batch.qpos[0, :JOINTS].copy()

    @property
    def opening(self) -> float:
        """An assembly's part is held with no gripper to speak of."""
        return 0.0 if self.rig.fingertips is None else float(self.rig.fingertips.opening[0])

    def move_flange(self, goal: Pose) -> None:
        tool = self._base @ goal @ _FLANGE.inverse()
        self.move_joints(self.rig.angles_for(_ONE, tool[None])[0])

    def move_joints(self, angles: Array) -> None:
        self._commanded = angles

    def advance(self) -> None:
        """One tick, after which `wrench` is the sensor's mean over it."""
        self._on_the_way.append(self._commanded)
        samples = self.rig.track_joints(_ONE, self._on_the_way[0][None], np.array([self.closed], float), self.tick)
        load = self.rig.wrist_load(samples).mean(axis=1, keepdims=True)
        self.wrench = (self._sensor.read(_ONE, load, self.tick).reshape(2, 3) @ TURNED_OVER).ravel()
        self._position_error = POSITION_NOISE * self._noise.draw(_ONE, 3)[0]
        if self._scoring:
            self._scored.append(samples)
            steps = round(self.rig.task.control.period / FINE_TIMESTEP)
            if sum(one.shape[1] for one in self._scored) >= steps:
                period, *self._scored = np.split(np.concatenate(self._scored, axis=1), [steps], axis=1)
                self.rig.score(_ONE, period)

    def _place(self, tool: Pose | None) -> None:
        """A new scene, around a tool that stays where it is if its pose is given."""
        task, setup = self.rig.task, self.setup
        names = task.unseen_objects or (None,)
        chosen = setup.object if setup.object in names and setup.object else names[self._trials % len(names)]
        conditions = Conditions(setup.noise_mm, object=chosen, in_hand=self._in_hand)
        scenes = draw_scenes(task.draw, [conditions], "evaluation", setup.seed, [self._trials])
        self._start_yaw = task.kind.start_yaw if isinstance(task, AssemblyTask) else 0.0
        if tool is not None:
            scenes["start"] = tool.position
            scenes["start_yaw"] = self._start_yaw + wrap_angle(tool.yaw() - self._start_yaw)
        if setup.friction is not None:
            scenes["friction"] = np.array([setup.friction])
        self.rig.reset(_ONE, scenes)
        self.closed = bool(self.rig.observe().command.grip[0])
        self._commanded = self.rig.angles[0].copy()
        self._on_the_way = deque([self._commanded], maxlen=1 + round(setup.latency_ms * 1e-3 / self.tick))
        self._scoring, self._used = False, False
        self.advance()
