"""Carries out the orders of the recording page."""

import queue
from contextlib import suppress
from dataclasses import replace
from typing import Any

from deftouch.contact.understanding import understand_prompt
from deftouch.control.loop import run_trials
from deftouch.core.arrays import norm
from deftouch.core.devices import Stopped
from deftouch.core.errors import DeftouchError
from deftouch.report.replay import pose_matrices, scene_data
from deftouch.robots.logbook import Logbook
from deftouch.robots.teleop.console import Console
from deftouch.robots.teleop.steering import FORCE_SHARE, Steering
from deftouch.sim.tasks.base import Task
from deftouch.workflows.cell.briefing import Briefing
from deftouch.workflows.cell.session import WAKING_TIME, Session, TargetSource, explained
from deftouch.workflows.cell.takes import REDONE, Takes

MAX_DURATION = 590.0
"""Of one demonstration, which is then saved. Training takes up to ten minutes [s]."""
POLL_PERIOD = 0.05


class Studio:
    def __init__(
        self, session: Session, task: Task, target: TargetSource, takes: Takes, guide: bool, behaviour: str
    ) -> None:
        self._session, self._task, self._target, self._takes, self._guide = session, task, target, takes, guide
        self.console = Console(session.link.stop, self._state, behaviour)
        self._message = ""
        self._brief()

    def plan(self) -> list[str]:
        if self._guide:
            return ["The arm will go limp. Hold it above the force sensor: nothing limits the force of your hand."]
        going, _, stopping = self.briefing.describe(self._session.status().tool)
        return [going, f"You can press with up to {FORCE_SHARE * self.briefing.control.limits.force:.0f} N.", stopping]

    def work(self, episodes: int | None) -> None:
        while len(self._takes.saved) != episodes and (order := self._next_order()) != "finish":
            try:
                if order == "start":
                    self._demonstrate()
                elif order == "redo":
                    self._take_back()
                elif order == "reset":
                    self._session.link.call("reset")
                    self._session.wait(WAKING_TIME)
                    self._message = ""
            except (DeftouchError, Stopped) as error:
                self._message = str(error)
                self._session.status()  # Ends the recording if the servo's process is gone.
            self.console.phase = "ready"

    def _next_order(self) -> str:
        while True:
            with suppress(queue.Empty):
                return self.console.orders.get(timeout=POLL_PERIOD)

    def _brief(self) -> None:
        session = self._session
        session.ready()
        target = session.target(self._target, session.stage(self._task, in_hand=self._task.name == "wipe"))
        self.briefing = Briefing.of(session.spec, self._task, target)
        self.briefing.require_feasible(session.spec, session.ready().tool, approaching=not self._guide)
        if session.world is not None:
            x, y, span = self._task.view
            self._scene = scene_data(
                session.world.shapes(), centre=[x, y, 0.05], span=0.75 * span, cutaway=self._task.name == "plug"
            )

    def _demonstrate(self) -> None:
        session = self._session
        self.console.phase = "getting ready"
        self._brief()
        path, how = self._takes.next_path(), "hand-guided" if self._guide else "teleoperated"
        with session.moving():
            log = session.open_log(path, self.briefing, made_by=how, source=f"{path.parent.name}/{path.name}")
            self.console.in_charge, self._message = True, ""
            try:
                if not self.console.connected:
                    raise Stopped("page_closed")
                order = self._guided(log) if self._guide else self._steered(log)
            except Stopped as error:
                stop = session.robot.stop(error)
                self._takes.stopped += 1
                log.finish(self._labels() | {"result": {"success": False, "cause": stop.cause, "detail": stop.detail}})
            else:
                self._keep(log, order)
            finally:
                self.console.in_charge = self._guide

    def _steered(self, log: Logbook) -> str:
        session, robot, briefing = self._session, self._session.robot, self.briefing
        self.console.phase = "going to the start"
        session.cycle.approach(briefing)
        robot.engage(briefing.work)
        turned = self._begin(log)
        steering = Steering(lambda: self.console.hand, self._has_ended, briefing.control)
        if cause := run_trials(robot, steering, briefing.control, MAX_DURATION, [log], paced=False).guard_cause[0]:
            raise Stopped(cause)
        robot.require_running()
        log.begin("retreat_")
        self.console.phase = "backing out"
        try:
            session.cycle.back_out(briefing, robot.turned - turned, release=False)
            session.link.call("halt")
        except Stopped as error:  # The demonstration itself is whole.
            robot.stop(error)
        return self._ending

    def _guided(self, log: Logbook) -> str:
        """The arm stays limp afterwards, to be taken back to the start."""
        session = self._session
        self.console.phase = "taring"
        session.cycle.tare_at_rest()
        session.robot.engage(replace(self.briefing.work, guided=True))
        self._begin(log)
        deadline = session.link.clock.now() + MAX_DURATION
        while not self._has_ended() and session.link.clock.now() < deadline:
            session.robot.require_running()
            session.feeds.require_fresh()
            session.wait(POLL_PERIOD)
        return self._ending

    def _begin(self, log: Logbook) -> float:
        log.begin("")
        if self._session.world is not None:
            self._session.world.begin_scoring(None)
        self.console.phase, self._ending = "recording", "save"
        return self._session.robot.turned

    def _has_ended(self) -> bool:
        with suppress(queue.Empty):
            if (order := self.console.orders.get_nowait()) in ("save", "redo", "finish"):
                self._ending, self.console.phase = order, "saving"
                return True
        return False

    def _keep(self, log: Logbook, order: str) -> None:
        """One that could not serve as a prompt is kept too, as a failure."""
        labels, flaw = self._labels() | {"result": {"success": True, "cause": ""}}, ""
        try:
            understand_prompt(log.so_far(), self._task.name, self._task.control.period)
        except DeftouchError as error:
            labels["result"], flaw = {"success": False, "cause": "no_contact"}, f" It will not be trained on. {error}"
        if (path := log.finish(labels)) is not None:
            self._takes.saved[path] = not flaw
            self._message = f"Saved {path.name}.{flaw}"
            if order == "redo":
                self._take_back()
        if order == "finish":
            self.console.orders.put(order)

    def _take_back(self) -> None:
        if self._takes.saved:
            self._message = f"Took {self._takes.take_back().name} back. It is kept in {REDONE}."

    def _labels(self) -> dict[str, Any]:
        return {"behaviour": self.console.behaviour} if self.console.behaviour else {}

    def _state(self) -> dict[str, Any]:
        saved = len(self._takes.saved)
        state: dict[str, Any] = {"phase": self.console.phase, "saved": saved, "message": self._message}
        try:
            status = self._session.link.call("status")
            if self._session.world is not None:
                state |= {"scene": self._scene, "poses": pose_matrices(self._session.world.body_poses())}
        except Stopped as stop:
            return state | {"phase": "stopped", "message": explained(stop)}
        if status.stop is not None:
            state |= {"phase": "stopped", "message": f"Stopped, since {explained(status.stop)}"}
        place = self.briefing.seen_from_target(status.tool).position * 1e3
        force = float(norm(status.wrench[:3])) if self._session.cycle.has_tared else 0.0
        return state | {
            "force": force,
            "position_mm": place.round(1).tolist(),
            "closed": status.closed,
            "behaviour": self.console.behaviour,
        }
