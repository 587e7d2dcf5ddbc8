"""What a user says about a recording where the recording itself does not say."""

import json
import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.data.units import UNITS, find_unit

type MappingSource = str | Path | dict[str, Any] | None
Selection = str | int | list[str | int] | bool | None
"""Columns by name or by their number from 1, the start of their names, or false for none."""
RATE_RANGE = (1e-3, 1e6)
MAX_BYTES = 1_000_000
ORIENTATION_WIDTHS = {
    "wxyz": 4,
    "xyzw": 4,
    "rotvec": 3,
    "rpy": 3,
    "ypr": 3,
    "matrix": 9,
    "two_columns": 6,
    "two_rows": 6,
}
_CHOICES = {
    "orientation_form": tuple(ORIENTATION_WIDTHS),
    "wrench_axes": ("tool", "base"),
    "wrench_on": ("tool", "environment"),
    "first_load": ("offset", "contact"),
}
_NUMBERS = {"rate_hz": RATE_RANGE, "counts_per_force": (1e-9, 1e12), "counts_per_torque": (1e-9, 1e12)}


@dataclass(frozen=True)
class Mapping:
    """docs/data.md explains each key."""

    time: Selection = None
    force: Selection = None
    torque: Selection = None
    position: Selection = None
    orientation: Selection = None
    command_position: Selection = None
    command_orientation: Selection = None
    opening: Selection = None
    grip: Selection = None
    fingertips: Selection = None
    tactile: Selection = None
    episode: Selection = None
    behaviour: Selection = None
    time_unit: str | None = None
    force_unit: str | None = None
    torque_unit: str | None = None
    position_unit: str | None = None
    angle_unit: str | None = None
    opening_unit: str | None = None
    rate_hz: float | None = None
    counts_per_force: float | None = None
    counts_per_torque: float | None = None
    orientation_form: str | None = None
    wrench_axes: str | None = None
    wrench_on: str | None = None
    first_load: str | None = None

    def over(self, stated_by_file: dict[str, Any]) -> Mapping:
        mine = {name: value for name, value in vars(self).items() if value is not None}
        return replace(_parse(stated_by_file), **mine) if stated_by_file else self


def read_mapping(source: MappingSource, rate: float | None = None) -> Mapping:
    if rate is not None:
        require_range("The rate in Hz", rate, *RATE_RANGE)
    try:
        if isinstance(source, str | Path):
            with Path(source).open(encoding="utf-8-sig") as file:
                mapping = _parse(tomllib.loads(file.read(MAX_BYTES)))
        else:
            mapping = _parse(source or {})
    except tomllib.TOMLDecodeError as error:
        raise DeftouchError(
            f'The mapping file {source} is not TOML: {error}. Write lines like force_unit = "N" and rate_hz = 62.5.'
        ) from error
    except OSError as error:
        raise DeftouchError(f"Cannot open the mapping {source}: {error.strerror}. Check the path.") from error
    except (UnicodeError, DeftouchError) as error:
        raise DeftouchError(
            f"Cannot use the mapping{'' if isinstance(source, dict) else f' {source}'}: {error}"
        ) from error
    return mapping if rate is None else replace(mapping, rate_hz=rate)


def line(key: str, value: Any) -> str:
    """As it would stand in a mapping file."""
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def advice(*lines: str) -> str:
    return f"in a mapping file (--mapping), with a line such as {' or '.join(lines)}"


def _parse(table: dict[str, Any]) -> Mapping:
    values = {}
    for written, value in table.items():
        key = str(written).strip().lower().replace("-", "_").replace("behavior", "behaviour")
        require_choice("key", key, [field.name for field in fields(Mapping)])
        if key in values:
            raise DeftouchError(f"{key} is given twice.")
        values[key] = _checked(key, value)
    return Mapping(**values)


def _checked(key: str, value: Any) -> Any:
    if key in _NUMBERS:
        if type(value) not in (int, float):
            raise DeftouchError(f"{key} must be a number, without quotes, not {value!r}.")
        require_range(key, value, *_NUMBERS[key])
        return float(value)
    if key in _CHOICES:
        require_choice(key, choice := str(value).strip().lower(), _CHOICES[key])
        return choice
    if key.endswith("_unit"):
        quantity = key.removesuffix("_unit").replace("opening", "position")
        require_choice(key, unit := find_unit(quantity, str(value)) or str(value), UNITS[quantity])
        return unit
    members = list(value) if isinstance(value, list | tuple) else [value]
    if value is not False and not (members and all(type(one) in (str, int) and one != "" for one in members)):
        raise DeftouchError(f'{key} must name columns, as in {key} = ["a", "b", "c"], or be false; not {value!r}.')
    return members if isinstance(value, tuple) else value
