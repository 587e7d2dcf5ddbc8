"""Faults of a recording that would mislead a prompt or spoil training."""

import numpy as np

from deftouch.contact.feel import Feel
from deftouch.contact.regimes import CONTACT_FORCE
from deftouch.contact.resampling import typical_step
from deftouch.core.arrays import Array, norm, run_edges
from deftouch.core.episode import Episode, Stream
from deftouch.core.rotations import matrix_of

AXES = ("fx", "fy", "fz", "tx", "ty", "tz")
GAP_STEPS, GAP_TIME = 5, 0.02
FLAT_SAMPLES, SATURATED_TIME, FROZEN_TIME = 4, 0.02, 0.5
LEAST_RANGE = (5.0, 0.2)
"""No sensor saturates below this force [N] or torque [N m]."""
NOTABLE_WEIGHT = 1.0
IDLE_TIME, IDLE_TRAVEL, JUMP = 1.0, 0.003, 0.01
WEIGHING_SAMPLES, LEAST_TILT, WEIGHT_FIT = 2000, 0.1, 0.8


def health_warnings(recording: Episode, feel: Feel) -> list[str]:
    wrench = recording.streams["wrench"]
    return [
        *_gaps(wrench.time),
        *_flat_axes(wrench),
        *_stuck(recording.position),
        *_offsets(recording, feel),
        *_idle_start(recording, feel),
    ]


def _gaps(time: Array) -> list[str]:
    steps, usual = np.diff(time), typical_step(time)
    gaps = np.flatnonzero(steps > max(GAP_STEPS * usual, GAP_TIME))
    if not len(gaps):
        return []
    worst = gaps[steps[gaps].argmax()]
    return [
        f"Gaps: {len(gaps)} in the force. The longest is {steps[worst]:.3g} s at {time[worst]:.2f} s; samples are "
        f"usually {usual * 1e3:.3g} ms apart."
    ]


