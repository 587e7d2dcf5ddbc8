"""Which optional signals a prompted policy was trained with, and what stands in for the others."""

from dataclasses import dataclass, replace

import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.contact.tactile import as_two_pads
from deftouch.control.recall import MAX_GRIP_TIME
from deftouch.core.arrays import Array
from deftouch.core.signals import TACTILE_SHAPE

NOMINAL_OPENING = 0.08
MAX_MAP_MM = 10.0


@dataclass(frozen=True)
class Senses:
    """The defaults are all that the simulator records."""

    intent: bool = True
    """Whether demonstrations said what they meant to do. If not, the last set-point is hidden from the policy."""
    opening: bool = True
    grip: bool = True
    """Without a record of the gripper, a policy may close it, but never opens it."""
    fingertip_wrench: bool = True
    tactile: bool = True
    tactile_scale: float | None = None
    """For maps in a sensor's own unit: the reading that counts as a millimetre."""

    @property
    def touch(self) -> bool:
        return self.fingertip_wrench or self.tactile

    def touch_from(self, fingertip_wrench: Array | None, maps: Array | None) -> tuple[Array, Array] | None:
        """Both touch inputs, with zeros for one that is not used. None unless all that are used are given."""
        wrenches, maps = fingertip_wrench if self.fingertip_wrench else None, maps if self.tactile else None
        if maps is not None and (wrenches is not None or not self.fingertip_wrench):
            if self.tactile_scale is not None:
                maps = np.clip(maps.astype(np.float32) / self.tactile_scale, -MAX_MAP_MM, MAX_MAP_MM)
            return np.zeros((*maps.shape[:-4], 2, 6)) if wrenches is None else wrenches, as_two_pads(maps)
        if wrenches is not None and not self.tactile:
            return wrenches, np.broadcast_to(np.float16(0), (*wrenches.shape[:-1], *TACTILE_SHAPE))
        return None

    @property
    def map_stream(self) -> str:
        return "tactile_mm" if self.tactile_scale is None else "tactile"

    def of_prompt(self, prompt: Prompt) -> Prompt:
        """The prompt with only what the policy has learned to read."""
        kept = ("wrench", "position", "yaw", *["opening"] * self.opening)
        frames = {name: values for name, values in prompt.frames.items() if name in kept}
        if touch := self.touch_from(prompt.frames.get("fingertip_wrench"), prompt.frames.get(self.map_stream)):
            frames["fingertip_wrench"], frames["tactile_mm"] = touch
        return replace(prompt, frames=frames)


def nominal_opening(grip_time: Array) -> Array:
    """Stands in for an opening that is not measured, so that a policy can wait for the fingers to close.

    It halves at once, or a hand that starts empty would look like one that starts closed on its tool.
    """
    return NOMINAL_OPENING * np.where(grip_time > 0, (1.0 - grip_time / MAX_GRIP_TIME) / 2, 1.0)
