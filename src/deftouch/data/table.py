"""What every format is read into: named columns, which are loaded only once it is known which are wanted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deftouch.core.arrays import Array

MAX_LISTED = 24


@dataclass(frozen=True)
class Rows:
    numbers: dict[int, Array]
    """By column. NaN marks an empty cell, and infinity a bad one."""
    exact: dict[int, pa.ChunkedArray] = field(default_factory=dict)
    """Text, dates, and integers that a float would round."""
    lines: list[Sequence[int]] | None = None
    """Of a text file: the line of each row, a stretch at a time."""
    matrix: Array | None = None
    """If given, `numbers` are its rows, in order."""

    def place(self, row: int) -> str:
        for lines in self.lines or ():
            if row < len(lines):
                return f"Line {lines[row]}"
            row -= len(lines)
        return f"Row {row + 1}"

    def side_by_side(self, columns: list[int]) -> Array | None:
        """(rows, columns) without a copy, if they are kept so."""
        first = (order := list(self.numbers)).index(columns[0])
        span = slice(first, first + len(columns))
        return self.matrix[span].T if self.matrix is not None and order[span] == columns else None

    def whole_numbers(self, column: int) -> Array:
        """As floats, with NaN for a cell that is anything else."""
        text = self.any_kind(column).cast(pa.string())
        return pc.if_else(pc.utf8_is_decimal(text), text, None).cast(pa.float64()).to_numpy()

    def any_kind(self, column: int) -> pa.ChunkedArray:
        return self.exact[column] if column in self.exact else pa.chunked_array([pa.array(self.numbers[column])])


@dataclass(frozen=True)
class Block:
    """A map or an image for each row."""

    shape: tuple[int, ...]
    """Of one sample."""
    is_image: bool
    load: Callable[[], Array]
    part: int = 0


@dataclass(frozen=True)
class Table:
    names: list[str]
    load: Callable[[Sequence[int], Sequence[int]], Rows]
    """Given the columns that must be numbers, and those that may be anything."""
    found: Callable[[], str]
    """Says what there is, for a message that it is not enough."""
    parts: list[int] | None = None
    """For each column. Columns of one part share their rows and their clock, as a topic's fields do."""
    blocks: dict[str, Block] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    """Titles, comments and attributes, by where they stand."""
    labels: dict[str, Any] = field(default_factory=dict)
    mapping: dict[str, Any] = field(default_factory=dict)
    """For a file of our own making, to which the user's mapping does not apply."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def part_of(self, column: int) -> int:
        return 0 if self.parts is None else self.parts[column]


def rows_of(columns: dict[int, Array], numeric: Sequence[int]) -> Rows:
    """For formats that hold numbers as numbers, and so have no empty cells."""
    numbers, exact = {}, {}
    for index, values in columns.items():
        if index in numeric or values.dtype.kind == "f":
            numbers[index] = np.where(np.isfinite(values), values, np.inf).astype(float, copy=False)
        else:
            exact[index] = pa.chunked_array([pa.array(values)])
    return Rows(numbers, exact)


def as_numpy(cells: pa.ChunkedArray) -> Array:
    """Arrow's own way imports pandas, where that is installed, which takes as long as reading a million rows."""
    if cells.null_count:
        return cells.to_numpy()
    return np.from_dlpack(cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks())


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(name[:80] for name in names[:MAX_LISTED]) + more
