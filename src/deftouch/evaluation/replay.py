"""Sends a log's commands to the `arm` rig again, to set its force beside the real one."""

from collections.abc import Sequence

import numpy as np

from deftouch.contact.resampling import as_observed, even_clock, interpolated_poses
from deftouch.control.identification import CONTACT_FORCE, Fitted, identify
from deftouch.control.recorder import EpisodeRecorder
from deftouch.core.arrays import Array, norm, wrap_angle
from deftouch.core.episode import Episode
from deftouch.core.pose import Pose
from deftouch.core.signals import Action
from deftouch.sim.rigs.arm import ArmRig
from deftouch.sim.rigs.catalog import ARM_LATENCY
from deftouch.sim.rigs.xarm7 import Build
from deftouch.sim.scenes import Conditions, draw_scenes
from deftouch.sim.tasks.base import Task

RIGIDITY_RANGE = (0.25, 4.0)
LEAST_SLIDE = 0.03
ON_THE_WORK = -0.095
"""Any further back along x, a touch is on the eraser's ledge [m]."""


def compare_forces(task: Task, logs: Sequence[Episode], fitted: Fitted) -> list[dict[str, Array]]:
    """For each log, the 'time' and the force's magnitude: 'real', and on the 'usual' and the 'calibrated' rig.

    The commands are those that answered the real contact, so the two part ways once one finds its hole and the other
    does not.
    """
    replay = _Replay(task, logs)
    usual = replay.run(ARM_LATENCY, None, 1.0)
    stiffness = identify(usual, task.control.gains).stiffness
    rigidity = float(np.clip(fitted.stiffness / stiffness, *RIGIDITY_RANGE)) if fitted.stiffness and stiffness else 1.0
    latency = ARM_LATENCY if fitted.latency is None else fitted.latency + fitted.software_latency
    runs = {"real": logs, "usual": usual, "calibrated": replay.run(latency, fitted.friction, rigidity)}
    return [
        {"time": clock - clock[0]} | {name: norm(replay.sampled(made[index], index)[1]) for name, made in runs.items()}
        for index, clock in enumerate(replay.clocks)
    ]


class _Replay:
    def __init__(self, task: Task, logs: Sequence[Episode]) -> None:
        self._task, self._logs, self._period = task, logs, task.control.period
        commands = [log.streams["command"] for log in logs]
        self.clocks = [
            even_clock(one.time[0], min(one.time[-1], one.time[0] + task.time_limit - self._period), self._period)
            for one in commands
        ]
        # Each is taken a little late, so that a stamp's jitter does not pick the one before.
        self._commands = [
            one.held_at(clock + self._period / 4) for one, clock in zip(commands, self.clocks, strict=True)
        ]
        real = [self.sampled(log, index) for index, log in enumerate(logs)]
        self._starts = Pose.from_vector(np.array([poses[0] for poses, _ in real]))
        # A part that went in shows where the socket truly was, and its first touch how high.
        deepest = np.array([poses[poses[:, 2].argmin(), :3] for poses, _ in real])
        self._told = -deepest * [1, 1, 0] * (task.name != "wipe")
        self._board: dict[str, Array] = {}
        if task.name == "wipe":
            self._board["board_tilt"] = np.array([[0.0, -_slope(*one)] for one in real])
        for_height = self.run(ARM_LATENCY, None, 1.0)
        heights = [
            _touch_height(*self.sampled(made, index)) - _touch_height(*real[index])
            for index, made in enumerate(for_height)
        ]
        if self._board:  # The eraser's ledge stays where it was told to be.
            self._board["board_height"] = -np.nan_to_num(heights)
        else:
            self._told[:, 2] = np.nan_to_num(heights)

    def sampled(self, episode: Episode, index: int) -> tuple[Array, Array]:
        """The pose and the force at each of one log's commands."""
        clock = self.clocks[index] - (0.0 if episode is self._logs[index] else self.clocks[index][0])
        force = as_observed(episode.streams["wrench"], clock, self._period)[:, :3]
        return interpolated_poses(episode.streams["pose"], clock), force

    def run(self, latency: float, friction: float | None, rigidity: float) -> list[Episode]:
        task, count = self._task, len(self._logs)
        closed = [commands.shape[1] < 8 or commands[0, 7] > 0.5 for commands in self._commands]
        scenes = draw_scenes(
            task.draw, [Conditions(0.0, in_hand=bool(one)) for one in closed], "training", 0, range(count)
        )
        scenes |= {"target": self._told, "start": self._starts.position + self._told}
        scenes["start_yaw"] = scenes["start_yaw"] + wrap_angle(self._starts.yaw() - scenes["start_yaw"])
        for name in scenes.keys() & {"in_hand_shift", "in_hand_turn", "board_tilt", "board_height"}:
            scenes[name] = np.zeros_like(scenes[name])
        scenes |= self._board
        if friction is not None:
            scenes["friction"] = np.full(count, friction)
        rig = ArmRig(task, count, (latency, latency), noisy=True, cameras=False, build=Build(rigidity=rigidity))
        rig.reset(np.arange(count), scenes)
        recorder, lengths = EpisodeRecorder(self._period), np.array([len(one) for one in self._commands])
        for step in range(lengths.max()):
            vectors = [np.r_[one[min(step, len(one) - 1)], 1.0][:8] for one in self._commands]
            action, active = Action.from_vector(np.array(vectors), np.zeros(count, bool)), step < lengths
            recorder.record(rig.observe(), action, action, active)
            rig.step(action, active)
        return [recorder.episode(index, {}) for index in range(count)]


def _slope(poses: Array, force: Array) -> float:
    """Of the surface, along x."""
    path = poses[(force[:, 2] > CONTACT_FORCE) & (poses[:, 0] > ON_THE_WORK)]
    return float(np.polyfit(path[:, 0], path[:, 2], 1)[0]) if len(path) and np.ptp(path[:, 0]) > LEAST_SLIDE else 0.0


def _touch_height(poses: Array, force: Array) -> float:
    touching = np.flatnonzero((force[:, 2] > CONTACT_FORCE) & (poses[:, 0] > ON_THE_WORK))[:5]
    return float(np.median(poses[touching, 2])) if len(touching) else np.nan
