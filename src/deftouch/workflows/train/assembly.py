"""Train an assembly policy (CoRMA)."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, needing_extra, require_choice
from deftouch.core.factories import is_factory
from deftouch.core.machine import team_size
from deftouch.core.progress import Progress, silent
from deftouch.data.calibration import Ranges, read_calibration
from deftouch.data.parts import Part
from deftouch.policy.bundle import Contract
from deftouch.sim.physics import PHYSICS
from deftouch.sim.tasks.assembly import PARTS, AssemblyTask
from deftouch.sim.tasks.catalog import TASKS, make_assembly_task
from deftouch.workflows.check import require_trainable
from deftouch.workflows.train.steps import closing_result, on_cluster, require_counts, training_command, unless
from deftouch.workflows.train.worker import whole_path


def train_assembly(
    task: str | Path,
    out: str | Path,
    *,
    seed: int = 0,
    preset: str = "default",
    method: str = "corma",
    trials: int | None = None,
    calibration: str | Path | None = None,
    physics: str = "cpu",
    cluster: str | None = None,
    progress: Progress = silent,
) -> Contract:
    """Run CoRMA's three stages on a built-in task or a part file, and leave a bundle in `out`. Run it again to resume.

    `method` names a baseline or an ablation, and `calibration` a file that `calibrate` wrote. The contract's
    `held_out` holds the result of the closing `trials` on `fine` and on `arm`.
    """
    require_counts(seed, trials)
    chosen = make_assembly_task(task)
    if calibration is not None:
        chosen.calibrate(read_calibration(calibration))
    require_choice("physics", physics, PHYSICS)
    if team_size() > 1:
        raise DeftouchError("Only `train prompt` runs under torchrun. To train on another machine, use --cluster.")
    built_in = task in PARTS
    preset = preset if preset != "default" else "scratch" if built_in or method != "corma" else "adapt"
    if preset == "adapt" and method != "corma":
        raise DeftouchError("--preset adapt starts from CoRMA's own weights. For another method, use scratch.")
    stated = {"method": unless(method, "corma"), "calibration": calibration, "physics": unless(physics, "cpu")}
    command = training_command("assembly", [task], seed=seed, preset=preset, **stated)
    options: dict[str, Any] = {"out": Path(out), "seed": seed, "preset": preset, "physics": physics, "command": command}
    factory = task if is_factory(task) or task in TASKS else None
    options |= {"method": method, "trials": trials, "built_in": built_in, "factory": factory}
    if cluster is None:
        return _train_assembly(chosen, progress=progress, **options)
    options |= {"name": chosen.name, "part": chosen.part, "ranges": chosen.calibration}
    inputs = list(map(whole_path, chosen.part.files().values()))
    return on_cluster(cluster, _train_assembly_of, options, inputs, progress)


def _train_assembly_of(name: str, part: Part, ranges: Ranges, **options: Any) -> Contract:
    task = make_assembly_task(options["factory"]) if options["factory"] else AssemblyTask(name, part)
    task.calibrate(ranges)
    return _train_assembly(task, **options)


def _train_assembly(
    task: AssemblyTask,
    *,
    built_in: bool,
    factory: str | None,
    out: Path,
    seed: int,
    preset: str,
    method: str,
    trials: int | None,
    physics: str,
    command: str,
    progress: Progress,
) -> Contract:
    with needing_extra("train", "Training"):
        from deftouch.learn.corma.config import PRESETS, preset_for
        from deftouch.learn.corma.methods import METHODS
        from deftouch.learn.corma.train import train_corma
    require_choice("preset", preset, ["default", *PRESETS])
    require_choice("method", method, METHODS)
    if not built_in:
        progress("check", 0, 1)
        require_trainable(task)
        progress("check", 1, 1, " ".join(task.notes()))
    config = METHODS[method](replace(preset_for(preset, task.name if built_in else None), physics=physics))
    contract = train_corma(task, out, seed, config, command, progress, factory)
    trials = config.closing_trials if trials is None else trials
    rigs = ("fine", "arm") if trials else ()
    results = {rig: closing_result(out, rig, progress, task=factory, rig=rig, episodes=trials) for rig in rigs}
    contract = replace(contract, held_out=contract.held_out | results)
    contract.write(out)
    return contract
