"""Fit the simulator to a robot's logs, which is the Real2Sim step that CoRMA leaves open."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.contact.offset import resting_offset
from deftouch.contact.placing import Encounter, find_encounter, find_frames, in_frames
from deftouch.contact.resampling import as_observed, even_clock, interpolated_poses
from deftouch.control.admittance import INERTIA_TIME
from deftouch.control.identification import CONTACT_FORCE, Fitted, identify
from deftouch.core.arrays import Array
from deftouch.core.control_spec import Gains
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.progress import Progress, silent
from deftouch.core.wrench import rotate_wrench
from deftouch.data.calibration import BOUNDS, SOFT_TASKS, Range, Ranges, calibration_text
from deftouch.data.mapping import MappingSource
from deftouch.data.read import Recordings, Sources
from deftouch.data.staging import replace_text
from deftouch.evaluation.replay import compare_forces
from deftouch.report import plots
from deftouch.report.page import require_replaceable, write_page
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.catalog import make_task

MAX_LOGS, SHOWN_LOGS = 100, 6
LEAST_DURATION, MAX_DURATION = 0.5, 600.0
SHARES = {"friction": 0.25, "stiffness_scale": 0.25, "sensor_noise_n": 0.5}
LATENCY_SPREAD_MS = 25.0
"""How far each range reaches on either side of what was measured."""
MISSING = {
    "latency_ms": "The latency needs free motion, and commands: name them in a mapping file, as command_position.",
    "friction": "The friction needs the tool to slide over a level face while it presses.",
    "sensor_noise_n": "The noise needs moments out of contact.",
}


def calibrate(
    logs: Sources,
    task: str | Path,
    out: str | Path,
    *,
    rate: float | None = None,
    mapping: MappingSource = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write ranges for `train_assembly` to the new file `out`, and a page beside it of real against simulated force."""
    path, chosen = Path(out), make_task(task)
    page = path.with_name(f"{path.name.removesuffix('.toml')}.html")
    if path.exists():
        raise DeftouchError(f"{path} exists. Choose a new file.")
    require_replaceable(page)
    episodes, notes = _usable(Recordings(logs, rate, mapping), chosen, progress)
    progress("fitting", 0, 2)
    fitted = identify(episodes, chosen.control.gains)
    measured = _measured(fitted)
    notes += [f"{why} The task's own range stays." for name, why in MISSING.items() if measured[name] is None]
    if measured["latency_ms"] is None and measured["friction"] is None:
        raise DeftouchError(f"These logs show too little. {MISSING['latency_ms']} {MISSING['friction']}")
    progress("fitting", 1, 2, "replaying")
    shown = [one for one in episodes if "command" in one.streams][:SHOWN_LOGS]
    forces = compare_forces(chosen, shown, fitted) if shown else []
    errors = {name: _typical_error(forces, name) for name in ("usual", "calibrated")}
    ranges = _ranges(measured)
    summary = {"task": chosen.name, "episodes": len(episodes)} | measured | {"ranges": ranges.as_table()}
    summary |= {"force_error_n": errors, "notes": notes, "out": str(path), "report": str(page)}
    write_page("calibration.html", page, summary=summary, figures=[plots.real_against_simulated(one) for one in forces])
    replace_text(path, calibration_text(chosen.name, measured, ranges))
    progress("fitting", 2, 2)
    return summary


def _typical_error(forces: list[dict[str, Array]], rig: str) -> float | None:
    """The median while the real tool touches. A mean would be that of the replays that missed their hole."""
    errors = [np.abs(one[rig] - one["real"])[one["real"] > CONTACT_FORCE] for one in forces]
    return float(np.median(np.concatenate(errors))) if sum(map(len, errors)) else None


