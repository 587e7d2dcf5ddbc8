"""What the tool felt in any recording: its force without weight or bias, the regimes, and the first contact."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deftouch.contact.offset import LIKELY_OFFSET, OnlyOffsetError, UnclearLoadError, rest_spread, resting_offset
from deftouch.contact.regimes import CONTACT_FORCE, ONSET_TIME, REGIMES, label_regimes
from deftouch.contact.resampling import average_evenly, moving_mean
from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode, Stream

FINEST_PERIOD, MAX_STEPS = 0.01, 400_000
SMOOTHING_TIME = 0.05
ONSET_HOLD = 0.1
"""Contact counts as begun once it has lasted this long [s]."""
BEFORE_ONSET, AFTER_ONSET = 1.0, 3.0
BLOCK_TIME = 0.5
DRIFT_RANGE = (0.5, 10.0)
"""A smaller change of the resting force does not matter, and a larger one is contact [N]."""
SLOW_TIME = 10.0
SLIDE_SPEED, SLIDE_TIME = 0.003, 0.3


@dataclass(frozen=True)
class Feel:
    time: Array
    force: Array
    """Evenly spaced, and turned so that z is the way that the tool mostly presses."""
    regimes: Array
    period: float
    offset: Array | None
    """What was removed as weight or bias, if anything is surely out of contact."""
    unclear: float
    """A steady load that may be either [N], or zero. A small one counts as an offset, and a large one as contact."""
    drift: float

    @property
    def regime_shares(self) -> dict[str, float]:
        return dict(zip(REGIMES, (np.bincount(self.regimes, minlength=4) / len(self.regimes)).tolist(), strict=True))

    @cached_property
    def onset(self) -> int | None:
        """The step at which free motion first turns into lasting contact."""
        hold = max(round(ONSET_HOLD / self.period), 1)
        touched = np.r_[0, (self.regimes > 0).cumsum()]
        starts = np.flatnonzero((touched[1 + hold :] - touched[1:-hold] == hold) & (self.regimes[:-hold] == 0))
        return int(starts[0]) + 1 if len(starts) else None

    def onset_features(self) -> tuple[Array, dict[str, Array]]:
        """CoRMA's appendix D, against the time since the onset or, without one, since the start.

        The paper gives no formulas. The ratio and the direction are of no meaning, and NaN, out of contact.
        """
        onset = self.onset or 0
        span = slice(max(onset - round(BEFORE_ONSET / self.period), 0), onset + round(AFTER_ONSET / self.period) + 1)
        force = self.force[span]
        magnitude, lateral = norm(force), norm(force[:, :2])
        in_contact = np.where(magnitude >= CONTACT_FORCE, 1.0, np.nan)
        change = np.diff(np.c_[lateral, magnitude], axis=0, prepend=[[lateral[0], magnitude[0]]]) / self.period
        return self.time[span] - self.time[onset], {
            "lateral_ratio": in_contact * lateral / np.maximum(magnitude, CONTACT_FORCE),
            "lateral_rate": change[:, 0],
            "normalised_rate": change[:, 1] / np.maximum(magnitude, CONTACT_FORCE),
            "direction": in_contact * np.degrees(np.arctan2(force[:, 1], force[:, 0])),
        }


def feel_of(recording: Episode) -> Feel:
    raw = Stream(recording.streams["wrench"].time, recording.streams["wrench"].values[:, :3])
    period = max(FINEST_PERIOD, 1 / (raw.rate or np.inf), raw.duration / MAX_STEPS)
    force = average_evenly(raw, period) if raw.duration >= period else raw.values.mean(axis=0, keepdims=True)
    force = moving_mean(force, span := max(round(SMOOTHING_TIME / period), 1))
    offset, unclear, drift = None, 0.0, np.zeros(3)
    if not recording.is_native:
        is_all_offset = False
        try:
            offset = resting_offset(recording, force[::span], span * period)
        except UnclearLoadError as error:
            unclear = float(norm(error.load))
            offset = error.load if unclear <= LIKELY_OFFSET else None
            is_all_offset = bool(norm(force).max() <= LIKELY_OFFSET)
        except OnlyOffsetError as error:
            offset, is_all_offset = error.load, True
        drift = _drift(force[::span], span * period, offset)
        if offset is not None:
            force = force - offset - np.linspace(0, 1, len(force))[:, None] * drift
        force = np.zeros_like(force) if is_all_offset else force @ _pressing_axes(force)
    time = raw.time[0] + period * (np.arange(len(force)) + 0.5)
    return Feel(time, force, _regimes(recording, time, force, period), period, offset, unclear, float(norm(drift)))


def _regimes(recording: Episode, time: Array, force: Array, period: float) -> Array:
    """By force alone a slick slide looks like a jam, so the position settles it where there is one."""
    before = round(ONSET_TIME / period) + 1  # A contact that the recording opens with did not begin there.
    regimes = label_regimes(np.pad(force, ((before, 0), (0, 0)), "edge"), period)[before:]
    if (position := recording.position) is not None:
        jams, reach = np.flatnonzero(regimes == REGIMES.index("jam")), max(SLIDE_TIME / 2, period)
        travel = norm(position.held_at(time[jams] + reach) - position.held_at(time[jams] - reach))
        regimes[jams[travel > SLIDE_SPEED * 2 * reach]] = REGIMES.index("guided_slide")
    return regimes


def _drift(force: Array, period: float, offset: Array | None) -> Array:
    """How far the resting force has moved by the end, if that is slow, or small beside the contact in between."""
    length = max(round(BLOCK_TIME / period), 1)
    if len(force) < 4 * length:
        return np.zeros(3)
    blocks = force[len(force) % length :].reshape(-1, length, 3)
    changes = blocks.mean(axis=1) - (force[:length].mean(axis=0) if offset is None else offset)
    late = len(blocks) - max(len(blocks) // 10, 1)
    end = late + int(norm(changes[late:]).argmin())
    drift, size = changes[end], norm(changes[end])
    if not DRIFT_RANGE[0] < size < DRIFT_RANGE[1] or norm(blocks[end].std(axis=0)) > rest_spread(force):
        return np.zeros(3)
    strays = norm(changes[: end + 1] - np.linspace(0, 1, end + 1)[:, None] * drift)
    is_slow = len(force) * period >= SLOW_TIME and np.median(strays) < size / 5
    return drift if is_slow or (offset is not None and norm(changes).max() > 4 * size) else np.zeros(3)


def _pressing_axes(force: Array) -> Array:
    """The sensor's own axes, with the one that has the most force last, so that friction stays lateral."""
    mean = force[norm(force) >= CONTACT_FORCE].sum(axis=0)
    main = int(np.abs(mean).argmax()) if mean.any() else 2
    axes = np.roll(np.eye(3), 2 - main, axis=1)
    return axes * [1, -1, -1] if mean[main] < 0 else axes
