"""One episode as the curves of the inspection's page."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from deftouch.contact.feel import Feel
from deftouch.contact.health import AXES
from deftouch.contact.regimes import REGIMES
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode, Stream
from deftouch.core.pose import Pose
from deftouch.core.signals import CONTEXT_NAMES
from deftouch.report.curves import Curve
from deftouch.report.evidence import Evidence, evidence_of

PEAK_POINTS = 120_000
"""On the whole page."""
MAX_CURVE_POINTS, MAX_PATH_POINTS, MAX_REGIME_STEPS = 16_000, 4000, 4000
LATER_PHASES = {"probe_": "closing probe", "retreat_": "way out"}
"""By the start of their streams' names. A trial may still fail in these."""
type Panels = dict[str, dict[str, Curve]]


@dataclass(frozen=True)
class Plotted:
    """All that the page needs of one episode."""

    panels: Panels
    regimes: Curve
    path: dict[str, Array]
    """Each is (points, 3) [mm]."""
    onset: dict[str, Curve]
    onset_time: float
    phases: list[tuple[str, float, float]]
    """The later ones, each with its start and end."""
    mouth: list[float] | None
    """Where the tool is when the tip is at the socket's mouth, which only a simulator knows [mm]."""
    evidence: Evidence

    @classmethod
    def of(cls, episode: Episode, feel: Feel) -> Plotted:
        motion, path = _motion(episode)
        time, features = feel.onset_features()
        return cls(
            panels=_wrench_panels(_throughout(episode, "wrench")) | motion | _context_panel(episode.streams),
            regimes=_regime_changes(feel),
            path=path,
            onset={name: Curve(time, values) for name, values in features.items()},
            onset_time=float(feel.time[feel.onset or 0]),
            phases=[(name, float(one.time[0]), float(one.time[-1])) for name, one in _later(episode, "wrench").items()],
            mouth=_true_mouth(episode.streams),
            evidence=evidence_of(episode),
        )

    def packed(self, points: int, peaks: int) -> dict[str, Any]:
        def thinned(curves: dict[str, Curve]) -> list[tuple[str, Any]]:
            return [(name, one.thinned(points, peaks * (name == "magnitude")).packed()) for name, one in curves.items()]

        every = partial(_every, points=points)
        edges, regimes = self.regimes
        return {
            "panels": [(title, thinned(curves)) for title, curves in self.panels.items()],
            "regimes": {
                "edges": np.r_[every(edges[:-1]), edges[-1]].round(3).tolist(),
                "values": every(regimes).tolist(),
            },
            "path": [(name, every(values).T.astype(float).round(2).tolist()) for name, values in self.path.items()],
            "onset": {name: Curve(*map(every, curve)).packed() for name, curve in self.onset.items()},
            "onsetTime": self.onset_time,
            "phases": self.phases,
            "mouth": self.mouth,
        }


def _wrench_panels(wrench: Stream) -> Panels:
    with ThreadPoolExecutor(1) as pool:  # Each takes about as long, on a long log.
        thinning = pool.submit(_curves, wrench, AXES)
        magnitude = Curve(wrench.time, norm(wrench.values[:, :3])).thinned(MAX_CURVE_POINTS, PEAK_POINTS)
    axes = thinning.result()
    panels = {"Force [N]": {"magnitude": magnitude} | {name: axes[name] for name in AXES[:3]}}
    if any(axes[name].values.any() for name in AXES[3:]):
        panels["Torque [N m]"] = {name: axes[name] for name in AXES[3:]}
    return panels


def _motion(episode: Episode) -> tuple[Panels, dict[str, Array]]:
    """Over time, and as a path."""
    if episode.position is None:
        return {}, {}
    streams, origin = episode.streams, np.zeros(3) if episode.is_native else episode.position.values[0]
    position, path = {}, {}
    for prefix, source in (("", "pose" if "pose" in streams else "position"), ("commanded ", "command")):
        if source in streams:
            curves = _curves(_throughout(episode, source), "xyz")
            for (name, curve), zero in zip(curves.items(), origin, strict=True):
                position[prefix + name] = Curve(curve.time, (curve.values - zero) * 1e3)
            points = _every(streams[source].values, MAX_PATH_POINTS)[:, :3]
            path[prefix.strip() or "measured"] = (points - origin) * 1e3
    panels = {"Position [mm]" if episode.is_native else "Travel [mm]": position}
    if episode.is_native and {"pose", "command"} <= streams.keys():
        panels["Turn [degrees]"] = {"yaw": _yaw(episode, "pose"), "commanded yaw": _yaw(episode, "command")}
    return panels, path


def _context_panel(streams: dict[str, Stream]) -> Panels:
    if "context" not in streams:
        return {}
    curves = _curves(streams["context"], [name.replace("_", " ") for name in CONTEXT_NAMES])
    return {"Inferred context": curves | (_curves(streams["seated"], ["seated"]) if "seated" in streams else {})}


def _true_mouth(streams: dict[str, Stream]) -> list[float] | None:
    if not {"pose", "true_tip"} <= streams.keys() or "opening" in streams:  # A gripper may have let go of the part.
        return None
    return ((streams["pose"].values[-1, :3] - streams["true_tip"].values[-1]) * 1e3).round(2).tolist()


def _later(episode: Episode, name: str) -> dict[str, Stream]:
    streams = episode.streams
    return {phase: streams[start + name] for start, phase in LATER_PHASES.items() if start + name in streams}


def _throughout(episode: Episode, name: str) -> Stream:
    parts = [episode.streams[name], *_later(episode, name).values()]
    if len(parts) == 1:
        return parts[0]
    time = np.maximum.accumulate(np.concatenate([one.time for one in parts]))
    return Stream(time, np.concatenate([one.values for one in parts]))


def _every(values: Array, points: int) -> Array:
    return values[:: len(values) // points + 1]


def _curves(stream: Stream, names: Iterable[str]) -> dict[str, Curve]:
    channels = stream.values.reshape(len(stream.time), -1).T
    return {name: Curve(stream.time, one).thinned(MAX_CURVE_POINTS) for name, one in zip(names, channels, strict=False)}


def _yaw(episode: Episode, name: str) -> Curve:
    stream = _throughout(episode, name)
    return Curve(stream.time, np.degrees(np.unwrap(Pose.from_vector(stream.values[:, :7]).yaw())))


def _regime_changes(feel: Feel) -> Curve:
    """Where each regime begins. In a long recording, a step shows the commonest regime within it."""
    length = len(feel.regimes) // MAX_REGIME_STEPS + 1
    steps = np.pad(feel.regimes, (0, -len(feel.regimes) % length), "edge").reshape(-1, length)
    commonest = (steps[..., None] == np.arange(len(REGIMES))).sum(axis=1).argmax(axis=1)
    changes = np.flatnonzero(np.diff(commonest, prepend=-1))
    edges = np.r_[feel.time[changes * length] - feel.period / 2, feel.time[-1] + feel.period / 2]
    return Curve(edges, commonest[changes])
