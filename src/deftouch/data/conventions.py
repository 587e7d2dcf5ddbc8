"""Brings an episode's wrench to our conventions, as far as a mapping says how and that has not been done before."""

from deftouch.contact.resampling import interpolated_poses
from deftouch.core.episode import Episode, Stream
from deftouch.core.rotations import matrix_of
from deftouch.core.wrench import rotate_wrench
from deftouch.data.mapping import Mapping

KEYS = ("wrench_axes", "wrench_on", "first_load")
"""The only ones that still apply once a recording has been converted."""


def with_conventions(episode: Episode, mapping: Mapping) -> Episode:
    if episode.is_native or "wrench" not in episode.streams:
        return episode
    streams, labels, notes = dict(episode.streams), dict(episode.labels), []
    if mapping.first_load:
        labels["first_load"] = mapping.first_load
    if mapping.wrench_on and "wrench_on" not in labels:
        labels["wrench_on"] = "tool"
        if mapping.wrench_on == "environment":
            notes.append("The wrench is negated, to act on the tool.")
            for name in streams.keys() & {"wrench", "fingertip_wrench"}:
                streams[name] = Stream(streams[name].time, -streams[name].values)
    if mapping.wrench_axes and labels.get("wrench_frame", "unknown") == "unknown":
        labels["wrench_frame"] = mapping.wrench_axes
        if mapping.wrench_axes == "base" and "pose" in streams:
            wrench, labels["wrench_frame"] = streams["wrench"], "tool"
            to_tool = matrix_of(interpolated_poses(streams["pose"], wrench.time)[:, 3:]).swapaxes(1, 2)
            streams["wrench"] = Stream(wrench.time, rotate_wrench(to_tool, wrench.values))
            notes.append("The wrench is turned from the base's axes to the tool's.")
        elif mapping.wrench_axes == "base":
            notes.append("The wrench stays along the base's axes, as no orientation was read.")
    return Episode(streams, labels | ({"notes": [*labels.get("notes", ()), *notes]} if notes else {}))


def too_late(mapping: Mapping) -> list[str]:
    """A warning, if the mapping says how to read what has been read already."""
    keys = [key for key, value in vars(mapping).items() if value is not None and key not in (*KEYS, "rate_hz")]
    return [f"It is already converted, so {', '.join(keys)} had no effect. Convert the original with them."] * bool(
        keys
    )
