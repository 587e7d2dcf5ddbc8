"""What a recording says about how to press."""

from dataclasses import dataclass, field, replace

import numpy as np

from deftouch.contact.offset import resting_offset
from deftouch.contact.resampling import average_evenly
from deftouch.contact.stroke import (
    MIN_CONTACT_TIME,
    contact_runs,
    runs_of,
    stroke_within,
    sustained_range,
    without_ramps,
)
from deftouch.contact.turn import single_turn
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError
from deftouch.core.pose import Pose

MAX_DURATION = 3600.0
MIN_ALIGNMENT = 0.6
OPTIONAL_STREAMS = ("opening", "fingertip_wrench", "tactile_mm")
HELD_WITHIN = 0.001
"""The fingers hold something while they are this near to their narrowest [m]."""
TURNING_SPEED = 0.1
LEVEL_FRAMES = 64


@dataclass(frozen=True)
class Prompt:
    """A demonstration, one frame a control period."""

    frames: dict[str, Array]
    """'wrench', and those of 'position', 'yaw' (unwrapped) and the optional streams that can be trusted."""
    stroke: slice
    pressing: slice
    """The stroke without the release at its end."""
    notes: list[str] = field(default_factory=list)
    """How the recording was understood, for the user."""
    demands: dict[str, float] = field(default_factory=dict)
    """The figures that a policy must have been trained for, to follow it."""

    @property
    def angle(self) -> float:
        """How far the tool turns along the stroke, anticlockwise from above [rad]."""
        yaw = self.frames["yaw"][self.stroke]
        return float(yaw[-1] - yaw[0])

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

    @classmethod
    def of_turn(cls, angle: float, force: float) -> "Prompt":
        level = cls.of_force(np.full(LEVEL_FRAMES, force))
        motion = {"position": np.zeros((LEVEL_FRAMES, 3)), "yaw": np.linspace(0.0, angle, LEVEL_FRAMES)}
        return replace(level, frames=level.frames | motion)


def understand_prompt(recording: Episode, task: str, period: float) -> Prompt:
    """Use all of a recording of `task` in our own frames. Of any other, use the force and any turn alone."""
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
    own = labels.get("wrench_frame") == "tool" and labels.get("task") == task and "pose" in recording.streams
    understand = {"wipe": _wiping, "turn": _turning, "plug": _plugging}[task]
    return understand(recording, _own_frames(recording, period) if own else None, period)


def as_logged(prompt: Prompt, task: str) -> Prompt:
    """What a log from other hardware would make of this prompt."""
    if task == "turn":
        return Prompt.of_turn(prompt.angle, prompt.demands["turning_force_n"])
    if task == "plug":
        return Prompt.of_force(np.full(LEVEL_FRAMES, prompt.demands["hardest_force_n"]))
    return prompt.force_only()


def _wiping(recording: Episode, frames: dict[str, Array] | None, period: float) -> Prompt:
    if frames is None:
        prompt = _foreign_prompt(recording, period)
    else:
        magnitude = norm(frames["wrench"][:, :3])
        contact, notes = _longest_contact(magnitude, period)
        stroke = stroke_within(contact, frames["position"])
        prompt = Prompt(frames, stroke, slice(stroke.start, without_ramps(stroke, magnitude, period).stop), notes)
    lightest, hardest = sustained_range(prompt.force_only().force, period)
    demands = {"mean_force_n": float(prompt.force.mean()), "hardest_force_n": hardest, "lightest_force_n": lightest}
    return replace(prompt, demands=demands)


def _turning(recording: Episode, frames: dict[str, Array] | None, period: float) -> Prompt:
    """The stroke is the longest time for which the fingers hold the object."""
    if frames is None or "opening" not in frames:
        prompt = _foreign_turn(recording, period)
    else:
        held = runs_of(frames["opening"] < frames["opening"].min() + HELD_WITHIN)[0]
        prompt = Prompt(frames, held, held)
    turning = np.abs(np.gradient(prompt.frames["yaw"], period))[prompt.stroke] > TURNING_SPEED
    force = float(prompt.force[turning].mean()) if turning.any() else 0.0
    return replace(prompt, demands={"angle_deg": abs(float(np.degrees(prompt.angle))), "turning_force_n": force})


def _plugging(recording: Episode, frames: dict[str, Array] | None, period: float) -> Prompt:
    """The stroke runs from the first touch to the last, since the plug is free for a moment as it drops in."""
    if frames is None:
        pressed = _foreign_prompt(recording, period)
        hardest = sustained_range(pressed.force, period)[1]
        note = f"The {hardest:.1f} N that it keeps up at its hardest is taken as the force that seats the plug."
        level = Prompt.of_force(np.full(LEVEL_FRAMES, hardest))
        return replace(level, notes=[*pressed.notes, note], demands={"hardest_force_n": hardest})
    magnitude = norm(frames["wrench"][:, :3])
    _longest_contact(magnitude, period)
    runs = contact_runs(magnitude, period)
    stroke = slice(min(run.start for run in runs), max(run.stop for run in runs))
    return Prompt(frames, stroke, stroke, demands={"hardest_force_n": sustained_range(magnitude, period)[1]})


def _own_frames(recording: Episode, period: float) -> dict[str, Array]:
    streams = recording.streams
    clock = np.arange(streams["wrench"].time[0], streams["wrench"].time[-1] + period / 2, period)
    frames = {name: streams[name].held_at(clock) for name in ("wrench", *OPTIONAL_STREAMS) if name in streams}
    vectors = streams["pose"].held_at(clock)
    if not all(np.isfinite(values).all() for values in (vectors, *frames.values())):
        raise PromptError("The recording's pose or gripper readings have values that are not finite.")
    pose = Pose.from_vector(vectors)
    return frames | {"position": pose.position, "yaw": np.unwrap(pose.yaw())}


def _foreign_turn(recording: Episode, period: float) -> Prompt:
    if "pose" not in recording.streams or not np.isfinite(recording.streams["pose"].values).all():
        raise PromptError(
            "A prompt for turn must show how far to turn and which way, which force alone does not. Give a log that "
            "has the tool's pose too, in the columns x,y,z,qw,qx,qy,qz."
        )
    wrench, offset_note = _tared(recording, period)
    clock = recording.streams["wrench"].time[0] + period * np.arange(len(wrench) + 1)
    angle, turning = single_turn(Pose.from_vector(recording.streams["pose"].held_at(clock)))
    force = float(norm(wrench[turning, :3]).mean())
    notes = [
        f"The recording's z is taken to point from the object to the hand. Seen from the hand, the tool then turns "
        f"{abs(np.degrees(angle)):.0f} degrees {'anticlockwise' if angle > 0 else 'clockwise'}.",
        f"Its mean force of {force:.1f} N during the turn is taken as pressing on the object. {offset_note}",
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


def _foreign_prompt(recording: Episode, period: float) -> Prompt:
    wrench, offset_note = _tared(recording, period)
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
