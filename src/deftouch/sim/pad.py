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
_TURN_STIFFNESS = (CELL_STIFFNESS * np.cross(np.eye(3)[:, None, None], cell_positions()) ** 2).sum(-1).mean(axis=(1, 2))
"""About each axis, per cell [N m/rad]."""


def displacement_map(wrench: Array) -> Array:
    """(..., 35, 20, 3) [m] for wrenches (..., 6) about the centre of the pad's face."""
    return np.einsum("...i,ij->...j", wrench.astype(np.float32), _RESPONSE).reshape(*wrench.shape[:-1], *TACTILE_SHAPE)


def shared_elastically(wrenches: Array, opening: Array) -> Array:
    """(batch, 2, 6) with the same squeeze and net wrench, shared between two facing pads as their springs would.

    Rigid friction locks in opposing shears of tens of newtons when an object is cocked by microns. Rubber does not.
    """
    levers = opening[:, None, None] / 2 * np.outer([-1.0, 1.0], np.eye(3)[0])
    force, torque = wrenches[..., :3], wrenches[..., 3:]
    net_torque = (torque + np.cross(levers, force)).sum(axis=1, keepdims=True)
    by_shear = CELL_STIFFNESS[1] * levers[:, :1, :1] ** 2 * [0.0, 1.0, 1.0]
    turn = net_torque / (2 * (by_shear + _TURN_STIFFNESS))
    shear = force.mean(axis=1, keepdims=True) + CELL_STIFFNESS * np.cross(turn, levers)
    shared = np.concatenate([force[..., :1], shear[..., 1:], (_TURN_STIFFNESS * turn).repeat(2, axis=1)], axis=-1)
    return np.where((force[..., :1] != 0).all(axis=1, keepdims=True), shared, wrenches)
