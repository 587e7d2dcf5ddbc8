"""When each row was recorded: which column is the clock, and what its unit is."""

import re
from dataclasses import dataclass, replace

import numpy as np

from deftouch.contact.resampling import typical_step
from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.data.axis_sets import Columns, least
from deftouch.data.mapping import Mapping, advice, line
from deftouch.data.names import Column, words_of
from deftouch.data.preamble import require_unmentioned
from deftouch.data.selection import select
from deftouch.data.stamps import read_stamps
from deftouch.data.table import Rows, Table
from deftouch.data.units import UNITS, find_unit

# What a clock without a unit must step by, to be believed in seconds. One in ms at up to 2 kHz steps by
# more, and a spreadsheet's clock in days at 1 Hz or faster steps by less.
PLAUSIBLE_STEP_S = (1.5e-5, 0.5)
SURELY_NANOSECONDS = 5e5
"""In microseconds, this step would be slower than any force sensor."""
UNIX_SECONDS = (1e9, 4e9)
DISORDER = 0.25
_SAMPLED_ROWS = 100_000


@dataclass(frozen=True)
class Clock:
    origin_ns: int
    elapsed: Array
    """For each row [s], or NaN."""
    note: str
    name: str = ""
    warnings: tuple[str, ...] = ()


def likely_clocks(clocks: Columns) -> Columns:
    """A plain `time` wins over a `cycle_time`, a `date` and a temperature `T`."""

    def doubt(column: Column) -> tuple[bool, ...]:
        unknown_unit = bool(column.unit) and not find_unit("time", column.unit)
        words = words_of(column.name)
        return unknown_unit, words == ["date"], bool(column.owner), "header" in words, column.name[:2].strip() == "T"

    return least([column for column in clocks if not _is_fraction(column, clocks)], doubt)


def _fraction_by_name(clock: Column, names: list[str]) -> int | None:
    """The column of nanoseconds or microseconds that goes with one of whole seconds."""
    if match := re.fullmatch(r"(|.*[\W_])secs?", clock.name, re.IGNORECASE):
        pattern = re.compile(re.escape(match[1]) + "(n|nano|u)secs?", re.IGNORECASE)
        return next((index for index, name in enumerate(names) if pattern.fullmatch(name)), None)
    return None


def fraction_column(clock: Column, table: Table, mapping: Mapping) -> int | None:
    """A mapping that gives two columns gives seconds and nanoseconds."""
    is_pair = isinstance(mapping.time, list) and len(mapping.time) == 2
    return select(mapping.time, table.names)[-1] if is_pair else _fraction_by_name(clock, table.names)


def read_clock(
    candidates: Columns, table: Table, rows: Rows, count: int, mapping: Mapping, counter: Array | None
) -> Clock:
    """The clock on which the candidates agree. The rate stands in for one that is absent, unusable or coarse."""
    clocks, errors = [], []
    for column in candidates:
        try:
            clocks.append(_clock_of(column, table, rows, mapping))
        except DeftouchError as error:
            errors.append(error)
    spans = [float(np.nanmax(clock.elapsed) - np.nanmin(clock.elapsed)) for clock in clocks if len(clocks) > 1]
    if spans and not np.allclose(spans, spans[0], rtol=0.02, atol=0.02):
        options = advice(*(line("time", clock.name) for clock in clocks))
        raise DeftouchError(f"There is more than one time column, and they disagree. Say which to use {options}.")
    if clocks and not _is_coarse(clocks[0]):
        unused = f" The rate of {mapping.rate_hz:g} Hz is not needed." if mapping.rate_hz else ""
        return replace(clocks[0], note=clocks[0].note + unused)
    if clocks and not mapping.rate_hz:
        warning = f"Most rows repeat the time in {clocks[0].name!r}, which is too coarse to space them. Give --rate."
        return replace(clocks[0], warnings=(warning,))
    if mapping.rate_hz:
        return _nominal(count, mapping.rate_hz, counter)
    if errors:
        raise errors[0]
    raise DeftouchError(
        "It has no time column. Give its rate, as in --rate 500, or name the column "
        f"{advice(line('time', 'clock'), line('rate_hz', 500))}."
    )


