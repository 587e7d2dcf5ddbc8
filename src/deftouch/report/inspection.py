"""The page that `deftouch inspect` writes."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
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
from deftouch.report.page import write_page

MAX_PLOTTED, MAX_LISTED = 60, 1000
POINTS, PEAK_POINTS = 200_000, 120_000
"""On the whole page, at 11 bytes each. Plotly itself takes 5 MB."""
MAX_CURVE_POINTS, MAX_PATH_POINTS, MAX_REGIME_STEPS = 16_000, 4000, 4000
MAX_TEXT = 400
LATER_PHASES = {"probe_": "closing probe", "retreat_": "way out"}
"""By the start of their streams' names. A trial may still fail in these."""


@dataclass(frozen=True)
class Plotted:
    """All that the page needs of one episode."""

    panels: dict[str, dict[str, Curve]]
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


class InspectionPage:
    """Plots the first episodes, and lets later failures take the place of successes."""

    def __init__(self) -> None:
        self._plotted: dict[int, Plotted] = {}
        self._dispensable: list[int] = []

    def add(self, number: int, episode: Episode, feel: Feel, *, failed: bool) -> None:
        if len(self._plotted) == MAX_PLOTTED:
            if not failed or len(self._dispensable) <= MAX_PLOTTED // 4:
                return
            del self._plotted[self._dispensable.pop()]
        self._plotted[number] = _plotted(episode, feel)
        self._dispensable += [] if failed else [number]

    def write(self, path: Path, summary: dict[str, Any]) -> None:
        curves = sum(len(one.onset) + sum(map(len, one.panels.values())) + 3 for one in self._plotted.values())
        points, peaks = POINTS // curves, PEAK_POINTS // len(self._plotted)
        listed = {at: row for at, row in enumerate(summary["episodes"]) if at < MAX_LISTED or at in self._plotted}
        names = dict(zip(listed, _shortened([row["name"] for row in listed.values()]), strict=True))
        data = {
            number: _packed(one, points, peaks)
            | {"name": names[number]}
            | {"events": listed[number].get("guard_events", [])[-100:]}
            for number, one in self._plotted.items()
        }
        write_page(
            "inspection.html",
            path,
            summary=summary,
            listed=listed,
            names=names,
            evidence={number: one.evidence for number, one in self._plotted.items()},
            data=data,
            regimes=REGIMES,
            longest=MAX_TEXT,
        )


def _shortened(names: list[str]) -> list[str]:
    """Without the folders that all share."""
    paths = [Path(name) for name in names]
    shared = next((one for one in paths[0].parents if all(one in path.parents for path in paths)), None)
    return [str(path.relative_to(shared) if shared else path)[-MAX_TEXT:] for path in paths]


def _plotted(episode: Episode, feel: Feel) -> Plotted:
    wrench, streams = _throughout(episode, "wrench"), episode.streams
    with ThreadPoolExecutor(1) as pool:  # Each takes about as long, on a long log.
        thinning = pool.submit(_curves, wrench, AXES)
        magnitude = Curve(wrench.time, norm(wrench.values[:, :3])).thinned(MAX_CURVE_POINTS, PEAK_POINTS)
    axes = thinning.result()
    panels = {"Force [N]": {"magnitude": magnitude} | {name: axes[name] for name in AXES[:3]}}
    if any(axes[name].values.any() for name in AXES[3:]):
        panels["Torque [N m]"] = {name: axes[name] for name in AXES[3:]}
    path, mouth = {}, None
    if (position := episode.position) is not None:
        origin = np.zeros(3) if episode.is_native else position.values[0]
        panel = panels["Position [mm]" if episode.is_native else "Travel [mm]"] = {}
        for prefix, source in (("", "pose" if "pose" in streams else "position"), ("commanded ", "command")):
            if source in streams:
                for (name, curve), zero in zip(
                    _curves(_throughout(episode, source), "xyz").items(), origin, strict=True
                ):
                    panel[prefix + name] = Curve(curve.time, (curve.values - zero) * 1e3)
                path[prefix.strip() or "measured"] = (
                    _every(streams[source].values, MAX_PATH_POINTS)[:, :3] - origin
                ) * 1e3
        if "true_tip" in streams and "opening" not in streams:  # A gripper may have let go of the part.
            mouth = ((position.values[-1] - streams["true_tip"].values[-1]) * 1e3).round(2).tolist()
    if episode.is_native and {"pose", "command"} <= streams.keys():
        panels["Turn [degrees]"] = {"yaw": _yaw(episode, "pose"), "commanded yaw": _yaw(episode, "command")}
    if "context" in streams:
        panels["Inferred context"] = _curves(streams["context"], [name.replace("_", " ") for name in CONTEXT_NAMES])
        panels["Inferred context"] |= _curves(streams["seated"], ["seated"]) if "seated" in streams else {}
    time, features = feel.onset_features()
    onset = {name: Curve(time, values) for name, values in features.items()}
    phases = [(name, float(one.time[0]), float(one.time[-1])) for name, one in _later(episode, "wrench").items()]
    onset_time = float(feel.time[feel.onset or 0])
    return Plotted(panels, _regime_changes(feel), path, onset, onset_time, phases, mouth, evidence_of(episode))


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


def _packed(plotted: Plotted, points: int, peaks: int) -> dict[str, Any]:
    every = partial(_every, points=points)
    edges, regimes = plotted.regimes
    return {
        "panels": [
            (
                title,
                [(name, one.thinned(points, peaks * (name == "magnitude")).packed()) for name, one in curves.items()],
            )
            for title, curves in plotted.panels.items()
        ],
        "regimes": {"edges": np.r_[every(edges[:-1]), edges[-1]].round(3).tolist(), "values": every(regimes).tolist()},
        "path": [(name, every(values).T.astype(float).round(2).tolist()) for name, values in plotted.path.items()],
        "onset": {name: Curve(*map(every, curve)).packed() for name, curve in plotted.onset.items()},
        "onsetTime": plotted.onset_time,
        "phases": plotted.phases,
        "mouth": plotted.mouth,
    }
