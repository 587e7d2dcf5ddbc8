"""What happens at an arm's own rate: the timeline, the guard and the admittance."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from deftouch.control.admittance import Admittance
from deftouch.control.guard import Guard
from deftouch.control.relief import Relief
from deftouch.control.ringing import Ringing
from deftouch.control.timeline import Chunk, Timeline
from deftouch.core.arrays import Array
from deftouch.core.control_spec import ControlSpec
from deftouch.core.devices import Stopped
from deftouch.core.pose import Pose
from deftouch.core.signals import Action, Observation
from deftouch.core.wrench import rotate_wrench

LIFTING_GIVE, HELD_GIVE = 1 / 2500, 1 / 10_000
"""A soft eraser's give, and an arm's own, which is all that a tool on a thread or a knob may be lifted by [m/N]."""
TRAIL_TIME = 0.4
"""How far back a relief can retrace [s]."""
_ONE, _GOING = np.arange(1), np.zeros(1, bool)


@dataclass(frozen=True)
class Job:
    """One stretch of motion."""

    target: Pose
    """Within the arm's base."""
    control: ControlSpec
    tool_turn: Array
    """(3, 3): this job's tool axes, within those of the robot file."""
    give: float = HELD_GIVE
    compliant: bool = True
    """If not, the force only stops the arm and never moves it. This is for a sensor whose axes are in doubt."""
    guided: bool = False
    """A hand moves the arm, and nothing is sent to it."""


class Servo:
    """Turns chunks into goals for the arm. Poses are (1,), in the target's frame."""

    def __init__(self, job: Job, tick: float, goal: Pose, pose: Pose, grip: float, now: float) -> None:
        """`goal` is where the arm is being held, which differs from `pose` under load."""
        self._job, self._tick, self.goal = job, tick, goal
        self._guard = Guard(job.control, 1, tick=tick)
        self._admittance = Admittance(job.control, tick, 1)
        self._admittance.reset(_ONE, goal)
        self._ringing, self._trail = Ringing(tick), deque([goal], round(TRAIL_TIME / tick))
        self.sent = Action(pose, np.array([grip]), _GOING)
        self.release(pose, now)

    def follow(self, chunk: Chunk, now: float) -> int:
        return self._timeline.add(chunk, now)

    def release(self, pose: Pose, now: float) -> None:
        """Put the set-point on the tool at once, and leave the gripper."""
        self._timeline = Timeline(self._job.control.period, pose, float(self.sent.grip[0]), now)

    def unheard_for(self, now: float) -> float:
        return now - self._timeline.heard

    def advance(self, now: float, pose: Pose, wrench: Array, force: float) -> None:
        """Find the next `goal`, given this tick's wrench (6,) and the force over the last 10 ms."""
        setpoint, grip = self._timeline.at(now)
        seen = Observation(pose, wrench[None], np.array([force]), self.sent)
        sent = self._guard.limit(Action(setpoint, np.array([grip]), _GOING), seen)
        if self._guard.tripped[0]:
            raise Stopped(self._guard.cause[0], f"The force was {force:.1f} N.")
        self.sent = sent
        self._trail.append(self.goal)
        felt = wrench * self._job.compliant
        heaviness = self._ringing.heaviness(rotate_wrench(pose.rotation[0], felt))
        self.goal = self._admittance.advance(_ONE, sent.setpoint, pose, felt[None], heaviness)

    def restrain(self, goal: Pose) -> None:
        self.goal = goal
        self._admittance.restrain(_ONE, goal)

    def relief(self, wrench: Array) -> Relief:
        relief = Relief(self._job.control, self._tick, self.goal, self._trail[0], wrench, self._job.give)
        if not self._job.compliant:
            relief.go_back()
        return relief
