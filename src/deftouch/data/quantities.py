"""A table's chosen columns as signals in SI units and our conventions, with notes on all that was assumed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from deftouch.core.arrays import Array, norm
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.threads import in_parts, on_threads
from deftouch.data.axis_sets import Columns, quoted
from deftouch.data.columns import Choice
from deftouch.data.mapping import Mapping, advice, line
from deftouch.data.preamble import require_unmentioned
from deftouch.data.table import Rows, Table
from deftouch.data.units import UNITS, find_unit

PLAUSIBLE_M = {"position": 10.0, "command_position": 10.0, "opening": 0.3}
"""A length without a unit is believed in metres up to this."""
PLAUSIBLE_N, MANY_COUNTS = 1e4, 100
MAX_BAD_SHARE = 0.1
UNIT_TOLERANCE = 0.02
LOADED = ("force", "torque", "position", "orientation", "command_position", "command_orientation", "opening", "grip")


class Signal(NamedTuple):
    part: int
    values: Array
    """A row for each of its part's."""
    valid: Array


@dataclass(frozen=True)
class Quantities:
    table: Table
    rows: Rows
    choice: Choice
    mapping: Mapping

    def signals(self) -> dict[str, Signal]:
        """By the names of an episode's streams, but with a pose's position and orientation still apart."""
        columns, signals = self.choice.columns, {}
        if "fingertips" in columns:
            at = columns["fingertips"]
            halves = [self._wrench(at[first : first + 3], at[first + 3 : first + 6]) for first in (0, 6)]
            values = np.stack([half.values for half in halves], axis=1)
            signals["fingertip_wrench"] = Signal(halves[0].part, values, halves[0].valid & halves[1].valid)
        if "force" in columns:
            signals["wrench"] = self._wrench(columns["force"], columns.get("torque", []))
        else:
            signals["wrench"] = signals["fingertip_wrench"]._replace(values=values.sum(axis=1))
            self.choice.warnings.append(
                "There is no wrist sensor, so the wrench is the sum of the fingertips', which must share their axes."
            )
        for key in PLAUSIBLE_M.keys() & columns.keys():
            signals |= self._length(key)
        for key in ("orientation", "command_orientation"):
            signals |= self._orientation(key) if key in columns and self.choice.form else {}
        if "grip" in columns:
            signals["grip"] = self._signal("grip", columns["grip"], self._stacked(columns["grip"], [1.0]))
        for key in signals.keys() & {"opening", "grip"}:
            signals[key] = signals[key]._replace(values=signals[key].values[:, 0])
        return signals

    def _wrench(self, force: Columns, torque: Columns) -> Signal:
        part = self.table.part_of(force[0].index)
        if torque and self.table.part_of(torque[0].index) != part:
            self.choice.warnings.append(f"The torque in {quoted(torque)} is left out, as it has another clock.")
            torque = []
        if not any(np.isfinite(self.rows.numbers[column.index]).any() for column in torque):
            torque = []
        axes = [2] if len(force) == 1 else [0, 1, 2]
        axes += [3, 4, 5] if len(torque) == 3 else [3 + "xyz".index(column.axis) for column in torque]
        sizes = self._sizes("force", force) + (self._sizes("torque", torque) if torque else [])
        if len(force) == 1:
            self.choice.notes.append("The force has one axis, which is taken as z.")
        if not torque:
            self.choice.notes.append("There are no torque columns, so the torque is zero.")
        signal = self._signal("force", force + torque, self._stacked(force + torque, sizes, axes, 6), axes)
        if not signal.valid.any():
            raise DeftouchError(f"The force in {quoted(force)} holds no numbers. Record again.")
        if not (force[0].unit or self.mapping.force_unit or self.mapping.counts_per_force):
            largest = _largest(signal.values[:, :3], signal.valid)
            if largest > PLAUSIBLE_N:
                raise DeftouchError(
                    f"The force in {quoted(force)} reaches {largest:g}, which is unlikely to be newtons. Give its unit "
                    f"{_unit_advice('force_unit', 'N')}."
                )
        return signal

    def _length(self, key: str) -> dict[str, Signal]:
        columns, unit_key = self.choice.columns[key], f"{key.removeprefix('command_')}_unit"
        try:
            values = self._stacked(columns, self._sizes("position", columns, key, unit_key))
        except DeftouchError as error:
            self.choice.warnings.append(f"The {key} is left out. {error}")
            return {}
        signal = self._signal(key, columns, values)
        largest = _largest(values, signal.valid)
        if largest > PLAUSIBLE_M[key] and not (columns[0].unit or getattr(self.mapping, unit_key)):
            self._doubt_unit(key, f"reaches {largest:g}, which is unlikely to be metres", unit_key, ("mm", "m"))
            return {}
        return {key: signal} if signal.valid.any() else {}

    def _orientation(self, key: str) -> dict[str, Signal]:
        columns, form = self.choice.columns[key], self.choice.form
        if len(columns) != len(self.choice.columns["orientation"]):
            raise DeftouchError("The commanded orientation must be written as the measured one is.")
        sizes = self._sizes("angle", columns, key) if len(columns) == 3 else [1.0] * len(columns)
        values = self._stacked(columns, sizes)
        finite = _whole_rows(values)
        stated = columns[0].unit or self.mapping.angle_unit
        if len(columns) == 3 and not stated and _largest(values, finite) > 2 * np.pi + 0.01:
            self._doubt_unit(key, "is unlikely to be radians", "angle_unit", ("deg", "rad"))
            return {}
        self.choice.notes.append(f"Took the {key} in {quoted(columns)} to be written as {form}.")
        if finite.all():
            wxyz = _quaternions(values, form)
        else:
            wxyz = np.where(np.isnan(values).all(axis=1), np.nan, np.inf)[:, None].repeat(4, axis=1)
            wxyz[finite] = _quaternions(values[finite], form)
        signal = self._signal(key, columns, wxyz)
        return {key: signal} if signal.valid.any() else {}

    def _doubt_unit(self, key: str, why: str, unit_key: str, units: tuple[str, ...]) -> None:
        """A warning, in place of the note that it was read."""
        self.choice.notes.pop()
        self.choice.warnings.append(
            f"The {key} in {quoted(self.choice.columns[key])} is left out: it {why}. "
            f"Give its unit {advice(*(line(unit_key, unit) for unit in units))}."
        )

    def _stacked(self, columns: Columns, sizes: list[float], axes: list[int] | None = None, width: int = 0) -> Array:
        """Column by column in memory, which is how a long log is fastest to go through."""
        is_plain = set(sizes) == {1.0} and axes in (None, list(range(width)))
        if is_plain and (kept := self.rows.side_by_side([column.index for column in columns])) is not None:
            return kept
        lengths = {len(self.rows.numbers[column.index]) for column in columns}
        if len(lengths) > 1:
            raise DeftouchError(f"The columns {quoted(columns)} differ in length, so they are not one signal.")
        values = np.zeros((lengths.pop(), width or len(columns)), order="F")
        for axis, column, size in zip(axes or range(len(columns)), columns, sizes, strict=True):
            np.multiply(self.rows.numbers[column.index], size, out=values[:, axis])
        return values

    def _signal(self, key: str, columns: Columns, values: Array, axes: list[int] | None = None) -> Signal:
        """A row in which all its cells are empty holds no sample. Any other that is not whole is a bad one."""
        part, valid = self.table.part_of(columns[0].index), _whole_rows(values)
        if valid.all():
            return Signal(part, values, valid)
        bad = ~valid & ~np.isnan(values[:, axes or slice(None)]).all(axis=1)
        if bad.any():
            row = int(bad.argmax())
            name = next((c.name for c in columns if not np.isfinite(self.rows.numbers[c.index][row])), columns[0].name)
            found = f"{self.rows.place(row)}: column {name!r} is empty, NaN or impossible"
            count = f"{bad.sum()} of {bad.sum() + valid.sum()} rows"
            if key == "force" and bad.sum() > MAX_BAD_SHARE * (bad.sum() + valid.sum()):
                raise DeftouchError(f"{found}, and {count} are like it. Correct or delete them, or record again.")
            self.choice.warnings.append(f"{found}. The {key} of {count} is left out.")
        return Signal(part, values, valid)

    def _sizes(self, quantity: str, columns: Columns, key: str = "", unit_key: str = "") -> list[float]:
        """Each column's unit in SI."""
        key, unit_key = key or quantity, unit_key or f"{quantity}_unit"
        stated, counts = getattr(self.mapping, unit_key), getattr(self.mapping, f"counts_per_{quantity}", None)
        si, own = next(iter(UNITS[quantity])), [find_unit(quantity, column.unit) for column in columns]
        for column, unit in zip(columns, own, strict=True):
            if unit and stated and unit != stated:
                raise DeftouchError(
                    f"Column {column.name!r} is in {unit}, but {unit_key} is {stated}. Correct one of them."
                )
            if column.unit and not (unit or stated or counts):
                raise DeftouchError(
                    f"Column {column.name!r} has the unknown {quantity} unit {column.unit!r}. Give one of "
                    f"{', '.join(UNITS[quantity])} {_unit_advice(unit_key, si)}."
                )
        units, assumed = [unit or stated or si for unit in own], not (stated or all(own))
        if assumed and not counts:
            require_unmentioned(quantity, unit_key, columns[own.index(None)].name, units, self.table.remarks)
        if counts and counts > MANY_COUNTS and (np.nan_to_num(self.rows.numbers[columns[0].index], posinf=0) % 1).any():
            counts = None  # Counts are whole, so these have been scaled already.
        how = f"assuming {si} where no unit is given" if assumed else f"in {', '.join(dict.fromkeys(units))}"
        counted = f" and {counts:g} counts to the unit" if counts else ""
        self.choice.notes.append(f"Read the {key} from {quoted(columns)}, {how}{counted}.")
        return [UNITS[quantity][unit] / (counts or 1) for unit in units]


