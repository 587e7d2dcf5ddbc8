"""Delimited text as people save it: finding the header, splitting the rows and reading cells as numbers."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError

MAX_BYTES = 500_000_000
_HEAD_BYTES, _HEAD_LINES = 100_000, 200
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}  # Ties go to the first.
_NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"
_SPACED_CELL = re.compile(r'"[^"]*"|(?:[^\s\[(]|\s?[\[(][^\])]{0,40}[\])])+')  # `Tx (N m)` is one cell.
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#{2,}[,;\t]+[-0-9])")  # A bad cell, not a comment.


@dataclass(frozen=True)
class Cells:
    """Some columns of a log, as trimmed text or already as floats, by their place in the header."""

    names: list[str]
    columns: dict[int, pa.ChunkedArray]
    lines: Sequence[int]
    """The line of the file that each row came from."""
    separator: str

    def text(self, column: int) -> pa.ChunkedArray:
        return self.columns[column].cast(pa.string())

    def error(self, row: int, column: int, problem: str) -> DeftouchError:
        text = str(self.columns[column][row].as_py())
        found = f"holds {text[:40]!r}" if text else "is empty"
        return DeftouchError(f"Line {self.lines[row]}: column {self.names[column]!r} {found}, {problem}")

    def numbers(self, columns: Sequence[int]) -> list[Array]:
        """Each column as finite floats. Taking the columns together settles what a comma in a number means."""
        try:
            values = [self.columns[column].cast(pa.float64()) for column in columns]
        except pa.ArrowInvalid:
            values = self._decimal_comma_numbers(columns)
        numbers = [column.to_numpy() for column in values]
        for column, finite in zip(columns, map(np.isfinite, numbers), strict=True):
            if not finite.all():
                raise self.error(finite.argmin(), column, "where a finite number is needed. Correct or delete the row.")
        return numbers

    def first_match(self, columns: Sequence[int], pattern: str, *, matching: bool = True) -> tuple[int, int] | None:
        """The row and column of a cell that matches a regular expression, or of one that does not."""
        for column in columns:
            row = pc.index(pc.match_substring_regex(self.text(column), pattern), matching).as_py()
            if row >= 0:
                return row, column
        return None

    def _decimal_comma_numbers(self, columns: Sequence[int]) -> list[pa.ChunkedArray]:
        fix = "Write numbers like 1234.5, without units or thousands separators"
        try:
            values = [pc.replace_substring(self.text(column), ",", ".").cast(pa.float64()) for column in columns]
        except pa.ArrowInvalid:
            cell = self.first_match(columns, _NUMBER, matching=False) or (0, columns[0])
            raise self.error(*cell, f"where a number is needed. {fix}, or delete the row.") from None
        comma = self.first_match(columns, ",") or (0, columns[0])
        if point := self.first_match(columns, r"\."):
            raise self.error(*comma, f"but line {self.lines[point[0]]} has a decimal point. {fix}.")
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        if self.separator != ";" and not self.first_match(columns, r"^[+-]?(0?|\d{4,}),|,(\d{0,2}|\d{4,})$|[eE]"):
            raise self.error(*comma, f"whose comma may mark decimals or thousands. {fix}.")
        return values


@dataclass(frozen=True)
class DelimitedLog:
    """A log whose header is found and whose rows are not yet split."""

    remarks: dict[int, str]
    """The titles and comments above the data, by line."""
    header_line: int
    names: list[str]
    separator: str
    body: bytes
    body_line: int
    """The line of the file on which `body` starts."""

    def cells(self, text_column: int, number_columns: Sequence[int]) -> Cells:
        """Split the rows, keeping these columns. Every line that is not empty or a comment gives exactly one row."""
        as_text = dict.fromkeys([text_column, *number_columns], pa.string())
        lines: Sequence[int]
        if found := self._split_regular_rows(as_text | dict.fromkeys(number_columns, pa.float64())):
            lines = range(self.body_line, self.body_line + len(found[text_column]))
        else:  # Only untidy files pay for a Python loop.
            lines, rows = self._tidy_rows()
            if not rows:
                raise DeftouchError(f"There are no rows below the header on line {self.header_line}. Record again.")
            # Arrow takes a quote for one only if it follows the separator directly.
            text = re.sub(f'{re.escape(self.separator)} +"', f'{self.separator}"', "\n".join(rows))
            found = self._split_rows(text.encode(), as_text, len(self.names))
            if found is None:
                raise self._broken_row(lines, rows)
        return Cells(self.names, found, lines, self.separator)

    def _split_regular_rows(self, types: dict[int, pa.DataType]) -> dict[int, pa.ChunkedArray] | None:
        """Split a body in which every line is a row with as many trailing separators as the first."""
        if b"#" in self.body:
            return None
        body = self.body.rstrip(b"\r\n") if self.body.endswith((b"\n\n", b"\n\r\n")) else self.body
        if self.separator == " " and re.search(rb"^ |  ", body[:_HEAD_BYTES], re.MULTILINE):
            body = _without_alignment(body)
        first_row = re.split(rb"[\r\n]", body[:_HEAD_BYTES], maxsplit=1)[0]
        trailing = first_row.count(self.separator.encode()) + 1 - len(self.names)
        width = len(self.names) + max(trailing, 0)
        return self._split_rows(body, types | dict.fromkeys(range(len(self.names), width), pa.null()), width)

    def _split_rows(self, body: bytes, types: dict[int, pa.DataType], width: int) -> dict[int, pa.ChunkedArray] | None:
        kept = {str(column): kind for column, kind in types.items()}
        # An Arrow thread that lets go of Python's own bytes while Python exits aborts the process.
        owned = pa.BufferOutputStream()
        owned.write(body)
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(owned.getvalue()),
                pyarrow.csv.ReadOptions(column_names=[str(column) for column in range(width)]),
                pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(include_columns=list(kept), column_types=kept, null_values=[""]),
            )
        except pa.ArrowInvalid:
            return None
        if b'"' in body and len(table) != len(body.splitlines()):  # An unclosed quote swallows the rows after it.
            return None
        found = {column: table[str(column)] for column in types if column < len(self.names)}
        if any(cells.null_count for cells in found.values()):
            return None
        return {
            column: pc.utf8_trim(cells, ' \t"\N{NO-BREAK SPACE}') if cells.type == pa.string() else cells
            for column, cells in found.items()
        }

    def _tidy_rows(self) -> tuple[list[int], list[str]]:
        lines, rows = [], []
        separator, width = self.separator, len(self.names)
        for line, row in enumerate(_lines(self.body), self.body_line):
            if not _holds_cells(row):
                continue
            if separator == " ":
                row = " ".join(row.split())
            elif (trimmed := row.rstrip(" ")).endswith(separator):
                count = len(_split(trimmed, separator)) if '"' in row else row.count(separator) + 1
                row = trimmed.removesuffix(separator * (count - width))
            lines.append(line)
            rows.append(row)
        return lines, rows

    def _broken_row(self, lines: Sequence[int], rows: list[str]) -> DeftouchError:
        for line, row in zip(lines, rows, strict=True):
            if row.count('"') % 2:
                return DeftouchError(f"Line {line} opens a quote and does not close it. Keep each row on one line.")
            count = len(_split(row, self.separator)) if '"' in row else row.count(self.separator) + 1
            if count != len(self.names):
                commas = self.separator == "," and count > len(self.names)
                return DeftouchError(
                    f"Line {line} splits at {_SEPARATORS[self.separator]} into {count}, but the header on line "
                    f"{self.header_line} has {len(self.names)} columns. Correct the line or delete it."
                    + (" If its numbers have decimal commas, save the log with semicolons." if commas else "")
                )
        return DeftouchError("The rows cannot be split into cells. Save the log again as plain CSV.")


def open_log(path: Path, is_known_name: Callable[[str], Any]) -> DelimitedLog:
    """Find the header: the line above the data, and the separator, that give the most known column names."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise DeftouchError(f"It is {size / 1e6:.0f} MB, and the limit is {MAX_BYTES / 1e6:.0f} MB. Split the log.")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if b"\0" in head:
        raise DeftouchError("It is binary, or text that is not UTF-8. Save the log as CSV in UTF-8.")
    if not head.strip():
        raise DeftouchError("It is empty. Give a log with a header such as t,fx,fy,fz and a row for each sample.")
    lines = _lines(head)[:_HEAD_LINES]
    header, separator, names = _find_header(lines, is_known_name)
    last = header
    below = next((index for index in range(header + 1, len(lines)) if _holds_cells(lines[index])), None)
    if below is not None and not re.search(r"[0-9]|nan", lines[below], re.IGNORECASE):  # A row of units.
        units = [unit.strip("[]()-") for unit in _split(lines[below], separator)]
        if len(units) >= len(names):
            names = [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=False)]
            last = below
    with path.open("rb", buffering=0) as file:
        file.seek(sum(map(len, head.splitlines(keepends=True)[: last + 1])))
        body = file.read()
    remarks = {index + 1: line for index, line in enumerate(lines[:below]) if index != header}
    return DelimitedLog(remarks, header + 1, names, separator, body, last + 2)


