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
_HEAD_CHARACTERS, _HEAD_LINES = 100_000, 200
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}  # Ties go to the first.
_NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"
_SPACED_CELL = re.compile(r'"[^"]*"|(?:[^\s\[(]|\s?[\[(][^\])]{0,40}[\])])+')  # `Tx (N m)` is one cell.
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#{2,}[,;\t]+[-0-9])")  # A bad cell, not a comment.


@dataclass(frozen=True)
class Cells:
    """Some columns of a log, as trimmed text, by their place in the header."""

    names: list[str]
    columns: dict[int, pa.ChunkedArray]
    lines: Sequence[int]
    """The line of the file that each row came from."""
    separator: str

    def error(self, row: int, column: int, problem: str) -> DeftouchError:
        text = self.columns[column][row].as_py()
        found = f"holds {text[:40]!r}" if text else "is empty"
        return DeftouchError(f"Line {self.lines[row]}: column {self.names[column]!r} {found}, {problem}")

    def numbers(self, columns: Sequence[int]) -> Array:
        """(rows, columns) finite floats. Taking the columns together settles what a comma in a number means."""
        try:
            values = [self.columns[column].cast(pa.float64()) for column in columns]
        except pa.ArrowInvalid:
            values = self._decimal_comma_numbers(columns)
        numbers = np.stack([column.to_numpy() for column in values]).T
        if not np.isfinite(numbers).all():
            row, place = np.argwhere(~np.isfinite(numbers))[0]
            raise self.error(row, columns[place], "where a finite number is needed. Correct it or delete the row.")
        return numbers

    def first_match(self, columns: Sequence[int], pattern: str, *, matching: bool = True) -> tuple[int, int] | None:
        """The row and column of a cell that matches a regular expression, or of one that does not."""
        for column in columns:
            row = pc.index(pc.match_substring_regex(self.columns[column], pattern), matching).as_py()
            if row >= 0:
                return row, column
        return None

    def _decimal_comma_numbers(self, columns: Sequence[int]) -> list[pa.ChunkedArray]:
        fix = "Write numbers like 1234.5, without units or thousands separators"
        try:
            values = [pc.replace_substring(self.columns[column], ",", ".").cast(pa.float64()) for column in columns]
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

    preamble: list[str]
    """The lines above the header."""
    names: list[str]
    separator: str
    body: str
    body_line: int
    """The line of the file on which `body` starts."""

    @property
    def header_line(self) -> int:
        return len(self.preamble) + 1

    def cells(self, columns: Sequence[int]) -> Cells:
        """Split the rows, keeping these columns. Every line that is not empty or a comment gives exactly one row."""
        lines: Sequence[int] = range(self.body_line, self.body_line + self.body.count("\n") + 1)
        found = None if "#" in self.body else self._split_rows(self.body, len(lines), columns)
        if found is None or pc.index(found[columns[0]], "").as_py() >= 0:  # Only untidy files pay for a Python loop.
            lines, rows = self._tidy_rows()
            if not rows:
                raise DeftouchError(f"There are no rows below the header on line {self.header_line}. Record again.")
            found = self._split_rows("\n".join(rows), len(rows), columns)
            if found is None:
                raise self._broken_row(lines, rows)
        return Cells(self.names, found, lines, self.separator)

    def _split_rows(self, text: str, count: int, columns: Sequence[int]) -> dict[int, pa.ChunkedArray] | None:
        kept = [str(column) for column in columns]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text.encode()),
                pyarrow.csv.ReadOptions(column_names=[str(column) for column in range(len(self.names))]),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    include_columns=kept, column_types=dict.fromkeys(kept, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != count:  # An unclosed quote swallows the rows after it.
            return None
        padding = ' \t"\N{NO-BREAK SPACE}'
        padded = any(character in text for character in padding.replace(self.separator, ""))
        return {int(key): pc.utf8_trim(table[key], padding) if padded else table[key] for key in kept}

    def _tidy_rows(self) -> tuple[list[int], list[str]]:
        lines, rows = [], []
        separator, width = self.separator, len(self.names)
        for line, row in enumerate(self.body.split("\n"), self.body_line):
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
                    f"Line {line} has {count} cells between {_SEPARATORS[self.separator]}, but the header on line "
                    f"{self.header_line} has {len(self.names)}. Correct the line or delete it."
                    + (" If its numbers have decimal commas, save the log with semicolons." if commas else "")
                )
        return DeftouchError("The rows cannot be split into cells. Save the log again as plain CSV.")


def open_log(path: Path, is_known_name: Callable[[str], Any]) -> DelimitedLog:
    """Find the header: the line above the data, and the separator, that give the most known column names."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise DeftouchError(f"It is {size / 1e6:.0f} MB, and the limit is {MAX_BYTES / 1e6:.0f} MB. Split the log.")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(_HEAD_CHARACTERS)
        if "\0" in head:
            raise DeftouchError("It is binary, or text that is not UTF-8. Save the log as CSV in UTF-8.")
        text = head + file.read()
    if not head.strip():
        raise DeftouchError("It is empty. Give a log with a header such as t,fx,fy,fz and a row for each sample.")
    lines = head.split("\n")[:_HEAD_LINES]
    header, separator, names = _find_header(lines, is_known_name)
    last = header
    below = next((index for index in range(header + 1, len(lines)) if _holds_cells(lines[index])), None)
    if below is not None and not re.search(r"[0-9]|nan", lines[below], re.IGNORECASE):
        units = [unit.strip("[]()") for unit in _split(lines[below], separator)]
        if len(units) >= len(names):
            names = [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=False)]
            last = below
    start = sum(len(line) + 1 for line in lines[: last + 1])
    return DelimitedLog(lines[:header], names, separator, text[start:].rstrip("\n"), last + 2)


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


def _holds_cells(line: str) -> bool:
    if line.lstrip().startswith("#"):
        return bool(_SPREADSHEET_ERROR.match(line))
    return bool(line.lstrip(' \t,;|"'))


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
    cells = next(csv.reader([line[:_HEAD_CHARACTERS]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]
