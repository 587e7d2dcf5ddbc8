"""The baseline that an engineer would script for `peg`: the learned policy's spiral, with rules in place of learning.

From this folder: PYTHONPATH=. deftouch eval spiral_search:SpiralSearch --task peg
"""

import numpy as np

from deftouch import Action, Observation
from deftouch.control.assembly import AssemblyInterface
from deftouch.sim.tasks.assembly import AssemblyTask

APPROACH, SEARCH_FORCE, FORCE_GAIN = 0.56, 3.5, 0.015
DROP = 0.00015


class SpiralSearch:
    """Presses with a set force while sweeping. Once the peg drops, it stops sweeping and pushes straight down."""

    def reset(self, count: int) -> None:
        task = AssemblyTask()
        self.interface = AssemblyInterface(task.action_space, task.control, count)
        self.surface = np.full(count, np.nan)
        self.push = np.full(count, APPROACH)

    def act(self, observation: Observation) -> Action:
        height, force = observation.pose.position[:, 2], observation.wrench[:, 2]
        self.interface.features(observation, np.zeros(len(height)))
        self.surface = np.where(np.isnan(self.surface) & (force > 1.0), height, self.surface)
        depth = np.nan_to_num(self.surface - height)
        searching = ~np.isnan(self.surface) & (depth < DROP)
        self.push = np.clip(self.push + searching * FORCE_GAIN * (SEARCH_FORCE - force), 0.2, 1.0)
        inside = (depth >= DROP) | (height < -0.005)
        action = np.zeros((len(height), 5))
        action[:, 2], action[:, 4] = -np.where(inside, 0.8, self.push), np.where(inside, -1.0, 1.0)
        return self.interface.decode(action, done=(depth > 0.0245) & (force > 3.0))
