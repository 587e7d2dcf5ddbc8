"""Spreadsheets. Each sheet is read as the text that it would be saved as."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time
from functools import partial
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, NoForceError, needing_extra
from deftouch.data.columns import choose_columns
from deftouch.data.formats.delimited import text_table
from deftouch.data.mapping import Mapping
from deftouch.data.table import Table

MAX_BYTES = 200_000_000


def read_workbook(path: Path, mapping: Mapping) -> Iterator[Table]:
    """Sheets without force, such as a cover, are passed over if another has it."""
    with needing_extra("formats", "A spreadsheet"):
        from python_calamine import CalamineError, CalamineWorkbook
    if path.stat().st_size > MAX_BYTES:
        raise DeftouchError(f"A spreadsheet may have up to {MAX_BYTES / 1e6:.0f} MB. Save it as CSV.")
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            texts = {sheet.name: _as_text(sheet.to_python(False)) for sheet in sheets}
    except CalamineError as error:
        raise DeftouchError(f"It is damaged, or no spreadsheet: {error}. Save it again.") from error
    tables, with_force = {}, {}
    for name, text in texts.items():
        try:
            if text.strip(b'\r\n\t"'):
                tables[name] = text_table(partial(io.BytesIO, text), mapping)
                choose_columns(tables[name].names, mapping, lambda *_: True)
                with_force[name] = tables[name]
        except NoForceError:
            continue
    if not tables:
        raise NoForceError(f"None of its sheets holds a table of numbers: {', '.join(texts)}.")
    for name, table in (with_force or tables).items():
        yield replace(table, labels={"part": name} if len(with_force) > 1 else {})


def _as_text(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> str:
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="microseconds")
    if isinstance(value, date):  # A stamp that falls on midnight.
        return f"{value}T00:00:00"
    return " ".join(value.split()) if isinstance(value, str) else str(value).removesuffix(".0")


SUFFIXES = dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook)
