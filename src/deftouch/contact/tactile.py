"""Tactile maps of any size, as the networks take them."""

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.signals import TACTILE_SHAPE


def as_two_pads(maps: Array) -> Array:
    """(..., pads, rows, columns, channels) as (..., 2, 35, 20, 3), with zeros for a pad or channel that is absent.

    A single channel is the normal one. Each new cell is the mean of the area that it covers.
    """
    if maps.shape[-4:] == (2, *TACTILE_SHAPE):
        return maps
    kept = maps[..., :2, :, :, :3].astype(np.float32)
    pads, rows, columns, channels = kept.shape[-4:]
    resized = np.zeros((*maps.shape[:-4], 2, *TACTILE_SHAPE), np.float32)
    resized[..., :pads, :, :, slice(2, 3) if channels == 1 else slice(channels)] = np.einsum(
        "ar,bc,...rcd->...abd", _shares(TACTILE_SHAPE[0], rows), _shares(TACTILE_SHAPE[1], columns), kept, optimize=True
    )
    return resized


def _shares(new: int, old: int) -> Array:
    """(new, old): how much of each new cell each old one covers."""
    covered = np.clip(np.linspace(0, old, new + 1)[:, None] - np.arange(old), 0, 1)
    return (np.diff(covered, axis=0) * new / old).astype(np.float32)
