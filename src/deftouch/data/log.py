"""A table as episodes: each signal on its clock, parted where the clock restarts or the episode's number changes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deftouch.contact.resampling import interpolated_poses
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError, NoForceError
from deftouch.core.pose import Pose, continuous
from deftouch.core.wrench import rotate_wrench
from deftouch.data.blocks import block_signals
from deftouch.data.clock import Clock, fraction_of, likely_clocks, read_clock, restarts, stray_stamps
from deftouch.data.columns import Choice, Columns, choose_columns, select
from deftouch.data.mapping import Mapping, advice, line
from deftouch.data.names import parse_name
from deftouch.data.preamble import stated_in
from deftouch.data.quantities import LOADED, Quantities, Signal
from deftouch.data.table import Rows, Table

MIN_ROWS_PER_RESTART = 10


def episodes_of(table: Table, mapping: Mapping, *, cameras: bool) -> Iterator[Episode]:
    mapping = mapping.over(stated_in(table.remarks) | table.mapping)
    choice = _choose(table, mapping)
    candidates = _clock_columns(table, choice, mapping)
    stamps = [column for columns in candidates.values() for column in columns]
    numeric = [column.index for key in (*LOADED, "fingertips") for column in choice.columns.get(key, ())]
    others = [column.index for columns in (stamps, *choice.columns.values()) for column in columns]
    others += [at for column in stamps if (at := fraction_of(column, table.names)) is not None]
    rows = table.load(numeric, [index for index in dict.fromkeys(others) if index not in numeric])

    signals = Quantities(table, rows, choice, mapping).signals()
    signals |= block_signals(table, mapping, choice.notes, cameras=cameras)
    if ignored := [name for index, name in enumerate(table.names) if name and index not in {*numeric, *others}]:
        choice.notes.append(f"Left out {', '.join(map(repr, ignored[:8]))}{' and others' if ignored[8:] else ''}.")
    for index in set(numeric) - {column.index for column in stamps}:
        del rows.numbers[index]  # They are in the signals now.
    times, spans = _timeline(table, rows, choice, mapping, candidates, signals)

    main = signals["wrench"].part
    for number, span in enumerate(spans[main]):
        warnings = [*table.warnings, *choice.warnings]
        streams = {
            name: stream
            for name, signal in signals.items()
            if signal.part in spans
            if (stream := _stream(signal, times[signal.part], spans[signal.part][number], warnings))
        }
        start = min(stream.time[0] for stream in streams.values())
        streams = {name: Stream(one.time - start, one.values) if start else one for name, one in streams.items()}
        labels = _labels(table, rows, choice, span) | _in_our_terms(streams, mapping) | table.labels
        labels |= {"first_load": mapping.first_load} if mapping.first_load else {}
        yield Episode(
            streams, labels | {"notes": [*table.notes, *choice.notes], "warnings": list(dict.fromkeys(warnings))}
        )


def _choose(table: Table, mapping: Mapping) -> Choice:
    def are_equal(first: Columns, second: Columns) -> bool:
        numbers = table.load([column.index for column in first + second], []).numbers
        pairs = [(numbers[a.index], numbers[b.index]) for a, b in zip(first, second, strict=True)]
        return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)

    try:
        return choose_columns(table.names, mapping, are_equal)
    except NoForceError as error:
        raise NoForceError(
            f"{error} Found {table.found()}. If the force is among them, name it "
            f"{advice(line('force', ['a', 'b', 'c']))}."
        ) from None


def _clock_columns(table: Table, choice: Choice, mapping: Mapping) -> dict[int, Columns]:
    """For each part that is read. A clock's name may be given by its end, which all topics share."""
    clocks = choice.clocks if mapping.time is None else []
    if mapping.time:
        ends = [at for at, name in enumerate(table.names) if name.split(" [")[0].endswith(f"/{mapping.time}")]
        clocks = [parse_name(table.names[index], index) for index in ends or select(mapping.time, table.names)]
    parts = {table.part_of(columns[0].index) for columns in choice.columns.values()}
    parts |= {block.part for block in table.blocks.values()}
    return {part: likely_clocks([one for one in clocks if table.part_of(one.index) == part]) for part in parts}


