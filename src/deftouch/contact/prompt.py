"""What a recording says about how to press."""

from dataclasses import dataclass, field

import numpy as np

from deftouch.contact.resampling import average_evenly
from deftouch.contact.stroke import contact_runs, stroke_within, without_ramps
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError

MIN_CONTACT_TIME = 0.5
MAX_DURATION = 3600.0
REST_TIME, REST_SPREAD = 0.2, 0.3
SURE_OFFSET = 1.5
"""A resting reading this small is an offset even if only one end of the recording shows it [N]."""
LIKELY_OFFSET = 3.0
"""A resting reading this small is an offset if both ends show it [N]."""
MIN_ALIGNMENT = 0.6
OPTIONAL_STREAMS = ("fingertip_wrench", "tactile_mm")


@dataclass(frozen=True)
class Prompt:
    """A demonstration, one frame a control period."""

    frames: dict[str, Array]
    """'wrench', and those of 'position', 'fingertip_wrench' and 'tactile_mm' that can be trusted."""
    stroke: slice
    notes: list[str] = field(default_factory=list)
    """How the recording was understood, for the user."""

    @property
    def force(self) -> Array:
        """The force's magnitude along the stroke [N]."""
        return norm(self.frames["wrench"][self.stroke, :3])

    @property
    def pressing(self) -> slice:
        """The stroke without the release at its end."""
        return slice(self.stroke.start, without_ramps(self.stroke, norm(self.frames["wrench"][:, :3])).stop)

    def force_only(self) -> "Prompt":
        """The prompt as other hardware would give it: a force along the pressing direction, and nothing else."""
        magnitude = norm(self.frames["wrench"][self.pressing, :3])
        return Prompt({"wrench": magnitude[:, None] * np.eye(6)[2]}, slice(0, len(magnitude)), self.notes)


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
    contact, notes = _longest_contact(norm(frames["wrench"][:, :3]), period)
    return Prompt(frames, stroke_within(contact, frames["position"]), notes)


def _foreign_prompt(recording: Episode, period: float) -> Prompt:
    wrench = average_evenly(recording.streams["wrench"], period)
    wrench[:, :3], offset_note = _remove_offset(wrench[:, :3], period)
    magnitude = norm(wrench[:, :3])
    contact, notes = _longest_contact(magnitude, period)
    stroke = without_ramps(contact, magnitude)
    direction = wrench[stroke, :3].mean(axis=0)
    if norm(direction) < MIN_ALIGNMENT * magnitude[stroke].mean():
        raise PromptError("The recording's force has no dominant direction, so it does not show one way of pressing.")
    axis = ", ".join(f"{value:+.2f}" for value in direction / norm(direction))
    notes += [
        "The prompt comes from other hardware or another task, so it sets the force and the task sets the path.",
        f"Its dominant contact direction, ({axis}) in its sensor's frame, is taken as the pressing direction.",
        f"Its pressing runs from {stroke.start * period:.2f} s to {stroke.stop * period:.2f} s. {offset_note}",
    ]
    return Prompt({"wrench": wrench}, stroke, [*recording.labels.get("notes", []), *notes]).force_only()


def _longest_contact(magnitude: Array, period: float) -> tuple[slice, list[str]]:
    runs = [run for run in contact_runs(magnitude, period) if (run.stop - run.start) * period >= MIN_CONTACT_TIME]
    if not runs:
        raise PromptError(
            f"The recording shows no contact: the tool never presses for {MIN_CONTACT_TIME:g} s on end, and its force "
            f"peaks at {magnitude.max():.2f} N. Record the tool pressing on the surface, with the force in newtons."
        )
    return runs[0], [f"The recording has {len(runs)} contacts, and the longest is used."] * (len(runs) > 1)


def _remove_offset(force: Array, period: float) -> tuple[Array, str]:
    """Subtract the weight or bias that a recording shows at rest. One that begins and ends in contact shows none."""
    frames = round(REST_TIME / period)
    rests = [end.mean(axis=0) for end in (force[:frames], force[-frames:]) if norm(end.std(axis=0)) < REST_SPREAD]
    offset = min(rests, key=lambda rest: float(norm(rest)), default=None)
    if offset is not None and norm(offset) > SURE_OFFSET:
        returns = len(rests) == 2 and norm(rests[0] - rests[1]) < 3 * REST_SPREAD
        offset = _offset_at_both_ends(force, offset) if returns else None
    if offset is None:
        return force, "It shows no rest out of contact, so any weight or bias in it counts as force."
    return force - offset, f"The {norm(offset):.2f} N that it reads at rest is removed as weight or bias."


def _offset_at_both_ends(force: Array, rest: Array) -> Array | None:
    """Tell a load that a recording starts from and returns to, as an offset, from pressing throughout."""
    change = force - rest
    away = norm(change) > max(SURE_OFFSET, 0.4 * float(norm(rest)))
    if away.mean() < 0.1:
        return None
    load = change[away].mean(axis=0)
    if norm(rest) <= LIKELY_OFFSET or load @ rest < 0.8 * norm(load) * norm(rest):
        return rest
    raise PromptError(
        f"The recording starts and ends at {norm(rest):.1f} N, along the direction in which it presses. That may be "
        "weight, bias or contact. Zero the sensor in free space, and record from before the tool touches."
    )
