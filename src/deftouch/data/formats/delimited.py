"""Delimited text as people save it. It is read a few megabytes at a time, so that only the numbers stay in memory."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from deftouch.core.errors import DeftouchError
from deftouch.core.threads import thread_count
from deftouch.data.formats.header import HEAD_BYTES, SEPARATORS, Header, find_header, holds_cells, split
from deftouch.data.formats.numerals import NUMBER, Cells
from deftouch.data.mapping import Mapping
from deftouch.data.names import names_an_axis_or_time
from deftouch.data.table import Rows, Table, listing

MAX_BYTES = 2_000_000_000
STRETCH_BYTES = 2_000_000
_GLANCE_BYTES = 50_000
_Split = dict[int, pa.ChunkedArray]


def read_delimited(path: Path, mapping: Mapping) -> Iterator[Table]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise DeftouchError(f"It is {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB. Split the log.")
    yield text_table(lambda: path.open("rb"), mapping)


def text_table(open_text: Callable[[], IO[bytes]], mapping: Mapping) -> Table:
    with open_text() as file:
        head = file.read(HEAD_BYTES)
    if b"\0" in head:
        raise DeftouchError("It is binary, or text that is not UTF-8. Save the log as CSV in UTF-8.")
    lines = _lines(head)
    if not any(line.strip() for line in lines):
        raise DeftouchError("It is empty. Give a log with a header such as t,fx,fy,fz and a row for each sample.")
    stated = [value if isinstance(value, list) else [value] for value in vars(mapping).values()]
    mapped = {name.lower() for names in stated for name in names if isinstance(name, str)}
    header = find_header(lines, lambda name: name.lower() in mapped or names_an_axis_or_time(name))
    start = sum(map(len, head.splitlines(keepends=True)[: header.body]))
    if not start and head.startswith("\N{BYTE ORDER MARK}".encode()):
        start = 3
    first_rows = [split(row, header.separator) for row in lines[header.body : header.body + 50] if holds_cells(row)]
    log = _Log(open_text, header, start, first_rows)
    return Table(header.names, log.load, log.found, remarks=header.remarks)


@dataclass(frozen=True)
class _Log:
    open_text: Callable[[], IO[bytes]]
    header: Header
    start: int
    first_rows: list[list[str]]

    def found(self) -> str:
        rows = sum(sum(map(holds_cells, _lines(stretch))) for stretch in self._stretches())
        count = f"{rows} row{'s' * (rows != 1)}"
        if self.header.text:
            return f"{count} with the columns {listing(self.header.names)}"
        return f"{count} of {len(self.header.names)} columns and no header; a mapping can give their numbers, from 1"

    def load(self, numeric: Sequence[int], others: Sequence[int]) -> Rows:
        """Every line that is not empty, a comment or the header again gives exactly one row."""
        exact = [column for column in others if not self._holds_floats(column)]
        numeric = [column for column in dict.fromkeys([*numeric, *others]) if column not in exact]
        texts: dict[int, list[pa.Array]] = {column: [] for column in exact}
        matrix, filled, lines = np.empty((len(numeric), 0)), 0, []
        for cells, share_read in self._cells(numeric, exact):
            count = len(cells.lines)
            if filled + count > matrix.shape[1]:  # Room that is never written to takes no memory.
                matrix, smaller = np.empty((len(numeric), int(1.5 * (filled + count) / share_read))), matrix
                matrix[:, :filled] = smaller[:, :filled]
            for into, values in zip(matrix, cells.numbers(numeric), strict=True):
                into[filled : filled + count] = values
            for column in exact:
                texts[column] += cells.columns[column].chunks
            lines.append(cells.lines)
            filled += count
        if not lines:
            raise DeftouchError("There are no rows below its header. Record again.")
        matrix, exact_cells = matrix[:, :filled], {column: pa.chunked_array(texts[column]) for column in exact}
        return Rows(dict(zip(numeric, matrix, strict=True)), exact_cells, lines, matrix)

    def _holds_floats(self, column: int) -> bool:
        """Whole numbers are kept as text, since a float would round Unix nanoseconds."""
        cells = [row[column] for row in self.first_rows if column < len(row)]
        return any(re.match(NUMBER, cell) and not cell.lstrip("+-").isdigit() for cell in cells)

    def _stretches(self) -> Iterator[bytes]:
        with self.open_text() as file:
            start = self.start
            while True:  # Finding its last line's end first spares each stretch a copy.
                length = file.seek(start + STRETCH_BYTES) + len(file.readline()) - file.seek(start)
                if not (stretch := file.read(length)):
                    return
                start += length
                yield stretch

    def _cells(self, numeric: list[int], exact: list[int]) -> Iterator[tuple[Cells, float]]:
        """Each stretch's cells, and the share of the rows' text that has been read."""
        names, separator, line = self.header.names, self.header.separator, self.header.body + 1
        as_text = dict.fromkeys([*numeric, *exact], pa.string())
        typed = as_text | dict.fromkeys(numeric, pa.float64())
        with self.open_text() as file:
            read, size = 0, file.seek(0, os.SEEK_END) - self.start
        for stretch, found in _ahead(lambda text: self._split_regular_rows(text, typed), self._stretches()):
            lines: Sequence[int] = range(line, line + (len(next(iter(found.values()))) if found else 0))
            if not found:  # Only untidy stretches pay for a Python loop.
                every = _lines(stretch)
                lines, rows = self._tidy_rows(every, line, max(as_text))
                # Arrow takes a quote for one only if it follows the separator directly.
                text = re.sub(f'{re.escape(separator)} +"', f'{separator}"', "\n".join(rows))
                if rows and not (found := self._split_rows(text.encode(), as_text, len(names))):
                    raise self._broken_row(lines, rows)
                line += len(every) - 1 - len(lines)
            line, read = line + len(lines), read + len(stretch)
            if found:
                yield Cells(names, found, lines, separator), min(read / size, 1.0)

    def _split_regular_rows(self, stretch: bytes, types: dict[int, pa.DataType]) -> _Split | None:
        """Split a stretch in which every line is a row with as many trailing separators as the first."""
        separator, names = self.header.separator, self.header.names
        if b"#" in stretch:
            return None
        if separator == " " and re.search(rb"^ |  ", stretch[:_GLANCE_BYTES], re.MULTILINE):
            stretch = _without_alignment(stretch)
        first_row = re.split(rb"[\r\n]", stretch[:_GLANCE_BYTES], maxsplit=1)[0]
        if (width := first_row.count(separator.encode()) + 1) <= max(types):
            return None
        mark = "," if separator == ";" and b"." not in first_row and b"," in first_row else "."
        return self._split_rows(stretch, types | dict.fromkeys(range(len(names), width), pa.null()), width, mark)

    def _split_rows(self, text: bytes, types: dict[int, pa.DataType], width: int, mark: str = ".") -> _Split | None:
        kept = {str(column): kind for column, kind in types.items()}
        # An Arrow thread that lets go of Python's own bytes while Python exits aborts the process.
        owned = pa.BufferOutputStream()
        owned.write(text)
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(owned.getvalue()),
                pyarrow.csv.ReadOptions(
                    column_names=[str(column) for column in range(width)], use_threads=False, block_size=len(text) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self.header.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    include_columns=list(kept), column_types=kept, null_values=[""], decimal_point=mark
                ),
            )
        except pa.ArrowInvalid:
            return None
        if b'"' in text and len(table) != len(text.splitlines()):  # An unclosed quote swallows the rows after it.
            return None
        found = {column: table[str(column)] for column in types if column < len(self.header.names)}
        return {
            column: _trimmed(cells, text) if cells.type == pa.string() else cells for column, cells in found.items()
        }

    def _tidy_rows(self, every: list[str], first_line: int, last_wanted: int) -> tuple[list[int], list[str]]:
        lines, rows = [], []
        separator, width = self.header.separator, len(self.header.names)
        above = {self.header.text, *self.header.remarks.values()}  # Logs that were joined repeat these.
        widths = [len(row) for row in self.first_rows]
        usual = {one for one in widths if last_wanted < one < width and (one == widths[0] or widths.count(one) > 1)}
        for line, row in enumerate(every, first_line):
            if not holds_cells(row) or row.removeprefix("\N{BYTE ORDER MARK}") in above:
                continue
            if separator == " ":
                row = " ".join(row.split())
            elif (trimmed := row.rstrip(" ")).endswith(separator):
                row = trimmed.removesuffix(separator * (self._width(trimmed) - width))
            if usual and (count := self._width(row)) in usual:  # Such rows leave a last, optional cell out.
                row += separator * (width - count)
            lines.append(line)
            rows.append(row)
        return lines, rows

    def _width(self, row: str) -> int:
        return len(split(row, self.header.separator)) if '"' in row else row.count(self.header.separator) + 1

    def _broken_row(self, lines: Sequence[int], rows: list[str]) -> DeftouchError:
        separator, width = self.header.separator, len(self.header.names)
        for line, row in zip(lines, rows, strict=True):
            if row.count('"') % 2:
                return DeftouchError(f"Line {line} opens a quote and does not close it. Keep each row on one line.")
            if (count := self._width(row)) != width:
                commas = " If its numbers have decimal commas, save the log with semicolons."
                return DeftouchError(
                    f"Line {line} splits at {SEPARATORS[separator]} into {count}, but the log has {width} columns. "
                    + ("The file may have been cut short. " if line == lines[-1] and count < width else "")
                    + f"Correct the line or delete it.{commas * (separator == ',' and count > width)}"
                )
        return DeftouchError("The rows cannot be split into cells. Save the log again as plain CSV.")


def _trimmed(cells: pa.ChunkedArray, text: bytes) -> pa.ChunkedArray:
    return pc.ascii_trim(cells, ' \t"') if text.isascii() else pc.utf8_trim(cells, ' \t"\N{NO-BREAK SPACE}')


def _ahead(job: Callable[[bytes], Any], stretches: Iterator[bytes]) -> Iterator[tuple[bytes, Any]]:
    """Each stretch with its result, in order, while threads work on the next few."""
    with ThreadPoolExecutor(threads := thread_count()) as pool:
        waiting = deque((stretch, pool.submit(job, stretch)) for stretch in islice(stretches, 2 * threads))
        while waiting:
            waiting.extend((stretch, pool.submit(job, stretch)) for stretch in islice(stretches, 1))
            stretch, future = waiting.popleft()
            yield stretch, future.result()


def _lines(data: bytes) -> list[str]:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _without_alignment(body: bytes) -> bytes:
    """Drop each space that follows a space or starts a line."""
    codes = np.frombuffer(body, np.uint8)
    keep = codes != ord(" ")
    keep[1:] |= codes[:-1] > ord(" ")
    return codes[keep].tobytes()


SUFFIXES = dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".log"), read_delimited)
