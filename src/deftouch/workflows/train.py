"""Train a policy of either method. Only these jobs need torch, so they import it when called."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, needing_extra, require_choice, require_range
from deftouch.core.factories import is_factory
from deftouch.core.machine import team_rank, team_size
from deftouch.core.progress import Progress, silent
from deftouch.core.protocols import Policy
from deftouch.data.calibration import Ranges, read_calibration
from deftouch.data.mapping import MappingSource
from deftouch.data.parts import Part
from deftouch.data.read import Recordings, Sources
from deftouch.data.versions import VERSION_KEY
from deftouch.evaluation.held_out import CAMERA_LINES, LINES, Report, verdicts
from deftouch.policy.backbone import Backbone, BackboneName
from deftouch.policy.base import Prompted
from deftouch.policy.bundle import Bundle, Contract, shipped_names
from deftouch.sim.physics import PHYSICS
from deftouch.sim.scenes import MAX_SEED
from deftouch.sim.tasks.assembly import PARTS, AssemblyTask
from deftouch.sim.tasks.catalog import PROMPTED_TASKS, make_assembly_task, make_task
from deftouch.sim.tasks.prompted import PROMPTED_PERIOD
from deftouch.workflows.backbone import prepared
from deftouch.workflows.check import require_trainable
from deftouch.workflows.evaluate import MAX_EPISODES, evaluate
from deftouch.workflows.load import load
from deftouch.workflows.trainer import whole_path

STIFFNESS_RANGE = (200.0, 3000.0)
MAX_NAMED = 20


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
    require_range("seed", seed, 0, MAX_SEED)
    require_range("trials", trials or 0, 0, MAX_EPISODES)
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
    stated = {"method": _unless(method, "corma"), "calibration": calibration, "physics": _unless(physics, "cpu")}
    command = _command("assembly", [task], seed=seed, preset=preset, **stated)
    options: dict[str, Any] = {"out": Path(out), "seed": seed, "preset": preset, "physics": physics, "command": command}
    options |= {"method": method, "trials": trials, "built_in": built_in, "factory": task if is_factory(task) else None}
    if cluster is None:
        return _train_assembly(chosen, progress=progress, **options)
    options |= {"name": chosen.name, "part": chosen.part, "ranges": chosen.calibration}
    inputs = list(map(whole_path, chosen.part.files().values()))
    return _on_cluster(cluster, _train_assembly_of, options, inputs, progress)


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
    results = {rig: _closing_result(out, rig, progress, task=factory, rig=rig, episodes=trials) for rig in rigs}
    contract = replace(contract, held_out=contract.held_out | results)
    contract.write(out)
    return contract


def train_prompt(
    datasets: Sources,
    out: str | Path,
    *,
    seed: int = 0,
    preset: str = "default",
    method: str = "ctp",
    trials: int | None = None,
    task: str | None = None,
    start: str | Path | None = None,
    sight_from: str | Path | None = None,
    stiffness: float | None = None,
    rate: float | None = None,
    mapping: MappingSource = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Contract:
    """Pretrain CTP's prompt encoder, train the policy, and leave a bundle in `out`. Run it again to resume.

    `datasets` is anything that `read` takes. `method` names a baseline or an ablation. `start` is a policy to
    fine-tune, `sight_from` one whose locator to keep, and `stiffness` [N/m] replaces the task's. The contract's
    `trained_on` says how the data was understood, and its `held_out` holds the report of the closing `trials`.
    """
    require_range("seed", seed, 0, MAX_SEED)
    require_range("trials", trials or 0, 0, MAX_EPISODES)
    if start is not None and method == "no-pretraining":
        raise DeftouchError("--from would give it a pretrained encoder. Leave it out, or choose another method.")
    first, sighted = _prompted_bundle(start), _prompted_bundle(sight_from)
    if sighted is not None and sighted.contract.execution.get("vision") is None:
        raise DeftouchError(f"{sight_from} was trained without cameras, so it has no locator to give.")
    if task is not None:
        require_choice("task to train prompts for", task, PROMPTED_TASKS)
    if stiffness is not None:
        require_range("stiffness", stiffness, *STIFFNESS_RANGE)
    recordings = Recordings(datasets, rate, mapping)
    options: dict[str, Any] = {"seed": seed, "preset": preset, "task": task, "stiffness": stiffness, "rate": rate}
    mapping_file = mapping if isinstance(mapping, str | Path) else None
    if cluster is not None:
        options |= {"datasets": recordings.sources, "out": Path(out), "start": start, "mapping": mapping}
        options |= {"method": method, "trials": trials, "sight_from": sight_from}
        policies = {"start": start, "sight_from": sight_from}
        named = {name: one for name, one in policies.items() if one not in shipped_names()} | {"mapping": mapping_file}
        files = {name: whole_path(Path(file)) for name, file in named.items() if file is not None}
        found_in = [whole_path(source) / path.relative_to(source) for source, path in recordings.found.values()]
        return _on_cluster(cluster, train_prompt, options | files, [*found_in, *files.values()], progress)
    with needing_extra("train", "Training"):
        from deftouch.learn.ctp.config import PRESETS, preset_for
        from deftouch.learn.ctp.methods import METHODS, with_method
        from deftouch.learn.ctp.survey import survey
        from deftouch.learn.ctp.train import Recipe, train_ctp
        from deftouch.learn.team import joined
    require_choice("preset", preset, PRESETS)
    require_choice("method", method, METHODS)
    found = survey(recordings.each(progress, "surveying", cameras=False), task, PROMPTED_PERIOD)
    found.left_out.extend(recordings.skipped)
    require_choice("task to train prompts for", found.task, PROMPTED_TASKS)
    config, control = with_method(preset_for(preset, found.task), method), make_task(found.task).control
    if first is not None:
        config = config.for_fine_tuning()
    if stiffness is not None:
        control = replace(control, gains=replace(control.gains, stiffness=stiffness))
    if sighted is not None and sighted.contract.task != found.task:
        raise DeftouchError(f"{sight_from}'s locator finds the object of {sighted.contract.task}, not {found.task}.")
    sight: Backbone | Bundle | None = sighted
    if looking := found.cameras and sighted is None:
        sight = Backbone(prepared(BackboneName(config.locator.model, config.locator.layers), progress))
    options |= {"method": _unless(method, "ctp"), "from": start, "sight-from": sight_from, "mapping": mapping_file}
    command = _command("prompt", recordings.sources, **options)
    recipe = Recipe(control, config, seed, first.folder if first else None, sight, command)
    with joined(Path(out)) as folder:
        episodes = recordings.each(progress, "reading", cameras=looking)
        contract, places = train_ctp(episodes, found, recipe, folder, progress)
    if team_rank() or not (trials := config.closing_trials if trials is None else trials):
        return contract
    chosen = recordings.at(places[:trials])
    held_out = [found.prepared(recording, place, control) for place, recording in chosen]
    report = _held_out_report(load(Path(out)), held_out, trials, progress)
    contract = replace(contract, held_out=contract.held_out | {"report": report, "verdicts": verdicts(report)})
    contract.write(Path(out))
    return contract


def _prompted_bundle(name: str | Path | None) -> Bundle | None:
    if name is None:
        return None
    if not isinstance(policy := load(name), Prompted) or policy.folder is None:
        raise DeftouchError(f"{name} is not a prompted policy. Give {', '.join(PROMPTED_TASKS)} or your own.")
    return Bundle(policy.folder, policy.contract)


def _unless(value: str, default: str) -> str | None:
    return None if value == default else value


def _on_cluster(
    address: str, train: Callable[..., Contract], options: dict[str, Any], inputs: list[Path], progress: Progress
) -> Contract:
    if team_size() > 1:
        raise DeftouchError("Use torchrun or --cluster, not both.")
    with needing_extra("cluster", "--cluster"):
        from deftouch.workflows.remote_training import train_on_cluster
    return train_on_cluster(address, train, options, inputs, progress)


def _held_out_report(policy: Prompted, held_out: list[Episode], trials: int, progress: Progress) -> Report:
    """The same simulated trials on unseen objects, prompted by held-out episodes, under each ablation."""
    prompts = policy.followable(held_out)
    if min(len(prompts), trials) < 2:
        return {}
    lines = LINES | ({} if policy.contract.execution["vision"] is None else CAMERA_LINES)
    prompted = policy.prompted(prompts)
    return {
        name: _closing_result(prompted, name, progress, episodes=trials, **options) for name, options in lines.items()
    }


def _closing_result(policy: Policy | Path, label: str, progress: Progress, **options: Any) -> dict[str, Any]:
    def show(stage: str, done: int, total: int, detail: str = "") -> None:
        progress(f"{stage}: {label}", done, total, detail)

    summary = evaluate(policy, progress=show, **options).summary()
    return {key: value for key, value in summary.items() if key not in (VERSION_KEY, "policy", "trials")}


def _command(kind: str, inputs: Sequence[str | Path], **options: object) -> str:
    """Bundles get shared, so it names files without their folders."""
    words = ["deftouch", "train", kind, *(Path(source).name for source in inputs[:MAX_NAMED]), "--out", "DIR"]
    for name, value in options.items():
        words += [] if value is None else [f"--{name}", Path(str(value)).name]
    return shlex.join(words)
