"""Brings an episode's wrench to our conventions, as far as a mapping says how and that has not been done before."""

from deftouch.contact.resampling import interpolated_poses
from deftouch.core.episode import Episode, Stream
from deftouch.core.pose import inverse_matrices
from deftouch.core.wrench import rotate_wrench
from deftouch.data.mapping import Mapping


def with_conventions(episode: Episode, mapping: Mapping) -> Episode:
    streams, labels = dict(episode.streams), dict(episode.labels)
    if episode.is_native or "wrench" not in streams:
        return episode
    if mapping.first_load:
        labels["first_load"] = mapping.first_load
    if mapping.wrench_on and "wrench_on" not in labels:
        labels["wrench_on"] = "tool"
        for name in streams.keys() & {"wrench", "fingertip_wrench"} if mapping.wrench_on == "environment" else ():
            streams[name] = Stream(streams[name].time, -streams[name].values)
    if mapping.wrench_axes and labels.get("wrench_frame", "unknown") == "unknown":
        labels["wrench_frame"] = mapping.wrench_axes
        if mapping.wrench_axes == "base" and "pose" in streams:
            wrench, labels["wrench_frame"] = streams["wrench"], "tool"
            to_tool = inverse_matrices(interpolated_poses(streams["pose"], wrench.time)[:, 3:])
            streams["wrench"] = Stream(wrench.time, rotate_wrench(to_tool, wrench.values))
    return Episode(streams, labels)
