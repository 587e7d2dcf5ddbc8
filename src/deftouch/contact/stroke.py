"""Finds the stretch of a recording in which the tool presses, and compares such stretches."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from deftouch.contact.resampling import moving_mean
from deftouch.core.arrays import Array, norm, run_edges
from deftouch.core.errors import PromptError

MIN_CONTACT_FORCE = 0.75
MIN_CONTACT_TIME = 0.5
BRIDGED_GAP = 0.25
SUSTAINED_TIME = 0.5
STROKE_TRAVEL = 0.002
RAMP_SHARE, RAMP_TIME = 0.75, 0.25
"""Force is still building up while it is under this share of what it reaches within this time."""


def contact_runs(magnitude: Array, period: float) -> list[slice]:
    """Stretches of contact in evenly spaced force magnitudes, longest first. Short breaks do not split one."""
    gap = round(BRIDGED_GAP / period)
    touching = np.pad(magnitude > max(MIN_CONTACT_FORCE, 0.03 * np.percentile(magnitude, 95)), gap)
    return runs_of(scipy.ndimage.binary_closing(touching, np.ones(gap))[gap:-gap])


def long_runs(magnitude: Array, period: float) -> list[slice]:
    """The contacts that are long enough for a prompt, longest first."""
    return [run for run in contact_runs(magnitude, period) if (run.stop - run.start) * period >= MIN_CONTACT_TIME]


def lasting_contacts(magnitude: Array, period: float) -> list[slice]:
    """`long_runs`, refusing a recording with none."""
    if not (runs := long_runs(magnitude, period)):
        raise PromptError(
            f"The recording shows no contact: the tool never presses for {MIN_CONTACT_TIME:g} s on end, and its force "
            f"strays at most {magnitude.max():.2f} N from rest. Record the tool pressing, with the force in newtons."
        )
    return runs


def longest_contact(magnitude: Array, period: float) -> tuple[slice, list[str]]:
    runs = lasting_contacts(magnitude, period)
    return runs[0], [f"The recording has {len(runs)} contacts, and the longest is used."] * (len(runs) > 1)


def runs_of(flags: Array) -> list[slice]:
    """Stretches of true flags, longest first."""
    return sorted((slice(*run) for run in run_edges(flags)), key=lambda run: run.start - run.stop)


def stroke_within(contact: slice, position: Array) -> slice:
    """From where the tool has left the point that it touched down on, to lift-off. z is the surface's normal."""
    moved = norm(position[contact, :2] - position[contact.start, :2]) > STROKE_TRAVEL
    return slice(contact.start + int(moved.argmax()), contact.stop)


def without_ramps(span: slice, magnitude: Array, period: float) -> slice:
    """`span` without the build-up of force at its start and the release at its end. A level that is held stays."""
    force, ahead = magnitude[span], round(RAMP_TIME / period)

    def ramp_length(side: Array) -> int:
        coming = sliding_window_view(np.pad(side, (0, ahead)), ahead + 1).max(axis=1)
        return int((side >= RAMP_SHARE * coming).argmax())

    return slice(span.start + ramp_length(force), span.stop - ramp_length(force[::-1]))


def sustained_range(magnitude: Array, period: float) -> tuple[float, float]:
    """The least and the most force that is kept up for a while [N]."""
    smooth = moving_mean(magnitude, round(SUSTAINED_TIME / period))
    return float(smooth.min()), float(smooth.max())


def share_in_band(prompted: Array, executed: Array) -> float | None:
    """How much of `executed` is within one standard deviation of the mean of `prompted` (CTP, section IV-B2)."""
    if np.allclose(prompted, prompted.mean()):
        return None  # A constant has no band.
    return float((np.abs(executed - prompted.mean()) <= prompted.std()).mean())


def over_normalised_time(profile: Array, points: int = 100) -> Array:
    return np.interp(np.linspace(0, 1, points), np.linspace(0, 1, len(profile)), profile)


def profile_error(prompted: Array, executed: Array) -> float:
    """The mean absolute difference between two force profiles, each stretched over the same time."""
    return float(np.abs(over_normalised_time(prompted) - over_normalised_time(executed)).mean())
