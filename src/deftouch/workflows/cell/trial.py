"""One trial on a robot: to the start, the policy, the verdict, and back out."""

from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.control.loop import run_trials
from deftouch.control.probe import Touches, verify
from deftouch.core.devices import Stopped
from deftouch.core.progress import Progress
from deftouch.core.protocols import Policy, Recorder
from deftouch.core.signals import Action, Observation
from deftouch.data.journal import APPROACH
from deftouch.evaluation.felt import Felt
from deftouch.policy.base import BundlePolicy, Prompted
from deftouch.robots.supervision import Supervised
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.workflows.cell.briefing import Briefing
from deftouch.workflows.cell.session import Session

PHASES = ("approach", "policy", "verify", "back out")


@dataclass(frozen=True)
class Outcome:
    success: bool
    """By the sensors on hardware, and by the truth in simulation."""
    cause: str
    """Of the failure, or ''."""
    depth_mm: float
    """How far below the target the tool ended."""
    peak_force_n: float
    """As measured over 10 ms, from the tare until the arm came to rest."""
    time_s: float
    stopped: bool
    """Whether the robot now needs a reset."""
    episode: Path | None
    row: dict[str, Any]
    """All that is known of the trial, as summary.json has it."""


class Trial:
    def __init__(self, session: Session, briefing: Briefing, policy: Policy, folder: Path, progress: Progress) -> None:
        self._session, self._briefing, self._policy = session, briefing, policy
        self._folder, self._progress = folder, progress
        self._felt, self._touches = Felt(briefing.control.period), Touches()
        self.row: dict[str, Any] = {"success": False, "cause": "", "time_s": 0.0, "timed_out": False}
        if isinstance(briefing.task, AssemblyTask):
            self.row |= {"insertion_verified": False, "doubt": "guard_tripped", "probe_time_s": 0.0}
        self._truth: dict[str, Any] = {}

    def run(self, *, release: bool) -> Outcome:
        """Whatever cuts it short makes it a failure, even on the way out."""
        session, robot, stop = self._session, self._session.robot, None
        self._log, robot.late_actions = session.open_log(self._folder, self._briefing), 0
        try:
            self._enter("approach", APPROACH)
            session.cycle.approach(self._briefing)
            turned = self._follow_policy()
            self._verify()
            self._enter("back out", "retreat_")
            session.cycle.back_out(self._briefing, robot.turned - turned, release=release and not self.row["cause"])
            session.link.call("halt")
            robot.require_running()
        except Stopped as error:
            stop = robot.stop(error)
        except BaseException as error:
            self._finish(robot.stop(Stopped("interrupted", repr(error))))
            raise
        return self._finish(stop)

    def _follow_policy(self) -> float:
        """Returns how far the wrist was turned at the start."""
        robot, briefing, world = self._session.robot, self._briefing, self._session.world
        robot.engage(briefing.work)
        self._enter("policy", "")
        if world is not None:
            world.begin_scoring(briefing.prompt)
        robot.observe()
        began, turned = robot.stamp, robot.turned
        recorders: list[Recorder] = [self._log, self._felt, self._touches]
        with closing(Supervised(_Limited(self._policy), robot, briefing.task.time_limit)) as policy:
            try:
                ending = run_trials(robot, policy, briefing.control, briefing.task.time_limit, recorders, paced=False)
            finally:
                self.row["time_s"] = round(robot.stamp - began, 3)
        self.row["timed_out"] = bool(ending.timed_out[0] or policy.timed_out)
        self._require_untripped(ending.guard_cause[0])
        self._truth = {} if world is None else world.judge(last=False)
        return turned

    def _verify(self) -> None:
        robot, briefing, world = self._session.robot, self._briefing, self._session.world
        self._enter("verify", "probe_")
        if isinstance(briefing.task, AssemblyTask):
            verdict = verify(
                robot, briefing.control, briefing.task.geometry.fit, self._touches, np.ones(1, bool), self._log
            )
            self.row |= verdict.row(0) | {"cause": "not_verified" * bool(verdict.doubt[0])}
            self._require_untripped(verdict.guard_cause[0])
        else:
            self.row |= self._felt.verdict(briefing.task.name, briefing.prompt)
        if world is not None and world.judge(last=True)["cause"] and not self._truth["cause"]:
            self._truth["cause"] = "spoiled_by_probe"

    def _require_untripped(self, cause: str) -> None:
        if cause:
            raise Stopped(cause)
        self._session.robot.require_running()

    def _enter(self, phase: str, prefix: str) -> None:
        self._log.begin(prefix)
        self._progress(phase, PHASES.index(phase), len(PHASES))

    def _finish(self, stop: Stopped | None) -> Outcome:
        world, row = self._session.world, self.row
        row |= {"depth_mm": self._felt.depth * 1e3, "peak_force_n": self._felt.peak_force}
        with suppress(Stopped):  # The servo's process may be gone.
            row["peak_force_n"] = self._session.link.call("status").peak_force
            self._truth = self._truth or ({} if world is None else world.judge(last=True))
        row |= {"late_actions": self._session.robot.late_actions, "verified": stop is None and not row["cause"]}
        row |= self._truth | ({} if stop is None else {"cause": stop.cause, "detail": stop.detail})
        row["success"] = not row["cause"]
        measures = {name: row[name] for name in ("success", "cause", "depth_mm", "peak_force_n", "time_s")}
        return Outcome(**measures, stopped=stop is not None, episode=self._log.finish({"result": row}), row=row)


class _Limited:
    """Withholds tactile maps from a bundle that learned those of another sensor."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self.reset = policy, policy.reset
        self.has_lost_server = getattr(policy, "has_lost_server", lambda: False)
        own_maps = isinstance(policy, Prompted) and policy.senses.tactile_scale is not None
        self._withheld = isinstance(policy, BundlePolicy) and not own_maps

    def act(self, observation: Observation) -> Action:
        return self._policy.act(replace(observation, tactile=None) if self._withheld else observation)
