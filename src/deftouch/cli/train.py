"""`deftouch train`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

import tyro

import deftouch
from deftouch.cli.output import first_few, print_result, showing_progress
from deftouch.cli.scores import describe
from deftouch.core.machine import team_rank
from deftouch.evaluation.held_out import LINES, QUESTIONS


def assembly(
    task: str,
    /,
    *,
    out: Path,
    seed: int = 0,
    preset: str = "default",
    method: str = "corma",
    trials: int | None = None,
    calibration: Path | None = None,
    physics: str = "cpu",
    cluster: str | None = None,
    json: bool = False,
) -> None:
    """Train an assembly policy that infers its contact state from force (CoRMA). Run it again to resume.

    Example: deftouch train assembly my_plug.toml --out runs/my_plug

    Args:
        task: peg, gear, nut, a part file, or module:factory.
        out: The folder that becomes the policy.
        seed: Chooses the scenes and the first weights.
        preset: adapt starts from the shipped adapter and policy, and is the default for a part file; scratch starts
            from nothing, and is the default otherwise; smoke checks the pipeline in seconds.
        method: corma, or a baseline or ablation such as forge, teacher, rma or transformer-mse. docs/reference.md
            lists them all.
        trials: How many to close with, on each of fine and arm. By default 50.
        calibration: A file that `calibrate` wrote, whose ranges replace the usual ones.
        physics: cpu, or warp to simulate on an NVIDIA GPU with MuJoCo Warp. Networks use a GPU either way.
        cluster: The HOST:PORT of a Ray cluster to train on.
        json: Print one JSON object instead of text.
    """
    options: dict[str, Any] = {"calibration": calibration, "physics": physics, "cluster": cluster}
    options |= {"method": method, "trials": trials}
    _train(partial(deftouch.train_assembly, task, seed=seed, preset=preset, **options), out, as_json=json)


def prompt(
    datasets: list[Path],
    /,
    *,
    out: Path,
    seed: int = 0,
    preset: str = "default",
    method: str = "ctp",
    trials: int | None = None,
    start: Annotated[str | None, tyro.conf.arg(name="from")] = None,
    sight_from: str | None = None,
    task: str | None = None,
    stiffness: float | None = None,
    rate: float | None = None,
    mapping: Path | None = None,
    cluster: str | None = None,
    json: bool = False,
) -> None:
    """Train a policy that takes its force from one demonstration (CTP). Run it again to resume.

    Example: deftouch train prompt runs/wipe-data --out runs/wipe

    Args:
        datasets: Demonstrations with a position and a force, in any format that `inspect` reads.
        out: The folder that becomes the policy.
        seed: Chooses the batches and the first weights.
        preset: default; paper, for the paper's sizes, which takes days on a CPU; or smoke, to check the pipeline.
        method: ctp, or a baseline or ablation such as dp-ft, bpp, replay or mean-pooling. docs/reference.md lists
            them all.
        trials: How many to close with, for each line of the held-out report. By default 36.
        start: A prompted policy to start from, such as wipe. It needs fewer demonstrations and less time.
        sight_from: A policy whose locator to keep, instead of training one on the datasets' images.
        task: wipe, turn or plug. By default, what the labels say or the motion shows.
        stiffness: In N/m, between the set-point and the tool. By default the task's 1000.
        rate: In Hz, for recordings without a clock.
        mapping: A TOML file that settles columns, units and conventions.
        cluster: The HOST:PORT of a Ray cluster to train on.
        json: Print one JSON object instead of text.
    """
    options: dict[str, Any] = {"start": start, "task": task, "stiffness": stiffness, "rate": rate, "mapping": mapping}
    options |= {"method": method, "trials": trials, "sight_from": sight_from}
    _train(
        partial(deftouch.train_prompt, datasets, seed=seed, preset=preset, cluster=cluster, **options),
        out,
        as_json=json,
    )


def _train(job: Callable[..., Any], out: Path, *, as_json: bool) -> None:
    if team_rank():  # Under torchrun, the first process speaks for all.
        job(out)
        return
    start = monotonic()
    with showing_progress() as progress:
        contract = job(out, progress=progress)
    seconds = monotonic() - start
    results = [describe(contract.held_out[rig]) for rig in ("fine", "arm") if rig in contract.held_out]
    results += _describe_report(contract.held_out) if "report" in contract.held_out else []
    sight = ", without cameras" * (contract.method != "corma" and contract.execution["vision"] is None)
    lines = [
        *(f"Note: {note}" for note in contract.trained_on.get("notes", [])),
        *first_few("Left out", contract.trained_on.get("left_out", [])),
        f"Trained {contract.task} in {seconds / 60:.1f} minutes{sight}.",
        *results,
        f"Next: deftouch eval {out.resolve()}",
    ]
    print_result({"out": str(out), "seconds": seconds} | asdict(contract), "\n".join(lines), as_json=as_json)


def _describe_report(held_out: dict[str, Any]) -> list[str]:
    if not (report := held_out["report"]):
        return ["There is no held-out report. It needs 40 or more episodes, or behaviours if they are labelled."]
    lines = ["Simulated trials on unseen objects, prompted by held-out episodes:"]
    for name, summary in report.items():
        line = f"  {LINES[name].wording:<27}{summary['successes']:>3} of {summary['episodes']} succeeded"
        line += f", force off by {summary['force_error_n']:.1f} N"
        lines.append(
            line + (f", angle by {summary['angle_error_deg']:.0f} degrees" if "angle_error_deg" in summary else "")
        )
    for question, answer in held_out["verdicts"].items():
        lines.append(f"{QUESTIONS[question].wording} {'Yes' if answer else 'These trials do not show it'}.")
    return lines
