"""CTP's sizes and settings. The defaults are what works best on two cores; `paper` has the paper's."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from deftouch.learn.vision.locator import LocatorConfig

FINE_TUNING_STEPS = 1000


@dataclass(frozen=True)
class CtpConfig:
    runs_as: Literal["ctp", "dp-ft", "replay"] = "ctp"
    """What takes the prompt: an encoder; fine-tuning; or, with no network at all, a force regulator."""
    touch: bool = True
    """Whether there are fingertip sensors to encode. The dataset decides."""
    uniform_frames: int = 32
    farthest_frames: int = 32
    crop_to_stroke: bool = True
    """Encode only the stretch of a prompt that presses."""
    turning: bool = True
    """Give a prompt's motion the yaw and the gripper's opening, without which a turn cannot be told."""
    prompt_contact: bool = True
    """Without it, a prompt is its motion alone."""
    encoder: Literal["temporal", "raw", "chunks", "none"] = "temporal"
    encoder_width: int = 64
    map_network: Literal["patch", "deep"] = "patch"
    prompt_tokens: int = 16
    tokens_by_time: bool = True
    """Each token pools an equal stretch of time, not an equal count of frames, which crowd where the force is odd."""

    width: int = 96
    """Of prompt tokens and online tokens."""
    history: int = 8
    steps_per_token: int = 8
    map_history: int = 1
    layers: int = 2
    heads: int = 4
    feed_forward: int = 192
    dropout: float = 0.0
    direct_wrench: bool = True
    """Give the direct branch the wrist's wrench, beside the state."""
    online_contact: bool = True
    injection: Literal["attention", "mean"] = "attention"

    head: Literal["mlp", "unet", "diffusion"] = "mlp"
    head_widths: tuple[int, ...] = (384, 384)
    flow_time_power: float = 2.0
    """Flow time is a uniform draw to this power. Above 1 it favours early times, where the condition matters most."""
    horizon_decay: float = 0.85
    """Each step of a chunk weighs this much of the step before, down to a floor."""
    force_weight: float = 0.1
    euler_steps: int = 2
    noise_scale: float = 0.0
    """Of the flow's starting point when running. Zero gives the most typical chunk, and the steadiest force."""
    executed_steps: int = 2

    pretraining_steps: int = 400
    pretraining_batch: int = 24
    pretraining_rate: float = 2e-3
    steps: int = 4000
    least_steps: int = 1500
    steps_per_episode: int = 4
    """A small dataset gets fewer steps, down to `least_steps`, since more would only learn it by heart."""
    references_per_batch: int = 24
    windows_per_reference: int = 12
    muon: bool = True
    """In the policy's stage. Without it, AdamW moves every weight."""
    learning_rate: float = 2.5e-3
    encoder_rate: float = 1.5e-3
    weight_decay: float = 0.02
    tuning_steps: int = 100
    tuning_rate: float = 1e-4
    """These two are DP-FT's, on its one reference."""
    epochs: tuple[int, int] | None = None
    """Passes over the data in pretraining and in training. If given, they replace the two step counts."""

    locator: LocatorConfig = LocatorConfig()  # noqa: RUF009
    closing_trials: int = 36
    """For each line of the held-out report."""

    def for_fine_tuning(self) -> CtpConfig:
        epochs = None if self.epochs is None else (0, self.epochs[1] // 4)
        rates: dict[str, Any] = {"learning_rate": self.learning_rate / 2, "encoder_rate": self.encoder_rate / 2}
        return replace(self, pretraining_steps=0, steps=min(self.steps, FINE_TUNING_STEPS), epochs=epochs, **rates)


PAPER = CtpConfig(
    uniform_frames=64,
    farthest_frames=64,
    crop_to_stroke=False,
    turning=False,
    encoder_width=256,
    tokens_by_time=False,
    map_network="deep",
    width=128,
    steps_per_token=1,
    map_history=8,
    layers=3,
    feed_forward=512,
    dropout=0.1,
    direct_wrench=False,
    head="unet",
    head_widths=(256, 512, 1024),
    flow_time_power=1.0,
    horizon_decay=1.0,
    euler_steps=16,
    noise_scale=1.0,
    executed_steps=16,
    pretraining_batch=64,
    pretraining_rate=3e-4,
    references_per_batch=256,
    windows_per_reference=1,
    muon=False,
    learning_rate=1e-4,
    encoder_rate=1e-5,
    weight_decay=1e-4,
    epochs=(100, 200),
    locator=LocatorConfig(layers=12, pooling="class"),
)
PRESETS = {
    "default": CtpConfig(),
    "paper": PAPER,
    "smoke": replace(
        CtpConfig(),
        pretraining_steps=2,
        steps=4,
        tuning_steps=2,
        pretraining_batch=4,
        references_per_batch=4,
        locator=LocatorConfig(steps=2, batch=4),
        closing_trials=2,
    ),
}
DEFAULT_STEPS = {"turn": 3000}
"""It has one level of force to learn, where wiping has a whole profile."""


def preset_for(name: str, task: str) -> CtpConfig:
    config = PRESETS[name]
    return replace(config, steps=DEFAULT_STEPS.get(task, config.steps)) if name == "default" else config
