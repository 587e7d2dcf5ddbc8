"""Prompts from other hardware, whose frames and path mean nothing to a policy."""

from dataclasses import replace

import numpy as np

from deftouch.contact.offset import REST_TIME, resting_offset
from deftouch.contact.prompt import LEVEL_FRAMES, Prompt
from deftouch.contact.resampling import average_evenly
from deftouch.contact.stroke import MIN_CONTACT_TIME, lasting_contacts, longest_contact, sustained_range, without_ramps
from deftouch.contact.turn import single_turn
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError
from deftouch.core.pose import Pose

MIN_ALIGNMENT = 0.6
ALOFT = 0.015
"""A hand this far above its lowest point has no hold on what it turns [m]."""


def logged_press(recording: Episode, period: float) -> Prompt:
    wrench, offset_note = _tared(recording, average_evenly(recording.streams["wrench"], period), period)
    magnitude = norm(wrench[:, :3])
    contact, notes = longest_contact(magnitude, period)
    stroke = without_ramps(contact, magnitude, period)
    notes += [
        "The prompt comes from other hardware or another task, so it sets the force and the task sets the path.",
        _pressing_direction(wrench[stroke, :3])[1],
        f"Its pressing runs from {stroke.start * period:.2f} s to {stroke.stop * period:.2f} s. {offset_note}",
    ]
    return replace(Prompt.of_force(magnitude[stroke]), notes=[*_how_read(recording), *notes])


def logged_seating(recording: Episode, period: float) -> Prompt:
    """A search may last longer than the seating, and unplugging may take more force."""
    wrench, offset_note = _tared(recording, average_evenly(recording.streams["wrench"], period), period)
    force = wrench[:, :3]
    start = min(contact.start for contact in lasting_contacts(norm(force), period))
    direction, direction_note = _pressing_direction(force[start : start + round(MIN_CONTACT_TIME / period)])
    hardest = sustained_range(norm(force) * (force @ direction > 0), period)[1]
    notes = [
        *_how_read(recording),
        "The prompt comes from other hardware or another task, so it sets only the force that seats the plug.",
        f"That is the {hardest:.1f} N that it keeps up at its hardest, the way that it first presses.",
        direction_note,
        offset_note,
    ]
    return replace(Prompt.of_force(np.full(LEVEL_FRAMES, hardest)), notes=notes, demands={"hardest_force_n": hardest})


def logged_turn(recording: Episode, period: float) -> Prompt:
    if "pose" not in recording.streams or not np.isfinite(recording.streams["pose"].values).all():
        raise PromptError(
            "A prompt for turn must show how far to turn and which way, and no orientation was read from this one. "
            "Give the tool's pose in the columns x,y,z,qw,qx,qy,qz, or say in a mapping file how it is written."
        )
    wrench = average_evenly(recording.streams["wrench"], period)
    clock = recording.streams["wrench"].time[0] + period * np.arange(len(wrench) + 1)
    poses = Pose.from_vector(recording.streams["pose"].held_at(clock))
    aloft = poses.position[1:, 2] > poses.position[:, 2].min() + ALOFT
    if aloft.sum() * period >= REST_TIME:
        offset = np.median(wrench[aloft], axis=0)
        wrench, offset_note = (
            wrench - offset,
            f"The {norm(offset[:3]):.2f} N that it reads aloft is removed as weight or bias.",
        )
    else:
        wrench, offset_note = _tared(recording, wrench, period)
    turn = single_turn(poses, wrench[:, 3:])
    force, way = float(norm(wrench[turn.within, :3]).mean()), "anticlockwise" if turn.angle > 0 else "clockwise"
    notes = [
        "The recording's z is taken to point from the object to the hand. Seen from the hand, the tool then turns "
        f"{abs(np.degrees(turn.angle)):.0f} degrees {way}.",
        *["Turning that its torque shows to be in free air is left out."] * turn.has_free_part,
        f"Its mean force of {force:.1f} N during the turn, whichever way it points, is taken as pressing.",
        offset_note,
    ]
    return replace(Prompt.of_turn(turn.angle, force), notes=[*_how_read(recording), *notes])


def _pressing_direction(force: Array) -> tuple[Array, str]:
    mean = force.mean(axis=0)
    if norm(mean) < MIN_ALIGNMENT * norm(force).mean():
        raise PromptError("The recording's force has no dominant direction, so it does not show one way of pressing.")
    axis = ", ".join(f"{value:+.2f}" for value in mean / norm(mean))
    return mean, f"Its dominant contact direction, ({axis}) in its sensor's frame, is taken as the pressing direction."


def _tared(recording: Episode, wrench: Array, period: float) -> tuple[Array, str]:
    offset = resting_offset(recording, wrench[:, :3], period)
    if offset is None:
        return wrench, "Nothing in it is surely out of contact, so any weight or bias in it counts as force."
    wrench[:, :3] -= offset
    return wrench, f"The {norm(offset):.2f} N that it reads at rest is removed as weight or bias."


def _how_read(recording: Episode) -> list[str]:
    return [*recording.labels.get("notes", []), *recording.labels.get("warnings", [])]
