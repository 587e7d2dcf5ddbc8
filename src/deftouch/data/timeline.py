"""Each part of a table on its clock, parted where the clock restarts or the episode's number changes."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deftouch.core.arrays import Array
from deftouch.core.episode import Stream
from deftouch.core.errors import DeftouchError
from deftouch.data.clock import AGES, Clock, likely_clocks, read_clock, restarts, stray_stamps
from deftouch.data.columns import Choice, Columns, select
from deftouch.data.mapping import Mapping, advice, line
from deftouch.data.names import parse_name
from deftouch.data.quantities import Signal
from deftouch.data.table import Rows, Table

MIN_ROWS_PER_RESTART = 10


def clock_columns(table: Table, choice: Choice, mapping: Mapping) -> dict[int, Columns]:
    """For each part that is read. A clock's name may be given by its end, which all topics share."""
    clocks = choice.clocks if mapping.time is None else []
    if mapping.time:
        ends = [at for at, name in enumerate(table.names) if name.split(" [")[0].endswith(f"/{mapping.time}")]
        clocks = [parse_name(table.names[index], index) for index in ends or select(mapping.time, table.names)[:1]]
    parts = {table.part_of(columns[0].index) for columns in choice.columns.values()}
    parts |= {block.part for block in table.blocks.values()}
    return {part: likely_clocks([one for one in clocks if table.part_of(one.index) == part]) for part in parts}


def timeline(
    table: Table,
    rows: Rows,
    choice: Choice,
    mapping: Mapping,
    candidates: dict[int, Columns],
    signals: dict[str, Signal],
) -> tuple[dict[int, Array], dict[int, list[slice]]]:
    """Each part's times, and its rows in each episode. A part whose time cannot be matched to the force's has none."""
    main = signals["wrench"].part
    counter, numbering = (column_in_part(table, choice, key, main) for key in ("counter", "episode"))
    if (sensor := column_in_part(table, choice, "sensor", main)) is not None:
        used, cells = np.flatnonzero(signals["wrench"].valid), rows.any_kind(sensor)
        if len(_changes(cells, used)) > len(used) / 4 > len(pc.unique(cells)):
            raise DeftouchError(
                f"Its rows alternate between sensors, by {table.names[sensor]!r}. Save each on its own."
            )
    clocks: dict[int, Clock] = {}
    times, spans = dict[int, Array](), dict[int, list[slice]]()
    for name, signal in sorted(signals.items(), key=lambda item: item[0] != "wrench"):
        if (part := signal.part) in clocks:
            continue
        try:
            counts = rows.whole_numbers(counter) if counter is not None and mapping.rate_hz and part == main else None
            own = mapping if part == main else replace(mapping, rate_hz=None)
            clock = clocks[part] = read_clock(candidates[part], table, rows, len(signal.valid), own, counts)
            time = clock.elapsed if part == main else clock.elapsed + (clock.origin_ns - clocks[main].origin_ns) / 1e9
            episodes = rows.any_kind(numbering) if numbering is not None and part == main else None
            cuts = _cuts(time, signal.valid, episodes, rows, choice.warnings)
            if part != main and not (
                len(cuts) == len(spans[main]) and clocks[main].name and _overlap(time, times[main])
            ):
                raise DeftouchError("Its clock does not match the force's.")
        except DeftouchError as error:
            if part == main:
                raise
            choice.warnings.append(f"The {name} is left out. {error}")
            continue
        times[part], spans[part] = time, cuts
        choice.warnings += clock.warnings
    choice.notes[:0] = [clocks[part].note for part in times]
    return times, spans


def _cuts(time: Array, valid: Array, episodes: pa.ChunkedArray | None, rows: Rows, warnings: list[str]) -> list[slice]:
    """Also marks stray stamps in `time` as unknown."""
    timed = valid & np.isfinite(time)
    if episodes is None and timed.all() and _runs_on(time):
        return [slice(None)]
    used = np.flatnonzero(timed)
    stamps = time if len(used) == len(time) else time[used]
    if len(strays := stray_stamps(stamps)):
        time[used[strays]] = np.nan
        used = np.delete(used, strays)
        stamps = time[used]
    if not len(used):
        raise DeftouchError("No row has both a time and a force.")
    if lost := int(valid.sum()) - len(used):
        first = rows.place(int((valid & np.isnan(time)).argmax()))
        warnings.append(f"{first}: its time is missing or far from its neighbours'. {lost} such rows are left out.")
    starts = restarts(stamps)
    if len(starts) > max(len(used) / MIN_ROWS_PER_RESTART, 2):
        raise DeftouchError(
            f"{rows.place(used[starts[0]])} is earlier than the row above, and so are {len(starts) - 1} more. Sort the "
            f"rows by time, or name the clock {advice(line('time', 'clock'))}."
        )
    if episodes is not None:
        starts = np.union1d(starts, _changes(episodes, used))
    elif len(starts):
        warnings.append(f"{rows.place(used[starts[0]])}: the clock restarts, so there are {len(starts) + 1} episodes.")
    return [slice(*pair) for pair in pairwise([0, *used[starts].tolist(), len(time)])]


def stream_within(signal: Signal, time: Array, span: slice, warnings: list[str]) -> Stream | None:
    time, values = time[span], signal.values[span]
    if not (kept := signal.valid[span] & np.isfinite(time)).all():
        time, values = time[kept], values[kept]
    if (back := time[1:] < time[:-1]).any():
        newest_first = not (np.diff(time) > 0).any()
        order = np.arange(len(time))[::-1] if newest_first else time.argsort(kind="stable")
        time, values = time[order], values[order]
        warnings += [] if newest_first else [f"{back.sum()} rows were out of turn, and are sorted by their time."]
    return Stream(time, values) if len(time) else None


def column_in_part(table: Table, choice: Choice, key: str, part: int) -> int | None:
    return next((column.index for column in choice.columns.get(key, ()) if table.part_of(column.index) == part), None)


def _changes(cells: pa.ChunkedArray, rows: Array) -> Array:
    """Where, among these rows, the value changes. An empty cell carries the one above on."""
    text = cells.cast(pa.string()).combine_chunks()
    filled = pc.fill_null_forward(pc.if_else(pc.is_in(text, pa.array(["", "nan"])), None, text))
    return np.flatnonzero(np.diff(filled.take(rows).dictionary_encode().indices.fill_null(-1).to_numpy())) + 1


def _runs_on(time: Array) -> bool:
    return bool((time[1:] >= time[:-1]).all() and time[-1] - time[0] < AGES)


def _overlap(first: Array, second: Array) -> bool:
    return bool(np.nanmin(first) <= np.nanmax(second) and np.nanmin(second) <= np.nanmax(first))
