"""Record a person's demonstrations, steered from a browser page or guided by hand."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from deftouch.core.clock import Clock
from deftouch.core.errors import require_choice, require_range
from deftouch.core.gate import LOOPBACK, key_or_default, open_server
from deftouch.data.claim import require_empty
from deftouch.data.store import is_episode
from deftouch.report.page import render_page
from deftouch.robots.teleop.console import MAX_MESSAGE_BYTES
from deftouch.sim.tasks.catalog import PROMPTED_TASKS, make_task
from deftouch.workflows.consent import Confirm, require_consent
from deftouch.workflows.session import Session, TargetSource, refusing_stops
from deftouch.workflows.studio import Studio


def record(
    robot: str | Path,
    out: str | Path,
    *,
    announce: Callable[[str], None],
    confirm: Confirm | None = None,
    task: str = "wipe",
    target: TargetSource = None,
    guide: bool = False,
    behaviour: str = "",
    episodes: int | None = None,
    host: str = LOOPBACK,
    port: int = 8080,
    key: str | None = None,
    clock: Clock | None = None,
) -> dict[str, Any]:
    """Record until the page says to finish, `episodes` are saved, or Ctrl-C. `announce` is given the page's address.

    `out` may hold earlier demonstrations, which the new ones follow.
    """
    require_choice("task to demonstrate", task, PROMPTED_TASKS)
    require_range("episodes", 1 if episodes is None else episodes, 1, 100_000)
    folder = Path(out)
    if not (folder.is_dir() and all(is_episode(one) or one.name.startswith(".") for one in folder.iterdir())):
        require_empty(folder)
    with Session(robot, clock, real_time=True) as session, refusing_stops():
        if guide:
            session.require_guidable()
        studio = Studio(session, make_task(task), target, folder, guide, behaviour)
        limit = studio.briefing.control.limits.force
        pages = {
            "/": (
                "text/html",
                render_page("teleop.html", task=task, guide=guide, limit=limit, simulated=session.world is not None),
            )
        }
        with open_server(studio.console, host, port, key, MAX_MESSAGE_BYTES, pages) as server:
            require_consent(confirm, studio.plan(), session.world is not None)
            threading.Thread(target=server.serve_forever, name="server", daemon=True).start()
            secret = key_or_default(key)
            announce(
                f"http://{host}:{server.socket.getsockname()[1]}/" + (f"?key={quote(secret, '')}" if secret else "")
            )
            with suppress(KeyboardInterrupt):
                studio.work(episodes)
            studio.console.in_charge = False
    return {
        "task": task,
        "out": str(folder),
        "episodes": len(studio.saved),
        "last": next((str(one) for one in studio.saved[::-1] if one not in studio.flawed), None),
        "unusable": len(studio.flawed),
        "stopped": studio.stopped,
        "simulated": session.world is not None,
    }
