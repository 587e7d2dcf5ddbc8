"""A table as episodes: its columns chosen, brought to SI, put on their clocks and labelled."""

import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import as_strided

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import NoForceError
from deftouch.core.pose import continuous
from deftouch.data.axis_sets import Columns
from deftouch.data.blocks import block_signals
from deftouch.data.clock import fraction_column
from deftouch.data.columns import Choice, choose_columns
from deftouch.data.conventions import too_late
from deftouch.data.mapping import Mapping, advice, line, read_mapping
from deftouch.data.preamble import stated_in
from deftouch.data.quantities import LOADED, Quantities
from deftouch.data.table import Rows, Table
from deftouch.data.timeline import clock_columns, column_in_part, stream_within, timeline


def episodes_of(table: Table, mapping: Mapping, *, cameras: bool) -> Iterator[Episode]:
    late = too_late(mapping) if table.mapping else []
    mapping = read_mapping(table.mapping) if table.mapping else mapping.over(stated_in(table.remarks))
    choice = _choose(table, mapping)
    candidates = clock_columns(table, choice, mapping)
    stamps = [column for columns in candidates.values() for column in columns]
    numeric = [column.index for key in (*LOADED, "fingertips") for column in choice.columns.get(key, ())]
    others = [column.index for columns in (stamps, *choice.columns.values()) for column in columns]
    others += [at for column in stamps if (at := fraction_column(column, table, mapping)) is not None]
    rows = table.load(numeric, [index for index in dict.fromkeys(others) if index not in numeric])

    used = {*numeric, *others}
    signals = Quantities(table, rows, choice, mapping).signals()
    signals |= block_signals(table, mapping, choice.notes, cameras=cameras)
    if ignored := [name for index, name in enumerate(table.names) if name and index not in used]:
        choice.notes.append(f"Left out {', '.join(map(repr, ignored[:8]))}{' and others' if ignored[8:] else ''}.")
    times, spans = timeline(table, rows, choice, mapping, candidates, signals)

    main = signals["wrench"].part
    for number, span in enumerate(spans[main]):
        warnings = [*late, *table.warnings, *choice.warnings]
        streams = {
            name: stream
            for name, signal in signals.items()
            if signal.part in spans
            if (stream := stream_within(signal, times[signal.part], spans[signal.part][number], warnings))
        }
        start = min(stream.time[0] for stream in streams.values())
        streams = {name: Stream(one.time - start, one.values) if start else one for name, one in streams.items()}
        _join_poses(streams)
        labels = {"wrench_frame": "unknown"} | _labels(table, rows, choice, main, span) | table.labels
        yield Episode(
            streams,
            labels
            | {"notes": list(dict.fromkeys(table.notes + choice.notes)), "warnings": list(dict.fromkeys(warnings))},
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


def _join_poses(streams: dict[str, Stream]) -> None:
    orientation = streams.pop("orientation", None)
    if "position" in streams and orientation is not None:
        streams["pose"] = _joined(streams["position"], orientation)
    commanded = streams.pop("command_orientation", orientation)
    if (position := streams.pop("command_position", None)) is not None:
        command = _joined(position, commanded or Stream(position.time[:1], np.eye(4)[:1]))
        if (grip := streams.pop("grip", None)) is not None:
            command = Stream(command.time, np.c_[command.values, grip.held_at(command.time)])
        streams["command"] = command


def _joined(position: Stream, orientation: Stream) -> Stream:
    same_clock = np.array_equal(position.time, orientation.time)
    wxyz = orientation.values if same_clock else orientation.held_at(position.time)
    return Stream(position.time, _side_by_side(position.values, continuous(wxyz)))


def _side_by_side(left: Array, right: Array) -> Array:
    """Without a copy if they lie so in one array already, as a long log's columns do."""
    alike = left.base is right.base is not None and left.strides == right.strides
    if alike and right.ctypes.data - left.ctypes.data == left.shape[1] * left.strides[1]:
        return as_strided(left, (len(left), left.shape[1] + right.shape[1]))
    return np.hstack([left, right])


def _labels(table: Table, rows: Rows, choice: Choice, main: int, span: slice) -> dict[str, Any]:
    """A column gives a behaviour only if it holds one value throughout."""
    labels: dict[str, Any] = {}
    for key in ("behaviour", "verified"):
        if (index := column_in_part(table, choice, key, main)) is not None:
            cells = pc.unique(rows.any_kind(index)[span]).cast(pa.string()).to_pylist()
            values = list({_tidy(cell) for cell in cells if cell not in (None, "", "nan")})
            if key == "verified":
                labels["result"] = {"insertion_verified": any(one.lower() in ("1", "true", "yes") for one in values)}
            elif len(values) == 1:
                labels[key] = values[0]
            elif values:
                choice.notes.append(f"Column {table.names[index]!r} changes within an episode, so it is no label.")
    return labels


def _tidy(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.split()))
