"""What a recording says about how to do each task."""

from dataclasses import replace

import numpy as np

from deftouch.contact.logged import logged_press, logged_seating, logged_turn
from deftouch.contact.prompt import TURNING_SPEED, Prompt
from deftouch.contact.resampling import as_observed
from deftouch.contact.stroke import (
    MIN_CONTACT_TIME,
    contact_runs,
    lasting_contacts,
    longest_contact,
    runs_of,
    stroke_within,
    sustained_range,
    without_ramps,
)
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError
from deftouch.core.pose import Pose

MAX_DURATION = 3600.0
OPTIONAL_STREAMS = ("opening", "fingertip_wrench", "tactile_mm", "tactile")
HELD_WITHIN = 0.001
"""The fingers hold something while they are this near to their narrowest [m]."""


def understand_prompt(recording: Episode, task: str, period: float) -> Prompt:
    """Use all of a recording of `task` in our own frames. Of any other, use the force and any turn alone."""
    if "wrench" not in recording.streams:
        raise PromptError("The recording has no wrench, so it cannot say how hard to press.")
    if not MIN_CONTACT_TIME + period <= (duration := recording.streams["wrench"].duration) <= MAX_DURATION:
        raise PromptError(
            f"The recording lasts {duration:.3g} s. A prompt needs {MIN_CONTACT_TIME:g} s of contact, "
            f"and may last up to {MAX_DURATION:g} s."
        )
    if not np.isfinite(recording.streams["wrench"].values).all():
        raise PromptError("The recording's wrench has values that are not finite.")
    own = recording.is_native and recording.labels["task"] == task and "pose" in recording.streams
    understand = {"wipe": _wiping, "turn": _turning, "plug": _plugging}[task]
    return understand(recording, _own_frames(recording, period) if own else None, period)


def _wiping(recording: Episode, frames: dict[str, Array] | None, period: float) -> Prompt:
    if frames is None:
        prompt = logged_press(recording, period)
    else:
        magnitude = norm(frames["wrench"][:, :3])
        contact, notes = longest_contact(magnitude, period)
        stroke = stroke_within(contact, frames["position"])
        prompt = Prompt(frames, stroke, slice(stroke.start, without_ramps(stroke, magnitude, period).stop), notes)
    lightest, hardest = sustained_range(prompt.force_only().force, period)
    demands = {"mean_force_n": float(prompt.force.mean()), "hardest_force_n": hardest, "lightest_force_n": lightest}
    return replace(prompt, demands=demands)


def _turning(recording: Episode, frames: dict[str, Array] | None, period: float) -> Prompt:
    """The stroke is the longest time for which the fingers hold the object."""
    if frames is None or "opening" not in frames:
        prompt = logged_turn(recording, period)
    else:
        held, *others = runs_of(frames["opening"] < frames["opening"].min() + HELD_WITHIN)
        notes = [f"The fingers take hold {len(others) + 1} times, and the longest hold is used."] * bool(others)
        prompt = Prompt(frames, held, held, notes)
    turning = np.abs(np.gradient(prompt.frames["yaw"], period))[prompt.stroke] > TURNING_SPEED
    force = float(prompt.force[turning].mean()) if turning.any() else 0.0
    return replace(prompt, demands={"angle_deg": abs(float(np.degrees(prompt.angle))), "turning_force_n": force})


def _plugging(recording: Episode, frames: dict[str, Array] | None, period: float) -> Prompt:
    """The stroke runs from the first touch to the last, since the plug is free for a moment as it drops in."""
    if frames is None:
        return logged_seating(recording, period)
    magnitude = norm(frames["wrench"][:, :3])
    lasting_contacts(magnitude, period)  # Refuses a recording that has none.
    runs = contact_runs(magnitude, period)
    stroke = slice(min(run.start for run in runs), max(run.stop for run in runs))
    return Prompt(frames, stroke, stroke, demands={"hardest_force_n": sustained_range(magnitude, period)[1]})


def _own_frames(recording: Episode, period: float) -> dict[str, Array]:
    streams = recording.streams
    clock = np.arange(streams["wrench"].time[0], streams["wrench"].time[-1] + period / 2, period)
    frames = {name: streams[name].held_at(clock) for name in OPTIONAL_STREAMS if name in streams}
    frames["wrench"] = as_observed(streams["wrench"], clock, period)
    vectors = streams["pose"].held_at(clock)
    if not all(np.isfinite(values).all() for values in (vectors, *frames.values())):
        raise PromptError("The recording's pose or gripper readings have values that are not finite.")
    pose = Pose.from_vector(vectors)
    return frames | {"position": pose.position, "yaw": np.unwrap(pose.yaw())}
