"""A first pass over any recordings, which settles how to bring them all to the form that training takes."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from deftouch.contact.placing import Encounter, check_wrench, find_encounter, find_frames, guess_task, in_frames
from deftouch.contact.stroke import MIN_CONTACT_TIME
from deftouch.control.recovery import grasp_pause, grip_from_opening, recover_setpoints
from deftouch.control.senses import Senses
from deftouch.core.arrays import Array, norm
from deftouch.core.control_spec import ControlSpec
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError, PromptError
from deftouch.core.pose import Pose
from deftouch.core.signals import CAMERA_PREFIX
from deftouch.core.wrench import rotate_wrench
from deftouch.learn.ctp.frames import even_frames

GRASP_SPREAD, GRASP_DISTANCE = 0.015, 0.03
"""Pauses are for picking a tool up if they lie this close together, and this far from the work [m]."""
TYPICAL_PEAK_MM = 0.5
MAX_WARNINGS = 2


@dataclass(frozen=True)
class Survey:
    task: str
    senses: Senses
    target: Pose
    """In the logs' frame."""
    tool: Array
    """Our tool's axes within the logs' tool."""
    usable: dict[int, int | None]
    """The place of each recording to train on, with the step at which it is taken to grasp."""
    left_out: list[str]
    cameras: bool
    digest: str
    notes: list[str]

    def prepared(self, recording: Episode, place: int, control: ControlSpec) -> Episode:
        """The recording as `collect` would have written it: in our frames, with a command for each period."""
        clock, frames, _ = even_frames(recording, control.period)
        if not recording.is_native:
            for name in {"pose", "command", "intent"} & frames.keys():
                frames[name] = in_frames(frames[name], self.target, self.tool)
            frames["wrench"] = rotate_wrench(self.tool.T, frames["wrench"])
        if "command" not in frames:
            pose = Pose.from_vector(frames["pose"])
            frames["command"] = recover_setpoints(pose, frames["wrench"], control.gains, control.period).as_vector()
        if frames["command"].shape[1] == 7:
            frames["command"] = np.c_[frames["command"], self._grip(frames, self.usable[place], control.period)]
        streams = {name: Stream(clock, values) for name, values in frames.items()}
        streams |= {name: stream for name, stream in recording.streams.items() if name.startswith(CAMERA_PREFIX)}
        return Episode(streams, recording.labels | {"task": self.task, "wrench_frame": "tool"})

    def _grip(self, frames: dict[str, Array], grasp: int | None, period: float) -> Array:
        if "grip" in frames:
            return frames["grip"]
        if "opening" in frames:
            return grip_from_opening(frames["opening"], period)
        return (np.arange(len(frames["pose"])) >= (grasp or 0)) * 1.0


@dataclass(frozen=True)
class _Glance:
    """What the survey keeps of one recording."""

    streams: frozenset[str]
    labels: dict[str, object]
    native: bool
    encounter: Encounter | None
    pause: tuple[int, Array] | None
    peak_reading: float
    offset: float | None


def survey(recordings: Iterable[Episode], task: str | None, period: float) -> Survey:
    """Copies count once, so that a held-out episode is never trained on."""
    glances: dict[int, _Glance] = {}
    digests, left_out, warnings = {}, [], Counter[str]()
    for place, recording in enumerate(recordings):
        warnings.update(recording.labels.get("warnings", ()))
        try:
            if (digest := _digest(recording)) not in digests:
                digests[digest], glances[place] = place, _glance(recording, period)
        except DeftouchError as error:
            left_out.append(f"{recording.labels.get('source', f'Episode {place}')}: {error}")
    require_enough(len(glances), left_out)
    seen = list(glances.values())
    notes = [f"In {count} of the recordings: {warning}" for warning, count in warnings.most_common(MAX_WARNINGS)]
    encounters = [one.encounter for one in seen if one.encounter]
    task = _agreed_task(seen, task, encounters, notes)
    target, tool = Pose.at(np.zeros(3)), np.eye(3)
    if encounters:
        check_wrench(encounters, task, oriented=all("orientation" in one.streams for one in seen))
        target, tool = find_frames(encounters, task)
        notes += _frame_notes(seen, target, tool, task)
    senses = _shared_senses(seen, notes)
    grasps = _grasps(glances, task) if not senses.grip else {}
    if not senses.grip:
        how = f"to close where the tool pauses on its way, in {len(grasps)} episodes" if grasps else "to stay closed"
        notes.append(f"The gripper was not recorded. It is taken {how}, and the policy will never open it.")
    cameras = any("object_xy" in one.labels for one in seen)
    whole = hashlib.sha256("".join(digests).encode()).hexdigest()
    return Survey(task, senses, target, tool, {at: grasps.get(at) for at in glances}, left_out, cameras, whole, notes)


def survey_of_one(recording: Episode, task: str, period: float) -> Survey:
    """For a baseline that copies its prompt's motion, and so needs more of it than CTP does."""
    try:
        _glance(recording, period)  # It gives the reason more plainly.
        return survey([recording], task, period)
    except DeftouchError as error:
        raise PromptError(f"This policy copies its prompt's motion, and cannot use this one. {error}") from error


def require_enough(usable: int, left_out: list[str]) -> None:
    """A few spoiled recordings are left out, but most of them point to a mistake."""
    if len(left_out) >= max(usable, 1):
        raise DeftouchError(f"Cannot train on {len(left_out)} of {usable + len(left_out)} episodes. {left_out[0]}")


