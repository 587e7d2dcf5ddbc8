"""CTP's baselines and ablations. Each changes the settings of the one pipeline, and none its data or its steps."""

from dataclasses import replace
from typing import Any

from deftouch.learn.ctp.config import CtpConfig

_DIFFUSION = {"head": "diffusion", "euler_steps": 16, "force_weight": 0.0, "pretraining_steps": 0}
METHODS: dict[str, dict[str, Any]] = {
    "ctp": {},
    "dp-ft": _DIFFUSION | {"runs_as": "dp-ft", "encoder": "none", "injection": "mean"},
    "bpp": _DIFFUSION | {"encoder": "chunks"},
    "replay": {"runs_as": "replay"},
    "position-only": {"prompt_contact": False},
    "no-online-contact": {"online_contact": False},
    "raw-concatenation": {"encoder": "raw", "pretraining_steps": 0},
    "no-pretraining": {"pretraining_steps": 0},
    "mean-pooling": {"injection": "mean"},
}


def with_method(config: CtpConfig, name: str) -> CtpConfig:
    config = replace(config, **METHODS[name])
    if config.encoder == "chunks" or not config.prompt_contact:  # Their frames are not chosen by force.
        config = replace(config, uniform_frames=config.uniform_frames + config.farthest_frames, farthest_frames=0)
    if config.epochs is not None and not config.pretraining_steps:
        config = replace(config, epochs=(0, config.epochs[1]))
    return config
