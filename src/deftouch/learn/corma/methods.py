"""CoRMA's baselines and ablations. Each changes the settings of the one pipeline, and none its budget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from deftouch.learn.baselines.rma import ConvolutionalAdapter
from deftouch.learn.corma.adapter import Adapter, AdapterConfig, TransformerAdapter
from deftouch.learn.corma.config import CormaConfig

type Method = Callable[[CormaConfig], CormaConfig]


def _adapter(network: dict[str, Any] | None = None, **losses: Any) -> Method:
    return lambda config: replace(
        config,
        adapter=replace(config.adapter, **network or {}),
        adaptation=replace(config.adaptation, **losses),
        readaptation=replace(config.readaptation, **losses),
    )


METHODS: dict[str, Method] = {
    "corma": lambda config: config,
    "forge": partial(replace, context="none", memory=128),
    "teacher": partial(replace, context="true"),
    "rma": _adapter({"encoder": "convolution", "width": 32}, nce_weight=0.0),
    "rma-matched": _adapter({"encoder": "convolution", "width": 64}, nce_weight=0.0),
    "transformer-mse": _adapter(nce_weight=0.0),
    "memoryless": _adapter({"window": 1}, nce_weight=0.0),
    "actions-only": _adapter({"actions_only": True}, nce_weight=0.0),
    "width-32": _adapter({"width": 32, "head_size": 8}),
    "width-128": _adapter({"width": 128, "head_size": 32}),
    "width-256": _adapter({"width": 256, "head_size": 64, "layers": 3}),
    "adamw": _adapter(muon=False),
    "dropout": _adapter({"dropout": 0.1}),
    "smoothness": _adapter(smoothness=0.05),
    **{f"nce-{weight}": _adapter(nce_weight=weight) for weight in (0.05, 0.2, 0.5)},
    **{f"temperature-{value}": _adapter(nce_temperature=value) for value in (0.05, 0.5)},
}


def make_adapter(config: AdapterConfig) -> Adapter:
    return ConvolutionalAdapter(config) if config.encoder == "convolution" else TransformerAdapter(config)
