"""What the titles, comments and attributes above a recording say about it."""

import re
from collections.abc import Iterator
from typing import Any

from deftouch.core.errors import DeftouchError
from deftouch.data.mapping import RATE_RANGE, advice, line
from deftouch.data.names import words_of
from deftouch.data.units import UNITS, find_unit

_STATEMENT = re.compile(
    r"""([^\W\d][\w /()\[\]-]{0,60}?)["\s]*[:=,;|\t]+["\s]*(\d[\d.,]*\d(?:[eE]\+?\d+)? ?\w*|[^,;|\t"]+)"""
)
_RATE_KEYS = (
    r"(rdt |force |sensor )?(sample|sampling|samples|control|data|update) (rate|freq|frequency)",
    r"rate|freq|frequency",
    r"frame rate|fps",
)
"""The surest first."""
_WEIGHT_WORDS = ("g", "kg", "lb", "lbs", "oz", "gram", "grams", "pounds")
_EVERYDAY_WORDS = ("in", "us", "min", "ft", "dan", "h", "hr", "hrs", "hours")
_NUMBER = re.compile(r"(\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?) ?(k?hz)?", re.IGNORECASE)


def stated_in(remarks: dict[str, str]) -> dict[str, Any]:
    """The rate, units and counts per unit that are given as `key: value`, under a mapping's keys."""
    stated: dict[str, Any] = {}
    rates: list[set[float]] = [set() for _ in _RATE_KEYS]
    for where, text in remarks.items():
        for written, value in _STATEMENT.findall(text[:500]):
            key, number = " ".join(words_of(written)).removesuffix(" hz"), _number(value.strip())
            if counts := re.fullmatch(r"counts? per (?:unit )?(force|torque)", key):
                if number is None:
                    raise DeftouchError(f"{where} gives {value!r} counts. Write a plain number, such as 1000000.")
                stated[f"counts_per_{counts[1]}"] = number
            elif unit := re.fullmatch(r"(force|torque|time|position) units?", key):
                spellings = (find_unit(unit[1], part) for part in re.split(r"[()\[\]]", value))
                stated[f"{unit[1]}_unit"] = next(filter(None, spellings), value.strip())
            for pattern, found in zip(_RATE_KEYS, rates, strict=True):
                if number and RATE_RANGE[0] <= number <= RATE_RANGE[1] and re.fullmatch(pattern, key):
                    found.add(number)
    surest = next(filter(None, rates), set())
    return stated | ({"rate_hz": surest.pop()} if len(surest) == 1 else {})


def require_unmentioned(quantity: str, unit_key: str, name: str, beside: list[str], remarks: dict[str, str]) -> None:
    """A column without a unit is not taken for SI if the header or a title speaks of another unit."""
    si = next(iter(UNITS[quantity]))
    for where, unit in [*(("The header", unit) for unit in beside), *_units_mentioned(quantity, remarks)]:
        if unit != si:
            other = line(f"counts_per_{quantity}", 1000000) if unit == "counts" else line(unit_key, unit)
            raise DeftouchError(
                f"{where} mentions {unit}, but column {name!r} has no unit. Give it in the header, as in "
                f"'{name} [{unit}]', or {advice(other, line(unit_key, si))}."
            )


def _units_mentioned(quantity: str, remarks: dict[str, str]) -> Iterator[tuple[str, str]]:
    """As in `forces in kN`, but not the mm of `8 mm peg`, the kg of a payload, or an ordinary word."""
    for where, text in remarks.items():
        of_force = bool(re.search(r"force|unit|load cell|,g,", text, re.IGNORECASE))
        for amount, word in re.findall(r"([0-9][ -]?)?([^\W\d]+(?:-[^\W\d]+)?)", text):
            if amount or word.lower() in _EVERYDAY_WORDS or (word.lower() in _WEIGHT_WORDS and not of_force):
                continue
            if unit := find_unit(quantity, word) or (quantity == "force" and word.lower() == "counts" and "counts"):
                yield where, unit


def _number(value: str) -> float | None:
    """None for 1,000, which may be one or a thousand."""
    if re.fullmatch(r"\d{1,3}(,\d{3}){2,}(\.\d+)?", value):
        return float(value.replace(",", ""))
    if not (match := _NUMBER.fullmatch(value)) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
        return None
    return float(match[1].replace(",", ".")) * (1e3 if (match[2] or "").lower() == "khz" else 1.0)
