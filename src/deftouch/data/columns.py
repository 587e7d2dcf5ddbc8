"""What a log's columns mean, from general rules on their names.

A name reads as: any words that say whose it is, a quantity, an axis, then a unit, as in `left_force_x_kN`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from deftouch.core.errors import DeftouchError
from deftouch.data.units import find_unit

_AXES = {"force": "xyz", "torque": "xyz", "position": "xyz", "quaternion": "wxyz"}
_QUANTITY_WORDS = {
    "force": "f force forces",
    "torque": "t m tau torque torques moment moments",
    "position": "p pos position translation",
    "quaternion": "q quat quaternion orientation rotation rot",
    "pose": "pose",
    "wrench": "wrench ft",
}
_QUANTITY_OF = {word: quantity for quantity, words in _QUANTITY_WORDS.items() for word in words.split()}
_TIME_WORDS = {"t", "ts", "time", "times", "timestamp", "timestamps", "stamp", "elapsed", "datetime", "date"}
_TIME_UNIT_NAMES = {"sec", "secs", "seconds", "millis", "milliseconds", "micros", "microseconds", "nanoseconds"}
# Words that tell one set of columns from another, and are neither a quantity nor a unit.
_QUALIFIERS = {"actual", "measured", "raw", "filtered", "left", "right", "tcp", "tool", "ee", "eef", "sensor", "utc"}
_NOT_MEASURED_AT_TOOL = {"target", "desired", "command", "commanded", "cmd", "setpoint", "goal", "error", "joint"}
# What a whole run of columns numbered from 0 holds, by its quantity and length. A pose's orientation is left out.
_NUMBERED = {
    ("force", 3): ("force",),
    ("force", 6): ("force", "torque"),
    ("wrench", 6): ("force", "torque"),
    ("torque", 3): ("torque",),
    ("position", 3): ("position",),
    ("pose", 6): ("position",),
    ("pose", 7): ("position",),
}
_WORD = re.compile(r"[0-9]+|[^\W\d_]+|[%\N{DEGREE SIGN}\N{REPLACEMENT CHARACTER}]")
_BRACKETED = re.compile(r"[\[({]([^\])}]*)[\])}]")


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    quantity: str
    axis: str
    owner: tuple[str, ...]
    """The other words of the name, which the columns of one set share."""
    unit: str
    """As written, or empty."""


def parse_name(name: str, index: int = 0) -> Column | None:
    """What one name says on its own, or None if it is no time, force, torque or pose."""
    if len(name) > 200:
        return None
    bracketed = [text.strip() for text in _BRACKETED.findall(name) if not text.isdigit()]
    plain = _BRACKETED.sub(lambda match: match[0] if match[1].isdigit() else " ", name).lstrip("%")
    words = _words(plain)
    if _NOT_MEASURED_AT_TOOL.intersection([*words, *map(str.lower, bracketed)]) or not (found := _meaning(words)):
        return None
    quantity, axis, before, after = found
    if len(after) > 1 and after[0] == "in":
        after = after[1:]
    after += bracketed
    qualifiers = [word.lower() for word in after if word.lower() in _QUALIFIERS or word.isdigit()]
    unit = " ".join(word for word in after if word and word.lower() not in qualifiers)
    return Column(index, name, quantity, axis, (*before, *qualifiers), unit)


def find_columns(names: list[str]) -> dict[str, list[Column]]:
    """The columns of `time` and `force`, and of `torque`, `position` and `quaternion` where present, in axis order."""
    columns = [column for index, name in enumerate(names) if (column := parse_name(name, index))]
    sets: dict[tuple[str, tuple[str, ...]], list[Column]] = defaultdict(list)
    for column in _letter_numbered_axes(columns):
        sets[column.quantity, column.owner].append(column)
    listing = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    found = {}
    for quantity in _AXES:
        if chosen := _choose_set(quantity, [members for key, members in sets.items() if key[0] == quantity]):
            found[quantity] = chosen
    if "force" not in found:
        raise DeftouchError(f"There are no force columns among {listing[:400]}. Name them fx, fy and fz.")
    if "position" not in found:
        found.pop("quaternion", None)
    clocks = [column for column in columns if column.quantity == "time"]
    if not clocks:
        raise DeftouchError(f"There is no time column among {listing[:400]}. Add one named 't [s]'.")
    return {"time": [_choose_clock(clocks)], **found}


def quoted(columns: list[Column]) -> str:
    return ", ".join(repr(column.name) for column in columns)


def _words(name: str) -> list[str]:
    words = []
    for word in _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()):
        joined_to_axis = word[-1] in "wxyz" and word[:-1] in _QUANTITY_OF
        words += [word[:-1], word[-1]] if joined_to_axis else [word]
    return words


def _meaning(words: list[str]) -> tuple[str, str, list[str], list[str]] | None:
    """The quantity, the axis, and the words before and after them."""
    for at in reversed(range(len(words))):
        if words[at] in ("w", "x", "y", "z"):
            return _meaning_of_axis(words[:at], words[at], words[at + 1 :])
    for at in reversed(range(1, len(words))):
        if words[at].isdigit() and len(words[at - 1]) > 1 and words[at - 1] in _QUANTITY_OF:
            return _QUANTITY_OF[words[at - 1]], words[at], words[: at - 1], words[at + 1 :]
    for at in reversed(range(len(words))):
        if words[at] in _TIME_WORDS:
            return "time", "", [word for word in words[:at] if word not in _TIME_WORDS], words[at + 1 :]
    return ("time", "", [], words) if len(words) == 1 and words[0] in _TIME_UNIT_NAMES else None


def _meaning_of_axis(before: list[str], axis: str, after: list[str]) -> tuple[str, str, list[str], list[str]] | None:
    telling = [at for at, word in enumerate(before) if word not in _QUALIFIERS and not word.isdigit()]
    if telling and before[telling[-1]] in _QUANTITY_OF:
        quantity = _QUANTITY_OF[before.pop(telling[-1])]
    elif after and len(after[0]) > 2 and after[0] in _QUANTITY_OF:  # `x_force`, but the m of `x_m` is a unit.
        quantity = _QUANTITY_OF[after.pop(0)]
    elif not telling:
        quantity = "position"
    else:
        return None
    quantity = "position" if quantity == "pose" else quantity
    return (quantity, axis, before, after) if axis in _AXES.get(quantity, "") else None


def _letter_numbered_axes(columns: list[Column]) -> list[Column]:
    lettered = [column for column in columns if column.axis.isalpha()]
    runs = defaultdict(list)
    for column in columns:
        if column.axis.isdigit():
            runs[column.quantity, column.owner].append(column)
    for (quantity, _), run in runs.items():
        run.sort(key=lambda column: int(column.axis))
        if [int(column.axis) for column in run] == list(range(len(run))):
            meanings = [(part, axis) for part in _NUMBERED.get((quantity, len(run)), ()) for axis in "xyz"]
            lettered += [replace(c, quantity=part, axis=axis) for c, (part, axis) in zip(run, meanings, strict=False)]
    return lettered


def _choose_set(quantity: str, candidates: list[list[Column]]) -> list[Column]:
    axes = _AXES[quantity]
    whole = [members for members in candidates if {column.axis for column in members} == set(axes)]
    if not whole:
        if candidates and quantity in ("force", "torque"):  # Filling in the rest would invent a measurement.
            missing = " or ".join(sorted(set(axes) - {column.axis for column in candidates[0]}))
            raise DeftouchError(
                f"The {quantity} in {quoted(candidates[0])} has no {missing} axis. Name all three alike, such as "
                f"{', '.join(quantity[0] + axis for axis in axes)}, with zeros for an axis that was not measured."
            )
        return []
    columns = [column for members in whole for column in members]
    if len(columns) > len(axes):
        raise DeftouchError(f"There is more than one {quantity}: {quoted(columns)}. Delete all but one set.")
    return sorted(columns, key=lambda column: axes.index(column.axis))


def _choose_clock(clocks: list[Column]) -> Column:
    """A plain `time` wins over a `cycle_time`, and over a `date` beside it."""

    def doubt(column: Column) -> tuple[bool, bool, bool]:
        unknown_unit = bool(column.unit) and not find_unit("time", column.unit)
        return unknown_unit, _words(column.name) == ["date"], bool(column.owner)

    least = min(map(doubt, clocks))
    best = [column for column in clocks if doubt(column) == least]
    if len(best) > 1:
        raise DeftouchError(f"There is more than one time column: {quoted(best)}. Delete all but one.")
    return best[0]
