"""Where a user's demonstrations took place: the task, the target and the tool, found from their contact."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deftouch.contact.stroke import long_runs
from deftouch.core.arrays import Array, norm, rotate
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose

APPROACH_TIME = 0.3
TURN_ANGLE, WIPE_LENGTH = np.radians(30.0), 0.025
SNAP_ANGLE = np.radians(15.0)
"""An axis this near to one of the logs' own is taken to be it."""
NEAR_ORIGIN = 0.05
LEAST_EVIDENCE = 0.05
"""Of the force, along a motion."""
MOST_DRAG = 0.6
"""Of the force, against a slide. More suggests that the sensor's axes are not the position's."""
_CONVENTIONS = {
    f'wrench_axes = "{axes}"\nwrench_on = "{body}"': (which, sign)
    for body, sign in (("tool", 1), ("environment", -1))
    for which, axes in enumerate(("tool", "base"))
}


class Encounter(NamedTuple):
    """One demonstration's contact, along the axes of its log."""

    start: int
    """The step at which the tool began to press or to turn."""
    touch: Pose
    middle: Array
    approach: Array
    slide: Array
    span: float
    """How far the tool ranged across the force [m]."""
    forces: Array
    """(2, 3): the mean force, if it is along the tool's axes and if it is along the log's."""
    turn: Array
    """A rotation vector."""


def find_encounter(pose: Pose, force: Array, period: float) -> Encounter | None:
    turned = np.vstack([np.zeros(3), pose[:-1].error_to(pose[1:])[:, 3:].cumsum(axis=0)])
    if contacts := long_runs(norm(force), period):
        work = contacts[0]
    elif (angle := norm(turned)).max() >= TURN_ANGLE:
        work = slice(int((angle > TURN_ANGLE / 4).argmax()), int(angle.argmax()) + 1)
    else:
        return None
    path, before = pose.position[work], pose.position[max(work.start - round(APPROACH_TIME / period), 0)]
    forces = np.array([rotate(pose.rotation[work], force[work]).mean(axis=0), force[work].mean(axis=0)])
    across = np.cross(path - path[0], _unit(forces[0]))
    return Encounter(
        work.start,
        Pose(path[0].copy(), pose.rotation[work.start].copy()),
        (path.min(axis=0) + path.max(axis=0)) / 2,
        path[0] - before,
        path[-1] - path[0],
        float(norm(np.ptp(across, axis=0))),
        forces,
        turned[norm(turned).argmax()],
    )


def guess_task(encounters: Sequence[Encounter]) -> tuple[str, str]:
    """The task, and the evidence for it."""
    angle, span = np.median([(norm(one.turn), one.span) for one in encounters], axis=0)
    if span >= WIPE_LENGTH:
        return "wipe", f"slides {span * 1e3:.0f} mm while it presses"
    if angle >= TURN_ANGLE:
        return "turn", f"turns by {np.degrees(angle):.0f} degrees on the spot"
    return "plug", "presses on the spot"


def check_wrench(encounters: Sequence[Encounter], task: str, *, oriented: bool) -> None:
    """A surface pushes back at an approach, and drags at a slide. A wrench that does neither was misread."""
    if task == "turn":  # It need not press.
        return
    forces = _unit(np.array([one.forces for one in encounters]))
    motions = [[one.approach for one in encounters]] + [[one.slide for one in encounters]] * (task == "wipe")
    along = np.einsum("eai,mei->am", forces, _unit(np.array(motions), least=5e-4)) / len(encounters)
    fitting = [lines for lines, (axes, sign) in _CONVENTIONS.items() if (sign * along[axes] < LEAST_EVIDENCE).all()]
    drags = np.abs((forces[:, 0] * _unit(np.array([one.slide for one in encounters]))).sum(axis=1))
    too_much_drag = task == "wipe" and (drags > MOST_DRAG).mean() > 0.25
    if not oriented and (too_much_drag or next(iter(_CONVENTIONS)) not in fitting):
        raise DeftouchError(
            "The force does not fit the motion, and no orientation was read to turn one into the other's axes. Say how "
            "the logs give it: `deftouch inspect` shows the line for a mapping file. Convert them again with it."
        )
    if next(iter(_CONVENTIONS)) not in fitting:
        raise DeftouchError(
            "As read, the force helps the tool along where contact would resist it, so its axes or its sign are not "
            "the ones assumed. Say in a mapping file (--mapping) along whose axes it is given, and what it acts on. "
            + (
                "The motion fits these lines:\n" + "\nor these:\n".join(fitting)
                if fitting
                else "No choice of the two fits the motion."
            )
        )


def find_frames(encounters: Sequence[Encounter], task: str) -> tuple[Pose, Array]:
    """The target's pose in the logs' frame, and our tool's axes within the logs' tool, as our conventions have them."""
    slides, normal, along = np.array([one.slide for one in encounters]), np.eye(3)[2], None
    if task == "wipe" and norm(slides.mean(axis=0)) > max(norm(slides).mean() / 2, WIPE_LENGTH / 2):
        along = _snapped(slides.mean(axis=0))
    if task != "turn":
        force = _unit(np.array([one.forces[0] for one in encounters])).mean(axis=0)
        normal = _snapped(force if along is None else force - along * (force @ along))
    along = np.eye(3)[int(abs(normal[0]) > 0.9)] if along is None else along
    along = _unit(along - normal * (along @ normal))
    rotation = np.column_stack([along, np.cross(normal, along), normal])
    origin = np.mean([one.middle if task == "wipe" else one.touch.position for one in encounters], axis=0)
    if np.allclose(rotation, np.eye(3)) and norm(origin) < NEAR_ORIGIN:
        origin = np.zeros(3)
    usual = Rotation.from_matrix(rotation.T @ np.array([one.touch.rotation for one in encounters])).mean()
    return Pose(origin, rotation), np.eye(3) if usual.magnitude() < SNAP_ANGLE else usual.inv().as_matrix()


def in_frames(rows: Array, target: Pose, tool: Array) -> Array:
    """Rows that begin with a pose in the logs' frames, in those that `find_frames` gave."""
    moved = target.inverse() @ Pose.from_vector(rows[:, :7]) @ Pose(np.zeros(3), tool)
    return np.c_[moved.as_vector(), rows[:, 7:]]


def _snapped(direction: Array) -> Array:
    unit = _unit(direction)
    nearest = np.abs(unit).argmax()
    return np.eye(3)[nearest] * np.sign(unit[nearest]) if abs(unit[nearest]) > np.cos(SNAP_ANGLE) else unit


def _unit(vectors: Array, least: float = 1e-9) -> Array:
    return vectors / np.maximum(norm(vectors), least)[..., None]
