"""An open connection to a robot, with what every job on it needs."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from deftouch.core.clock import Clock, SteppedClock
from deftouch.core.devices import Stopped
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.data.robot_file import read_robot
from deftouch.data.targets import Target, load_target
from deftouch.evaluation.causes import CAUSES
from deftouch.robots.catalog import check_drivers
from deftouch.robots.feeds import Feeds
from deftouch.robots.link import DirectLink, Link, ProcessLink
from deftouch.robots.live import LiveRobot
from deftouch.robots.logbook import Logbook
from deftouch.robots.station import Status
from deftouch.robots.supervision import sparing_collections, stopping_at_signals
from deftouch.sim.tasks.base import Task
from deftouch.sim.world import World
from deftouch.workflows.cell.briefing import Briefing
from deftouch.workflows.cell.cycle import Cycle

WAKING_TIME = 0.25
type TargetSource = str | Target | Pose | None


class Session:
    """`clock` replaces real time and the servo's own process. `world` is what an SDK's stand-in moves."""

    def __init__(
        self,
        path: str | Path,
        clock: Clock | None = None,
        world: World | None = None,
        *,
        arm_only: bool = False,
        real_time: bool = False,
    ) -> None:
        self.spec = spec = read_robot(path)
        check_drivers(spec)
        clock = clock or (None if spec.real_time or real_time else SteppedClock())
        with ExitStack() as closing, refusing_stops():
            self.link: Link = (
                ProcessLink(spec, arm_only=arm_only) if clock is None else DirectLink(spec, clock, arm_only=arm_only)
            )
            closing.callback(self.link.close)
            self.feeds = Feeds(spec if not arm_only else replace(spec, cameras={}, tactile={}), self.link.clock)
            closing.callback(self.feeds.close)
            self.world = cast(World, _RemoteWorld(self.link)) if self.link.call("simulated") else world
            self.wait(WAKING_TIME)
            self._closing = closing.pop_all()
        self.robot = LiveRobot(self.link, self.feeds)
        self.cycle = Cycle(self.robot)
        self._staged: object = None
        self._closed = False

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def simulated(self) -> bool:
        return self.world is not None

    def close(self) -> None:
        self._closed = True
        self._closing.close()

    def status(self) -> Status:
        if self._closed:
            raise DeftouchError("The connection to the robot is closed. Connect again.")
        with refusing_stops():
            return self.link.call("status")

    def ready(self) -> Status:
        """The status of a robot that may move now."""
        status = self.status()
        if status.stop is not None:
            raise DeftouchError(f"The robot is stopped, since {explained(status.stop)} It stays so until it is reset.")
        if status.trouble is not None:
            raise DeftouchError(f"The robot is not ready, since {explained(status.trouble)}")
        return status

    def require_guidable(self) -> None:
        if not self.link.call("guidable"):
            raise DeftouchError(f"The driver {self.spec.arm.driver} cannot free its arm for a hand. Leave out --guide.")

    def wait(self, seconds: float) -> None:
        self.link.clock.sleep_until(self.link.clock.now() + seconds)

    def stage(self, task: Task, *, in_hand: bool = False) -> Target | None:
        """In simulation, set the next scene up, and return its target."""
        if self.world is None:
            return None
        with refusing_stops():
            if self._staged != (wanted := (task.name, getattr(task, "part", None), task.control)):
                self.world.set_task(task, in_hand=in_hand)
                self._staged = wanted
            told = self.world.next_scene()
        self.wait(WAKING_TIME)
        return told

    def target(self, source: TargetSource, staged: Target | None) -> Target:
        if isinstance(source, str):
            return load_target(self.spec, source)
        if not isinstance(source, Target | Pose | None) or (isinstance(source, Pose) and source.position.shape != (3,)):
            raise DeftouchError(
                f"A target is a taught name, or one deftouch.Pose within the arm's base, not {source!r}."
            )
        if (target := Target(source) if isinstance(source, Pose) else source or staged) is None:
            raise DeftouchError(
                f"Say where to work with --target. `deftouch teach NAME --robot {self.spec.path.name}` saves one."
            )
        return target

    def open_log(self, folder: Path, briefing: Briefing, **labels: Any) -> Logbook:
        labels |= {"task": briefing.task.name, "robot": self.spec.arm.driver, "simulated": self.simulated}
        labels |= {"target": briefing.target.pose.as_vector().tolist(), "gains": vars(briefing.control.gains)}
        return Logbook(folder, labels, self.robot, self.feeds)

    @contextmanager
    def moving(self, *, defer_signals: bool = True) -> Iterator[None]:
        """An error in the block stops the arm. A block that waits for a person cannot put Ctrl-C off."""
        with stopping_at_signals(self.link) if defer_signals else nullcontext(), sparing_collections():
            try:
                yield
            except BaseException as error:
                self.robot.stop(error if isinstance(error, Stopped) else Stopped("interrupted", repr(error)))
                raise


class _RemoteWorld:
    def __init__(self, link: Link) -> None:
        self._link = link

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._link.call, "world", method)


def explained(stop: Stopped) -> str:
    return f"{CAUSES.get(stop.cause, stop.cause)} ({stop.cause}). {stop.detail}".strip()


@contextmanager
def refusing_stops() -> Iterator[None]:
    """Outside a trial, a stop is one more thing for the user to put right."""
    try:
        yield
    except Stopped as stop:
        raise DeftouchError(f"The robot stopped, since {explained(stop)}") from stop
