"""Which of a table's maps and images are touch and which are cameras."""

import re

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CAMERA_PREFIX
from deftouch.data.mapping import Mapping, advice, line
from deftouch.data.names import words_of
from deftouch.data.quantities import Signal
from deftouch.data.selection import select
from deftouch.data.table import Table

TOUCH_WORDS = {"tactile", "taxel", "taxels", "touch", "marker", "mesh", "flow", "displacement", "deformation", "map"}
MAX_BLOCK_BYTES = 4e9


def block_signals(table: Table, mapping: Mapping, notes: list[str], *, cameras: bool) -> dict[str, Signal]:
    names, signals = list(table.blocks), {}
    if mapping.tactile is None:
        pads = [name for name in names if TOUCH_WORDS.intersection(words_of(name)) and not table.blocks[name].is_image]
        pads.sort(key=lambda name: "right" in words_of(name))
    else:
        pads = [names[index] for index in select(mapping.tactile, names)] if mapping.tactile else []
    if len(pads) > 2 or len({(table.blocks[name].shape, table.blocks[name].part) for name in pads}) > 1:
        notes.append(
            f"The tactile maps are left out, as they are not one pair. Choose {advice(line('tactile', pads[:2]))}."
        )
    elif pads:
        maps = np.concatenate([_by_pad(_loaded(table, name)) for name in pads], axis=1)
        in_mm = all("mm" in words_of(name) for name in pads)
        valid = np.isfinite(maps).reshape(len(maps), -1).all(axis=1)
        signals["tactile_mm" if in_mm else "tactile"] = Signal(table.blocks[pads[0]].part, maps, valid)
        notes.append(f"Read tactile maps from {', '.join(map(repr, pads))}, {'in mm' if in_mm else 'as recorded'}.")
    for name, block in table.blocks.items():
        if cameras and block.is_image and name not in pads:
            images = _loaded(table, name)
            short = re.sub(r"[^A-Za-z0-9_-]+", "_", re.sub(r"^(obs\w*[./])?(images?[./])?(camera_)?", "", name))
            signals[CAMERA_PREFIX + short[:80]] = Signal(block.part, images, np.ones(len(images), bool))
    return signals


def require_loadable(name: str, size: float) -> None:
    if size > MAX_BLOCK_BYTES:
        raise DeftouchError(
            f"{name} would take {size / 1e9:.1f} GB of memory in one episode, and the limit is "
            f"{MAX_BLOCK_BYTES / 1e9:g} GB. Leave it out with --no-cameras or {line('tactile', False)}."
        )


def _loaded(table: Table, name: str) -> Array:
    values = table.blocks[name].load()
    return np.moveaxis(values, 1, 3) if values.ndim == 4 and values.shape[1] == 3 < values.shape[3] else values


def _by_pad(maps: Array) -> Array:
    """(samples, pads, rows, columns, channels) from a list of cells or markers, a grid, or a grid for each pad."""
    shape = maps.shape[1:]
    if len(shape) == 1 or (len(shape) == 2 and shape[1] <= 3):
        return maps.reshape(len(maps), 1, shape[0], 1, -1)
    if len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4):
        return maps.reshape(len(maps), 1, *shape[:2], -1)
    return maps.reshape(len(maps), *shape[:3], -1)
