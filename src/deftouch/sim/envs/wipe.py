"""`wipe` without a prompt: the reward is the share of the region that a step newly covers."""

import numpy as np

from deftouch.control.prompted import WRENCH_SIZE, wrench_features
from deftouch.core.arrays import Array
from deftouch.core.pose import Pose
from deftouch.core.signals import Action
from deftouch.sim.envs.base import BatchEnv
from deftouch.sim.scenes import Scenes

REACH = 0.04


class WipeEnv(BatchEnv):
    """Features are the pose, the opening and three wrenches. An action shifts the set-point and sets the grip."""

    feature_count, action_count = 10 + 3 * WRENCH_SIZE, 4

    def _begin(self, ids: Array, scenes: Scenes) -> None:
        """The rig holds all of an episode's state."""

    def _features(self) -> Array:
        seen = self._observation
        assert seen.opening is not None
        assert seen.fingertip_wrench is not None
        wrenches = [wrench_features(seen.wrench), wrench_features(seen.fingertip_wrench).reshape(self.count, -1)]
        return np.column_stack([seen.pose.as_nine(), seen.opening, *wrenches]).astype(np.float32)

    def _decode(self, action: Array) -> Action:
        setpoint = Pose.at(self._observation.pose.position + REACH * action[:, :3])
        return Action(setpoint, (action[:, 3] + 1) / 2, np.zeros(self.count, bool))

    def _judge(self, action: Array, progress_before: Array, failed: Array) -> tuple[Array, Array]:
        stage = self.rig.stage
        return stage.progress() - progress_before - failed, ~failed & (stage.shortfall() == "")
