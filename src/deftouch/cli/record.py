"""`deftouch record`."""

from functools import partial
from pathlib import Path

import deftouch
from deftouch.cli.asking import confirm, tell
from deftouch.cli.output import print_result


def record(
    *,
    robot: Path,
    out: Path,
    task: str = "wipe",
    target: str | None = None,
    guide: bool = False,
    behaviour: str = "",
    episodes: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8080,
    key: str | None = None,
    yes: bool = False,
    json: bool = False,
) -> None:
    """Record demonstrations, from a browser page with a keyboard, gamepad or headset, or by guiding the arm.

    Example: deftouch record --robot robot.toml --target board --out my_wipes

    Args:
        robot: A robot file. With driver = "sim", the page shows the scene.
        out: A new folder, or one of earlier demonstrations to add to.
        task: wipe, turn or plug. It sets the gains, the limits and the start.
        target: A name that `teach` saved.
        guide: Move the arm by hand. The page then only starts, labels and saves.
        behaviour: The first label. Demonstrations that share one prompt each other in training.
        episodes: Finish after this many are saved.
        host: Any address but loopback needs a key.
        port: 0 takes any that is free.
        key: Better given as DEFTOUCH_KEY, which other users cannot see.
        yes: Do not ask before moving.
        json: Print one JSON object instead of text.
    """
    summary = deftouch.record(
        robot,
        out,
        announce=lambda address: tell(f"Open {address}\nEnd with the page's Finish, or with Ctrl-C."),
        confirm=partial(confirm, yes=yes),
        task=task,
        target=target,
        guide=guide,
        behaviour=behaviour,
        episodes=episodes,
        host=host,
        port=port,
        key=key,
    )
    lines = [f"Saved {summary['episodes']} demonstrations in {out}."]
    lines += [f"{summary['stopped']} more were cut short by a stop. They are kept, and marked as failed."] * bool(
        summary["stopped"]
    )
    lines += [f"{summary['unusable']} of those saved show no lasting contact, and are marked as failed."] * bool(
        summary["unusable"]
    )
    lines += [f"Next: deftouch eval {task} --prompt {summary['last']}"] * bool(summary["last"])
    print_result(summary, "\n".join(lines), as_json=json)
