"""An episode as LeRobot's features, on one even clock.

LeRobot's policies and openpi read `observation.state` and ignore a key of our own, so the force goes into the state.
"""

from typing import Any, NamedTuple

import numpy as np

from deftouch.contact.resampling import band_limited, even_clock, interpolated, interpolated_poses
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CAMERA_PREFIX
from deftouch.data.video import is_video

STATE, ENVIRONMENT, ACTION, IMAGES = (
    "observation.state",
    "observation.environment_state",
    "action",
    "observation.images.",
)
MAX_FRAMES = 20_000_000
_POSE, _WRENCH = ["x", "y", "z", "qw", "qx", "qy", "qz"], ["fx", "fy", "fz", "tx", "ty", "tz"]
_CARRIED = {"pose", "position", "opening", "wrench", "fingertip_wrench", "command", "tactile", "tactile_mm"}


class Frames(NamedTuple):
    values: dict[str, Array]
    names: dict[str, list[str]]
    mapping: dict[str, Any]
    """How our reader gets the streams back."""
    notes: list[str]


def natural_fps(episode: Episode) -> int:
    """The rate of the commands if there are any, else of the images, else of the force."""
    cameras = [name for name in episode.streams if name.startswith(CAMERA_PREFIX)]
    stream = next(episode.streams[name] for name in ("command", *cameras, "wrench") if name in episode.streams)
    steps = np.diff(stream.time)
    regular = steps[steps < 5 * np.median(steps[steps > 0])] if steps.any() else np.ones(1)
    return max(round(1 / float(regular.mean())), 1)


def frames_of(episode: Episode, fps: int) -> Frames:
    streams = episode.streams
    if streams["wrench"].duration * fps > MAX_FRAMES:
        raise DeftouchError(f"It would have over {MAX_FRAMES:,} frames at {fps} Hz. Give a lower --fps, or split it.")
    clock = even_clock(streams["wrench"].time[0], streams["wrench"].time[-1] + 0.02 / fps, 1 / fps)
    motion, mapping, notes = {}, dict[str, Any](), []
    if "pose" in streams:
        motion = _named(_POSE, interpolated_poses(streams["pose"], clock))
    elif "position" in streams:
        motion = _named(_POSE[:3], interpolated(streams["position"], clock))
    if "opening" in streams:
        motion |= _named(["opening"], interpolated(streams["opening"], clock))
    felt = _named(_WRENCH, band_limited(streams["wrench"], clock, 1 / fps))
    if "fingertip_wrench" in streams:
        names = [f"{side}_fingertip_{axis}" for side in ("left", "right") for axis in _WRENCH]
        felt |= _named(names, band_limited(streams["fingertip_wrench"], clock, 1 / fps))
        mapping["fingertips"] = [f"{STATE}.{name}" for name in names]
    mapping["force"] = [f"{STATE}.{name}" for name in _WRENCH]

    vectors = {STATE: motion | felt, ENVIRONMENT: felt}
    if "command" in streams:
        command = interpolated_poses(streams["command"], clock)
        vectors[ACTION] = _named([*_POSE, "grip"][: command.shape[1]], command)
        columns = [f"{ACTION}.{name}" for name in vectors[ACTION]]
        mapping |= {"command_position": columns[:3]} | ({"grip": columns[7]} if columns[7:] else {})
        mapping |= {"command_orientation": columns[3:7]} if "pose" in streams else {}
    elif motion:
        vectors[ACTION] = {name: np.r_[values[1:], values[-1]] for name, values in motion.items()}
        notes.append("No commands were recorded, so each action is the next frame's pose.")
    else:
        notes.append("There is no pose and no command, so the dataset has no action.")
    values = {key: np.column_stack(list(named.values())).astype(np.float32) for key, named in vectors.items()}
    for name, stream in streams.items():
        if name.startswith("tactile") and name in _CARRIED:
            values[f"observation.{name}"] = stream.held_at(clock).astype(np.float32)
        elif name.startswith(CAMERA_PREFIX) and is_video(stream.values):
            values[IMAGES + name.removeprefix(CAMERA_PREFIX)] = stream.held_at(clock)
    if left := [name for name in streams if name not in _CARRIED and not name.startswith(CAMERA_PREFIX)]:
        notes.append(f"LeRobot has no place for {', '.join(left)}, which are left out.")
    return Frames(values, {key: list(named) for key, named in vectors.items()}, mapping, notes)


def _named(names: list[str], values: Array) -> dict[str, Array]:
    return dict(zip(names, values.reshape(len(values), -1).T, strict=True))
