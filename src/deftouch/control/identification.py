"""Fits a robot's latency, gain, stiffness, friction and noise to its logs, through the admittance's own equation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from deftouch.contact.resampling import as_observed, even_clock, interpolated, interpolated_poses, typical_step
from deftouch.control.admittance import INERTIA_TIME
from deftouch.core.arrays import Array, norm, rotate
from deftouch.core.control_spec import Gains
from deftouch.core.episode import Episode, Stream
from deftouch.core.pose import Pose

FINE_STEP, LEAST_WINDOW = 0.001, 0.03
FREE_FORCE, CONTACT_FORCE = 1.0, 2.0
SLIDING_SPEED, LEVEL_SLOPE, STRAIGHT = 0.004, 0.25, 0.8
MAX_LATENCY = 0.3
POSITION_SCATTER = 3e-5
LEAST_WINDOWS = 8
NOISE_SAMPLE_TIME = 0.005


@dataclass(frozen=True)
class Fitted:
    """None is for what the logs do not show."""

    latency: float | None
    """From a set-point to the arm's answer, beyond the admittance's own lag [s]."""
    software_latency: float
    """From an observation to its set-point, where the logs tell the two apart [s]."""
    gain_scale: float | None
    """Of the speed that a pull gives."""
    stiffness: float | None
    """Of the arm and the work together, along the target's z [N/m]."""
    friction: float | None
    noise: float | None
    """Per sample of 5 ms [N]."""


class _Log:
    """One episode in the target's frame, cut into windows."""

    def __init__(self, episode: Episode, gains: Gains) -> None:
        streams, self._gains = episode.streams, gains
        self.pose, wrench = streams["pose"], streams["wrench"]
        turned = Pose.from_vector(interpolated_poses(self.pose, wrench.time)).rotation
        self.sensed = Stream(wrench.time, rotate(turned, wrench.values[:, :3]))
        self.sample_time = typical_step(wrench.time)
        self.window = max(typical_step(self.pose.time), self.sample_time, LEAST_WINDOW)
        self.clock = even_clock(
            max(self.pose.time[0], wrench.time[0]), min(self.pose.time[-1], wrench.time[-1]), self.window
        )
        path = interpolated(self.pose, self.clock)[:, :3]
        self.moved, self.heights = np.diff(path, axis=0), path[1:, 2]
        self.force = as_observed(self.sensed, self.clock, self.window)[1:]
        self.free, self.touching = _lasting(norm(self.force) < FREE_FORCE), _lasting(norm(self.force) > CONTACT_FORCE)
        self.command, self.setpoint, self.goal = (streams.get(name) for name in ("command", "setpoint", "goal"))
        if self.command is not None:
            self._integrate(self.setpoint or self.command)

    def window_of(self, times: Array) -> Array:
        return (np.searchsorted(self.clock, times - 1e-6) - 1).clip(0, len(self.free) - 1)

    def free_poses(self) -> Stream:
        chosen = self.free[self.window_of(self.pose.time)]
        return Stream(self.pose.time[chosen], self.pose.values[chosen])

    def commanded(self, times: Array, latency: float, feedback_delay: float, gain: float) -> Array:
        """Where the admittance has sent the arm by these times, from where it began."""
        pulled, held, pushed = (
            interpolated(part, times - delay)
            for part, delay in zip(self._parts, (latency, feedback_delay, feedback_delay), strict=True)
        )
        return gain * (pulled - held) + pushed

    def _integrate(self, sent: Stream) -> None:
        """The equation is linear, so the set-point, the pose and the force each go through it once."""
        fine = even_clock(self.clock[0], self.clock[-1], FINE_STEP)
        stamps, rows = np.unique(self.pose.time, return_index=True)
        path = scipy.interpolate.CubicSpline(stamps, self.pose.values[rows, :3])(fine)
        setpoints = np.where((fine < sent.time[0] - 1e-6)[:, None], path[0], sent.held_at(fine)[:, :3])
        force = self.sensed.values[np.searchsorted(self.sensed.time, fine).clip(max=len(self.sensed.time) - 1)]
        share, gains = FINE_STEP / (FINE_STEP + INERTIA_TIME), self._gains
        loads = (gains.stiffness * (setpoints - path[0]), gains.stiffness * (path - path[0]), force)
        speeds = (scipy.signal.lfilter([share], [1, share - 1], load / gains.damping, axis=0) for load in loads)
        self._parts = [Stream(fine + FINE_STEP, speed.cumsum(axis=0) * FINE_STEP) for speed in speeds]


