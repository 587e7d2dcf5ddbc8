"""What a prompted policy sees and what its actions mean, in training and in deployment alike.

Scales are fixed in physical units, not taken from a dataset, so a constant channel does no harm. Forces and shifts
pass through asinh, which keeps a light touch as precise, in proportion, as a heavy one.
"""

import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.contact.resampling import hybrid_sample
from deftouch.core.arrays import Array, norm
from deftouch.core.pose import Pose
from deftouch.core.signals import TACTILE_SHAPE

CHUNK_STEPS = 32
ACTION_SIZE = 10
STATE_SIZE = 23
STATE_WITHOUT_CONTACT = np.r_[np.ones(16), np.zeros(3), 1.0, np.zeros(3)]
"""Hides what tells of force: the spring's stretch, and all that is recalled but the angle turned."""
MOTION_SIZE = 5
WRENCH_SIZE = 8
MAX_LOOKS = 8
"""Images after a trial's first few are not used."""
_POSITION_SCALE, _SHIFT_SCALE, _ROTATION_SCALE, _OPENING_SCALE = 0.04, 0.004, 0.05, 0.02
_WRENCH_SCALE = np.repeat([4.0, 0.2], 3)
_SQUARE = np.array([1.0, 0.0, 0.0, 0.0, 1.0, 0.0])
_AT_REST, _ACTION_SCALE = np.r_[np.zeros(3), _SQUARE], np.repeat([_SHIFT_SCALE, _ROTATION_SCALE], [3, 6])


def wrench_features(wrench: Array) -> Array:
    """(..., 8): the wrench, and its force's magnitude on two scales."""
    magnitude = norm(wrench[..., :3])[..., None]
    features = [np.arcsinh(wrench / _WRENCH_SCALE), np.arcsinh(magnitude / _WRENCH_SCALE[0]), magnitude / 15.0]
    return np.concatenate(features, axis=-1, dtype=np.float32)


def state_features(pose: Pose, previous_setpoint: Array, opening: Array, recalled: Array) -> Array:
    """(batch, history, 23) from histories that end at the present."""
    features = [
        pose.position / _POSITION_SCALE,
        np.arcsinh(pose.position / _SHIFT_SCALE),
        np.arcsinh((pose.as_nine()[..., 3:] - _SQUARE) / _ROTATION_SCALE),
        opening[..., None] / _OPENING_SCALE - 2.0,
        np.arcsinh((pose.position - pose.position[:, -1:]) / _SHIFT_SCALE),
        np.arcsinh((previous_setpoint - pose.position) / _SHIFT_SCALE),
        recalled,
    ]
    return np.concatenate(features, axis=-1, dtype=np.float32)


def hand_features(pose: Pose) -> Array:
    """(batch, 9) for the locator: the position [m], and the tool's x and y axes."""
    return np.concatenate([pose.position, pose.rotation[..., 0], pose.rotation[..., 1]], axis=-1, dtype=np.float32)


def encode_actions(pose: Pose, setpoints: Pose, grip: Array) -> Array:
    """(batch, steps, 10): set-points seen from the present pose, with two axes for a rotation, and the grip."""
    relative = (pose.inverse()[:, None] @ setpoints).as_nine()
    return np.concatenate(
        [np.arcsinh((relative - _AT_REST) / _ACTION_SCALE), 2 * grip[..., None] - 1], axis=-1, dtype=np.float32
    )


def decode_actions(pose: Pose, actions: Array) -> tuple[Pose, Array]:
    relative = Pose.from_nine(np.sinh(actions[..., :9]) * _ACTION_SCALE + _AT_REST)
    return pose[:, None] @ relative, (actions[..., 9] + 1) / 2


def reference_inputs(
    prompt: Prompt, uniform: int, farthest: int, crop: bool, turning: bool, contact: bool = True
) -> dict[str, Array]:
    """The prompt encoder's inputs for one prompt (CTP's equation 1).

    `present` flags the motion and the left and right fingertips. The paper's motion is the position alone. With
    `turning` it also has the yaw and the gripper's opening.
    """
    frames = {name: values[prompt.pressing if crop else slice(None)] for name, values in prompt.frames.items()}
    count, has_touch = len(frames["wrench"]), contact and {"fingertip_wrench", "tactile_mm"} <= frames.keys()
    felt = has_touch and frames["fingertip_wrench"].any()
    sampled_on = frames["fingertip_wrench"].reshape(count, -1) if felt else frames["wrench"]
    chosen = hybrid_sample(sampled_on, uniform, farthest)
    position = frames.get("position", np.zeros((count, 3)))
    yaw, opening = (turning * frames.get(name, np.zeros(count)) for name in ("yaw", "opening"))
    motion = np.c_[(position - position[0]) / _POSITION_SCALE, yaw - yaw[0], opening / _POSITION_SCALE]
    inputs = {
        "time": chosen / max(count - 1, 1),
        "motion": motion[chosen],
        "wrist": wrench_features(contact * frames["wrench"][chosen]),
        "fingertips": wrench_features(
            frames["fingertip_wrench"][chosen] if has_touch else np.zeros((len(chosen), 2, 6))
        ),
        "present": np.array(["position" in frames, has_touch, has_touch]),
    }
    blank = np.broadcast_to(np.float16(0), (len(chosen), 2, *TACTILE_SHAPE))
    maps = frames["tactile_mm"][chosen] if has_touch else blank
    return {name: values.astype(np.float32) for name, values in inputs.items()} | {"maps": maps}
