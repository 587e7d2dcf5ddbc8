"""Train a prompted policy (CTP)."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, needing_extra, require_choice, require_range
from deftouch.core.machine import team_rank
from deftouch.core.progress import Progress, silent
from deftouch.data.mapping import MappingSource
from deftouch.data.read import Recordings, Sources
from deftouch.evaluation.held_out import LINES, Report, verdicts
from deftouch.policy.backbone import Backbone, BackboneName
from deftouch.policy.base import Prompted
from deftouch.policy.bundle import Bundle, Contract, shipped_names
from deftouch.sim.tasks.catalog import PROMPTED_TASKS, make_task
from deftouch.sim.tasks.prompted import PROMPTED_PERIOD
from deftouch.workflows.backbone import prepared
from deftouch.workflows.load import load
from deftouch.workflows.train.steps import closing_result, on_cluster, require_counts, training_command, unless
from deftouch.workflows.train.worker import whole_path

STIFFNESS_RANGE = (200.0, 3000.0)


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
    require_counts(seed, trials)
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
    if cluster is not None:
        options |= {"out": Path(out), "method": method, "trials": trials}
        return _on_cluster(cluster, recordings, mapping, {"start": start, "sight_from": sight_from}, options, progress)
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
    options |= {"method": unless(method, "ctp"), "from": start, "sight_from": sight_from}
    command = training_command("prompt", recordings.sources, **options, mapping=_file_of(mapping))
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


def _on_cluster(
    address: str,
    recordings: Recordings,
    mapping: MappingSource,
    policies: dict[str, str | Path | None],
    options: dict[str, Any],
    progress: Progress,
) -> Contract:
    """The worker is sent the recordings that were found, the mapping's file, and each policy that is not shipped."""
    named = {name: one for name, one in policies.items() if one not in shipped_names()} | {"mapping": _file_of(mapping)}
    files = {name: whole_path(Path(file)) for name, file in named.items() if file is not None}
    found_in = [whole_path(source) / path.relative_to(source) for source, path in recordings.found.values()]
    arguments = options | policies | {"datasets": recordings.sources, "mapping": mapping} | files
    return on_cluster(address, train_prompt, arguments, [*found_in, *files.values()], progress)


def _file_of(mapping: MappingSource) -> str | Path | None:
    return mapping if isinstance(mapping, str | Path) else None


def _prompted_bundle(name: str | Path | None) -> Bundle | None:
    if name is None:
        return None
    if not isinstance(policy := load(name), Prompted) or policy.folder is None:
        raise DeftouchError(f"{name} is not a prompted policy. Give {', '.join(PROMPTED_TASKS)} or your own.")
    return Bundle(policy.folder, policy.contract)


def _held_out_report(policy: Prompted, held_out: list[Episode], trials: int, progress: Progress) -> Report:
    """The same simulated trials on unseen objects, prompted by held-out episodes, under each ablation."""
    prompts = policy.followable(held_out)
    if min(len(prompts), trials) < 2:
        return {}
    prompted, sees = policy.prompted(prompts), policy.contract.execution["vision"] is not None
    return {
        name: closing_result(prompted, name, progress, episodes=trials, ablate=line.ablate, cameras=line.cameras)
        for name, line in LINES.items()
        if sees or not line.cameras
    }
