"""The probe after an assembly policy stops (CoRMA, appendix B). The paper names it; the procedure is ours.

It reads sensors alone, and whatever it cannot show to be right it reports as a doubt.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deftouch.control.moves import MESHED_BY, Mover, X, Y, Z
from deftouch.core.arrays import Array, norm, wrap_angle
from deftouch.core.control_spec import ControlSpec
from deftouch.core.fit import Fit
from deftouch.core.protocols import Recorder, Robot
from deftouch.core.signals import Action, Observation
from deftouch.core.wrench import rotate_wrench

TOUCH_FORCE = 1.2
SIDE_FORCE, PULL_FORCE, LEAST_PRESS, EXTRA_PRESS, MOST_PRESS = 4.0, 8.0, 12.0, 3.0, 0.85
"""[N], but for the last, which is a share of the force limit."""
MOST_STRIKE = 0.88
MAX_GIVE, WALL_SLACK = 0.0007, 0.001
SHORT_BY, LONG_BY = 0.00055, 0.001
"""How much less and more than the part's depth the tool may have travelled [m]."""
OFF_AXIS_MARGIN, LEDGE_WITHIN, STEP_ASIDE = 0.0002, 0.004, 0.0008
BLIND_AIM = 0.00025
RESTING_WITHIN, SAME_LEVEL = 5e-5, 0.001
BACK_OFF_TURNS = 0.5
SEIZED_TORQUE = 0.3


class Touches:
    """A recorder of what the probe needs from the trial: where the part pressed on something, and how hard."""

    def __init__(self) -> None:
        self._rows: list[Array] = []

    def record(self, observation: Observation, asked: Action, sent: Action, active: Array) -> None:
        pose = observation.pose
        wrench = rotate_wrench(pose.rotation, observation.wrench)
        row = np.column_stack([pose.position, pose.yaw(), wrench[:, 2], wrench[:, 5], observation.peak_force])
        self._rows.append(np.where(active[:, None], row, np.nan))

    def points(self) -> Array:
        """(steps, batch, 3), NaN where nothing was touched. A wrench is a period's mean, so it must last for two."""
        rows = np.array([*self._rows, self._rows[-1] * np.nan])
        pressing = rows[..., 4] > TOUCH_FORCE
        return np.where((pressing[:-1] & pressing[1:])[..., None], rows[:-1, :, :3], np.nan)

    def hardest(self) -> Array:
        """(3, batch): the largest force along the axis, torque about it, and strike."""
        return np.nan_to_num(np.abs(self._rows)[..., 4:]).max(axis=0).T

    def turned(self) -> Array:
        return np.nansum(wrap_angle(np.diff(np.array(self._rows)[..., 3], axis=0)), axis=0)


@dataclass(frozen=True)
class Verdict:
    doubt: Array
    """(batch,) why the assembly is not verified, or ''."""
    time: Array
    guard_cause: Array

    @property
    def insertion_verified(self) -> Array:
        return self.doubt == ""

    def row(self, index: int) -> dict[str, Any]:
        """One member's, as a trial's result has it."""
        return {
            "insertion_verified": bool(self.insertion_verified[index]),
            "doubt": str(self.doubt[index]),
            "probe_time_s": round(float(self.time[index]), 3),
        }


def verify(
    robot: Robot, control: ControlSpec, fit: Fit, touches: Touches, who: Array, recorder: Recorder | None = None
) -> Verdict:
    """CoRMA's `insertion_verified` (appendix B), for the members `who` of a batch whose trials `touches` recorded.

    A tripped guard leaves nothing to probe.
    """
    probe = _Probe(Mover(robot, control, recorder, turned=touches.turned()), fit, touches, who)
    # The tool's own mass hides part of a strike from the wrist, so one that reads near the limit may have passed it.
    probe.require(touches.hardest()[2] < MOST_STRIKE * control.limits.force, "forced")
    try:
        if fit.pitch:
            probe.check_thread()
        else:
            probe.check_seat(MOST_PRESS * control.limits.force)
    finally:
        probe.mover.release(who)
    guard = probe.mover.guard
    return Verdict(np.where(guard.tripped, "guard_tripped", probe.doubt), probe.mover.time, guard.cause)


