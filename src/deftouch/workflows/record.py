"""Record a person's demonstrations, steered from a browser page or guided by hand."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from deftouch.core.clock import Clock
from deftouch.core.errors import require_choice, require_range
from deftouch.core.gate import LOOPBACK, key_or_default, open_server, serve_in_background
from deftouch.report.page import render_page
from deftouch.robots.teleop.console import MAX_MESSAGE_BYTES
from deftouch.sim.tasks.catalog import PROMPTED_TASKS, make_task
from deftouch.workflows.cell.consent import Confirm, require_consent
from deftouch.workflows.cell.session import Session, TargetSource, refusing_stops
from deftouch.workflows.cell.studio import Studio
from deftouch.workflows.cell.takes import Takes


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
    takes = Takes(Path(out))
    with Session(robot, clock, real_time=True) as session, refusing_stops():
        if guide:
            session.require_guidable()
        studio = Studio(session, make_task(task), target, takes, guide, behaviour)
        limit = studio.briefing.control.limits.force
        page = render_page("teleop.html", task=task, guide=guide, limit=limit, simulated=session.simulated)
        with open_server(studio.console, host, port, key, MAX_MESSAGE_BYTES, {"/": ("text/html", page)}) as server:
            require_consent(confirm, studio.plan(), session.simulated)
            query = f"?key={quote(secret, '')}" if (secret := key_or_default(key)) else ""
            announce(f"http://{host}:{serve_in_background(server)}/{query}")
            with suppress(KeyboardInterrupt):
                studio.work(episodes)
            studio.console.in_charge = False
    return {
        "task": task,
        "out": str(takes.folder),
        "episodes": len(takes.saved),
        "last": str(takes.usable[-1]) if takes.usable else None,
        "unusable": len(takes.saved) - len(takes.usable),
        "stopped": takes.stopped,
        "simulated": session.simulated,
    }
