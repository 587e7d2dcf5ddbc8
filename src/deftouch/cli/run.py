"""`deftouch run`."""

from functools import partial
from pathlib import Path
from typing import Any

import deftouch
from deftouch.cli.asking import confirm
from deftouch.cli.output import print_result, showing_progress
from deftouch.cli.scores import describe_scores, tally

STOPPED = 1


def run(
    policy: str,
    /,
    *,
    robot: Path,
    target: str | None = None,
    task: str | None = None,
    prompt: Path | None = None,
    prompt_episode: int | None = None,
    rate: float | None = None,
    mapping: Path | None = None,
    instruction: str | None = None,
    cameras: bool = False,
    trials: int = 1,
    release: bool = False,
    dry_run: bool = False,
    yes: bool = False,
    out: Path | None = None,
    json: bool = False,
) -> int:
    """Run a policy on a robot, in real time and behind the guard. Exits with 1 if a stop ended the run.

    Example: deftouch run peg --robot robot.toml --target socket --trials 10

    Args:
        policy: A shipped policy, a folder that `train` wrote, a ws:// address, or module:factory.
        robot: A robot file. One that holds only driver = "sim" is a simulated arm with a target of its own.
        target: A name that `teach` saved, or logs for where the policy's training logs were made.
        task: A task's name or a part file. By default, what the policy was trained for.
        prompt: Any recording with force, for wipe, turn and plug.
        prompt_episode: Which of the prompt's episodes, from 0, if it has several.
        rate: In Hz, for a prompt without a clock.
        mapping: A TOML file that settles the prompt's columns, units and conventions.
        instruction: The text prompt for a served model such as pi0.5.
        cameras: Find the object with the robot's cameras.
        trials: Each goes to the start, tares, works, verifies and backs out.
        release: Open the gripper on a verified part, and leave it in place.
        dry_run: Read the arm's pose, check everything and show the plan, but send nothing.
        yes: Do not ask before moving.
        out: A new folder for the logs. By default, one under deftouch-runs.
        json: Print one JSON object instead of text.
    """
    options: dict[str, Any] = {"prompt": prompt, "prompt_episode": prompt_episode, "rate": rate, "mapping": mapping}
    options |= {"target": target, "task": task, "instruction": instruction, "cameras": cameras, "release": release}
    with showing_progress(asking=True) as progress:
        summary = deftouch.run(
            policy,
            robot,
            confirm=partial(confirm, yes=yes),
            trials=trials,
            dry_run=dry_run,
            out=out,
            progress=progress,
            **options,
        )
    print_result(
        summary, "\n".join([*summary["plan"], "Nothing was sent."]) if dry_run else _describe(summary), as_json=json
    )
    return STOPPED if summary.get("stopped") else 0


def _describe(summary: dict[str, Any]) -> str:
    judged = "simulated" if summary["simulated"] else "by its sensors"
    lines = [f"{summary['task']} on {summary['robot']} ({judged}): {tally(summary)}", *describe_scores(summary)]
    if summary["stopped"]:
        left = f"\nTrials not run: {summary['not_run']}" * bool(summary["not_run"])
        lines.append(f"Stopped, since {summary['explanation']}{left}")
    return "\n".join([*lines, f"Next: deftouch inspect {summary['out']} --out look"])
