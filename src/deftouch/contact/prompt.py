"""A demonstration as a policy takes it."""

from dataclasses import dataclass, field, replace

import numpy as np

from deftouch.core.arrays import Array, norm

TURNING_SPEED = 0.1
"""Force counts towards a turn while it is faster than this [rad/s]."""
LEVEL_FRAMES = 64


@dataclass(frozen=True)
class Prompt:
    """A demonstration, one frame a control period."""

    frames: dict[str, Array]
    """'wrench', and those of 'position', 'yaw' (unwrapped) and the optional streams that can be trusted."""
    stroke: slice
    pressing: slice
    """The stroke without the release at its end."""
    notes: list[str] = field(default_factory=list)
    """How the recording was understood, for the user."""
    demands: dict[str, float] = field(default_factory=dict)
    """The figures that a policy must have been trained for, to follow it."""

    @property
    def angle(self) -> float:
        """How far the tool turns along the stroke, anticlockwise from above [rad]."""
        yaw = self.frames["yaw"][self.stroke]
        return float(yaw[-1] - yaw[0])

    @property
    def force(self) -> Array:
        """The force's magnitude along the stroke [N]."""
        return norm(self.frames["wrench"][self.stroke, :3])

    def force_only(self) -> Prompt:
        """The prompt as other hardware would give it: a force along the pressing direction, and nothing else."""
        return Prompt.of_force(norm(self.frames["wrench"][self.pressing, :3]))

    @classmethod
    def of_force(cls, magnitude: Array) -> Prompt:
        whole = slice(0, len(magnitude))
        return cls({"wrench": magnitude[:, None] * np.eye(6)[2]}, whole, whole)

    @classmethod
    def of_turn(cls, angle: float, force: float) -> Prompt:
        level = cls.of_force(np.full(LEVEL_FRAMES, force))
        motion = {"position": np.zeros((LEVEL_FRAMES, 3)), "yaw": np.linspace(0.0, angle, LEVEL_FRAMES)}
        return replace(level, frames=level.frames | motion)


def as_logged(prompt: Prompt, task: str) -> Prompt:
    """What a log from other hardware would make of this prompt."""
    if task == "turn":
        return Prompt.of_turn(prompt.angle, prompt.demands["turning_force_n"])
    if task == "plug":
        return Prompt.of_force(np.full(LEVEL_FRAMES, prompt.demands["hardest_force_n"]))
    return prompt.force_only()
