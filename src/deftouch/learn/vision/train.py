"""Trains a locator and adds it to a bundle."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from deftouch.core.arrays import norm
from deftouch.learn.export import export_graph, export_weights
from deftouch.learn.fitting import Fitter
from deftouch.learn.team import share_of
from deftouch.learn.vision.locator import Locator, LocatorConfig
from deftouch.learn.vision.looks import Looks, stacked
from deftouch.policy.backbone import BackboneName
from deftouch.policy.bundle import Bundle
from deftouch.policy.sight import combined

WEIGHTS_FILE, GRAPH_FILE = "locator.safetensors", "locator.onnx"
SCALING_LOOKS = 256


def train_locator(
    looks: Looks, training: Sequence[int], held_out: Sequence[int], config: LocatorConfig, fitter: Fitter, out: Path
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the contract's entries for running it, and for how it does on held-out episodes."""
    pool, locator = looks.of(training), Locator(config)
    sample = stacked(pool[:SCALING_LOOKS])
    locator.scale[:], locator.mean[:] = torch.std_mean(sample[0].flatten(0, -2), dim=0)

    def draw(rng: np.random.Generator) -> list[Tensor]:
        return stacked([pool[index] for index in rng.integers(len(pool), size=share_of(config.batch))])

    # bf16 would round a place to a third of a millimetre.
    fitter.fit("locator", locator, {locator: config.learning_rate}, draw, locator.losses, config.steps, exact=True)
    with torch.no_grad():
        export_weights(locator.eval(), out, WEIGHTS_FILE)
        inputs = {"tokens": (sample[0][[0, -1]], 0), "hand": (sample[1][[0, -1]], 0)}
        export_graph(locator, inputs, ["places", "spreads"], out / GRAPH_FILE)
        misses = [_miss_mm(locator, *stacked(seen)) for index in held_out if (seen := looks.of([index]))]
    execution = {
        "backbone": asdict(BackboneName(config.model, config.layers)),
        "fingerprint": looks.backbone.fingerprint(),
    }
    return execution, {"locator_miss_mm": {"median": np.median(misses), "worst": max(misses)}} if misses else {}


def copy_locator(source: Bundle, out: Path) -> dict[str, Any]:
    """Return the contract's entries for running it."""
    for name in (WEIGHTS_FILE, GRAPH_FILE):
        shutil.copyfile(source.folder / name, out / name)
    return source.contract.execution["vision"]


def _miss_mm(locator: Locator, tokens: Tensor, hands: Tensor, truth: Tensor) -> float:
    places, spreads = locator(tokens, hands)
    return 1e3 * float(norm(combined(places.flatten(0, 1).numpy(), spreads.flatten().numpy()) - truth[0].numpy()))
