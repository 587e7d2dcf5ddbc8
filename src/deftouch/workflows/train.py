"""Train a policy of either method. Only these jobs need torch, so they import it when called."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.errors import PromptError, needing_extra, require_choice, require_range
from deftouch.core.progress import Progress, silent
from deftouch.core.protocols import Policy
from deftouch.data.store import list_episodes, load_episode, read_labels
from deftouch.evaluation.held_out import CAMERA_LINES, LINES, Report, verdicts
from deftouch.policy.backbone import ALL_CORES, Backbone, BackboneName
from deftouch.policy.bundle import Contract
from deftouch.policy.prompted import PromptedPolicy
from deftouch.sim.scenes import MAX_SEED
from deftouch.sim.tasks.assembly import PARTS
from deftouch.sim.tasks.catalog import PROMPTED_TASKS, make_assembly_task, make_task
from deftouch.workflows.backbone import prepared
from deftouch.workflows.check import require_trainable
from deftouch.workflows.evaluate import evaluate
from deftouch.workflows.load import load

MAX_TRAINING_EPISODES = 2500
"""Datasets are held in memory, at about 3 MB an episode."""


def train_assembly(
    task: str | Path, out: str | Path, *, seed: int = 0, preset: str = "default", progress: Progress = silent
) -> Contract:
    """Run CoRMA's three stages on a built-in task or a part file, and leave a bundle in `out`. Run it again to resume.

    The contract's `held_out` holds the result on `fine` and on `arm`.
    """
    require_range("seed", seed, 0, MAX_SEED)
    chosen = make_assembly_task(task)
    with needing_extra("train", "Training"):
        from deftouch.learn.corma.train import PRESETS, train_corma
    require_choice("preset", preset, ["default", *PRESETS])
    built_in = task in PARTS
    if not built_in:
        progress("check", 0, 1)
        require_trainable(chosen)
        progress("check", 1, 1, " ".join(chosen.notes()))
    if preset == "default":
        preset = "scratch" if built_in else "adapt"
    config = PRESETS[preset]
    contract = train_corma(chosen, Path(out), seed, config, _command("assembly", [task], seed, preset), progress)
    results = {
        rig: _closing_result(Path(out), rig, progress, rig=rig, episodes=config.closing_trials)
        for rig in ("fine", "arm")
    }
    contract = replace(contract, held_out=contract.held_out | results)
    contract.write(Path(out))
    return contract


def train_prompt(
    datasets: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    seed: int = 0,
    preset: str = "default",
    progress: Progress = silent,
) -> Contract:
    """Pretrain CTP's prompt encoder, train the policy, and leave a bundle in `out`. Run it again to resume.

    If any episode has cameras, the policy also learns to find the object. The contract's `held_out` holds the report.
    """
    require_range("seed", seed, 0, MAX_SEED)
    sources = [datasets] if isinstance(datasets, str | Path) else datasets
    folders = list(dict.fromkeys(folder.resolve() for source in sources for folder in list_episodes(Path(source))))
    require_range("The number of episodes", len(folders), 2, MAX_TRAINING_EPISODES)
    labels = [read_labels(folder) for folder in folders]
    name, cameras = str(labels[0].get("task")), any("object_xy" in one for one in labels)
    require_choice("task to train prompts for", name, PROMPTED_TASKS)
    with needing_extra("train", "Training"):
        from deftouch.learn.ctp.config import PRESETS, preset_for
        from deftouch.learn.ctp.train import train_ctp
    require_choice("preset", preset, PRESETS)
    config, command, backbone = preset_for(preset, name), _command("prompt", sources, seed, preset), None
    if cameras:
        backbone = Backbone(prepared(BackboneName(config.locator.model, config.locator.layers), progress), ALL_CORES)
    control = make_task(name).control
    contract, held_out = train_ctp(folders, name, control, Path(out), seed, config, backbone, command, progress)
    report = _held_out_report(load(Path(out)), held_out, config.closing_trials, progress)
    contract = replace(contract, held_out=contract.held_out | {"report": report, "verdicts": verdicts(report)})
    contract.write(Path(out))
    return contract


def _held_out_report(policy: PromptedPolicy, held_out: list[Path], trials: int, progress: Progress) -> Report:
    """The same simulated trials on unseen objects, prompted by held-out episodes, under each ablation."""
    prompts = []
    for folder in held_out[:trials]:
        episode = load_episode(folder, cameras=False)
        with suppress(PromptError):  # It may lie just outside the trained range.
            policy.prompted(episode)
            prompts.append(episode)
    if len(prompts) < 2:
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
    return {key: value for key, value in summary.items() if key not in ("policy", "trials")}


def _command(method: str, inputs: Sequence[str | Path], seed: int, preset: str) -> str:
    """Bundles get shared, so it names files without their folders."""
    names = [Path(source).name for source in inputs]
    return shlex.join(["deftouch", "train", method, *names, "--out", "DIR", "--seed", str(seed), "--preset", preset])