def _timeline(
    table: Table,
    rows: Rows,
    choice: Choice,
    mapping: Mapping,
    candidates: dict[int, Columns],
    signals: dict[str, Signal],
) -> tuple[dict[int, Array], dict[int, list[slice]]]:
    """Each part's times, and its rows in each episode. A part whose time cannot be matched to the force's has none."""
    main = signals["wrench"].part
    counter, numbering = (_beside_force(table, choice, key, main) for key in ("counter", "episode"))
    clocks: dict[int, Clock] = {}
    times, spans = dict[int, Array](), dict[int, list[slice]]()
    for name, signal in sorted(signals.items(), key=lambda item: item[0] != "wrench"):
        if (part := signal.part) in clocks:
            continue
        try:
            counts = rows.whole_numbers(counter) if counter is not None and mapping.rate_hz and part == main else None
            own = mapping if part == main else replace(mapping, rate_hz=None)
            clock = clocks[part] = read_clock(candidates[part], table.names, rows, len(signal.valid), own, counts)
            time = clock.elapsed + (clock.origin_ns - clocks[main].origin_ns) / 1e9
            episodes = rows.any_kind(numbering) if numbering is not None and part == main else None
            cuts = _cuts(time, signal.valid, episodes, rows, choice.warnings)
            if part != main and (len(cuts) != len(spans[main]) or not clocks[main].name):
                raise DeftouchError("Its clock does not match the force's.")
        except DeftouchError as error:
            if part == main:
                raise
            choice.warnings.append(f"The {name} is left out. {error}")
            continue
        times[part], spans[part] = time, cuts
    choice.notes[:0] = [clocks[part].note for part in times]
    return times, spans


def _cuts(time: Array, valid: Array, episodes: pa.ChunkedArray | None, rows: Rows, warnings: list[str]) -> list[slice]:
    """Also marks stray stamps in `time` as unknown."""
    used = np.flatnonzero(valid & np.isfinite(time))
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
        codes = episodes.take(used).combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
        starts = np.union1d(starts, np.flatnonzero(np.diff(codes)) + 1)
    elif len(starts):
        warnings.append(f"{rows.place(used[starts[0]])}: the clock restarts, so there are {len(starts) + 1} episodes.")
    return [slice(*pair) for pair in pairwise([0, *used[starts].tolist(), len(time)])]


def _stream(signal: Signal, time: Array, span: slice, warnings: list[str]) -> Stream | None:
    time, values = time[span], signal.values[span]
    if not (kept := signal.valid[span] & np.isfinite(time)).all():
        time, values = time[kept], values[kept]
    if (back := np.diff(time) < 0).any():
        newest_first = not (np.diff(time) > 0).any()
        order = np.arange(len(time))[::-1] if newest_first else time.argsort(kind="stable")
        time, values = time[order], values[order]
        warnings += [] if newest_first else [f"{back.sum()} rows were out of turn, and are sorted by their time."]
    return Stream(time, values) if len(time) else None


def _in_our_terms(streams: dict[str, Stream], mapping: Mapping) -> dict[str, Any]:
    """Join poses and commands up, and turn the wrench to the tool's axes. Returns the label that says where it is."""
    orientation = streams.pop("orientation", None)
    if "position" in streams and orientation is not None:
        streams["pose"] = _joined(streams["position"], orientation)
    commanded = streams.pop("command_orientation", orientation)
    if (position := streams.pop("command_position", None)) is not None:
        command = _joined(position, commanded or Stream(position.time[:1], np.eye(4)[:1]))
        if (grip := streams.pop("grip", None)) is not None:
            command = Stream(command.time, np.c_[command.values, grip.held_at(command.time)])
        streams["command"] = command
    if mapping.wrench_axes != "base" or "pose" not in streams:
        return {"wrench_frame": mapping.wrench_axes or "unknown"}
    wrench = streams["wrench"]
    to_tool = Pose.from_vector(interpolated_poses(streams["pose"], wrench.time)).inverse().rotation
    streams["wrench"] = Stream(wrench.time, rotate_wrench(to_tool, wrench.values))
    return {"wrench_frame": "tool"}


def _joined(position: Stream, orientation: Stream) -> Stream:
    same_clock = np.array_equal(position.time, orientation.time)
    wxyz = orientation.values if same_clock else orientation.held_at(position.time)
    return Stream(position.time, np.hstack([position.values, continuous(wxyz)]))


def _labels(table: Table, rows: Rows, choice: Choice, span: slice) -> dict[str, Any]:
    """A column gives a behaviour only if it holds one value throughout."""
    labels: dict[str, Any] = {}
    main = table.part_of(next(choice.columns[key] for key in ("force", "fingertips") if key in choice.columns)[0].index)
    for key in ("behaviour", "verified"):
        if (index := _beside_force(table, choice, key, main)) is not None:
            cells = pc.unique(rows.any_kind(index)[span]).cast(pa.string()).to_pylist()
            values = list({" ".join(cell.split()) for cell in cells if cell not in (None, "", "nan")})
            if key == "verified":
                labels["result"] = {"insertion_verified": any(one.lower() in ("1", "true", "yes") for one in values)}
            elif len(values) == 1:
                labels[key] = values[0]
    return labels


def _beside_force(table: Table, choice: Choice, key: str, part: int) -> int | None:
    return next((column.index for column in choice.columns.get(key, ()) if table.part_of(column.index) == part), None)