def _clock_of(column: Column, table: Table, rows: Rows, mapping: Mapping) -> Clock:
    origin, elapsed, unit = read_stamps(column, rows)
    if (fraction := fraction_column(column, table, mapping)) is not None:
        parts = 1e6 if "usec" in table.names[fraction].lower() else 1e9
        elapsed, unit = elapsed + rows.whole_numbers(fraction) / parts, "s"
    steps = np.diff(elapsed[:_SAMPLED_ROWS])
    if min((steps < 0).sum(), (steps > 0).sum()) > max(len(steps) * DISORDER, 3):
        raise DeftouchError(
            f"Column {column.name!r} goes back about as often as forward. Sort the rows by time or, if it is no clock, "
            "give --rate."
        )
    step, how = typical_step(elapsed), "as dates" if unit == "ns" else ""
    if not step and np.isfinite(elapsed).sum() > 1:
        raise DeftouchError(
            f"Column {column.name!r} holds the same time in every row. Save it with more digits, or give --rate."
        )
    if not unit and not (unit := mapping.time_unit or find_unit("time", column.unit) or ""):
        if column.unit:
            options = advice(*(line("time_unit", name) for name in UNITS["time"]))
            raise DeftouchError(f"Column {column.name!r} has the unknown time unit {column.unit!r}. Give it {options}.")
        middle = origin + float(np.nan_to_num(elapsed[len(elapsed) // 2]))
        unit, how = _unit_from_values(column, middle, step, mapping.rate_hz)
        if how.startswith("assuming") and middle < UNIX_SECONDS[0]:
            require_unmentioned("time", "time_unit", column.name, [], table.remarks)
    size = UNITS["time"][unit]
    origin_ns = int(origin) * round(size * 1e9) + round(origin % 1 * size * 1e9)
    note = f"Read the time from {column.name!r}, {how or f'in {unit}'}."
    return Clock(origin_ns, elapsed if size == 1 else elapsed / (1 / size), note, column.name)


def _unit_from_values(column: Column, first: float, step: float, rate: float | None) -> tuple[str, str]:
    sizes = {unit: size for unit, size in UNITS["time"].items() if size <= 1}
    for unit, size in sizes.items():
        if UNIX_SECONDS[0] <= first * size < UNIX_SECONDS[1] and step * size < PLAUSIBLE_STEP_S[1] * 4:
            return unit, f"in {unit}, as its Unix time shows"
        if rate and 0.7 < step * size * rate < 1.4:
            return unit, f"in {unit}, as the rate shows"
    if not step or (PLAUSIBLE_STEP_S[0] <= step < PLAUSIBLE_STEP_S[1] and first < UNIX_SECONDS[1]):
        return "s", "assuming s where no unit is given"
    if step >= SURELY_NANOSECONDS:
        return "ns", "in ns, as the size of its steps shows"
    likely = "ns" if step >= 1e5 else "us" if step >= 200 else "ms"
    raise DeftouchError(
        f"Column {column.name!r} advances by {step:g} a row, which is unlikely to be seconds. Give its unit in the "
        f"header, as in '{column.name} [{likely}]', or {advice(line('time_unit', likely), line('time_unit', 's'))}."
        + (" If it is a spreadsheet's days, convert it to seconds." if step < PLAUSIBLE_STEP_S[0] else "")
    )


def _nominal(count: int, rate: float, counter: Array | None) -> Clock:
    clock = Clock(0, np.arange(count) / rate, f"Took the rows to be evenly spaced, at {rate:g} Hz.")
    if counter is None or not np.isfinite(counter).all() or typical_step(counter) != 1:
        return clock
    steps = np.diff(counter)
    counted = np.r_[0, np.where(steps > 0, steps, 1).cumsum()]
    return replace(clock, elapsed=counted / rate, note=f"Took the time from the sequence number, at {rate:g} Hz.")


def _is_coarse(clock: Clock) -> bool:
    return len(clock.elapsed) > 1 and bool((np.diff(clock.elapsed[:_SAMPLED_ROWS]) == 0).mean() > 0.4)


def _is_fraction(column: Column, clocks: Columns) -> bool:
    names = [one.name for one in clocks]
    return any((at := _fraction_by_name(one, names)) is not None and clocks[at] is column for one in clocks)
