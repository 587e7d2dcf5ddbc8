"""Integrates away the steady error in a wipe's force, which a learned reflex leaves."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from deftouch.contact.prompt import Prompt
from deftouch.contact.resampling import moving_mean
from deftouch.contact.stroke import BRIDGED_GAP, MIN_CONTACT_FORCE, STROKE_TRAVEL, over_normalised_time
from deftouch.core.arrays import Array, norm
from deftouch.core.pose import Pose
from deftouch.core.wrench import rotate_wrench

POINTS = 100
SMOOTHED_POINTS, DOUBTED_POINTS = 5, 1
"""Of a stroke's `POINTS`: over which a prompt's tremor is smoothed, and by which the tool's place may be mistaken."""
RATE = 2.0
"""Twice this is a little more exact, but rings on an arm that answers 200 ms late [1/s]."""
MAX_SHARE, MAX_LIGHT_TRIM = 0.2, 1.5
"""The trim stays within this share of the force or, if that is more, this many newtons."""
PRESSING_SHARE = 0.5
"""Of the prompt's lightest force. The trim waits for the network to press that hard, so it never starts a contact."""
BRUSH_SHARE = 0.2
"""Of a stroke. A contact that ends sooner was not the stroke."""
MAX_LENGTH_SPREAD, MAX_LENGTH = 0.1, 5.0
CHORD_FRAMES = 5
"""A tracker's noise would add to the length of shorter chords."""


def stroke_length(prompt: Prompt) -> float:
    """How far the tool slides along the surface [m]."""
    path = prompt.frames["position"][prompt.stroke, :2]
    return float(norm(np.diff(np.r_[path[::CHORD_FRAMES], path[-1:]], axis=0)).sum())


def usual_length(lengths: Sequence[float]) -> float | None:
    """None where strokes differ so much that distance cannot tell how far through one the tool is."""
    short, usual, long = np.percentile(lengths, [10, 50, 90])
    alike = max(usual - short, long - usual) <= MAX_LENGTH_SPREAD * usual
    return float(usual) if alike and is_length(usual) else None


def is_length(value: object) -> bool:
    return isinstance(value, float | int) and STROKE_TRAVEL < value <= MAX_LENGTH


class ForceTrim:
    """Each member follows its own prompt, whose force is spread over `length` metres of sliding."""

    def __init__(self, prompts: Sequence[Prompt], length: float, period: float) -> None:
        profiles = np.stack([over_normalised_time(prompt.force_only().force, POINTS) for prompt in prompts], axis=1)
        smooth = np.pad(moving_mean(profiles, SMOOTHED_POINTS).T, [(0, 0), (DOUBTED_POINTS,) * 2], "edge")
        nearby = sliding_window_view(smooth, 2 * DOUBTED_POINTS + 1, axis=1)
        self._low, self._high = nearby.min(axis=2), nearby.max(axis=2)
        self._threshold = np.maximum(PRESSING_SHARE * smooth.min(axis=1), MIN_CONTACT_FORCE)
        self._length, self._period, self._members = length, period, np.arange(len(prompts))
        self._slid, self._free_time = np.zeros(len(prompts)), np.full(len(prompts), np.inf)
        self._last_pressed: Array = np.zeros((len(prompts), 2))
        self.lift: Array = np.zeros(len(prompts))
        """To add to the spring's pull, away from the surface [N]."""

    def update(self, pose: Pose, wrench: Array) -> None:
        # Only a surface pushes upwards. The weight of what the hand has picked up is no contact.
        pressing = rotate_wrench(pose.rotation, wrench)[:, 2] > self._threshold
        unbroken, place = self._free_time < BRIDGED_GAP, pose.position[:, :2]
        self._slid += norm(place - self._last_pressed) * (pressing & unbroken)
        self._slid *= unbroken | (self._slid > BRUSH_SHARE * self._length)
        self._last_pressed = np.where(pressing[:, None], place, self._last_pressed)
        self._free_time = np.where(pressing, 0.0, self._free_time + self._period)

        share, force, gain = (self._slid - STROKE_TRAVEL) / self._length, norm(wrench[:, :3]), RATE * self._period
        point = self._members, (share * POINTS).astype(int).clip(0, POINTS - 1)
        low, high = self._low[point], self._high[point]
        most = np.maximum(MAX_SHARE * np.minimum(low, force), MAX_LIGHT_TRIM)
        trimmed = (self.lift + gain * (force - force.clip(low, high))).clip(-most, most)
        self.lift = np.where(pressing & (share > 0) & (share < 1), trimmed, (1 - gain) * self.lift)
