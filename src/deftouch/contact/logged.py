"""Prompts from other hardware, whose frames and path mean nothing to a policy."""

from dataclasses import replace

import numpy as np

from deftouch.contact.offset import resting_offset
from deftouch.contact.prompt import LEVEL_FRAMES, Prompt
from deftouch.contact.resampling import average_evenly
from deftouch.contact.stroke import longest_contact, sustained_range, without_ramps
from deftouch.contact.turn import single_turn
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError
from deftouch.core.pose import Pose

MIN_ALIGNMENT = 0.6


def logged_press(recording: Episode, period: float) -> Prompt:
    wrench, offset_note = _tared(recording, period)
    magnitude = norm(wrench[:, :3])
    contact, notes = longest_contact(magnitude, period)
    stroke = without_ramps(contact, magnitude, period)
    direction = wrench[stroke, :3].mean(axis=0)
    if norm(direction) < MIN_ALIGNMENT * magnitude[stroke].mean():
        raise PromptError("The recording's force has no dominant direction, so it does not show one way of pressing.")
    axis = ", ".join(f"{value:+.2f}" for value in direction / norm(direction))
    notes += [
        "The prompt comes from other hardware or another task, so it sets the force and the task sets the path.",
        f"Its dominant contact direction, ({axis}) in its sensor's frame, is taken as the pressing direction.",
        f"Its pressing runs from {stroke.start * period:.2f} s to {stroke.stop * period:.2f} s. {offset_note}",
    ]
    return replace(Prompt.of_force(magnitude[stroke]), notes=[*recording.labels.get("notes", []), *notes])


def logged_seating(recording: Episode, period: float) -> Prompt:
    pressed = logged_press(recording, period)
    hardest = sustained_range(pressed.force, period)[1]
    note = f"The {hardest:.1f} N that it keeps up at its hardest is taken as the force that seats the plug."
    level = Prompt.of_force(np.full(LEVEL_FRAMES, hardest))
    return replace(level, notes=[*pressed.notes, note], demands={"hardest_force_n": hardest})


def logged_turn(recording: Episode, period: float) -> Prompt:
    if "pose" not in recording.streams or not np.isfinite(recording.streams["pose"].values).all():
        raise PromptError(
            "A prompt for turn must show how far to turn and which way, which force alone does not. Give a log that "
            "has the tool's pose too, in the columns x,y,z,qw,qx,qy,qz."
        )
    wrench, offset_note = _tared(recording, period)
    clock = recording.streams["wrench"].time[0] + period * np.arange(len(wrench) + 1)
    angle, turning = single_turn(Pose.from_vector(recording.streams["pose"].held_at(clock)), wrench[:, 3:])
    force = float(norm(wrench[turning, :3]).mean())
    notes = [
        f"The recording's z is taken to point from the object to the hand. Seen from the hand, the tool then turns "
        f"{abs(np.degrees(angle)):.0f} degrees {'anticlockwise' if angle > 0 else 'clockwise'}, without any "
        "turning that its torque shows to be in free air.",
        f"Its mean force of {force:.1f} N during the turn, whichever way it points, is taken as pressing.",
        offset_note,
    ]
    return replace(Prompt.of_turn(angle, force), notes=[*recording.labels.get("notes", []), *notes])


def _tared(recording: Episode, period: float) -> tuple[Array, str]:
    wrench = average_evenly(recording.streams["wrench"], period)
    position = recording.streams.get("position")
    offset = resting_offset(wrench[:, :3], period, None if position is None else position.values)
    if offset is None:
        return wrench, "Nothing in it is surely out of contact, so any weight or bias in it counts as force."
    wrench[:, :3] -= offset
    return wrench, f"The {norm(offset):.2f} N that it reads at rest is removed as weight or bias."
