"""A delimited force log as an episode: SI units, a clock that starts at 0, and notes on all that was assumed."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError
from deftouch.data.columns import Column, find_columns, parse_name, quoted
from deftouch.data.delimited import Cells, DelimitedLog, open_log
from deftouch.data.units import UNITS, find_unit

# What a column without a unit must keep to, to be believed in SI. A clock in ms at up to 2 kHz steps by
# more, and a spreadsheet's clock in days at 1 Hz or faster steps by less.
_PLAUSIBLE_STEP_S = (1.5e-5, 0.5)
_PLAUSIBLE_STAMP_S = 1e11
_PLAUSIBLE_POSITION_M = 10.0
_QUATERNION_NORM_TOLERANCE = 0.02
_TIME_OF_DAY = r"\d\d:\d\d:\d\d([.,]\d{1,9})?"
_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)"


def read_force_log(path: Path) -> Episode:
    log = open_log(path, parse_name)
    try:
        found = find_columns(log.names)
    except DeftouchError as error:
        raise DeftouchError(f"Line {log.header_line}: {error}") from None
    used = [column for columns in found.values() for column in columns]
    clock = found["time"][0]
    cells = log.cells(clock.index, [column.index for column in used if column is not clock])
    dated = ":" in cells.columns[clock.index][0].as_py()
    numeric = [column.index for column in used if not (dated and column is clock)]
    numbers = dict(zip(numeric, cells.numbers(numeric), strict=True))

    notes, values = [], {}
    for quantity, columns in found.items():
        if quantity == "time" and dated:
            values[quantity] = _seconds_from_dates(cells, clock)
            notes.append(f"Read the time from the dates in {clock.name!r}.")
        elif quantity == "quaternion":
            values[quantity] = _unit_quaternions(cells, columns, np.stack([numbers[c.index] for c in columns], axis=1))
            notes.append(f"Read the orientation from {quoted(columns)}, as w, x, y, z.")
        else:
            units = _units(columns, log)
            sizes = [UNITS[quantity][unit] for unit in units]
            if quantity == "time":
                values[quantity] = _elapsed(cells, clock, numbers[clock.index]) * sizes[0]
            else:
                values[quantity] = np.stack([numbers[column.index] for column in columns]).T
                values[quantity] *= sizes
            stated = all(column.unit for column in columns)
            how = f"in {', '.join(dict.fromkeys(units))}" if stated else f"assuming {units[0]} where no unit is given"
            notes.append(f"Read the {quantity} from {quoted(columns)}, {how}.")
    if "position" in found:
        _check_position(cells, found["position"], values["position"])
    streams = _streams(values, notes)
    if ignored := [name for index, name in enumerate(log.names) if name and index not in cells.columns]:
        notes.append(f"Left out {', '.join(map(repr, ignored[:8]))}{' and others' if ignored[8:] else ''}.")
    return Episode(streams, {"source": path.name, "wrench_frame": "unknown", "notes": notes})


def _streams(values: dict[str, Array], notes: list[str]) -> dict[str, Stream]:
    time, force = values["time"], values["force"]
    if "torque" not in values:
        notes.append("There are no torque columns, so the torque is zero.")
    streams = {"wrench": Stream(time, np.hstack([force, values.get("torque", np.zeros_like(force))]))}
    if "position" in values:
        streams["position"] = Stream(time, values["position"])
        if "quaternion" in values:
            streams["pose"] = Stream(time, np.hstack([values["position"], values["quaternion"]]))
        else:
            notes.append("The orientation is left out, as no columns named like qw, qx, qy, qz give its order.")
    return streams


def _units(columns: list[Column], log: DelimitedLog) -> list[str]:
    quantity = columns[0].quantity
    si, *others = UNITS[quantity]
    units = []
    for column in columns:
        if not (unit := find_unit(quantity, column.unit or si)):
            raise DeftouchError(
                f"Line {log.header_line}: column {column.name!r} has the unknown {quantity} unit {column.unit!r}. "
                f"Use one of: {', '.join(UNITS[quantity])}."
            )
        units.append(unit)
    if bare := [column for column in columns if not column.unit]:
        hints = [(log.header_line, unit) for unit in units] + _units_mentioned(quantity, log.remarks)
        for line, unit in hints:
            if unit in others:
                raise DeftouchError(
                    f"Line {line} mentions {unit}, but column {bare[0].name!r} has no unit. Give each {quantity} "
                    f"column its own, as in '{bare[0].name} [{unit}]' or '{bare[0].name} [{si}]'."
                )
    return units


def _units_mentioned(quantity: str, remarks: dict[int, str]) -> list[tuple[int, str]]:
    """Units that a title states, as in `forces in kN`, but not the mm of `8 mm peg` or an ordinary word."""
    return [
        (line, unit)
        for line, text in remarks.items()
        for amount, word in re.findall(r"([0-9][ -]?)?([^\W\d]+(?:-[^\W\d]+)?)", text)
        if not amount and word.lower() not in ("in", "us", "min", "ft") and (unit := find_unit(quantity, word))
    ]


def _elapsed(cells: Cells, clock: Column, stamps: Array) -> Array:
    """Time since the first row, in the column's own unit."""
    if stamps[0] > 2**53 and not cells.first_match([clock.index], r"^\d{1,18}$|^[1-8]\d{18}$", matching=False):
        stamps = cells.columns[clock.index].cast(pa.int64()).to_numpy()  # A float rounds Unix nanoseconds.
    steps = _forward_steps(cells, clock, stamps)
    if not clock.unit and len(steps):
        step, (shortest, longest) = float(np.median(steps)), _PLAUSIBLE_STEP_S
        if not shortest <= step < longest or stamps[0] > _PLAUSIBLE_STAMP_S:
            likely = "ns" if step >= 1e5 else "us" if step >= 200 else "ms"
            raise cells.error(
                0,
                clock.index,
                f"and advances by {step:g} a row, which is unlikely to be seconds. Write its unit in the header, as "
                f"in '{clock.name} [{likely}]', or '{clock.name} [s]' if it is seconds."
                + (" If it is a spreadsheet's days, convert it to seconds." if step < shortest else ""),
            )
    return (stamps - stamps[0]).astype(float)


