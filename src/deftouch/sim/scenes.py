"""What is drawn at random for each trial."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import require_range

type Scene = dict[str, Any]
type Scenes = dict[str, Array]
"""Scenes stacked along a leading axis."""

PURPOSES = ("evaluation", "prompt", "training", "behaviour", "reference")
MAX_SEED = 2**32 - 1
TRAINING_NOISE_RADIUS = 0.005
HEIGHT_NOISE = 0.001
DISPLACEMENT_RADIUS = 0.04
"""With cameras, how far the object may lie from its nominal place [m]."""
DISPLACED_SHARE = 0.8
"""Of training scenes with cameras. The others teach a policy to start above the object."""


@dataclass(frozen=True)
class Conditions:
    noise_mm: float | None = 3.0
    """How far sideways the told target is from the true one. None draws it from the training disc."""
    height_offset_mm: float = 0.0
    object: str | None = None
    """An unseen object's name. None draws a training object."""
    cameras: bool = False
    """The robot is told only the object's nominal place, and `noise_mm` is how far a demonstrator misjudges it."""
    in_hand: bool = False
    """The gripper starts closed on what it would otherwise have to grasp."""

    def __post_init__(self) -> None:
        require_range("noise_mm", self.noise_mm or 0.0, 0, 20)
        require_range("height_offset_mm", self.height_offset_mm, -30, 30)

    @property
    def training(self) -> bool:
        return self.noise_mm is None


TRAINING = Conditions(noise_mm=None)


def generator(purpose: str, seed: int, trial: int) -> np.random.Generator:
    """A trial's own generator, so that scenes do not depend on batching, and purposes never share a scene."""
    return np.random.default_rng([PURPOSES.index(purpose), seed, trial])


def draw_scenes(
    draw: Callable[[np.random.Generator, Conditions], Scene],
    conditions: Iterable[Conditions],
    purpose: str,
    seed: int,
    trials: Iterable[int],
) -> Scenes:
    """One scene for each of `trials`, under the conditions of the same index."""
    scenes = []
    for trial, condition in zip(trials, conditions, strict=True):
        rng = generator(purpose, seed, trial)
        scenes.append(_placed(_draw_shared(rng, condition) | draw(rng, condition), rng, condition))
    return {key: np.array([scene[key] for scene in scenes]) for key in scenes[0]}


def without_errors(scenes: Scenes) -> Scenes:
    """The same scenes with nominal gains, the true target told, and the part held square."""
    exact = dict.fromkeys(("target", "dead_zone", "in_hand_shift", "in_hand_turn"), 0.0) | {"gain_scale": 1.0}
    return scenes | {key: np.full_like(scenes[key], value) for key, value in exact.items() if key in scenes}


def on_circle(rng: np.random.Generator, radius: float) -> Array:
    angle = rng.uniform(0.0, 2 * np.pi)
    return radius * np.array([np.cos(angle), np.sin(angle)])


def in_disc(rng: np.random.Generator, radius: float) -> Array:
    return on_circle(rng, radius * np.sqrt(rng.random()))


def draw_gain_scale(rng: np.random.Generator, spread: float) -> Array:
    """FORGE's rule: each axis is multiplied or divided by up to 1 + `spread`."""
    signed = rng.uniform(-spread, spread, 6)
    return (1.0 + np.abs(signed)) ** np.sign(signed)


def _draw_shared(rng: np.random.Generator, conditions: Conditions) -> Scene:
    training_radius = TRAINING_NOISE_RADIUS * np.sqrt(rng.random())
    sideways = on_circle(rng, training_radius if conditions.noise_mm is None else conditions.noise_mm * 1e-3)
    return {
        "target": np.append(sideways, rng.normal(0.0, HEIGHT_NOISE)),
        "latency_fraction": rng.random(),
        "sensor_seed": rng.integers(2**31),
    }


def _placed(scene: Scene, rng: np.random.Generator, conditions: Conditions) -> Scene:
    """Adds 'aim': where, from the told target, a demonstrator believes the true one to be."""
    believed = told = scene["target"]
    if conditions.cameras and (not conditions.training or rng.random() < DISPLACED_SHARE):
        told = np.append(in_disc(rng, DISPLACEMENT_RADIUS), believed[2])
    start = scene["start"] + told * [1.0, 1.0, 0.0] * scene.get("starts_from_target", False)
    return scene | {"target": told, "aim": believed - told, "start": start}
