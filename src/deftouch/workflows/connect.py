"""A robot for a cell's controller, and for `deftouch run`."""

import threading
from collections.abc import Callable
from pathlib import Path

from deftouch.core.clock import Clock
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.progress import Progress, silent
from deftouch.core.protocols import Policy
from deftouch.data.targets import FROM_LOGS
from deftouch.evaluation.results import Result
from deftouch.policy.base import contract_of
from deftouch.sim.world import World
from deftouch.workflows.cell.briefing import Briefing, target_in_logs
from deftouch.workflows.cell.order import Order, make_order
from deftouch.workflows.cell.run_log import RunLog
from deftouch.workflows.cell.session import WAKING_TIME, Session, TargetSource, refusing_stops
from deftouch.workflows.cell.trial import Outcome, Trial

GRIP_TIME = 1.0


def connect(
    robot: str | Path, *, out: str | Path | None = None, clock: Clock | None = None, world: World | None = None
) -> Cell:
    """Connect to the robot that a ROBOT.toml describes. Nothing moves until `run`.

    Args:
        out: A new or empty folder for the logs. By default, a new one under deftouch-runs.
        clock: For tests. The servo then ticks in this process, by this clock, with nothing to watch over it.
        world: For tests. The simulation that a stand-in for an SDK moves, which then sets each scene and judges it.

    Example:
        with deftouch.connect("robot.toml") as robot:
            outcome = robot.run("peg", target="socket")
    """
    return Cell(lambda: Session(robot, clock, world), out)


class Cell:
    def __init__(self, open_session: Callable[[], Session], out: str | Path | None) -> None:
        self._log = RunLog(out)
        self.out = self._log.folder
        self._session, self._busy = open_session(), threading.Lock()

    def __enter__(self) -> Cell:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def simulated(self) -> bool:
        return self._session.simulated

    @property
    def pose(self) -> Pose:
        """Of the tool, within the arm's base."""
        return self._session.status().tool

    @property
    def stopped(self) -> str:
        """The cause of the stop that is latched, or ''."""
        stop = self._session.status().stop
        return "" if stop is None else stop.cause

    @property
    def result(self) -> Result:
        """Every trial so far."""
        return self._log.result

    def prepare(
        self, policy: Policy | str | Path, *, prompt: Episode | str | Path | None = None, task: str | Path | None = None
    ) -> Order:
        """Load and prompt a policy once, for many trials."""
        return make_order(policy, prompt, task, self._session.spec, simulated=self.simulated)

    def describe(self, order: Order, target: TargetSource = None) -> list[str]:
        """What `run` would do now. It refuses what `run` would refuse, and moves nothing."""
        lines, status = self._brief(order, target).describe(self.pose), self._session.status()
        if order.task.name == "wipe" and not status.closed:
            lines.append("The gripper is open, so it will reach down from its start for an eraser.")
        return lines

    def run(
        self,
        policy: Order | Policy | str | Path,
        *,
        target: TargetSource = None,
        prompt: Episode | str | Path | None = None,
        task: str | Path | None = None,
        release: bool = False,
        progress: Progress = silent,
    ) -> Outcome:
        """Go to the start, tare, follow the policy, verify, and back out. It does not ask before it moves.

        Args:
            target: A taught name, or a `Pose` within the arm's base whose z points out of the socket or surface.
            release: Open the gripper on a part that has been verified, and leave it there.
        """
        if not self._busy.acquire(blocking=False):
            raise DeftouchError("The robot is already running a trial.")
        try:
            order = policy if isinstance(policy, Order) else self.prepare(policy, prompt=prompt, task=task)
            gripper = self._session.spec.gripper
            if release and (
                not gripper or gripper.driver == "fixed" or (self.simulated and not order.task.has_gripper)
            ):
                raise DeftouchError("Releasing a part needs a [gripper] that opens. A simulated assembly has none.")
            briefing = self._brief(order, target)
            order.warm_up(briefing.start, self._session.status().opening, self._session.robot.frames()["images"])
            return self._run(order, briefing, release, progress)
        finally:
            self._busy.release()

    def cancel(self) -> None:
        """Stop, from any thread. `run` then returns, and the robot stays stopped until `reset`."""
        self._session.link.stop("cancelled")

    def reset(self) -> None:
        """Clear a stop, and the controller's fault behind it. Nothing moves."""
        self._require_idle()
        with refusing_stops():
            self._session.link.call("reset")
        self._session.wait(WAKING_TIME)

    def grip(self, closed: bool) -> None:
        self._require_idle()
        with refusing_stops():
            self._session.link.call("grip", closed)
        self._session.cycle.forget_tare()  # A part has weight.
        self._session.wait(GRIP_TIME)
        self._session.ready()

    def close(self) -> None:
        if self._busy.locked():
            self.cancel()
        with self._busy:
            self._session.close()
            self._log.summarise()

    def _require_idle(self) -> None:
        if self._busy.locked():
            raise DeftouchError("The robot is running a trial. Cancel it, and wait for `run` to return.")

    def _brief(self, order: Order, target: TargetSource) -> Briefing:
        session = self._session
        session.ready()
        staged = session.stage(order.task)
        from_logs = isinstance(target, str) and target == FROM_LOGS
        place = target_in_logs(contract_of(order.policy)) if from_logs else session.target(target, staged)
        briefing = Briefing.of(session.spec, order.task, place, order.policy, order.prompt)
        briefing.require_feasible(session.spec, session.ready().tool)
        return briefing

    def _run(self, order: Order, briefing: Briefing, release: bool, progress: Progress) -> Outcome:
        session = self._session
        settings = {"policy": order.name, "task": order.task.name, "robot": session.spec.arm.driver}
        trial = Trial(session, briefing, order.policy, self._log.next_episode, progress)
        with session.moving():
            try:
                return trial.run(release=release)
            finally:
                if "verified" in trial.row:  # However it ended, it began.
                    self._log.add(trial.row, settings | {"simulated": self.simulated}, order.notes)
