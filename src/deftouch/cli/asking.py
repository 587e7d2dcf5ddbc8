"""Questions to the person at the robot. They go to standard error, so that `--json` stays clean."""

import sys

from deftouch.core.errors import DeftouchError


def tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def confirm(plan: list[str], simulated: bool, *, yes: bool) -> bool:
    """With nobody to answer, only a simulated robot goes ahead."""
    tell("\n".join(plan))
    if yes:
        return True
    print(f"Move the {'simulated ' * simulated}robot? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        tell(answer.strip() if answer else "Nobody answered" + ", but it is only simulated." * simulated)
    return answer.strip().lower() in ("y", "yes") or (simulated and not answer)


def wait_for(instruction: str) -> None:
    tell(f"{instruction} Then press Enter.")
    if not sys.stdin.readline():
        raise DeftouchError("Someone has to move the tool and say when it is there. Run this in a terminal.")
