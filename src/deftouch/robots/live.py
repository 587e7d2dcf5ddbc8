"""A station as the control loop's `Robot`: a batch of one, paced by a clock."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from deftouch.control.servo import Job
from deftouch.control.timeline import Chunk
from deftouch.core.arrays import Array, wrap_angle
from deftouch.core.devices import Stopped
from deftouch.core.signals import CAMERA_PREFIX, Action, Observation
from deftouch.robots.feeds import TACTILE, Feeds
from deftouch.robots.link import Link

AT_REST_POLL, LOG_POLL = 0.02, 0.002


class LiveRobot:
    """`step` raises `Stopped` once the station has stopped, unless it is the step that ends a trial."""

    def __init__(self, link: Link, feeds: Feeds) -> None:
        self.link, self._feeds = link, feeds
        self.stamp = 0.0
        """Of the last observation."""
        self.turned = 0.0
        """About the target's z, with whole turns kept [rad]."""
        self.late_actions = 0
        self._yaw: float | None = None

    def engage(self, job: Job) -> None:
        self.link.call("engage", job)
        self._period, self._yaw = job.control.period, None
        self._sent: Action | None = None
        self._due = -np.inf
        self.link.clock.sleep_until(self.link.clock.now() + self.link.tick_time)

    def observe(self) -> Observation:
        self.stamp, seen, self._stop = self.link.call("observe")
        yaw = float(seen.pose.yaw()[0])
        self.turned += 0.0 if self._yaw is None else float(wrap_angle(np.array(yaw - self._yaw)))
        self._yaw = yaw
        return replace(seen, command=self._sent or seen.command, **self.frames())

    def step(self, action: Action, active: Array) -> None:
        if action.done[0]:
            self.link.call("release")
            self._sent = replace(action, done=~action.done, notes={})
            return
        if self._stop is not None:
            raise self._stop
        self._feeds.require_fresh()
        vectors = action.as_vector() if action.ahead is None else np.r_[action.as_vector(), action.ahead[0]]
        planned = Action.from_vector(vectors, action.done)
        self.late_actions += self.link.call("follow", Chunk(self.stamp, planned.setpoint, planned.grip))
        self._sent = replace(action, notes={}, ahead=None)
        # Observations stay a whole period apart, and just behind a tick, unless one has come late.
        if abs(self._due - self.stamp) > self.link.tick_time:
            self._due = self.stamp + self.link.tick_time / 4
        self._due += self._period
        self.link.clock.sleep_until(self._due)

    def require_running(self) -> None:
        if (stop := self.link.call("status").stop) is not None:
            raise stop

    def stop(self, stop: Stopped) -> Stopped:
        """Wait until the arm is at rest. Returns the first cause, which may be another."""
        try:
            self.link.call("stop", stop.cause, stop.detail)
            while (status := self.link.call("status")).moving:
                self.link.clock.sleep_until(self.link.clock.now() + AT_REST_POLL)
        except Stopped as gone:
            return gone
        return status.stop or stop

    def close_log(self) -> Exception | None:
        """Returns why any of the station's log could not be written."""
        while not (closed := self.link.call("close_log"))[0]:
            time.sleep(LOG_POLL)
        return closed[1]

    def frames(self) -> dict[str, Any]:
        frames = {name: frame[None] for name, frame in self._feeds.frames.items()}
        found: dict[str, Any] = {"tactile": frames.pop(TACTILE)} if TACTILE in frames else {}
        return found | {"images": {name.removeprefix(CAMERA_PREFIX): frame for name, frame in frames.items()}}
