"""One demonstration as the control loop would have seen it: at its rate, tared, and without an idle start."""

import numpy as np

from deftouch.contact.offset import resting_offset
from deftouch.contact.resampling import as_observed, even_clock, interpolated, interpolated_poses
from deftouch.contact.stroke import MIN_CONTACT_FORCE, MIN_CONTACT_TIME
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError

MAX_DURATION = 600.0
MAX_GAP, GAP_CHANGE = 0.5, 0.005
"""Some sources send nothing while nothing changes."""
IDLE_TRAVEL = 0.0005
_READINGS = {
    "pose": interpolated_poses,
    "opening": interpolated,
    **dict.fromkeys(("command", "intent", "grip", "tactile_mm", "tactile"), Stream.held_at),
}


def even_frames(recording: Episode, period: float) -> tuple[Array, dict[str, Array], float | None]:
    """The clock, the frames, and the size of any offset that was removed from their force."""
    streams = dict(recording.streams)
    if "pose" not in streams and "position" in streams:
        position = streams["position"]
        streams["pose"] = Stream(position.time, np.c_[position.values, np.tile(np.eye(4)[0], (len(position.time), 1))])
    if missing := [name for name in ("wrench", "pose") if name not in streams]:
        raise DeftouchError(f"It has no {missing[0]}, and a policy learns from how the tool moved and what it felt.")
    start, stop = (pick(streams[name].time[end] for name in ("wrench", "pose")) for pick, end in ((max, 0), (min, -1)))
    if not 2 * MIN_CONTACT_TIME <= stop - start <= MAX_DURATION:
        raise DeftouchError(f"It lasts {stop - start:.3g} s. One demonstration may last from 1 to {MAX_DURATION:g} s.")
    for name in ("wrench", "pose"):
        gaps = np.flatnonzero(np.diff(streams[name].time) > MAX_GAP)
        if (norm(streams[name].values[gaps + 1, :3] - streams[name].values[gaps, :3]) > GAP_CHANGE).any():
            raise DeftouchError(f"Its {name} has a gap of over {MAX_GAP:g} s, at {streams[name].time[gaps[0]]:.1f} s.")
    clock = even_clock(start, stop, period)
    frames = {name: take(streams[name], clock) for name, take in _READINGS.items() if name in streams}
    frames |= {n: as_observed(streams[n], clock, period) for n in ("wrench", "fingertip_wrench") if n in streams}
    for name, values in frames.items():
        if not np.isfinite(values).all():
            raise DeftouchError(f"Its stream {name} has values that are not finite.")
    if recording.is_native:
        return clock, frames, None
    if (offset := resting_offset(recording, frames["wrench"], period)) is not None:
        frames["wrench"] = frames["wrench"] - offset
    busy = _first_busy_step(frames)
    removed = None if offset is None else float(norm(offset[:3]))
    return clock[busy:], {name: values[busy:] for name, values in frames.items()}, removed


def _first_busy_step(frames: dict[str, Array]) -> int:
    """An idle start would teach the policy to stand still."""
    moved = np.c_[frames["pose"], frames.get("opening", np.zeros(len(frames["pose"])))]
    moved[:, 3:7] /= 10
    busy = (norm(moved - moved[0]) > IDLE_TRAVEL) | (norm(frames["wrench"][:, :3]) > 2 * MIN_CONTACT_FORCE)
    return max(int(busy.argmax()) - 1, 0)
