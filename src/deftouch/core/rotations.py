"""Conversions between wxyz quaternions, matrices and rotation vectors, with any leading batch axes.

SciPy's take several times as long on the single poses of a servo tick or a served step. Tests hold these to SciPy's.
"""

import numpy as np

from deftouch.core.arrays import Array, norm


def _products_to_matrix() -> Array:
    """(16, 9): a rotation matrix is linear in the products of its quaternion's parts."""
    axes, terms = np.eye(3), np.zeros((4, 4, 3, 3))
    terms[0, 0] = axes
    terms[0, 1:] = terms[1:, 0] = np.cross(axes[:, None], axes).swapaxes(1, 2)
    outer = np.einsum("ai,bj->abij", axes, axes)
    terms[1:, 1:] = outer + outer.swapaxes(0, 1) - np.einsum("ab,ij->abij", axes, axes)
    return terms.reshape(16, 9)


_TO_MATRIX, _IDENTITY = _products_to_matrix(), np.eye(4).ravel()
_TINY = 1e-150


def matrix_of(quaternion: Array) -> Array:
    """The quaternion may have any length but zero."""
    unit, batch = quaternion / norm(quaternion)[..., None], quaternion.shape[:-1]
    return ((unit[..., :, None] * unit[..., None, :]).reshape(-1, 16) @ _TO_MATRIX).reshape(*batch, 3, 3)


def quaternion_of(matrix: Array) -> Array:
    """Its largest part is positive."""
    products = matrix.reshape(-1, 9) @ _TO_MATRIX.T + _IDENTITY
    # Each row of the products is the quaternion times one of its parts. The largest part gives the most digits.
    row = products.reshape(-1, 4, 4)[np.arange(len(products)), products[:, ::5].argmax(axis=1)]
    return (row / norm(row)[:, None]).reshape(*matrix.shape[:-2], 4)


def quaternion_of_vector(rotation_vector: Array) -> Array:
    angle = np.maximum(norm(rotation_vector), _TINY)[..., None]
    return np.concatenate([np.cos(angle / 2), rotation_vector * (np.sin(angle / 2) / angle)], axis=-1)


def vector_of_quaternion(quaternion: Array) -> Array:
    """The shorter way round."""
    cosine, axis = quaternion[..., 0], quaternion[..., 1:]
    sine = np.maximum(norm(axis), _TINY)
    return axis * np.copysign(2 * np.arctan2(sine, np.abs(cosine)) / sine, cosine)[..., None]
