"""Train a policy of either method. Only these jobs need torch, so they import it when called."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.core.progress import Progress, silent
from deftouch.data.store import list_episodes, load_episode
from deftouch.policy.bundle import Contract
from deftouch.sim.scenes import MAX_SEED
from deftouch.sim.tasks.assembly import PARTS
from deftouch.sim.tasks.catalog import make_assembly_task, make_task
from deftouch.workflows.check import require_trainable
from deftouch.workflows.evaluate import evaluate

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
    with _training_extra():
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
    results = {rig: _closing_result(Path(out), rig, config.closing_trials, progress) for rig in ("fine", "arm")}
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
    """Pretrain CTP's prompt encoder, train the policy, and leave a bundle in `out`. Run it again to resume."""
    require_range("seed", seed, 0, MAX_SEED)
    sources = [datasets] if isinstance(datasets, str | Path) else datasets
    folders = list(dict.fromkeys(folder.resolve() for source in sources for folder in list_episodes(Path(source))))
    require_range("The number of episodes", len(folders), 2, MAX_TRAINING_EPISODES)
    name = str(load_episode(folders[0]).labels.get("task"))
    require_choice("task to train prompts for", name, ["wipe"])
    with _training_extra():
        from deftouch.learn.ctp.config import PRESETS
        from deftouch.learn.ctp.train import train_ctp
    require_choice("preset", preset, PRESETS)
    command = _command("prompt", sources, seed, preset)
    return train_ctp(folders, name, make_task(name).control, Path(out), seed, PRESETS[preset], command, progress)


def _closing_result(bundle: Path, rig: str, episodes: int, progress: Progress) -> dict[str, Any]:
    def show(stage: str, done: int, total: int, detail: str = "") -> None:
        progress(f"{stage} on {rig}", done, total, detail)

    summary = evaluate(bundle, rig=rig, episodes=episodes, progress=show).summary()
    return {key: value for key, value in summary.items() if key not in ("policy", "trials")}


def _command(method: str, inputs: Sequence[str | Path], seed: int, preset: str) -> str:
    """Bundles get shared, so it names files without their folders."""
    names = [Path(source).name for source in inputs]
    return shlex.join(["deftouch", "train", method, *names, "--out", "DIR", "--seed", str(seed), "--preset", preset])


@contextmanager
def _training_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise DeftouchError(
            f"Training needs {error.name}. In deftouch's checkout, run: pip install -c constraints.txt -e '.[train]'"
        ) from error