def _glance(recording: Episode, period: float) -> _Glance:
    result = recording.labels.get("result")
    if isinstance(result, dict) and result.get("success") is False:
        raise DeftouchError("It is a trial that failed.")
    _, frames, offset = even_frames(recording, period)
    native, encounter, pause = recording.is_native, None, None
    if not native:
        pose = Pose.from_vector(frames["pose"])
        if (encounter := find_encounter(pose, frames["wrench"][:, :3], period)) is None:
            raise DeftouchError(f"It shows no turn, and no contact that lasts {MIN_CONTACT_TIME:g} s.")
        if (step := grasp_pause(pose.position[: encounter.start + 1], period)) is not None:
            pause = step, pose.position[step].copy()
    streams = {*frames, *["grip"] * ("command" in frames and frames["command"].shape[1] > 7)}
    streams |= {"orientation"} if "pose" in recording.streams else set()
    labels: dict[str, object] = {
        name: recording.labels[name] for name in ("task", "object_xy", "wrench_frame") if name in recording.labels
    }
    peak = float(np.abs(frames["tactile"]).max()) if "tactile" in frames else 0.0
    return _Glance(frozenset(streams), labels, native, encounter, pause, peak, offset)


def _digest(recording: Episode) -> str:
    """By content, so that a moved or converted dataset resumes."""
    digest = hashlib.sha256(repr([recording.labels.get(name) for name in ("behaviour", "first_load")]).encode())
    for _, stream in sorted(recording.streams.items()):
        digest.update(stream.time.tobytes() + stream.values.tobytes())
    return digest.hexdigest()


def _agreed_task(seen: list[_Glance], asked: str | None, encounters: list[Encounter], notes: list[str]) -> str:
    named = sorted({str(one.labels["task"]) for one in seen if "task" in one.labels} | ({asked} if asked else set()))
    if len(named) > 1:
        raise DeftouchError(f"One policy does one task, but this training names {' and '.join(named)}.")
    if named:
        return named[0]
    task, evidence = guess_task(encounters)
    notes.append(f"The task is taken to be {task}, since the tool {evidence}. If it is not, give --task.")
    return task


def _frame_notes(seen: list[_Glance], target: Pose, tool: Array, task: str) -> list[str]:
    def degrees(rotation: Array) -> str:
        return f"{np.degrees(norm(Pose(np.zeros(3), rotation).rotation_vector())):.0f} degrees"

    notes = []
    if any("orientation" not in one.streams for one in seen):
        notes.append("Where no orientation was read, the tool is taken to keep the position's axes throughout.")
    if any(one.labels.get("wrench_frame") != "tool" for one in seen):
        checked = "" if task == "turn" else ", which fits the motion"
        notes.append(f"The wrench is taken to act on the tool, along the tool's axes{checked}.")
    if np.allclose(target.as_vector(), np.eye(7)[3]):
        notes.append("The logs' origin and axes are taken as the target's.")
    else:
        place = ", ".join(f"{value:.3f}" for value in target.position)
        notes.append(f"The target is placed where the tool works: at {place} m, turned {degrees(target.rotation)}.")
    if not np.allclose(tool, np.eye(3)):
        notes.append(f"The tool's frame is turned by {degrees(tool)}, so that its z points away from the work.")
    offsets = [one.offset for one in seen if not one.native]
    if removed := [offset for offset in offsets if offset is not None]:
        notes.append(f"Weight or bias of up to {max(removed):.1f} N is removed from {len(removed)} episodes.")
    if len(removed) < len(offsets):
        notes.append(f"{len(offsets) - len(removed)} are never surely out of contact, so any bias counts as force.")
    return notes


def _shared_senses(seen: list[_Glance], notes: list[str]) -> Senses:
    counts = Counter(name for one in seen for name in one.streams)
    shared = {name for name, count in counts.items() if count == len(seen)}
    if partial := sorted(counts.keys() & {"opening", "fingertip_wrench", "tactile_mm", "tactile"} - shared):
        notes.append(f"Only some episodes have {', '.join(partial)}, so the policy does without.")
    if "command" not in shared:
        notes.append(
            "Where no commands were recorded, set-points are recovered from the pose, the force and the gains."
        )
    senses = Senses(
        intent="intent" in shared,
        opening="opening" in shared,
        grip=all(one.streams & {"grip", "opening"} for one in seen),
        fingertip_wrench="fingertip_wrench" in shared,
        tactile=bool(shared & {"tactile", "tactile_mm"}),
    )
    if "tactile" not in shared:
        return senses
    return replace(senses, tactile_scale=float(np.median([one.peak_reading for one in seen])) / TYPICAL_PEAK_MM or 1.0)


def _grasps(glances: dict[int, _Glance], task: str) -> dict[int, int]:
    """A knob is grasped where it is turned. An eraser is picked up elsewhere, and in one place."""
    pauses = {place: one.pause for place, one in glances.items() if one.pause is not None}
    if task == "plug" or 2 * len(pauses) < len(glances):
        return {}
    if task == "wipe":
        usual = np.median([where for _, where in pauses.values()], axis=0)
        work = np.median([one.encounter.touch.position for one in glances.values() if one.encounter], axis=0)
        pauses = {place: pause for place, pause in pauses.items() if norm(pause[1] - usual) < GRASP_SPREAD}
        if 2 * len(pauses) < len(glances) or norm((usual - work)[:2]) < GRASP_DISTANCE:
            return {}
    return {place: step for place, (step, _) in pauses.items()}