def _find_header(lines: list[str], is_known_name: Callable[[str], Any]) -> tuple[int, str, list[str]]:
    best, best_score = None, 1
    for index, line in enumerate(lines):
        splits = {separator: _split(line.lstrip("#% "), separator) for separator in _SEPARATORS}
        if best and best_score >= 3 and _holds_cells(line):
            numbers = sum(bool(re.match(_NUMBER, cell[:40])) for cell in splits[best[1]])
            if numbers >= 3 and len(splits[best[1]]) >= best_score:
                break
        scores = {separator: sum(bool(is_known_name(cell)) for cell in cells) for separator, cells in splits.items()}
        separator = max(scores, key=lambda separator: scores[separator])
        # A comment can be the header, as NumPy writes it, but does not replace a plain header above it.
        is_comment_below = best is not None and not _holds_cells(line) and _holds_cells(lines[best[0]])
        if scores[separator] >= best_score and not (is_comment_below and best_score >= 3):
            best, best_score = (index, separator, splits[separator]), scores[separator]
    if best is None:
        raise DeftouchError(
            f"None of the first {_HEAD_LINES} lines names a time or force column. Put a header such as t,fx,fy,fz "
            "above the data."
        )
    while not best[2][-1]:
        best[2].pop()
    return best


def _lines(data: bytes) -> list[str]:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _without_alignment(body: bytes) -> bytes:
    """Drop each space that follows a space or starts a line."""
    codes = np.frombuffer(body, np.uint8)
    keep = codes != ord(" ")
    keep[1:] |= codes[:-1] > ord(" ")
    return codes[keep].tobytes()


def _holds_cells(line: str) -> bool:
    if line.lstrip().startswith("#"):
        return bool(_SPREADSHEET_ERROR.match(line))
    return bool(line.lstrip(' \t,;|"'))


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
    cells = next(csv.reader([line[:_HEAD_BYTES]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]
