"""Where a policy's cameras say that the object is."""

import numpy as np

from deftouch.control.prompted import MAX_LOOKS, hand_features
from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CAMERA_NAMES, Observation
from deftouch.policy.backbone import Backbone, BackboneName
from deftouch.policy.bundle import Bundle


class Sight:
    """Averages its looks, each by its own confidence. Once the hand has touched or grasped, feel takes over."""

    def __init__(self, bundle: Bundle) -> None:
        vision = bundle.contract.execution.get("vision")
        if vision is None:
            raise DeftouchError("This policy was trained without cameras. Train on data from `collect --cameras`.")
        name = BackboneName(**vision["backbone"])
        self._backbone, self._locator = Backbone(name), bundle.graph("locator")
        if not np.allclose(self._backbone.fingerprint(), vision["fingerprint"], atol=0.02):
            raise DeftouchError(
                f"{name.path} is not the backbone that this policy was trained with. Delete it, and run "
                "`deftouch backbone POLICY`."
            )

    def reset(self, count: int) -> None:
        self.place = np.zeros((count, 3))
        """From the target that the robot was told to the object [m]."""
        self._weight, self._looks = np.zeros((count, 1)), 0

    def look(self, observation: Observation, engaged: Array) -> None:
        if missing := [name for name in CAMERA_NAMES if name not in observation.images]:
            raise DeftouchError(
                f"The policy needs images from all its cameras at once, and lacks {', '.join(missing)}."
            )
        self._looks += 1
        ids = np.flatnonzero(~engaged)
        if self._looks > MAX_LOOKS or not len(ids):
            return
        tokens = self._backbone(np.stack([observation.images[name][ids] for name in CAMERA_NAMES], axis=1))
        places, spreads = self._locator.run(None, {"tokens": tokens, "hand": hand_features(observation.pose[ids])})
        weights = spreads[..., None] ** -2.0
        self._weight[ids] += weights.sum(axis=1)
        self.place[ids, :2] += (weights * (places - self.place[ids, None, :2])).sum(axis=1) / self._weight[ids]
