"""What an assembly task asks of its shapes."""

from abc import ABC, abstractmethod

import mujoco

from deftouch.core.fit import Fit


class Geometry(ABC):
    fit: Fit
    keyed: bool = False
    """Whether the parts fit at one yaw only."""
    notes: tuple[str, ...] = ()
    """What a user should know about how the part was understood."""

    @property
    def for_training(self) -> Geometry:
        """What `build` makes when it is `coarse`."""
        return self

    @abstractmethod
    def build(self, spec: mujoco.MjSpec, fixture: mujoco.MjsBody, held: mujoco.MjsBody, *, coarse: bool) -> None: ...
