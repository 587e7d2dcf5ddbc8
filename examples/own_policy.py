"""The least that a policy needs. From this folder: PYTHONPATH=. deftouch eval own_policy:PressDown --task peg"""

import numpy as np

from deftouch import Action, Observation, Pose


class PressDown:
    """Trusts the target that it is told, and so misses the hole."""

    def reset(self, count: int) -> None:
        self.count = count

    def act(self, observation: Observation) -> Action:
        below = observation.pose.position * [0, 0, 1] - [0, 0, 0.009]
        return Action(Pose.at(below), grip=np.ones(self.count), done=observation.wrench[:, 2] > 5.0)
