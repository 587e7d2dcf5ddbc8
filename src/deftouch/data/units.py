"""The units that a log's header may name."""

import math
import re
import unicodedata

_POUND_FORCE, _KILOGRAM_FORCE, _INCH, _FOOT = 4.4482216152605, 9.80665, 0.0254, 0.3048

UNITS = {
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0},
    "position": {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": _INCH, "ft": _FOOT},
    "angle": {"rad": 1.0, "deg": math.pi / 180},
    "force": {"N": 1.0, "kN": 1e3, "mN": 1e-3, "cN": 1e-2, "daN": 10.0, "lbf": _POUND_FORCE, "ozf": _POUND_FORCE / 16}
    | {"klbf": 1e3 * _POUND_FORCE, "kgf": _KILOGRAM_FORCE, "gf": _KILOGRAM_FORCE / 1e3},
}
"""Each unit's size in SI, by quantity. The SI unit comes first."""
UNITS["torque"] = {
    name: UNITS["force"][name.split()[0]] * UNITS["position"][name.split()[1]]
    for name in ("N m", "N cm", "N mm", "kN m", "mN m", "lbf in", "lbf ft", "ozf in", "kgf m", "kgf cm")
}

_OTHER_SPELLINGS = {
    "s": "sec secs second seconds",
    "ms": "msec millis milliseconds",
    "us": "usec micros microseconds",
    "ns": "nsec nsecs nanosec nanos nanoseconds",
    "min": "minutes",
    "m": "metre metres meter meters",
    "mm": "millimetres millimeters",
    "in": "inch inches",
    "N": "newton newtons",
    "lbf": "lb lbs pound pounds",
    "ozf": "oz ounce ounces",
    "kN": "kilonewton kilonewtons",
    "h": "hr hrs hours",
    "ozf in": "ozin inoz",
    "kgf cm": "kgcm",
    "kgf": "kg",
    "gf": "g gram grams",
    "rad": "radian radians",
    "deg": "degree degrees \N{DEGREE SIGN}",
    "N m": "newtonmetres newtonmeters n\N{REPLACEMENT CHARACTER}m",
    "lbf in": "inlbf inlb lbin",
    "lbf ft": "ftlbf ftlb lbft",
}
_OTHER_UNITS = re.compile(
    r"counts?|cnt|ticks?|adc|bits|lsb|m?v|volts?|%|px|un|kips?|days?|\w*(newton|gram|pound|ounce|dyne?|ton|second)s?"
)


def find_unit(quantity: str, written: str) -> str | None:
    """The key in `UNITS` for a unit as written, whatever its letter case and whatever joins its parts."""
    spelling = _squeeze(written)
    for unit in UNITS[quantity]:
        if spelling == _squeeze(unit) or spelling in _OTHER_SPELLINGS.get(unit, "").split():
            return unit
    return None


def looks_like_unit(written: str) -> bool:
    """Whether words that end a name say how it is measured, as `kN` and `counts` do and `base` does not."""
    return bool(_OTHER_UNITS.fullmatch(_squeeze(written))) or any(find_unit(quantity, written) for quantity in UNITS)


def _squeeze(unit: str) -> str:
    folded = unicodedata.normalize("NFKC", unit).lower().replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.sub(r"[\s_.*\N{MIDDLE DOT}\N{DOT OPERATOR}-]", "", folded)
