"""What a recording says about how to press."""

from dataclasses import dataclass, field, replace

import numpy as np

from deftouch.contact.offset import resting_offset
from deftouch.contact.resampling import average_evenly
from deftouch.contact.stroke import MIN_CONTACT_TIME, contact_runs, stroke_within, without_ramps
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError

MAX_DURATION = 3600.0
MIN_ALIGNMENT = 0.6
OPTIONAL_STREAMS = ("fingertip_wrench", "tactile_mm")


@dataclass(frozen=True)
class Prompt:
    """A demonstration, one frame a control period."""

    frames: dict[str, Array]
    """'wrench', and those of 'position', 'fingertip_wrench' and 'tactile_mm' that can be trusted."""
    stroke: slice
    pressing: slice
    """The stroke without the release at its end."""
    notes: list[str] = field(default_factory=list)
    """How the recording was understood, for the user."""

    @property
    def force(self) -> Array:
        """The force's magnitude along the stroke [N]."""
        return norm(self.frames["wrench"][self.stroke, :3])

    def force_only(self) -> "Prompt":
        """The prompt as other hardware would give it: a force along the pressing direction, and nothing else."""
        return Prompt.of_force(norm(self.frames["wrench"][self.pressing, :3]))

    @classmethod
    def of_force(cls, magnitude: Array) -> "Prompt":
        whole = slice(0, len(magnitude))
        return cls({"wrench": magnitude[:, None] * np.eye(6)[2]}, whole, whole)


def understand_prompt(recording: Episode, task: str, period: float) -> Prompt:
    """Use all of a recording of `task` in our own frames. Of any other, use the force alone."""
    if "wrench" not in recording.streams:
        raise PromptError("The recording has no wrench, so it cannot say how hard to press.")
    time = recording.streams["wrench"].time
    if not MIN_CONTACT_TIME + period <= (duration := time[-1] - time[0]) <= MAX_DURATION:
        raise PromptError(
            f"The recording lasts {duration:.3g} s. A prompt needs {MIN_CONTACT_TIME:g} s of contact, "
            f"and may last up to {MAX_DURATION:g} s."
        )
    if not np.isfinite(recording.streams["wrench"].values).all():
        raise PromptError("The recording's wrench has values that are not finite.")
    labels = recording.labels
    if labels.get("wrench_frame") == "tool" and labels.get("task") == task and "pose" in recording.streams:
        return _own_prompt(recording, period)
    return _foreign_prompt(recording, period)


def _own_prompt(recording: Episode, period: float) -> Prompt:
    streams = recording.streams
    clock = np.arange(streams["wrench"].time[0], streams["wrench"].time[-1] + period / 2, period)
    frames = {name: streams[name].held_at(clock) for name in ("wrench", *OPTIONAL_STREAMS) if name in streams}
    frames["position"] = streams["pose"].held_at(clock)[:, :3]
    magnitude = norm(frames["wrench"][:, :3])
    contact, notes = _longest_contact(magnitude, period)
    stroke = stroke_within(contact, frames["position"])
    return Prompt(frames, stroke, slice(stroke.start, without_ramps(stroke, magnitude, period).stop), notes)


def _foreign_prompt(recording: Episode, period: float) -> Prompt:
    wrench = average_evenly(recording.streams["wrench"], period)
    position = recording.streams.get("position")
    offset = resting_offset(wrench[:, :3], period, None if position is None else position.values)
    offset_note = "Nothing in it is surely out of contact, so any weight or bias in it counts as force."
    if offset is not None:
        wrench[:, :3] -= offset
        offset_note = f"The {norm(offset):.2f} N that it reads at rest is removed as weight or bias."
    magnitude = norm(wrench[:, :3])
    contact, notes = _longest_contact(magnitude, period)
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


def _longest_contact(magnitude: Array, period: float) -> tuple[slice, list[str]]:
    runs = [run for run in contact_runs(magnitude, period) if (run.stop - run.start) * period >= MIN_CONTACT_TIME]
    if not runs:
        raise PromptError(
            f"The recording shows no contact: the tool never presses for {MIN_CONTACT_TIME:g} s on end, and its force "
            f"strays at most {magnitude.max():.2f} N from rest. Record the tool pressing, with the force in newtons."
        )
    return runs[0], [f"The recording has {len(runs)} contacts, and the longest is used."] * (len(runs) > 1)
