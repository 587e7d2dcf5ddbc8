"""How a trial on a robot went, by its sensors alone. An assembly has the probe besides."""

from typing import Any

import numpy as np
import scipy.ndimage  # noqa: F401  It would otherwise load in mid-trial, and keep the servo waiting.

from deftouch.contact.prompt import TURNING_SPEED, Prompt
from deftouch.contact.stroke import (
    MIN_CONTACT_FORCE,
    contact_runs,
    long_runs,
    profile_error,
    stroke_within,
    sustained_range,
)
from deftouch.core.arrays import Array, norm, wrap_angle
from deftouch.core.signals import Action, Observation
from deftouch.sim.tasks.turn import turn_shortfall
from deftouch.sim.tasks.wipe import CONTACT_NEEDED, REGION

LEAST_STROKE = 0.75 * REGION[0]
"""With the width of an eraser, this covers the region [m]."""
LEAST_DROP, SEATING_SHARE = 0.003, 0.75
"""A plug is in once it has sunk this far from its first touch [m], and met this share of the prompt's force."""


class Felt:
    """A recorder of what the verdict needs."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._rows: list[Array] = []
        self.depth, self.peak_force = 0.0, 0.0

    def record(self, observation: Observation, asked: Action, sent: Action, active: Array) -> None:
        position = observation.pose.position[0]
        self._rows.append(np.r_[position, observation.pose.yaw(), norm(observation.wrench[0, :3]), sent.grip])
        self.depth, self.peak_force = (
            round(float(-position[2]), 6),
            max(self.peak_force, float(observation.peak_force[0])),
        )

    def verdict(self, task: str, prompt: Prompt | None) -> dict[str, Any]:
        """The 'cause' of a prompted task's failure, or '', and its scores."""
        rows = np.array(self._rows)
        position, yaw, force, closed = rows[:, :3], rows[:, 3], rows[:, 4], rows[:, 5] > 0.5
        if task == "turn":
            return self._turning(wrap_angle(np.diff(yaw)) * closed[1:], force[1:], prompt)
        if task not in ("wipe", "plug"):
            return {"cause": "not_judged"}
        if not (contacts := long_runs(force, self._period)):
            return {"cause": "no_contact"}
        return (
            self._wiping(position, force, contacts[0], prompt)
            if task == "wipe"
            else self._plugging(position, force, prompt)
        )

    def _wiping(self, position: Array, force: Array, contact: slice, prompt: Prompt | None) -> dict[str, Any]:
        stroke = stroke_within(contact, position)
        length, executed = float(np.ptp(position[contact, 0])), force[stroke]
        unbroken = (executed > MIN_CONTACT_FORCE).mean() >= CONTACT_NEEDED
        scores = {"stroke_mm": length * 1e3, "executed_force_n": float(executed.mean())}
        if prompt is not None:
            scores |= {
                "prompt_force_n": float(prompt.force.mean()),
                "force_mae_n": profile_error(prompt.force, executed),
            }
        return scores | {"cause": "not_covered" if length < LEAST_STROKE else "" if unbroken else "lost_contact"}

    def _turning(self, steps: Array, force: Array, prompt: Prompt | None) -> dict[str, Any]:
        turned, turning = float(steps.sum()), force[np.abs(steps) > TURNING_SPEED * self._period]
        goal = turned if prompt is None else prompt.angle
        scores = {"turned_deg": float(np.degrees(turned)), "prompt_angle_deg": float(np.degrees(goal))}
        scores["executed_force_n"] = float(turning.mean()) if len(turning) else 0.0
        return scores | {"cause": str(turn_shortfall(np.array(turned), np.array(goal)))}

    def _plugging(self, position: Array, force: Array, prompt: Prompt | None) -> dict[str, Any]:
        touch = min(run.start for run in contact_runs(force, self._period))
        drop, hardest = position[touch, 2] - position[touch:, 2].min(), sustained_range(force, self._period)[1]
        wanted = hardest if prompt is None else prompt.demands["hardest_force_n"]
        cause = "missed_hole" if drop < LEAST_DROP else "not_seated" if hardest < SEATING_SHARE * wanted else ""
        return {"cause": cause, "executed_force_n": hardest, "prompt_force_n": wanted}
