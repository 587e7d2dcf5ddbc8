"""Keeps a trial's ending in our hands, whatever its policy or its user does."""

import gc
import queue
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.devices import Stopped
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.protocols import Policy
from deftouch.core.signals import Action, Observation
from deftouch.data.store import check_stream_names
from deftouch.robots.link import Link
from deftouch.robots.live import LiveRobot

POLL_PERIOD, WATCH_PERIOD = 0.02, 0.005
LOGGED_NAMES = {"pose", "wrench", "raw_wrench", "command", "setpoint", "goal", "opening", "tactile", "trimmed"}


class Supervised:
    """Runs a ready policy on a thread, which is left behind if it hangs. Its time runs out by the clock."""

    def __init__(self, policy: Policy, robot: LiveRobot, time_limit: float) -> None:
        self._policy, self._robot, self._time_limit = policy, robot, time_limit
        self._asked: queue.SimpleQueue[Observation | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Action | BaseException] = queue.SimpleQueue()
        self._has_lost_server: Callable[[], bool] = getattr(policy, "has_lost_server", lambda: False)
        self.timed_out = False
        threading.Thread(target=self._think, name="policy", daemon=True).start()

    def reset(self, count: int) -> None:
        """The policy's own reset may be slow, so it was made before the arm started."""
        self._deadline = self._robot.stamp + self._time_limit

    def act(self, observation: Observation) -> Action:
        began, answer = self._robot.link.clock.now(), None
        self._asked.put(observation)
        while answer is None:
            with suppress(queue.Empty):
                answer = self._answers.get(timeout=POLL_PERIOD)
            if answer is None:
                self._robot.require_running()
        if isinstance(answer, BaseException):
            stop = answer if isinstance(answer, Stopped) else Stopped("policy_failed", describe_error(answer))
            self._robot.link.stop(stop.cause, stop.detail)
            raise stop
        self.timed_out = self._robot.stamp >= self._deadline and not answer.done[0]
        notes = answer.notes | {"inference_ms": np.array([self._robot.link.clock.now() - began]) * 1e3}
        return replace(answer, done=answer.done | self.timed_out, notes=notes)

    def close(self) -> None:
        self._asked.put(None)

    def _next_question(self) -> Observation | None:
        """A server that goes away between two questions is not left to be missed at the second."""
        while True:
            with suppress(queue.Empty):
                return self._asked.get(timeout=WATCH_PERIOD)
            if self._has_lost_server():
                self._robot.link.stop("policy_failed", "The connection to the policy's server was lost.")
                return self._asked.get()

    def _think(self) -> None:
        while (observation := self._next_question()) is not None:
            try:
                self._answers.put(well_formed(self._policy.act(observation)))
            except BaseException as error:  # Even sys.exit in a policy is only its own failure.
                self._answers.put(error)


def well_formed(action: Any) -> Action:
    """With arrays where it had lists."""
    try:
        setpoint = Pose(_shaped(action.setpoint.position, 3), _shaped(action.setpoint.rotation, 3, 3))
        ahead = None if action.ahead is None else np.array(action.ahead, float).reshape(1, -1, 8)
        notes = {name: _shaped(values, *np.shape(values)[1:]) for name, values in action.notes.items()}
        check_stream_names(notes)
        if taken := notes.keys() & LOGGED_NAMES:
            raise ValueError(f"a note may not be called {taken.pop()}")
        return Action(setpoint, _shaped(action.grip), _shaped(action.done) != 0, notes, ahead)
    except (AttributeError, TypeError, ValueError, DeftouchError) as error:
        raise Stopped(
            "bad_action", f"The policy did not return an Action of numbers, for a batch of one: {error}"
        ) from error


def _shaped(values: Any, *shape: int) -> Array:
    if (numbers := np.array(values, float)).shape != (1, *shape) or not numbers.size:
        raise ValueError(f"the shape {numbers.shape} is not {(1, *shape)}")
    return numbers


@contextmanager
def sparing_collections() -> Iterator[None]:
    """A full collection of garbage, over all that has been imported, takes long enough to pass for a hung policy."""
    was_frozen = gc.get_freeze_count() > 0
    gc.freeze()
    try:
        yield
    finally:
        if not was_frozen:
            gc.unfreeze()


def describe_error(error: BaseException) -> str:
    where = traceback.extract_tb(error.__traceback__)[-1]
    if isinstance(error, DeftouchError):
        return str(error)
    return f"{type(error).__name__}: {error} ({Path(where.filename).name}, line {where.lineno})."


@contextmanager
def stopping_at_signals(link: Link) -> Iterator[None]:
    """Ctrl-C stops the arm at once, and takes its usual effect only when the block has put its log in order."""
    caught: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        link.stop("interrupted", f"{signal.Signals(number).name} was received.")
        caught.append(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual: dict[int, Callable[..., Any] | int | None] = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
