"""Run a policy on a robot for some trials, after showing what it will do."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.devices import Stopped
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, require_range
from deftouch.core.progress import Progress, silent
from deftouch.core.protocols import Policy
from deftouch.data.mapping import MappingSource
from deftouch.policy.base import Prompted
from deftouch.workflows.backbone import seeing
from deftouch.workflows.cell.consent import Confirm, require_consent
from deftouch.workflows.cell.session import Session, TargetSource, explained
from deftouch.workflows.connect import Cell
from deftouch.workflows.load import as_policy
from deftouch.workflows.prepare import instructed, name_of, read_prompt

MAX_TRIALS = 10_000


def run(
    policy: Policy | str | Path,
    robot: str | Path,
    *,
    confirm: Confirm | None = None,
    target: TargetSource = None,
    task: str | Path | None = None,
    prompt: Episode | str | Path | None = None,
    prompt_episode: int | None = None,
    rate: float | None = None,
    mapping: MappingSource = None,
    instruction: str | None = None,
    cameras: bool = False,
    trials: int = 1,
    release: bool = False,
    dry_run: bool = False,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """The summary of the trials. A stop ends the run, since it latches."""
    require_range("trials", trials, 1, MAX_TRIALS)
    if release and trials > 1:
        raise DeftouchError(
            "--release leaves the gripper empty, so it allows one trial. For more, use deftouch.connect."
        )
    runner = instructed(as_policy(policy, task), instruction, None)
    recording = read_prompt(prompt, prompt_episode, rate, mapping)
    if cameras and not isinstance(runner, Prompted):
        raise DeftouchError("--cameras is for prompted policies, such as wipe.")
    runner = seeing(runner, progress, spare_cores=1) if cameras and isinstance(runner, Prompted) else runner
    with Cell(lambda: Session(robot, arm_only=dry_run), out) as cell:
        order = replace(cell.prepare(runner, prompt=recording, task=task), name=name_of(policy))
        plan = [*(f"Note: {note}" for note in order.notes), *cell.describe(order, target)]
        if dry_run:
            return {"dry_run": True, "episodes": 0, "task": order.task.name, "simulated": cell.simulated, "plan": plan}
        require_consent(confirm, plan, cell.simulated)
        for done in range(trials):
            progress("trials", done, trials)
            try:
                outcome = cell.run(order, target=target, release=release)
            except KeyboardInterrupt as interrupt:
                interrupt.add_note(f"The arm is at rest, and the logs are in {cell.out}.")
                raise
            progress("trials", done + 1, trials, outcome.cause)
            if outcome.stopped:
                break
        return cell.result.summary() | {
            "stopped": outcome.cause if outcome.stopped else None,
            "explanation": explained(Stopped(outcome.cause, outcome.row["detail"])) if outcome.stopped else None,
            "not_run": trials - done - 1,
        }