def _seconds_from_dates(cells: Cells, clock: Column) -> Array:
    text = cells.columns[clock.index]
    first = text[0].as_py()
    has_date, has_zone = first[4:5] == "-", bool(re.search(f"{_ZONE}$", first))
    pattern = r"^" + r"\d{4}-\d\d-\d\d[T ]" * has_date + _TIME_OF_DAY + _ZONE * has_zone + "$"
    fix = "Write every stamp like 2025-03-14T09:26:53.589, all with a time zone or all without, or in seconds."
    if cell := cells.first_match([clock.index], pattern, matching=False):
        raise cells.error(*cell, f"which is not a time in the expected form. {fix}")
    if not has_date:
        text = pc.binary_join_element_wise("1970-01-01", text, "T")
    try:
        dates = pc.replace_substring(text, ",", ".").cast(pa.timestamp("ns", "UTC" if has_zone else None))
    except pa.ArrowInvalid as error:  # A date that does not exist; Arrow's message quotes it.
        raise DeftouchError(f"Column {clock.name!r} holds an impossible date. {error} {fix}") from None
    nanoseconds = dates.cast(pa.int64()).to_numpy()
    _forward_steps(cells, clock, nanoseconds)
    return (nanoseconds - nanoseconds[0]) / 1e9


def _forward_steps(cells: Cells, clock: Column, stamps: Array) -> Array:
    """The steps by which the clock advances. It may pause, but not go back or stand still throughout."""
    steps = np.diff(stamps)
    if (back := np.flatnonzero(steps < 0)).size:
        raise cells.error(
            back[0] + 1, clock.index, "which is earlier than the row above. Sort the rows by time, or split the log."
        )
    if steps.size and not steps.any():
        raise cells.error(0, clock.index, "as does every other row. Save the time with more digits.")
    return steps[steps > 0]


def _check_position(cells: Cells, columns: list[Column], position: Array) -> None:
    for column, values in zip(columns, position.T, strict=True):
        if not column.unit and (far := np.flatnonzero(np.abs(values) > _PLAUSIBLE_POSITION_M)).size:
            raise cells.error(
                far[0],
                column.index,
                f"which is unlikely to be metres. Write each position column's unit in the header, as in "
                f"'{column.name} [mm]', or '{column.name} [m]' if it is metres.",
            )


def _unit_quaternions(cells: Cells, columns: list[Column], wxyz: Array) -> Array:
    length = norm(wxyz)
    if (wrong := np.flatnonzero(np.abs(length - 1) > _QUATERNION_NORM_TOLERANCE)).size:
        raise DeftouchError(
            f"Line {cells.lines[wrong[0]]}: the quaternion in {quoted(columns)} has length {length[wrong[0]]:.3g}, "
            "not 1. Correct the row, or delete the row or these columns."
        )
    return wxyz / length[:, None]
