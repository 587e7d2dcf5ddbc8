"""`wipe`, `turn` and `plug` without a prompt. The reward is the progress that a step makes."""

from dataclasses import replace

import numpy as np

from deftouch.control.prompted import WRENCH_SIZE, wrench_features
from deftouch.core.arrays import Array
from deftouch.core.pose import Pose
from deftouch.core.signals import Action
from deftouch.sim.envs.base import BatchEnv
from deftouch.sim.scenes import Scenes
from deftouch.sim.tasks.turn import TurnStage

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


class TurnEnv(WipeEnv):
    """Adds the angle to turn by and the tool's unwrapped yaw to the features, and a turn to the action."""

    feature_count, action_count = WipeEnv.feature_count + 2, 5

    def _features(self) -> Array:
        assert isinstance(self.rig.stage, TurnStage)
        return np.column_stack([super()._features(), self.rig.stage.goal, self.rig.tool_yaw()]).astype(np.float32)

    def _decode(self, action: Array) -> Action:
        shifted = super()._decode(action)
        yaw = self._observation.pose.yaw() + self.task.control.limits.turn_lead * action[:, 4]
        return replace(shifted, setpoint=Pose.upright(shifted.setpoint.position, yaw))


class PlugEnv(WipeEnv):
    """The gripper stays closed."""

    action_count = 3

    def _decode(self, action: Array) -> Action:
        return super()._decode(np.column_stack([action, np.ones(self.count)]))


ENVS = {"wipe": WipeEnv, "turn": TurnEnv, "plug": PlugEnv}