def _largest(values: Array, valid: Array) -> float:
    kept = values if valid.all() else values[valid]
    return float(max(kept.max(initial=0.0), -kept.min(initial=0.0)))


def _unit_advice(unit_key: str, unit: str) -> str:
    counts = [line(f"counts_per_{unit_key.removesuffix('_unit')}", 1000000)] * unit.startswith("N")
    return advice(line(unit_key, unit), *counts)


def _whole_rows(values: Array) -> Array:
    return np.concatenate(on_threads(lambda part: np.isfinite(part).all(axis=1), in_parts(values)))


def _normalise(quaternions: Array) -> None:
    """In place, as a long log's are large."""
    sound = np.abs((length := norm(quaternions)) - 1) <= UNIT_TOLERANCE
    quaternions /= np.where(sound, length, 1.0)[:, None]
    quaternions[~sound] = np.inf


def _quaternions(values: Array, form: str) -> Array:
    """wxyz, or infinity where the values are no rotation."""
    if form in ("wxyz", "xyzw"):
        on_threads(_normalise, in_parts(unit := values if form == "wxyz" else values[:, [3, 0, 1, 2]]))
        return unit
    if form == "rotvec":
        return scipy.spatial.transform.Rotation.from_rotvec(values).as_quat(scalar_first=True)
    if form in ("rpy", "ypr"):
        return scipy.spatial.transform.Rotation.from_euler("xyz" if form == "rpy" else "ZYX", values).as_quat(
            scalar_first=True
        )
    axes = values[:, :6].reshape(-1, 2, 3)
    sound = np.abs(axes @ axes.swapaxes(1, 2) - np.eye(2)).max(axis=(1, 2)) <= 2 * UNIT_TOLERANCE
    pose = Pose.from_nine(np.pad(np.where(sound[:, None], values[:, :6], np.eye(3)[:2].ravel()), ((0, 0), (3, 0))))
    return np.where(sound[:, None], (pose if form == "two_columns" else pose.inverse()).as_vector()[:, 3:], np.inf)