def _usable(recordings: Recordings, task: Task, progress: Progress) -> tuple[list[Episode], list[str]]:
    """Tared, and in the target's frame. The task takes on the gains that the logs say they were made with."""
    every = list(islice(recordings.each(progress, "reading", cameras=False), MAX_LOGS + 1))
    notes = [f"The first {MAX_LOGS} episodes are used."] * (len(every) > MAX_LOGS)
    wanted = ("pose", "wrench", "command", "setpoint", "goal")
    episodes = [
        replace(one, streams={name: one.streams[name] for name in wanted if name in one.streams})
        for one in every[:MAX_LOGS]
        if all(
            name in one.streams and LEAST_DURATION <= one.streams[name].duration <= MAX_DURATION for name in wanted[:2]
        )
    ]
    episodes = [one for one in episodes if all(np.isfinite(stream.values).all() for stream in one.streams.values())]
    if not episodes:
        raise DeftouchError(
            f"Calibrating needs logs of {LEAST_DURATION:g} to {MAX_DURATION:g} s with the tool's pose and its force, "
            "and commands for the latency. `deftouch run` writes such logs."
        )
    if left_out := len(every[:MAX_LOGS]) - len(episodes):
        notes.append(f"{left_out} episodes lack a sound pose, or are too short or too long, and are left out.")
    if others := {one.labels["task"] for one in episodes if one.is_native} - {task.name}:
        if (others | {task.name}) & SOFT_TASKS:
            raise DeftouchError(
                f"These are logs of {' and '.join(sorted(others))}, and not of {task.name}. Change --task."
            )
        notes.append(f"Some logs are of {' and '.join(sorted(others))}, whose friction may not be that of {task.name}.")
    stated = {Gains(**one.labels["gains"]) for one in episodes if "gains" in one.labels}
    if len(stated) > 1:
        raise DeftouchError("These logs were made with different gains. Calibrate on those of one policy.")
    task.control = replace(task.control, gains=stated.pop() if stated else task.control.gains)
    if foreign := [one for one in episodes if not one.is_native]:
        gains = task.control.gains
        notes.append(f"Logs from other software are taken to have {gains.stiffness:g} N/m and {gains.damping:g} N s/m.")
        episodes = [one for one in episodes if one.is_native] + _brought_home(foreign, task)
    return episodes, notes


def _brought_home(logs: list[Episode], task: Task) -> list[Episode]:
    period, encounters, offsets = task.control.period, list[Encounter](), []
    for log in logs:
        wrench = log.streams["wrench"]
        clock = even_clock(wrench.time[0], wrench.time[-1], period)
        frames = as_observed(wrench, clock, period)
        offsets.append(np.zeros(6) if (offset := resting_offset(log, frames, period)) is None else offset)
        poses = Pose.from_vector(interpolated_poses(log.streams["pose"], clock))
        encounters += filter(None, [find_encounter(poses, (frames - offsets[-1])[:, :3], period)])
    if not encounters:
        raise DeftouchError("These logs show no contact, so there is no telling where the work was.")
    target, tool = find_frames(encounters, "wipe" if task.name == "wipe" else "plug")

    def moved(name: str, stream: Stream, offset: Array) -> Stream:
        if name == "wrench":
            return Stream(stream.time, rotate_wrench(tool.T, stream.values - offset))
        return Stream(stream.time, in_frames(stream.values, target, tool))

    return [
        Episode({name: moved(name, stream, offset) for name, stream in log.streams.items()})
        for log, offset in zip(logs, offsets, strict=True)
    ]


def _measured(fitted: Fitted) -> dict[str, float | None]:
    scaled = {
        "latency_ms": (fitted.latency, 1e3),
        "software_latency_ms": (fitted.software_latency, 1e3),
        "friction": (fitted.friction, 1.0),
        "stiffness_scale": (fitted.gain_scale, 1.0),
        "compliance_mm_per_n": (fitted.stiffness and 1 / fitted.stiffness, 1e3),
        "sensor_noise_n": (fitted.noise, 1.0),
    }
    return {name: None if value is None else float(f"{value * scale:.3g}") for name, (value, scale) in scaled.items()}


def _ranges(measured: dict[str, Any]) -> Ranges:
    def around(name: str, middle: float, reach: float) -> Range:
        low, high = np.clip([middle - reach, middle + reach], *BOUNDS[name]).round(3).tolist()
        return low, high

    ranges = {
        name: around(name, measured[name], share * measured[name])
        for name, share in SHARES.items()
        if measured[name] is not None
    }
    if measured["latency_ms"] is not None:
        # The training rig has no admittance, so its delay stands for that one's lag as well.
        whole = measured["latency_ms"] + measured["software_latency_ms"] + INERTIA_TIME * 1e3
        ranges["latency_ms"] = around("latency_ms", whole, LATENCY_SPREAD_MS)
    return Ranges(**ranges)
