"""Find a policy by its name, its path, its address or its factory."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, needing_extra, require_choice
from deftouch.core.factories import from_factory, is_factory
from deftouch.core.protocols import Policy
from deftouch.policy.assembly import AssemblyPolicy
from deftouch.policy.base import BundlePolicy
from deftouch.policy.bundle import CONTRACT_FILE, SHIPPED, Bundle, shipped_names
from deftouch.policy.prompted import PromptedPolicy
from deftouch.sim.tasks.catalog import PROMPTED_TASKS

REPLAY = "replay"


def _replay(bundle: Bundle) -> BundlePolicy:
    from deftouch.learn.baselines.replay import Replay

    return Replay(bundle)


def _fine_tuned(bundle: Bundle) -> BundlePolicy:
    with needing_extra("train", "A policy that is fine-tuned on its prompt"):
        from deftouch.learn.baselines.fine_tuning import FineTuned
    return FineTuned(bundle)


METHODS: dict[str, Callable[[Bundle], BundlePolicy]] = {
    "corma": AssemblyPolicy,
    "ctp": PromptedPolicy,
    "dp-ft": _fine_tuned,
    REPLAY: _replay,
}


def load(policy: str | Path) -> Any:
    """A shipped policy by its task's name, a bundle by its path, a ws:// server, or what `module:factory` returns.

    A name always means the shipped policy. Write `./peg` for a folder of that name.
    """
    if isinstance(policy, str) and re.match(r"wss?://", policy):
        from deftouch.policy.remote import connect_policy

        return connect_policy(policy)
    if is_factory(policy):
        return from_factory(str(policy), Policy)
    if isinstance(policy, str) and re.fullmatch(rf"{REPLAY}(-({'|'.join(PROMPTED_TASKS)}))?", policy):
        if policy == REPLAY:
            raise DeftouchError(f"Say what to replay: {', '.join(f'{REPLAY}-{task}' for task in PROMPTED_TASKS)}.")
        # The shipped policy lends it its gains, its limits and its locator.
        lent = Bundle.open(SHIPPED / policy.removeprefix(f"{REPLAY}-"))
        return _replay(Bundle(lent.folder, replace(lent.contract, method=REPLAY, held_out={})))
    folder = SHIPPED / policy if policy in shipped_names() else Path(policy)
    if not (folder / CONTRACT_FILE).exists():
        if (folder / "training").exists():
            raise DeftouchError(f"The training in {folder} has not finished. Run its command again to resume it.")
        raise DeftouchError(
            f"No policy {str(policy)!r}. Give one of {', '.join(shipped_names())}, {REPLAY}, a folder that "
            "`deftouch train` wrote, a ws:// address, or module:factory."
        )
    bundle = Bundle.open(folder)
    require_choice("method", bundle.contract.method, METHODS)
    return METHODS[bundle.contract.method](bundle)


def as_policy(policy: Policy | str | Path, task: str | Path | None = None) -> Any:
    if policy == REPLAY and task in PROMPTED_TASKS:
        policy = f"{REPLAY}-{task}"
    return load(policy) if isinstance(policy, str | Path) else policy
