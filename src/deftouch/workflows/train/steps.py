"""What both kinds of training do before and after they learn."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, needing_extra, require_range
from deftouch.core.machine import team_size
from deftouch.core.progress import Progress
from deftouch.core.protocols import Policy
from deftouch.data.versions import VERSION_KEY
from deftouch.policy.bundle import Contract
from deftouch.sim.scenes import MAX_SEED
from deftouch.workflows.command_line import command_line
from deftouch.workflows.evaluate import MAX_EPISODES, evaluate

MAX_NAMED = 20


def require_counts(seed: int, trials: int | None) -> None:
    require_range("seed", seed, 0, MAX_SEED)
    require_range("trials", trials or 0, 0, MAX_EPISODES)


def training_command(kind: str, inputs: Sequence[str | Path], **options: object) -> str:
    """Bundles get shared, so it names files without their folders."""
    stated = {name: _bare(value) for name, value in options.items() if value is not None}
    return command_line("train", kind, *map(_bare, inputs[:MAX_NAMED]), out="DIR", **stated)


def _bare(value: object) -> str:
    return Path(str(value)).absolute().name


def unless(value: str, default: str) -> str | None:
    return None if value == default else value


def on_cluster(
    address: str, train: Callable[..., Contract], options: dict[str, Any], inputs: list[Path], progress: Progress
) -> Contract:
    if team_size() > 1:
        raise DeftouchError("Use torchrun or --cluster, not both.")
    with needing_extra("cluster", "--cluster"):
        from deftouch.workflows.train.remote import train_on_cluster
    return train_on_cluster(address, train, options, inputs, progress)


def closing_result(policy: Policy | Path, label: str, progress: Progress, **options: Any) -> dict[str, Any]:
    def show(stage: str, done: int, total: int, detail: str = "") -> None:
        progress(f"{stage}: {label}", done, total, detail)

    summary = evaluate(policy, progress=show, **options).summary()
    return {key: value for key, value in summary.items() if key not in (VERSION_KEY, "policy", "trials")}
