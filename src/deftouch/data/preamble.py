"""What the titles, comments and attributes above a recording say about it."""

import re
from typing import Any

from deftouch.core.errors import DeftouchError
from deftouch.data.mapping import RATE_RANGE, line
from deftouch.data.names import words_of
from deftouch.data.units import find_unit

_STATEMENT = re.compile(
    r"""([^\W\d][\w /()\[\]-]{0,60}?)["\s]*[:=,;|\t]+["\s]*(\d[\d.,]*\d(?:[eE]\+?\d+)? ?\w*|[^,;|\t"]+)"""
)
_RATE_KEY = r"(\w+ )?(sample|sampling|samples|control|data|update|frame) (rate|freq|frequency)|rate|freq|frequency|fps"
_NUMBER = re.compile(r"(\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?) ?(k?hz)?", re.IGNORECASE)


def stated_in(remarks: dict[str, str]) -> dict[str, Any]:
    """The rate, units and counts per unit that are given as `key: value`, under a mapping's keys."""
    stated: dict[str, Any] = {}
    for where, text in remarks.items():
        for written, value in _STATEMENT.findall(text[:500]):
            key, value = " ".join(words_of(written)).removesuffix(" hz"), value.strip()
            if counts := re.fullmatch(r"counts? per (?:unit )?(force|torque)", key):
                stated[f"counts_per_{counts[1]}"] = _number(value, where, f"counts_per_{counts[1]}")
            elif unit := re.fullmatch(r"(force|torque|time|position) units?", key):
                stated[f"{unit[1]}_unit"] = find_unit(unit[1], value) or value
            elif re.fullmatch(_RATE_KEY, key) and _NUMBER.fullmatch(value):
                rate = _number(value, where, "rate_hz")
                stated |= {"rate_hz": rate} if RATE_RANGE[0] <= rate <= RATE_RANGE[1] else {}
    return stated


def units_mentioned(quantity: str, remarks: dict[str, str]) -> list[tuple[str, str]]:
    """Units that a title states, as in `forces in kN`, but not the mm of `8 mm peg` or an ordinary word."""
    ordinary = ("in", "us", "min", "ft", "g", "dan")
    return [
        (where, unit)
        for where, text in remarks.items()
        for amount, word in re.findall(r"([0-9][ -]?)?([^\W\d]+(?:-[^\W\d]+)?)", text)
        if not amount and word.lower() not in ordinary and (unit := find_unit(quantity, word))
    ]


def _number(value: str, where: str, key: str) -> float:
    if re.fullmatch(r"\d{1,3}(,\d{3}){2,}(\.\d+)?", value):
        return float(value.replace(",", ""))
    if not (match := _NUMBER.fullmatch(value)) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
        raise DeftouchError(f"{where} gives {value!r}, which is no plain number. Correct it, as in {line(key, 1000)}.")
    return float(match[1].replace(",", ".")) * (1e3 if (match[2] or "").lower() == "khz" else 1.0)
