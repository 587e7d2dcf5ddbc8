"""The file that `calibrate` writes and `train assembly` reads: ranges to train on, under what was measured."""

import json
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.data.versions import stamped, unstamped

type Range = tuple[float, float]
SOFT_TASKS = {"wipe", "turn"}
BOUNDS = {
    "friction": (0.01, 2.5),
    "latency_ms": (0.0, 500.0),
    "stiffness_scale": (0.2, 5.0),
    "sensor_noise_n": (0.0, 5.0),
}


@dataclass(frozen=True)
class Ranges:
    """None leaves the task's own."""

    friction: Range | None = None
    latency_ms: Range | None = None
    stiffness_scale: Range | None = None
    sensor_noise_n: Range | None = None

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> Ranges:
        for key, ends in table.items():
            require_choice("range", key, BOUNDS)
            if not isinstance(ends, list) or [type(end) in (int, float) for end in ends] != [True, True]:
                raise DeftouchError(f"{key} must be two numbers, as in {key} = [0.4, 0.6].")
            require_range(f"The low end of {key}", ends[0], *BOUNDS[key])
            require_range(f"The high end of {key}", ends[1], ends[0], BOUNDS[key][1])
        return cls(**{key: tuple(ends) for key, ends in table.items()})

    def as_table(self) -> dict[str, list[float]]:
        return {field.name: list(ends) for field in fields(self) if (ends := getattr(self, field.name)) is not None}


def calibration_text(task: str, measured: dict[str, Any], ranges: Ranges) -> str:
    lines = _assignments(stamped("calibration", {"task": task}))
    for name, table in (("measured", measured), ("ranges", ranges.as_table())):
        lines += ["", f"[{name}]", *_assignments(table)]
    return "\n".join(lines) + "\n"


def read_calibration(path: str | Path) -> Ranges:
    try:
        table = unstamped("calibration", tomllib.loads(Path(path).read_text(encoding="utf-8-sig")), Path(path))
        if not isinstance(table.get("ranges"), dict):
            raise DeftouchError("It needs [ranges]. `deftouch calibrate` writes one.")
        if str(table.get("task")) in SOFT_TASKS:
            raise DeftouchError(
                f"It was made for {table['task']}, whose friction is no part's. Calibrate on an assembly."
            )
        return Ranges.from_table(table["ranges"])
    except (OSError, ValueError, DeftouchError) as error:
        raise DeftouchError(f"Cannot use the calibration {path}: {error}") from error


def _assignments(table: dict[str, Any]) -> list[str]:
    return [f"{key} = {json.dumps(value)}" for key, value in table.items() if value is not None]
