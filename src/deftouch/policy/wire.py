"""openpi's messages, MessagePack maps with arrays in them, and what ours hold. docs/reference.md lists the keys."""

from typing import Any

import msgpack
import numpy as np

from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.signals import CAMERA_NAMES, IMAGE_SIZE, TACTILE_SHAPE, Action, Observation

MAX_MESSAGE_BYTES = 32 * 2**20
MAX_BATCH = 256
MAX_LENGTH = 2.0
SHAPES = {
    "pose": (7,),
    "wrench": (6,),
    "peak_force": (),
    "command": (8,),
    "opening": (),
    "fingertip_wrench": (2, 6),
    "tactile": (2, *TACTILE_SHAPE),
}
_PROMPT_STREAMS = (
    "wrench",
    "pose",
    "position",
    "command",
    "grip",
    "opening",
    "fingertip_wrench",
    "tactile_mm",
    "tactile",
)


def pack(message: dict[str, Any]) -> bytes:
    return msgpack.packb(message, default=_from_numpy)


def unpack(data: bytes | str) -> dict[str, Any]:
    try:
        message = msgpack.unpackb(data, object_hook=_to_numpy)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise DeftouchError(f"The message is not MessagePack with arrays of numbers ({error!r:.200}).") from error
    if not isinstance(message, dict):
        raise DeftouchError(f"The message must be a map, not {type(message).__name__}.")
    return message


def observation_fields(observation: Observation) -> dict[str, Any]:
    fields = {"pose": observation.pose.as_vector(), "command": observation.command.as_vector()}
    fields |= {name: getattr(observation, name) for name in SHAPES if name not in fields}
    return {name: values for name, values in fields.items() if values is not None} | {"images": observation.images}


def parse_observation(message: dict[str, Any], last_command: Array | None) -> tuple[Observation, bool]:
    """The observation as a batch, and whether it came as one."""
    if missing := [name for name in ("pose", "wrench") if name not in message]:
        raise DeftouchError(f"An observation needs {' and '.join(missing)}. Its keys are: {list(message)!r:.300}.")
    batch = _numbers("pose", message["pose"]).shape[:-1]
    if len(batch) > 1 or not 1 <= (batch or (1,))[0] <= MAX_BATCH:
        raise DeftouchError(f"pose must have the shape (7,), or that of a batch of up to {MAX_BATCH}.")
    found = {
        name: _shaped(name, message[name], batch, shape).astype(float)
        for name, shape in SHAPES.items()
        if message.get(name) is not None
    }
    going = np.zeros(len(pose := found.pop("pose")), bool)
    here = np.concatenate([pose, ~going[:, None]], axis=1)
    if last_command is not None and len(last_command) != len(here):
        raise DeftouchError("The batch has changed its size. Send reset = true with its first observation.")
    command = found.pop("command", here if last_command is None else last_command)
    if (np.abs(norm(np.concatenate([here, command])[:, 3:7]) - 1.0) > 0.01).any():
        raise DeftouchError("A pose is x, y, z and then a wxyz quaternion of length 1.")
    if max(norm(here[:, :3]).max(), np.abs(found.get("opening", 0.0)).max()) > MAX_LENGTH:
        raise DeftouchError(f"The pose or the opening is over {MAX_LENGTH:g} m. Give metres, from the target.")
    images = message.get("images") or {}
    return Observation(
        pose=Pose.from_vector(pose),
        peak_force=found.pop("peak_force", norm(found["wrench"][:, :3])),
        command=Action.from_vector(command, going),
        images={
            name: _shaped(name, images[name], batch, (IMAGE_SIZE, IMAGE_SIZE, 3)).astype(np.uint8, copy=False)
            for name in CAMERA_NAMES
            if name in images
        },
        **found,
    ), bool(batch)


def episode_fields(episode: Episode) -> dict[str, Any]:
    """As much of it as a prompt needs."""
    streams = {name: vars(stream) for name, stream in episode.streams.items() if name in _PROMPT_STREAMS}
    return {"streams": streams, "labels": {key: label for key, label in episode.labels.items() if key != "shapes"}}


def parse_episode(fields: Any) -> Episode:
    try:
        streams = {
            name: Stream(_numbers(name, stream["time"]).astype(float), np.array(_numbers(name, stream["values"])))
            for name, stream in fields["streams"].items()
        }
        return Episode(streams, dict(fields.get("labels", {})))
    except (TypeError, KeyError, AttributeError, ValueError) as error:
        raise DeftouchError(
            "A demonstration is a map of streams, each with its time and values, and labels."
        ) from error


def _shaped(name: str, value: Any, batch: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    values = _numbers(name, value)
    if values.shape != (*batch, *shape):
        raise DeftouchError(f"{name} must have the shape {(*batch, *shape)}, not {values.shape}.")
    return values.reshape(-1, *shape)


def _numbers(name: str, value: Any) -> Array:
    try:
        values = np.asarray(value)
    except ValueError as error:
        raise DeftouchError(f"{name} must be an array.") from error
    if values.dtype.kind not in "biuf" or (values.dtype.kind == "f" and not np.isfinite(values).all()):
        raise DeftouchError(f"{name} must hold finite numbers.")
    return values


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{type(value).__name__} cannot be sent")


def _to_numpy(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" not in fields and b"__npgeneric__" not in fields:
        return fields
    # An array of objects would be raw pointers.
    if not isinstance(fields[b"dtype"], str) or (kind := np.dtype(fields[b"dtype"])).kind not in "biufSU":
        raise TypeError(f"the type {fields[b'dtype']!r}")
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], kind).reshape(fields[b"shape"])
    return kind.type(fields[b"data"])
