"""Finds a log's header and separator among whatever stands above its data."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

from deftouch.core.errors import DeftouchError, NoForceError
from deftouch.data.formats.numerals import NUMBER

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}  # Ties go to the first.
HEAD_BYTES, HEAD_LINES = 400_000, 200
_SPACED_CELL = re.compile(r'"[^"]*"|(?:[^\s\[(]|\s?[\[(][^\])]{0,40}[\])])+')  # `Tx (N m)` is one cell.
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#{2,}[,;\t]+[-0-9])")  # A bad cell, not a comment.


class Header(NamedTuple):
    names: list[str]
    separator: str
    text: str
    """Its line, or empty if the log has none."""
    body: int
    """How many lines stand above the data."""
    remarks: dict[str, str]


def find_header(lines: list[str], is_known_name: Callable[[str], bool]) -> Header:
    lines = lines[:HEAD_LINES]
    at, separator, names = _by_names(lines, is_known_name) or _by_numbers(lines)
    while names and not names[-1]:
        names.pop()
    named = not names[0].startswith("column 1") or "column 1" in lines[at]
    body = at + named
    below = next((index for index in range(body, len(lines)) if holds_cells(lines[index])), len(lines))
    if below < len(lines) and not re.search(r"(?<![a-z^])[0-9]|nan|#N/A", lines[below], re.IGNORECASE):
        units = [unit.strip("[]()-") for unit in split(lines[below], separator)]
        if len(units) >= len(names) and lines[below] != lines[at]:
            names = [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=False)]
            body = below + 1
    remarks = {f"Line {index + 1}": line for index, line in enumerate(lines[:below]) if index != at}
    return Header(names, separator, lines[at] * named, body, remarks)


def holds_cells(line: str) -> bool:
    if line.lstrip().startswith("#"):
        return bool(_SPREADSHEET_ERROR.match(line))
    return bool(line.lstrip(' \t,;|"\x1a'))


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise DeftouchError(f"It is not a table of text: {error}.") from None
    return [cell.strip() for cell in cells]


def _by_names(lines: list[str], is_known_name: Callable[[str], bool]) -> tuple[int, str, list[str]] | None:
    """The line above the data, and the separator, that give the most known column names."""
    best, best_score = None, 2
    for index, line in enumerate(lines):
        splits = {separator: split(line.lstrip("#% "), separator) for separator in SEPARATORS}
        if best and holds_cells(line):
            cells = splits[best[1]]
            if _count_numbers(cells) >= min(3, len(best[2])) and len(cells) >= best_score:
                return best
        scores = {separator: sum(map(is_known_name, cells)) for separator, cells in splits.items()}
        separator = max(scores, key=lambda separator: scores[separator])
        # A comment can be the header, as NumPy writes it, but does not replace a plain header above it.
        is_comment_below = best is not None and not holds_cells(line) and holds_cells(lines[best[0]])
        if scores[separator] >= best_score and not (is_comment_below and best_score >= 3):
            best, best_score = (index, separator, splits[separator]), scores[separator]
    return best if best_score >= 3 or (best and best[1] != " ") else None


def _by_numbers(lines: list[str]) -> tuple[int, str, list[str]]:
    """The line above the first row of numbers if it is as wide, or else that row with names made up."""
    filled = [(index, line) for index, line in enumerate(lines) if line.strip()]
    for order, (index, line) in enumerate(filled):
        separator = max(SEPARATORS, key=lambda separator: _count_numbers(split(line, separator)))
        separator = ";" if ";" in line else "\t" if "\t" in line.strip() else separator
        cells = split(line, separator)
        if holds_cells(line) and 2 * _count_numbers(cells) > len([cell for cell in cells if cell]) and ": " not in line:
            above, text = filled[max(order - 1, 0)]
            names = split(text.lstrip("#% "), separator)
            if order and len(names) >= len(cells) - (not cells[-1]) and any(names):
                return above, separator, names
            return index, separator, [f"column {number + 1}" for number in range(len(cells) - (not cells[-1]))]
    raise NoForceError(
        f"None of its first {HEAD_LINES} lines is a row of numbers, or a header such as t,fx,fy,fz. It begins "
        f"{filled[0][1][:60] if filled else ''!r}."
    )


def _count_numbers(cells: list[str]) -> int:
    """Times of day count too."""
    return sum(bool(re.search(rf"{NUMBER}|^[^:]*\d:\d\d", cell[:40])) for cell in cells)
