"""An elastic fingertip pad, as a bed of springs under a rigid object.

The object's small shift and turn give each cell a displacement that is linear in its place, and the pad's crown makes
it fade towards the edges. The shift and turn are those for which the springs' forces add up to the fingertip's wrench.
Rigid contact gives a few points only, so the map holds no more than that wrench does.
"""

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.signals import TACTILE_SHAPE

HALF_SIZE = np.array([0.004, 0.0085, 0.0145])
"""Along the tool's axes [m]. The pad faces along x; a map's rows run along z and its columns along y."""
CELL_STIFFNESS = np.array([150.0, 50.0, 50.0])
"""In compression, then in shear [N/m]."""


def cell_positions() -> Array:
    """(35, 20, 3), from the centre of the pad's face."""
    rows, columns = ((2 * np.arange(count) + 1) / count - 1 for count in TACTILE_SHAPE[:2])
    z, y = np.meshgrid(rows, columns, indexing="ij")
    return np.stack([np.zeros_like(y), y, z], axis=-1) * HALF_SIZE


def _displacement_per_unit_wrench() -> Array:
    cells = cell_positions().reshape(-1, 3)
    crown = np.prod(1.0 - (cells[:, 1:] / HALF_SIZE[1:]) ** 4, axis=1)
    shifts = np.broadcast_to(np.eye(3)[:, None], (3, *cells.shape))
    modes = np.concatenate([shifts, np.cross(np.eye(3)[:, None], cells)]) * crown[:, None]
    forces = modes * CELL_STIFFNESS
    wrenches = np.concatenate([forces.sum(axis=1), np.cross(cells, forces).sum(axis=1)], axis=1)
    return np.linalg.solve(wrenches, modes.reshape(6, -1)).astype(np.float32)


_RESPONSE = _displacement_per_unit_wrench()


def displacement_map(wrench: Array) -> Array:
    """(..., 35, 20, 3) [m] for wrenches (..., 6) about the centre of the pad's face."""
    return np.einsum("...i,ij->...j", wrench.astype(np.float32), _RESPONSE).reshape(*wrench.shape[:-1], *TACTILE_SHAPE)
