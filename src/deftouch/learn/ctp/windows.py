"""Training samples, cut from stretches of an episode's frames as a batch needs them."""

from typing import NamedTuple

import numpy as np

from deftouch.control.prompted import CHUNK_STEPS, encode_actions, state_features, wrench_features
from deftouch.core.arrays import Array, rotate
from deftouch.core.pose import Pose
from deftouch.learn.ctp.model import FORCE_HORIZON

FORCE_SPREAD, PACE_SPREAD, FEEDBACK = 0.25, 0.6, 0.5
"""Log-normal spreads of what a sample is shown, and the share of a force's error that its set-point corrects."""
CORRECTION_DECAY = 0.85


class Disturbance(NamedTuple):
    """Factors (batch,) on the force and on the pace that a sample has just had.

    A demonstrator's next move is best foretold by the last, so a policy that copies recorded motion learns to carry
    on as it is, and drifts. Shown a force and a pace that are off, and what would put them right, it learns to correct.
    """

    force: Array
    pace: Array
    stiffness: float

    @classmethod
    def draw(cls, rng: np.random.Generator, count: int, stiffness: float) -> Disturbance:
        return cls(rng.lognormal(0.0, FORCE_SPREAD, count), rng.lognormal(0.0, PACE_SPREAD, count), stiffness)


def padded(frames: dict[str, Array], history: int) -> dict[str, Array]:
    """The first and last frames stand in for those beyond them, so that step i's stretch begins at row i."""
    steps = np.arange(1 - history, (length := len(frames["position"])) + CHUNK_STEPS - 1).clip(0, length - 1)
    return {name: values[steps].astype(np.float32) for name, values in frames.items()}


def samples_of(stretches: Array, history: int, disturbance: Disturbance | None) -> dict[str, Array]:
    """`stretches` (batch, history + 31) are records of `padded` frames. A disturbed sample hides the last set-point."""
    past, future = stretches[:, :history], stretches[:, history - 1 :]
    position, sent, wrenches, goals = past["position"], past["sent"], past["wrenches"], future["goal_position"]
    now = Pose(position[:, -1], past["rotation"][:, -1])
    change = wrench_features(future["wrenches"][:, 1 : FORCE_HORIZON + 1])
    if disturbance is not None:
        sent = position = position[:, -1:] + disturbance.pace[:, None, None] * (position - position[:, -1:])
        excess = (disturbance.force[:, None] - 1) * rotate(now.rotation, wrenches[:, -1, 0, :3])
        # More friction takes more pull, and too much pressing takes less.
        correction = excess * [-1.0, -1.0, FEEDBACK] / disturbance.stiffness
        goals = goals + correction[:, None] * CORRECTION_DECAY ** np.arange(CHUNK_STEPS)[:, None]
        wrenches = wrenches * disturbance.force[:, None, None, None]
    felt = wrench_features(wrenches)
    return {
        "state": state_features(Pose(position, past["rotation"]), sent, past["opening"], past["recalled"]),
        "wrist": felt[:, :, 0],
        "fingertips": felt[:, :, 1:],
        "actions": encode_actions(now, Pose(goals, future["goal_rotation"]), future["grip"]),
        "wrench_change": change - felt[:, -1:],
        "finished": past["finished"][:, -1],
    }
