"""The rate, gains and limits that belong to a task and travel in its bundles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from deftouch.core.arrays import Array

CLAMPED_INERTIA = 1.6
"""The least tilt inertia where a jammed nut, or a grasp on a knob, clamps the tool [kg m^2]."""
_AXES = (3, 2, 1)


@dataclass(frozen=True)
class Gains:
    """The spring and damper between the set-point and the tool centre point."""

    stiffness: float
    """[N/m]"""
    damping: float
    """[N s/m]"""
    angular_stiffness: float
    """[N m/rad]"""
    angular_damping: float
    """[N m s/rad]"""
    turn_stiffness: float | None = None
    turn_damping: float | None = None
    """About the target's z, if they differ from the angular gains."""

    def stiffness_per_axis(self) -> Array:
        return np.repeat([self.stiffness, self.angular_stiffness, self.turn_stiffness or self.angular_stiffness], _AXES)

    def damping_per_axis(self) -> Array:
        return np.repeat([self.damping, self.angular_damping, self.turn_damping or self.angular_damping], _AXES)


@dataclass(frozen=True)
class Limits:
    """What the guard allows, in SI units."""

    force: float
    speed: float
    step: float
    """The farthest that the set-point may move in one period."""
    angular_lead: float
    """The farthest that the set-point may be tilted from the tool."""
    workspace_low: tuple[float, float, float]
    workspace_high: tuple[float, float, float]
    """Corners of a box in the target's frame."""
    turn_lead: float = 0.2
    """The farthest that the set-point may be turned from the tool about z. This bounds the torque."""
    turn_range: tuple[float, float] = (-np.pi, np.pi)
    """How far the tool may turn about z from where it started."""
    turn_torque: float | None = None
    """The measured torque about the tool's axis that stops it, where a grasp would slip before `turn_lead` binds."""
    least_tilt_inertia: float = 0.0
    """Of an arm under admittance [kg m^2]. With much less than its own, it rings once its tool is clamped."""


@dataclass(frozen=True)
class ControlSpec:
    period: float
    """Between actions [s]."""
    gains: Gains
    limits: Limits

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> ControlSpec:
        limits: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in fields["limits"].items()}
        return cls(fields["period"], Gains(**fields["gains"]), Limits(**limits))
