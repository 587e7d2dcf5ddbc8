"""The moves around a trial or a demonstration: to the start, the tare, and back out."""

import numpy as np

from deftouch.control.moves import Mover
from deftouch.control.travel import glide, hold, lift
from deftouch.core.arrays import norm
from deftouch.core.devices import Stopped
from deftouch.core.pose import Pose
from deftouch.robots.live import LiveRobot
from deftouch.robots.sensing import TARE_TIME
from deftouch.workflows.cell.briefing import Briefing

TARE_LIFE = 60.0
"""After this long, a tare is not trusted to say whether the tool is free [s]."""
TEST_LIFT, TEST_TIME, MAX_TEST_LIFTS = 0.003, 0.6, 6
FREE_CHANGE, FREE_FORCE = 1.0, 2.0
"""A free tool's force changes by less over a test lift, and reads less on a recent tare [N]."""
SETTLE_TIME, RELEASE_TIME = 0.12, 1.0
LEAST_UNWINDING = 0.3
_ONE = np.ones(1, bool)


class Cycle:
    def __init__(self, robot: LiveRobot) -> None:
        self._robot, self._tared = robot, -np.inf

    @property
    def has_tared(self) -> bool:
        return self._tared > -np.inf

    def forget_tare(self) -> None:
        self._tared = -np.inf

    def approach(self, briefing: Briefing) -> None:
        """Leaves the arm servoing at the start, tared in free space."""
        robot, job = self._robot, briefing.approach
        if stale := robot.link.clock.now() - self._tared > TARE_LIFE:
            self.tare_at_rest()
        robot.engage(briefing.retreat)
        if stale:
            self._come_free(briefing)
        lift(robot, briefing.retreat.control, float(briefing.start.position[2]), briefing.lift_force)
        robot.engage(job)
        for _ in range(2):
            glide(robot, job.control, briefing.start)
            if norm(hold(robot, job.control, robot.observe().pose, SETTLE_TIME + TARE_TIME).wrench[0, :3]) < FREE_FORCE:
                return self._tare()
            self._come_free(briefing)
        raise Stopped("blocked", "The tool touches something at its start, so it cannot be tared there.")

    def back_out(self, briefing: Briefing, turned: float, *, release: bool) -> None:
        """`turned` is how far the trial wound the wrist. With `release`, the part stays behind."""
        robot, control = self._robot, briefing.retreat.control
        robot.engage(briefing.retreat)
        if release:
            hold(robot, control, robot.observe().pose, RELEASE_TIME, grip=0.0)
        unscrewing = briefing.threaded and not release
        if unscrewing:
            self._unwind(briefing, turned)
        lift(robot, control, float(briefing.start.position[2]), briefing.lift_force)
        if not unscrewing:
            self._unwind(briefing, turned)
        robot.require_running()

    def _unwind(self, briefing: Briefing, turned: float) -> None:
        if abs(turned) > LEAST_UNWINDING and not Mover(self._robot, briefing.retreat.control).turn(_ONE, -turned)[0]:
            raise Stopped("blocked", "The tool could not be turned back.")

    def _come_free(self, briefing: Briefing) -> None:
        """A tare cannot tell contact from bias, but a small lift can: only contact changes with it."""
        robot, control = self._robot, briefing.approach.control
        for _ in range(MAX_TEST_LIFTS):
            pose = robot.observe().pose
            raised = Pose(pose.position + np.array([0.0, 0.0, TEST_LIFT]), pose.rotation)
            self._tare()
            if norm(hold(robot, control, raised, TEST_TIME).wrench[0, :3]) < FREE_CHANGE:
                return
        self.forget_tare()
        raise Stopped("blocked", "The tool does not come free when it is lifted. Move it clear of the work.")

    def tare_at_rest(self) -> None:
        clock = self._robot.link.clock
        clock.sleep_until(clock.now() + TARE_TIME + SETTLE_TIME)
        self._tare()

    def _tare(self) -> None:
        self._robot.link.call("tare")
        self._tared = self._robot.link.clock.now()
