"""Asking before a robot moves."""

from collections.abc import Callable

from deftouch.core.errors import DeftouchError

type Confirm = Callable[[list[str], bool], bool]
"""Is shown what will happen, and whether the robot is simulated. It returns whether to go ahead."""


def require_consent(confirm: Confirm | None, plan: list[str], simulated: bool) -> None:
    if confirm is not None and not confirm(plan, simulated):
        raise DeftouchError("Nothing was moved, since the answer was not yes. --yes goes ahead without asking.")