def _flat_axes(wrench: Stream) -> list[str]:
    """A real reading is never the same for long: at its extreme it has saturated, and elsewhere it has frozen."""
    warnings, time = [], wrench.time
    if len(time) <= FLAT_SAMPLES:
        return []
    # A reader fills an absent torque, and the other axes of a load cell, with zeros.
    is_zero = np.array([not (values[0] or values.any()) for values in wrench.values.T]).reshape(2, 3)
    for index, (axis, values) in enumerate(zip(AXES, wrench.values.T, strict=True)):
        same = values[1:] == values[:-1]
        if same.all():
            if values[0] or is_zero[index // 3].sum() == 1 or (axis == "fz" and is_zero[0].all()):
                warnings.append(f"Frozen channel: {axis} reads {values[0]:g} throughout.")
            continue
        starts, stops = run_edges(same).T
        # A slow sensor that is logged fast repeats every reading a few times.
        usual = np.median(stops - starts + 1) if 2 * len(starts) > len(same) - same.sum() > 20 else 1
        long = stops - starts + 1 >= FLAT_SAMPLES * usual
        if not long.any():
            continue
        starts, lasting, levels = starts[long], (time[stops] - time[starts])[long], values[starts[long]]
        at_limit = np.isin(levels, (values.min(), values.max())) & (np.abs(levels) >= LEAST_RANGE[index // 3])
        if lasting[at_limit].sum() >= SATURATED_TIME:
            first = at_limit.argmax()
            warnings.append(
                f"Saturation: {axis} is at its extreme, {levels[first]:g}, for {lasting[at_limit].sum():.2f} s, from "
                f"{time[starts[first]]:.2f} s. The true load was probably higher."
            )
        is_ideal = (levels == 0) & (values[0] == 0 or values[-1] == 0)  # A simulator reads nothing in free space.
        if (frozen := lasting * ~(at_limit | is_ideal)).max() >= FROZEN_TIME and not _is_coarse(values):
            at = frozen.argmax()
            warnings.append(
                f"Frozen channel: {axis} reads {levels[at]:g} for {frozen[at]:.2f} s from {time[starts[at]]:.2f} s."
            )
    return warnings


def _is_coarse(values: Array) -> bool:
    """Whether it mostly changes by its least step, and so may hold a value for long."""
    steps = np.abs(np.diff(values))
    return bool(np.percentile(steps[steps > 0], 25) < 1.5 * steps[steps > 0].min())


def _stuck(position: Stream | None) -> list[str]:
    if position is None:
        return []
    moved = (position.values[1:] != position.values[:-1]).any(axis=1)
    if len(moved) - moved.sum() < FLAT_SAMPLES:
        return []
    moves = np.flatnonzero(moved)
    long = np.flatnonzero(np.diff(moves) > FLAT_SAMPLES)
    starts, stops = moves[long] + 1, moves[long + 1]
    jumps = norm(position.values[stops + 1] - position.values[stops]) > JUMP
    waits = (position.time[stops] - position.time[starts]) * jumps
    if waits.max(initial=0.0) < FROZEN_TIME:
        return []
    return [
        f"Frozen channel: the position stands for {waits.max():.2f} s from "
        f"{position.time[starts[waits.argmax()]]:.2f} s, and then jumps."
    ]


def _offsets(recording: Episode, feel: Feel) -> list[str]:
    if not recording.is_native and (weight := _turning_weight(recording)) > NOTABLE_WEIGHT:
        return [f"Uncompensated weight: the force follows the tool's tilt as a weight of {weight:.1f} N would."]
    warnings = []
    if feel.unclear:
        taken = "contact" if feel.offset is None else "an offset"
        warnings.append(
            f"Uncompensated weight, bias or contact: a steady {feel.unclear:.1f} N counts as {taken} here. Say "
            'which in a mapping file (--mapping), with first_load = "offset" or first_load = "contact".'
        )
    elif feel.offset is not None and norm(feel.offset) > NOTABLE_WEIGHT:
        warnings.append(
            f"Uncompensated weight or bias: it reads {norm(feel.offset):.1f} N at rest, which is not contact."
        )
    if feel.drift:
        warnings.append(
            f"Drift: the resting force moves by {feel.drift:.1f} N from start to end, unless that is contact."
        )
    return warnings


def _turning_weight(recording: Episode) -> float:
    """The size of a force that is fixed in the world and explains the readings as the tool tilts, or zero."""
    if "pose" not in recording.streams:
        return 0.0
    wrench = recording.streams["wrench"]
    some = slice(None, None, len(wrench.time) // WEIGHING_SAMPLES + 1)
    to_tool = matrix_of(recording.streams["pose"].held_at(wrench.time[some])[:, 3:]).swapaxes(1, 2)
    force, free = wrench.values[some, :3], np.ones(len(to_tool), bool)
    for _ in range(4):  # Each round keeps the half that fits best, which leaves the contact out.
        tilts, change = to_tool - to_tool[free].mean(axis=0), force - force[free].mean(axis=0)
        if tilts[free].std() < LEAST_TILT / 3:
            return 0.0
        weight = np.linalg.lstsq(tilts[free].reshape(-1, 3), change[free].ravel(), rcond=0.1)[0]
        unexplained = ((change - tilts @ weight) ** 2).sum(axis=1)
        fits = unexplained[free].sum() < (1 - WEIGHT_FIT) * (change[free] ** 2).sum()
        free = unexplained <= np.median(unexplained)
    return float(norm(weight)) if fits else 0.0


def _idle_start(recording: Episode, feel: Feel) -> list[str]:
    busy, position = norm(feel.force) >= CONTACT_FORCE, recording.position
    if position is not None:
        busy |= norm(position.held_at(feel.time) - position.values[0]) > IDLE_TRAVEL
    idle = int(busy.argmax()) * feel.period
    if idle < IDLE_TIME * (1 if position is not None else 3):
        return []
    return [f"Idle start: {'nothing is felt' if position is None else 'the tool is still and free'} for {idle:.1f} s."]