def identify(episodes: Sequence[Episode], gains: Gains) -> Fitted:
    """The episodes are tared, and in the target's frame."""
    logs = [_Log(episode, gains) for episode in episodes]
    commanded = [log for log in logs if log.command is not None]
    response = _response(commanded)
    lags = [_software_latency(log.command, log.setpoint) for log in commanded if log.command and log.setpoint]
    give = None if response is None else _give(commanded, response)
    frictions = [found for log in logs if (found := _median(_drags(log), LEAST_WINDOWS // 2)) is not None]
    noise = _median(np.concatenate([_scatter(log) for log in logs]))
    return Fitted(
        latency=None if response is None else max(response[0], 0.0),
        software_latency=float(np.median(lags)) if lags else 0.0,
        gain_scale=None if response is None else response[2],
        stiffness=1 / give if give and give > 0 else None,
        friction=_median(np.array(frictions), 1),
        noise=None if noise is None else noise / scipy.special.ndtri(0.75),
    )


def tracking_lag(pairs: Sequence[tuple[Stream, Stream]]) -> tuple[float, float]:
    """The delay that best lays goals on poses, less the tick that any arm takes, and the worst miss that is left."""

    def misses(delay: float) -> Array:
        gaps = [interpolated(goal, pose.time - delay + 1e-4)[:, :3] - pose.values[:, :3] for goal, pose in pairs]
        return np.concatenate([norm(gap - np.median(gap, axis=0)) for gap in gaps])

    best = min(np.arange(0.0, MAX_LATENCY, FINE_STEP).tolist(), key=lambda delay: misses(delay).sum())
    return max(best - typical_step(pairs[0][0].time), 0.0), float(misses(best).max())


def _response(logs: Sequence[_Log]) -> tuple[float, float, float] | None:
    """The latency, the delay of the feedback and the gain that best explain the motion through free space."""
    if sum(int((norm(log.moved[log.free]) > 5 * POSITION_SCATTER).sum()) for log in logs) < LEAST_WINDOWS:
        return None

    def misses(guess: Sequence[float]) -> Array:
        ends = [(log, log.clock[np.flatnonzero(log.free)]) for log in logs if log.free.any()]
        steps = [
            log.commanded(at + log.window, *guess) - log.commanded(at, *guess) - log.moved[log.free] for log, at in ends
        ]
        return np.concatenate(steps).ravel() / POSITION_SCATTER

    if tracked := [(log.goal, log.free_poses()) for log in logs if log.goal is not None and log.free.any()]:
        lag = tracking_lag(tracked)[0]  # Our own logs show it directly.
        fit = scipy.optimize.least_squares(lambda gain: misses((lag, lag, gain[0])), [1.0], loss="soft_l1")
        return lag, lag, float(fit.x[0])
    first = min(np.arange(0.0, MAX_LATENCY, 0.01), key=lambda latency: np.abs(misses((latency, 0.0, 1.0))).sum())
    bounds = ([-INERTIA_TIME, -INERTIA_TIME, 0.3], [MAX_LATENCY, MAX_LATENCY, 3.0])
    fit = scipy.optimize.least_squares(
        misses, [first, 0.0, 1.0], bounds=bounds, loss="soft_l1", x_scale=[0.01, 0.01, 0.1]
    )
    return tuple(fit.x.tolist())


def _software_latency(command: Stream, setpoint: Stream) -> float:
    delays = np.arange(0.0, MAX_LATENCY, FINE_STEP)
    misses = [
        np.square(command.held_at(setpoint.time - delay)[:, :3] - setpoint.values[:, :3]).sum() for delay in delays
    ]
    return float(delays[np.argmin(misses)])


def _give(logs: Sequence[_Log], response: tuple[float, float, float]) -> float | None:
    """Along z [m/N]: how far the arm falls short of where it is sent, and how far the work sinks under it."""
    rows = []
    for log in logs:
        within = (log.clock[:-1, None] + log.window * (np.arange(6) + 0.5) / 6).ravel()
        heights = np.c_[log.commanded(within, *response)[:, 2], interpolated(log.pose, within)[:, 2]]
        changes = np.diff(np.c_[heights.reshape(-1, 6, 2).mean(axis=1), log.force], axis=0)
        rows.append(np.c_[changes, log.force[1:, 2] + log.force[:-1, 2]][log.touching[1:] & log.touching[:-1]])
    if len(found := np.concatenate(rows)) < 2 * LEAST_WINDOWS:
        return None
    # A sideways force bends an arm along z too, and any error in the damping grows with the force itself.
    sent, height, loads = found[:, 0], found[:, 1], found[:, 2:]
    arm = scipy.optimize.least_squares(
        lambda gives: (loads @ gives - (height - sent)) / POSITION_SCATTER, np.zeros(4), loss="soft_l1", x_scale=1e-4
    ).x[2]
    telling = np.abs(loads[:, 2]) > np.median(np.abs(loads[:, 2]))
    return float(arm + max(np.median(-height[telling] / loads[telling, 2]), 0.0))


def _drags(log: _Log) -> Array:
    """The force against the motion over the force across it, wherever the tool slides steadily over a level face."""
    length = norm(log.moved)
    way = log.moved / np.maximum(length, 1e-9)[:, None]
    onward = np.r_[False, (way[1:] * way[:-1]).sum(axis=1) > STRAIGHT]
    chosen = log.touching & onward & (length > SLIDING_SPEED * log.window) & (np.abs(way[:, 2]) < LEVEL_SLOPE)
    against = -(log.force * way).sum(axis=1)
    across = log.force + against[:, None] * way
    chosen &= across[:, 2] > STRAIGHT * norm(across)
    return against[chosen] / norm(across)[chosen]


def _scatter(log: _Log) -> Array:
    """Sizes of the noise, from differences between samples in free space, across the tool's own inertial forces."""
    before = np.diff(log.moved, axis=0, prepend=log.moved[:1])
    across = np.cross(before, np.roll(before, -1, axis=0) + np.roll(before, 1, axis=0))
    window = log.window_of(log.sensed.time[1:])
    # Inside a socket, a light rub would pass for noise.
    chosen = (log.free & (log.heights > 0) & (norm(across) > 0))[window]
    way = across[window[chosen]]
    steps = (np.diff(log.sensed.values, axis=0)[chosen] * way).sum(axis=1) / norm(way)
    return np.abs(steps) * np.sqrt(log.sample_time / NOISE_SAMPLE_TIME / 2)


def _lasting(flags: Array) -> Array:
    """Where they hold in the windows on either side as well."""
    padded = np.r_[flags[:1], flags, flags[-1:]]
    return padded[:-2] & flags & padded[2:]


def _median(values: Array, least: int = LEAST_WINDOWS) -> float | None:
    return float(np.median(values)) if len(values) >= least else None
