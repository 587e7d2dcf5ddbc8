"""One episode's log, which the station and the policy's process write together."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from deftouch.control.recorder import decisions
from deftouch.core.arrays import Array
from deftouch.core.devices import Stopped
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, NoForceError
from deftouch.core.signals import Action, Observation
from deftouch.data.journal import APPROACH, Journal, read_journal, write_labels
from deftouch.data.store import finish_journal
from deftouch.robots.feeds import Feeds
from deftouch.robots.live import LiveRobot


class Logbook:
    """A `Recorder`. The station logs what it senses, so that is kept even if this process dies."""

    def __init__(self, folder: Path, labels: dict[str, Any], robot: LiveRobot, feeds: Feeds) -> None:
        self.folder, self._robot, self._feeds, self._prefix = folder, robot, feeds, APPROACH
        folder.mkdir(parents=True)
        origin, started = robot.link.clock.now(), datetime.now(UTC)
        write_labels(folder, labels | {"wrench_frame": "tool", "started": started.isoformat()})
        robot.link.call("open_log", folder, origin)
        self._journal = Journal(folder, origin)

    def record(self, observation: Observation, asked: Action, sent: Action, active: Array) -> None:
        if self._journal.error is not None:
            raise Stopped("log_failed", str(self._journal.error))
        for name, values in decisions(asked, sent).items():
            self._journal.append(self._prefix + name, self._robot.stamp, values)

    def begin(self, prefix: str) -> None:
        """From now on, streams have this before their names, and frames are kept only if it is empty."""
        self._prefix, self._feeds.journal = prefix, None if prefix else self._journal
        self._robot.link.call("prefix_log", prefix)

    def so_far(self) -> Episode:
        """Ends the recording, and reads it back."""
        self._close()
        return read_journal(self.folder)

    def finish(self, labels: dict[str, Any]) -> Path | None:
        """Call it with the arm at rest. An episode that ended before its first reading leaves nothing."""
        error = self._close()
        try:
            finish_journal(self.folder, labels)
        except NoForceError:
            shutil.rmtree(self.folder)
            return None
        except OSError as failure:
            error = failure
        if error is not None:
            raise DeftouchError(f"Cannot write {self.folder}: {error}. What had reached the disk can still be read.")
        return self.folder

    def _close(self) -> Exception | None:
        self._feeds.journal, error = None, None
        self._journal.close()
        with suppress(Stopped):
            error = self._robot.close_log()
        return error or self._journal.error
