"""The array type, and the small vector operations that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def norm(vectors: Array) -> Array:
    """Length along the last axis."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def sample_mean(samples: Array) -> Array:
    """Over the last axis but one. For a few short rows, it is several times quicker than `mean`."""
    return np.einsum("...ij->...j", samples) / samples.shape[-2]


def peak_of_moving_mean(vectors: Array, window: int) -> Array:
    """The greatest length that (..., samples, 3) have when averaged over `window` samples in a row."""
    if window > 1:
        total = vectors.cumsum(axis=-2)
        vectors = total[..., window - 1 :, :].copy()
        vectors[..., 1:, :] -= total[..., :-window, :]
    return norm(vectors).max(axis=-1) / window


def clip(values: Array, low: Any, high: Any) -> Array:
    """`np.clip`, without the checks that are most of its time on a control step's small arrays."""
    return np.minimum(np.maximum(values, low), high)


def zero_if_unknown(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


def clip_norm(vectors: Array, limit: float) -> Array:
    """Shorten the vectors that are longer than `limit`, keeping their direction."""
    return vectors * (limit / np.maximum(norm(vectors), limit))[..., None]


def run_edges(flags: Array) -> Array:
    """(runs, 2): where each stretch of true flags starts and stops."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def wrap_angle(angles: Array) -> Array:
    """The same angles, within half a turn of zero."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def rotate(rotation: Array, vectors: Array) -> Array:
    """Apply matrices (..., 3, 3) to vectors (..., 3)."""
    return np.einsum("...ij,...j->...i", rotation, vectors)


def principal_components(rows: Array) -> Array:
    """(rows, 2) along the two directions of most variance."""
    centred = rows - rows.mean(axis=0)
    return centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
