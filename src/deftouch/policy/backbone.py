"""The frozen image network. A bundle names it, and its ONNX graph is kept in a folder that all bundles share."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.core.machine import core_count
from deftouch.core.signals import IMAGE_SIZE
from deftouch.core.threads import MAX_THREADS
from deftouch.policy.bundle import open_graph

MODELS = ("facebook/dinov2-small",)
"""A bundle from a stranger cannot have anything else downloaded."""
FOLDER_VARIABLE = "DEFTOUCH_BACKBONES"
IMAGES_AT_ONCE = 24


@dataclass(frozen=True)
class BackboneName:
    model: str
    layers: int
    """How many of the model's first layers are kept."""

    @property
    def path(self) -> Path:
        folder = Path(os.environ.get(FOLDER_VARIABLE) or Path.home() / ".cache" / "deftouch")
        return folder / f"{Path(self.model).name}-{self.layers:d}-layers.onnx"


class Backbone:
    def __init__(self, name: BackboneName, spare_cores: int = 0) -> None:
        """`spare_cores` are left to others, such as a servo loop."""
        if not name.path.exists():
            raise DeftouchError(
                f"Cameras need the backbone {name.path}. Make it with `deftouch backbone POLICY`, or copy it from a "
                "machine where that was run."
            )
        threads = min(max(core_count() - spare_cores, 1), MAX_THREADS)
        self._graph = open_graph(name.path, "Delete it, and run `deftouch backbone POLICY`.", threads)

    def __call__(self, images: Array) -> Array:
        """(..., 65, 384), the class token and then 8 x 8 patches, for (..., 112, 112, 3) RGB bytes."""
        if images.dtype != np.uint8 or images.shape[-3:] != (IMAGE_SIZE, IMAGE_SIZE, 3):
            raise DeftouchError(
                f"Each image must be {IMAGE_SIZE} x {IMAGE_SIZE} x 3 bytes, not {images.shape[-3:]} of {images.dtype}."
            )
        flat = images.reshape(-1, *images.shape[-3:])
        parts = np.split(flat, range(IMAGES_AT_ONCE, len(flat), IMAGES_AT_ONCE))
        tokens = np.concatenate([self._graph.run(None, {"images": part})[0] for part in parts])
        return tokens.reshape(*images.shape[:-3], *tokens.shape[1:])

    def fingerprint(self) -> list[float]:
        """A few features of a fixed pattern, which tell these weights from any others."""
        pattern = (np.arange(IMAGE_SIZE**2 * 3) % 251).astype(np.uint8).reshape(IMAGE_SIZE, IMAGE_SIZE, 3)
        return self(pattern)[1, :8].astype(float).round(4).tolist()
