"""Where a policy's cameras say that the object is."""

import numpy as np

from deftouch.control.prompted import MAX_LOOKS, hand_features
from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CAMERA_NAMES, Observation
from deftouch.policy.backbone import Backbone, BackboneName
from deftouch.policy.bundle import Bundle

LEAST_CONTRAST = 2.0
"""An image whose every colour varies by less, of 255, comes from a covered or dead camera."""


def combined(places: Array, spreads: Array) -> Array:
    """The mean of (..., estimates, 2) places, each by its own confidence."""
    weights = spreads[..., None] ** -2.0
    return (places * weights).sum(axis=-2) / weights.sum(axis=-2)


def _contrast(images: Array) -> Array:
    """The largest standard deviation of any colour. NumPy is far quicker along a row than down one of three values."""
    colours = images.reshape(*images.shape[:-3], -1, 3).swapaxes(-1, -2).astype(np.float32, order="C")
    return colours.std(axis=-1).max(axis=-1)


class Sight:
    """Combines its looks. Once the hand has touched or grasped, feel takes over."""

    def __init__(self, bundle: Bundle, spare_cores: int = 0) -> None:
        vision = bundle.contract.execution.get("vision")
        if vision is None:
            raise DeftouchError("This policy was trained without cameras. Train on data from `collect --cameras`.")
        name = BackboneName(**vision["backbone"])
        self._backbone, self._locator = Backbone(name, spare_cores), bundle.graph("locator")
        if not np.allclose(self._backbone.fingerprint(), vision["fingerprint"], atol=0.02):
            raise DeftouchError(
                f"{name.path} is not the backbone that this policy was trained with. Delete it, and run "
                "`deftouch backbone POLICY`."
            )

    def reset(self, count: int) -> None:
        self.place = np.zeros((count, 3))
        """From the target that the robot was told to the object [m]."""
        self._places, self._spreads = np.zeros((count, MAX_LOOKS, 2, 2)), np.full((count, MAX_LOOKS, 2), np.inf)
        self._looks = 0

    @property
    def blind(self) -> Array:
        """Who has had no usable look."""
        return np.isinf(self._spreads).all(axis=(1, 2))

    def look(self, observation: Observation, engaged: Array) -> None:
        if missing := [name for name in CAMERA_NAMES if name not in observation.images]:
            raise DeftouchError(
                f"The policy needs images from all its cameras at once, and lacks {', '.join(missing)}. In simulation, "
                "pass cameras=True."
            )
        if any(observation.images[name].ndim != 4 for name in CAMERA_NAMES):
            raise DeftouchError("Images need a leading batch axis, as every other reading has.")
        look, self._looks = self._looks, self._looks + 1
        if look >= MAX_LOOKS or not len(ids := np.flatnonzero(~engaged)):
            return
        seen = np.stack([observation.images[name][ids] for name in CAMERA_NAMES], axis=1)
        tokens = self._backbone(seen)
        places, spreads = self._locator.run(None, {"tokens": tokens, "hand": hand_features(observation.pose[ids])})
        usable = (_contrast(seen) > LEAST_CONTRAST).all(axis=1)
        ids = ids[usable]
        self._places[ids, look], self._spreads[ids, look] = places[usable], spreads[usable]
        self.place[ids, :2] = combined(
            self._places[ids].reshape(-1, 2 * MAX_LOOKS, 2), self._spreads[ids].reshape(-1, 2 * MAX_LOOKS)
        )
