"""Train a policy of either method. Only these jobs need torch, so they import it when called."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.core.progress import Progress, silent
from deftouch.data.parts import RoundPart
from deftouch.data.store import list_episodes, load_episode
from deftouch.policy.bundle import Contract
from deftouch.sim.scenes import MAX_SEED
from deftouch.sim.tasks.catalog import make_task
from deftouch.sim.tasks.insert import InsertTask

MAX_TRAINING_EPISODES = 2500
"""Datasets are held in memory, at about 3 MB an episode."""


def train_assembly(
    task: str | Path, out: str | Path, *, seed: int = 0, preset: str = "default", progress: Progress = silent
) -> Contract:
    """Run CoRMA's three stages on `peg` or a part file, and leave a bundle in `out`. Run it again to resume."""
    require_range("seed", seed, 0, MAX_SEED)
    chosen = make_task(task)
    if not isinstance(chosen, InsertTask):
        raise DeftouchError(
            f"{task} is not an assembly task. Use `deftouch collect` and `deftouch train prompt` for it."
        )
    if not isinstance(chosen.part, RoundPart):
        raise DeftouchError(
            "Training needs a part given by its sizes. Train on those, and judge on the meshes with eval."
        )
    with _training_extra():
        from deftouch.learn.corma.train import PRESETS, train_corma
    require_choice("preset", preset, PRESETS)
    command = _command("assembly", [task], seed, preset)
    return train_corma(chosen, Path(out), seed, PRESETS[preset], command, progress)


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
