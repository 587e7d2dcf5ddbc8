"""The columns that a mapping's line names."""

import re
from collections.abc import Sequence

from deftouch.core.errors import DeftouchError
from deftouch.data.axis_sets import FORMS, Columns, whole_sets
from deftouch.data.mapping import ORIENTATION_WIDTHS, Mapping, Selection, line
from deftouch.data.table import listing

_WIDTHS = {"force": (3, 1, 6), "torque": (3,), "position": (3,), "command_position": (3,), "fingertips": (12,)}


def select(selection: Selection, names: Sequence[str]) -> list[int]:
    """The places of the columns that a mapping's line names. Letter case matters only where it tells them apart."""
    if isinstance(selection, list):
        return [index for member in selection for index in select(member, names)]
    if not isinstance(selection, str):
        if not selection or not 1 <= selection <= len(names):
            raise DeftouchError(f"The mapping names column {selection}, but they are numbered from 1 to {len(names)}.")
        return [selection - 1]
    if sliced := re.fullmatch(r"(.+)\[(\d*):(\d*)\]", selection):
        return select(sliced[1], names)[int(sliced[2] or 0) : int(sliced[3] or len(names))]
    for rest in ("", r" *[\[(][^\d].*", r"[\W\d_].*"):
        for case in (re.NOFLAG, re.IGNORECASE):
            pattern = re.compile(f"/?{re.escape(selection.strip())}{rest}", case)
            if matches := [index for index, name in enumerate(names) if pattern.fullmatch(name)]:
                return matches
    raise DeftouchError(f"The mapping names {selection!r}, which is not among {listing(names)}. Correct the mapping.")


def selected_columns(key: str, selection: Selection, parsed: Columns, mapping: Mapping) -> Columns:
    columns = [parsed[index] for index in select(selection, [column.name for column in parsed])]
    quantity = key.removeprefix("command_")
    if isinstance(selection, str) and ":" not in selection:  # A topic or an array may hold more than is wanted.
        sets = whole_sets(columns)
        kinds = [kind for kind in (*FORMS, "unordered") if sets[kind]] if quantity == "orientation" else [quantity]
        if kinds and len(sets[kinds[0]]) == 1:
            columns = sorted(sets[kinds[0]][0], key=lambda column: column.index * (quantity == "orientation"))
    widths = sorted(set(ORIENTATION_WIDTHS.values())) if quantity == "orientation" else _WIDTHS.get(key, (1,))
    if quantity == "orientation" and mapping.orientation_form:
        widths = [ORIENTATION_WIDTHS[mapping.orientation_form]]
    if len(columns) not in widths or len({column.index for column in columns}) < len(columns):
        raise DeftouchError(
            f"The mapping's {line(key, selection)} gives {listing([column.name for column in columns]) or 'nothing'}, "
            f"but {key} takes {' or '.join(map(str, sorted(widths)))} different columns."
        )
    return columns
