"""What a column's name says, by general rules.

A name reads as: any words that say whose it is, a quantity, an axis, then a unit, as in `left_force_x_kN`.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from deftouch.data.units import looks_like_unit

_QUANTITY_WORDS = {
    "force": "f fext force forces",
    "torque": "t m mext tau torque torques moment moments",
    "position": "p pos position translation xyz",
    "quaternion": "q quat quaternion orientation rotation rot",
    "rotvec": "rotvec",
    "rpy": "rpy",
    "pose": "pose",
    "wrench": "wrench wrenches ft",
}
_QUANTITY_OF = {word: quantity for quantity, words in _QUANTITY_WORDS.items() for word in words.split()}
_JOINED = {"force torque": "wrench", "axis angle": "rotvec", "rotation vector": "rotvec", "end effector": "eef"}
_JOINED |= {"wrench linear": "force", "wrench angular": "torque"}
_ANGLES = {"roll": "x", "pitch": "y", "yaw": "z"}
_TIME_WORDS = {"t", "ts", "time", "times", "timestamp", "timestamps", "stamp", "stamps", "elapsed", "datetime", "date"}
_TIME_UNIT_NAMES = {"sec", "secs", "seconds", "ms", "millis", "milliseconds", "micros", "microseconds", "nanoseconds"}
TOOL_WORDS = {"tcp", "tool", "ee", "eef", "flange", "cartesian"}
# Words that tell one set of columns from another, and are neither a quantity nor a unit.
_QUALIFIERS = TOOL_WORDS | set(
    "actual measured current raw filtered left right sensor utc ext external base world vector robot "  # noqa: SIM905
    "observation obs state meas filt wrist local global comp compensated data".split()
)
_NOT_MEASURED_AT_TOOL = set(
    "target desired des command commanded cmd setpoint goal reference ref action actions next error err "  # noqa: SIM905
    "joint joints limit max threshold bias offset gain stiffness std covariance dot vel velocity speed acc accel "
    "ddot acceleration gyro imu rate delta dt loop cycle period execution pred predicted gravity motor".split()
)
_NOT_THE_TOOL = {"object", "obj", "camera", "cam", "marker", "aruco", "tag", "hole", "equilibrium"}
_CORRECTED = {"removed", "compensated", "corrected"}
_LOADS = ("force", "torque", "wrench")
_EVERYDAY_WORDS = {"in", "ft", "us", "min", "un", "ton", "second", "dan"}
_WORD = re.compile(r"[0-9]+|[^\W\d_]+|[%\N{DEGREE SIGN}\N{REPLACEMENT CHARACTER}]")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[xyz])(?=[km]N)")
_BRACKETED = re.compile(r"[\[({]([^\])}]*)[\])}]")
_Meaning = tuple[str, str, list[str], list[str]]
"""The quantity, the axis, and the words before and after them."""


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    quantity: str = ""
    axis: str = ""
    owner: tuple[str, ...] = ()
    """The other words of the name, which the columns of one set share."""
    unit: str = ""
    """As written, or empty."""
    decoy: bool = False
    """Whether it is a target, a limit or the like, and no measurement at the tool."""


def parse_name(name: str, index: int = 0) -> Column:
    """Its `quantity` is empty if the name says nothing that we know."""
    return replace(_parse(name), index=index) if len(name) <= 200 else Column(index, name)


def names_an_axis_or_time(name: str) -> bool:
    column = parse_name(name)
    return (bool(column.axis) or column.quantity == "time") and not column.decoy


def words_of(name: str) -> list[str]:
    words = []
    for word in _WORD.findall(_WORD_BREAK.sub(" ", name).lower()):
        joined_to_axis = word[-1] in "wxyz" and word[:-1] in _QUANTITY_OF
        words += [word[:-1], word[-1]] if joined_to_axis else [word]
    return re.sub("|".join(rf"\b{pair}\b" for pair in _JOINED), lambda pair: _JOINED[pair[0]], " ".join(words)).split()


@lru_cache(maxsize=4096)
def _parse(name: str) -> Column:
    bracketed = [text.strip() for text in _BRACKETED.findall(name) if text.strip() and not text.isdigit()]
    words = words_of(_BRACKETED.sub(lambda match: match[0] if match[1].isdigit() else " ", name).lstrip("%"))
    quantity, axis, before, after = _meaning(_unit_last(words)) or ("", "", [], words[-2:])
    said = {*words, *map(str.lower, bracketed)}
    decoy = bool(said & _NOT_MEASURED_AT_TOOL and not said & _CORRECTED) or after[-1:] == ["d"]
    decoy |= quantity not in _LOADS and bool(said & _NOT_THE_TOOL)
    if len(after) > 1 and after[0] == "in" and not looks_like_unit(" ".join(after)):
        after = after[1:]
    # The unit is the longest run of words that reads as one. In brackets, anything but a qualifier is a unit.
    spans = [(start, start + length) for length in (3, 2, 1) for start in range(len(after) - length + 1)]
    start, stop = next((span for span in spans if looks_like_unit(" ".join(after[slice(*span)]))), (0, 0))
    asides = [text.lower() for text in bracketed if text.lower() in _QUALIFIERS | _NOT_MEASURED_AT_TOOL]
    unit = " ".join([text for text in dict.fromkeys(bracketed) if text.lower() not in asides] or after[start:stop])
    return Column(0, name, quantity, axis, (*before, *after[:start], *after[stop:], *asides), unit, decoy)


def _unit_last(words: list[str]) -> list[str]:
    """`force_kN_x` as `force_x_kN`."""
    for length in (2, 1):
        for at in range(len(words) - length):
            unit, rest = words[at : at + length], words[at + length :]
            is_plain = len(spelled := "".join(unit)) > 1 and not {spelled, *unit} & (_EVERYDAY_WORDS | _TIME_WORDS)
            if is_plain and looks_like_unit(spelled) and (_TIME_WORDS | {"x", "y", "z"}).intersection(rest):
                return [*words[:at], *rest, *unit]
    return words


def _meaning(words: list[str]) -> _Meaning | None:
    for at in reversed(range(len(words))):
        load = next((place for place in reversed(range(at)) if _QUANTITY_OF.get(words[place]) in _LOADS), None)
        about = _ANGLES.get(words[at]) or (words[at][1] if words[at] in ("rx", "ry", "rz") else None)
        if about and load is not None and len(words[load]) > 1:
            return "torque", about, words[:load] + words[load + 1 : at], words[at + 1 :]
        if words[at] in ("w", "x", "y", "z"):
            return _meaning_of_axis(words[:at], words[at], words[at + 1 :])
        if words[at] in _ANGLES:
            return "rpy", _ANGLES[words[at]], words[:at], words[at + 1 :]
    return _meaning_of_number(words) or _meaning_without_axis(words)


def _meaning_of_axis(before: list[str], axis: str, after: list[str]) -> _Meaning | None:
    telling = [at for at, word in enumerate(before) if word not in _QUALIFIERS and not word.isdigit()]
    # `force_wrist_x` is a force, but `pose_linear_x` need be no position.
    named = [at for at in telling if at == telling[-1] or before[at] in _LOADS]
    if named := [at for at in named if before[at] in _QUANTITY_OF]:
        quantity = _QUANTITY_OF[before.pop(named[-1])]
    elif after and len(after[0]) > 2 and after[0] in _QUANTITY_OF:  # `x_force`, but the m of `x_m` is a unit.
        quantity = _QUANTITY_OF[after.pop(0)]
    elif not telling and (
        set(after) <= _QUALIFIERS or after[0] == "in" or looks_like_unit(after[0]) or after[0].isdigit()
    ):
        quantity = "position"
    else:
        return None
    quantity = {"pose": "position", "wrench": "force"}.get(quantity, quantity)
    return (quantity, axis, before, after) if axis != "w" or quantity == "quaternion" else None


def _meaning_of_number(words: list[str]) -> _Meaning | None:
    if not (digits := [at for at, word in enumerate(words) if word.isdigit()]):
        return None
    stem, after = words[: digits[-1]], words[digits[-1] + 1 :]
    named = [
        at
        for at, word in enumerate(stem)
        if word in _QUANTITY_OF and (len(word) > 1 or word == "f" or stem in (["m"], ["t"]))
    ]
    if not named or _TIME_WORDS.intersection(after):
        return None
    return _QUANTITY_OF[stem[named[-1]]], words[digits[-1]], stem[: named[-1]], stem[named[-1] + 1 :] + after


def _meaning_without_axis(words: list[str]) -> _Meaning | None:
    for at in reversed(range(len(words))):
        if words[at] in _TIME_WORDS:
            return "time", "", [word for word in words[:at] if word not in _TIME_WORDS], words[at + 1 :]
        if words[at] == "opening" or (words[at] in ("width", "gap") and {"gripper", "finger"} & set(words[:at])):
            return "opening", "", words[:at], words[at + 1 :]
    if len(words) == 1 and words[0] in _TIME_UNIT_NAMES:
        return "time", "", [], words
    words = words[1:] if words[:1] in (["normal"], ["contact"], ["axial"]) else words
    return (
        ("force", "", [], [word for word in words[1:] if word != "data"])
        if words[:1] in (["force"], ["load"])
        else None
    )
