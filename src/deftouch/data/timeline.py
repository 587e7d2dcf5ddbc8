"""Each part of a table on the force's clock, and its rows in each episode."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from deftouch.core.arrays import Array
from deftouch.core.episode import Stream
from deftouch.core.errors import DeftouchError
from deftouch.data.axis_sets import Columns
from deftouch.data.clock import Clock, likely_clocks, read_clock
from deftouch.data.columns import Choice
from deftouch.data.cuts import changes, episode_spans
from deftouch.data.mapping import Mapping
from deftouch.data.names import parse_name
from deftouch.data.quantities import Signal
from deftouch.data.selection import select
from deftouch.data.table import Rows, Table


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
        if len(changes(cells, used)) > len(used) / 4 > len(pc.unique(cells)):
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
            cuts = episode_spans(time, signal.valid, episodes, rows, choice.warnings)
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


def _overlap(first: Array, second: Array) -> bool:
    return bool(np.nanmin(first) <= np.nanmax(second) and np.nanmin(second) <= np.nanmax(first))
