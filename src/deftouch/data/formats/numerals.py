"""Cells of text as numbers, whichever decimal mark they have."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.data.table import as_numpy

NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"
_MISSING = r"(?i)^([+-]?(nan|inf|infinity)|-?nan\(\w*\)|n/?a|null|none|-+|#(n/a|[a-z/0]+[!?]))$"


@dataclass(frozen=True)
class Cells:
    """Some columns of a stretch of a log, as trimmed text or already as floats, by their place in the header."""

    names: list[str]
    columns: dict[int, pa.ChunkedArray]
    lines: Sequence[int]
    """The line of the file that each row came from."""
    separator: str

    def numbers(self, columns: Sequence[int]) -> list[Array]:
        """NaN where empty, and infinite where bad. Taking the columns together settles what a comma means."""
        values = [self.columns[column] for column in columns]
        if any(one.type == pa.string() for one in values):
            self.columns.update({column: _plain(self.columns[column]) for column in columns})
            try:
                values = [self.columns[column].cast(pa.float64()) for column in columns]
            except pa.ArrowInvalid:
                values = self._decimal_comma_numbers(columns)
        return list(map(_with_nan_as_bad, values))

    def _error(self, row: int, column: int, problem: str) -> DeftouchError:
        text = self.columns[column][row].as_py()
        return DeftouchError(f"Line {self.lines[row]}: column {self.names[column]!r} holds {text[:40]!r}, {problem}")

    def _first_match(self, columns: Sequence[int], pattern: str, *, matching: bool = True) -> tuple[int, int] | None:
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
            cell = self._first_match(columns, f"{NUMBER}|^inf$", matching=False) or (0, columns[0])
            raise self._error(*cell, f"where a number is needed. {fix}, or delete the row.") from None
        comma = self._first_match(columns, ",") or (0, columns[0])
        if point := self._first_match(columns, r"\."):
            raise self._error(*comma, f"but line {self.lines[point[0]]} has a decimal point. {fix}.")
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        if self.separator != ";" and not self._first_match(columns, r"^[+-]?(0?|\d{4,}),|,(\d{0,2}|\d{4,})$|[eE]"):
            raise self._error(*comma, f"whose comma may mark decimals or thousands. {fix}.")
        return values


def _with_nan_as_bad(cells: pa.ChunkedArray) -> Array:
    values = as_numpy(cells)
    return (
        as_numpy(pc.if_else(pc.is_nan(cells), np.inf, cells))
        if np.count_nonzero(np.isnan(values)) > cells.null_count
        else values
    )


def _plain(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.replace_substring(pc.replace_substring_regex(text, _MISSING, "inf"), "\N{MINUS SIGN}", "-")
    return pc.if_else(pc.equal(text, ""), None, text)