class _Probe:
    def __init__(self, mover: Mover, fit: Fit, touches: Touches, who: Array) -> None:
        self.mover, self._fit, self._touches = mover, fit, touches
        self.doubt = np.where(who, "", "guard_tripped").astype(object)

    def check_seat(self, most_force: float) -> None:
        """The part stands on something, has walls all round, and lies its full depth below the mouth."""
        mover, fit = self.mover, self._fit
        # Pressing harder than the policy did makes a grip that slipped slip again.
        press = np.maximum(self._touches.hardest()[0] + EXTRA_PRESS, LEAST_PRESS)
        self.require(press <= most_force, "forced")
        self.require(mover.push(self._sound, Z, mover.position[:, 2] - MAX_GIVE, press), "gives_way")
        seat, axis = mover.position[:, 2], self._find_walls()
        seat = np.maximum(seat, mover.position[:, 2])
        mouth, on_rim = self._mouth_from_touches(axis)
        # A part is drawn out only if it is sure to find its way back in.
        unknown = self._sound & ~on_rim & (mouth - seat < fit.depth - SHORT_BY) & (fit.capture_radius > BLIND_AIM)
        if unknown.any():
            mouth = np.where(unknown, self._touch_rim(unknown, axis, seat, press), mouth)
            seat = np.where(unknown, mover.position[:, 2], seat)
        self.require(mouth - seat > fit.depth - SHORT_BY, "too_shallow")
        self.require(mouth - seat < fit.depth + LONG_BY, "too_deep")

    def check_thread(self) -> None:
        """The nut runs back up its thread for half a turn, still holds a pull there, and runs down again."""
        mover, pitch = self.mover, self._fit.pitch
        self.require(self._touches.turned() < -np.pi, "not_turned")
        self.require(self._touches.hardest()[1] < SEIZED_TORQUE, "seized")
        self.require(mover.push(self._sound, Z, mover.position[:, 2] - pitch / 2, SIDE_FORCE), "gives_way")
        tried, start = self._sound, mover.position[:, 2]
        self.require(mover.turn(tried, 2 * np.pi * BACK_OFF_TURNS), "seized")
        backed_off = start + BACK_OFF_TURNS * pitch
        free = backed_off + self._fit.clearance + pitch / 4
        self.require(mover.push(self._sound, Z, free, PULL_FORCE), "lifts_off")
        self.require(mover.position[:, 2] > backed_off - pitch / 8, "wrong_lead")
        mover.push(tried, Z, start, SIDE_FORCE)
        self.require(mover.turn(tried, 0.0, press=SIDE_FORCE), "seized")
        self.require(np.abs(mover.position[:, 2] - start) < pitch / 8, "wrong_lead")

    @property
    def _sound(self) -> Array:
        return (self.doubt == "") & ~self.mover.guard.tripped

    def require(self, holds: Array, doubt: str) -> None:
        self.doubt[self._sound & ~holds] = doubt

    def _find_walls(self) -> Array:
        """Push four ways, and return the (batch, 2) middle of the play."""
        mover, middle = self.mover, []
        for axis in (X, Y):
            ends = []
            for side in (1, -1):
                beyond = mover.position[:, axis] + side * (
                    1.5 * max(self._fit.clearance, self._fit.widest_play) + WALL_SLACK
                )
                self.require(mover.push(self._sound, axis, beyond, SIDE_FORCE), "no_walls")
                ends.append(mover.position[:, axis])
            middle.append(np.mean(ends, axis=0))
        return np.column_stack(middle)

    def _mouth_from_touches(self, axis: Array) -> tuple[Array, Array]:
        """The least height that the mouth can have, and whether a touch beside the hole showed it."""
        fit, points = self._fit, self._touches.points()
        offset = norm(points[..., :2] - axis)
        beside = offset > fit.clearance / 2 + OFF_AXIS_MARGIN
        # A touch on a 45 degree chamfer is as far below the mouth as it is inside the capture radius.
        # A gear may instead have touched a neighbour's hub, so it gets no such credit.
        heights = points[..., 2] + np.maximum(fit.capture_radius - offset, 0.0) * (not fit.ledge)
        from_rim = _level_of(heights, beside)
        on_rim = (offset > fit.capture_radius) & (np.abs(heights - from_rim) < SHORT_BY)
        resting = np.abs(np.diff(points[..., 2], axis=0, prepend=np.nan)) < RESTING_WITHIN
        on_ledge = resting & ~beside & (np.abs(points[..., 2] + fit.ledge) < min(LEDGE_WITHIN, fit.ledge / 2))
        from_ledge = _level_of(points[..., 2], on_ledge) + fit.ledge
        return np.maximum(from_rim, from_ledge), on_rim.any(axis=0)

    def _touch_rim(self, who: Array, axis: Array, seat: Array, force: Array) -> Array:
        """For a part that went straight in: draw it out, feel the height beside the hole, and put it back."""
        mover, fit = self.mover, self._fit
        aside = axis[:, X] + fit.capture_radius + fit.widest_play / 2 + STEP_ASIDE
        above = seat + fit.depth + 0.0005
        self.require(~mover.push(who, Z, above, force), "stuck")
        self.require(~mover.push(who & self._sound, X, aside, SIDE_FORCE), "stuck")
        landed = mover.push(who & self._sound, Z, seat + fit.depth - 2 * SHORT_BY, SIDE_FORCE)
        rim = np.where(landed, mover.position[:, 2], -np.inf)
        mover.push(who & self._sound, Z, above, SIDE_FORCE)
        mover.go_over(who, axis)
        if fit.ledge:
            mover.push(who, Z, seat, SIDE_FORCE)
            mover.turn_until_below(who, seat + fit.depth - fit.ledge - MESHED_BY, SIDE_FORCE)
        self.require(~who | mover.push(who, Z, seat - MAX_GIVE, force), "gives_way")
        return rim


def _level_of(heights: Array, chosen: Array) -> Array:
    """(batch,) the highest surface among the chosen (steps, batch) touches, or -inf. A few may be bounces above it."""
    ranked = -np.sort(np.where(chosen, -heights, np.inf), axis=0)
    on_top = (ranked > ranked[0] - SAME_LEVEL).sum(axis=0)
    return ranked[on_top // 4, np.arange(len(on_top))]
