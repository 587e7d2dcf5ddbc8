"""A time column's cells as numbers, whether they are floats, long integers or dates."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.core.threads import on_threads
from deftouch.data.dates import ISO_TYPES, DateError, nanoseconds_of
from deftouch.data.formats.numerals import NUMBER
from deftouch.data.names import Column
from deftouch.data.table import Rows, as_numpy


def read_stamps(column: Column, rows: Rows) -> tuple[float, Array, str]:
    """The first stamp, each row's distance from it, and their unit if they are dates."""
    if column.index in rows.numbers:
        stamps = rows.numbers[column.index]
        if not (known := np.isfinite(stamps)).any():
            raise DeftouchError(f"Column {column.name!r} holds no times. Record again, or give --rate.")
        first = float(stamps[known.argmax()])
        return first, (stamps if known.all() else np.where(known, stamps, np.nan)) - first, ""
    cells, unit = rows.exact[column.index], ""
    for kind in (pa.int64(), *ISO_TYPES) if pa.types.is_string(cells.type) else ():
        with suppress(pa.ArrowInvalid):
            return *_since_first(cells, kind), "" if kind == pa.int64() else "ns"
    known = pc.match_substring_regex(cells, r"\d") if pa.types.is_string(cells.type) else cells.is_valid()
    known = known.fill_null(False)
    places, cells = np.flatnonzero(known.to_numpy()), cells.filter(known)
    try:
        if pa.types.is_timestamp(cells.type):
            whole, unit = cells.cast(pa.timestamp("ns", cells.type.tz)).cast(pa.int64()).to_numpy(), "ns"
        elif pa.types.is_duration(cells.type):
            whole, unit = cells.cast(pa.duration("ns")).cast(pa.int64()).to_numpy(), "ns"
        elif ":" in str(cells[0].as_py()):
            whole, unit = nanoseconds_of(cells), "ns"
        elif pa.types.is_string(cells.type) and pc.any(pc.match_substring_regex(cells, "[.,eE]")).as_py():
            if (row := pc.index(pc.match_substring_regex(cells, NUMBER), False).as_py()) >= 0:
                raise DateError(row, "which is no plain number")
            whole = pc.replace_substring(cells, ",", ".").cast(pa.float64()).to_numpy()
        else:
            whole = cells.cast(pa.int64()).to_numpy()
    except (DateError, pa.ArrowException, IndexError) as error:
        row = getattr(error, "row", None)
        what = f"{rows.place(places[row])} holds {cells[row].as_py()[:40]!r}, {error}" if row is not None else error
        raise DeftouchError(
            f"Column {column.name!r} is not all numbers or all dates: {what}. Write stamps like "
            "2025-03-14T09:26:53.589 or in seconds, or give --rate."
        ) from None
    elapsed = np.full(len(known), np.nan)
    elapsed[places] = whole - whole[0]
    return whole[0].item(), elapsed, unit


def _since_first(cells: pa.ChunkedArray, kind: pa.DataType) -> tuple[int, Array]:
    """The first cell as a whole number, and each one's distance from it."""
    elapsed, ends = np.empty(len(cells)), np.cumsum([len(chunk) for chunk in cells.chunks])

    def whole(text: pa.Array) -> Array:
        return as_numpy(pa.chunked_array([text.cast(kind).cast(pa.int64())]))

    def fill(chunk: pa.Array, into: Array) -> None:
        np.subtract(whole(chunk), first, out=into)

    first = whole(cells.slice(0, 1).combine_chunks())[0].item()  # A failure shows here at once, or else in a chunk.
    on_threads(fill, cells.chunks, np.split(elapsed, ends[:-1]))
    return first, elapsed
