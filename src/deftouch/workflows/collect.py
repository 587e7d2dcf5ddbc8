"""Make a dataset of scripted demonstrations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.core.progress import Progress, silent
from deftouch.core.threads import on_threads
from deftouch.data.claim import require_empty
from deftouch.data.store import encode_episode, save_encoded
from deftouch.evaluation.demonstrations import demonstrate
from deftouch.sim.demonstrators.behaviours import FORCE_RANGE, Behaviour
from deftouch.sim.demonstrators.catalog import DEMONSTRATORS
from deftouch.sim.scenes import MAX_SEED, TRAINING, draw_scenes, generator
from deftouch.sim.tasks.catalog import make_task
from deftouch.workflows.workers import workers_at

MAX_EPISODES = 20_000
BATCH_SIZE = 100
EPISODES_PER_BEHAVIOUR = 2
HOPELESS_AFTER = 100
"""Demonstrations, if none of them could be kept."""


def collect(
    task: str,
    out: str | Path,
    *,
    episodes: int = 1500,
    seed: int = 0,
    cameras: bool = False,
    levels_n: Sequence[float] = (),
    cluster: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write `episodes` successful demonstrations on training objects, in pairs that share a behaviour.

    With `levels_n`, wiping has only those behaviours, and not a continuum of forces and profiles.
    """
    require_choice("task to demonstrate", task, DEMONSTRATORS)
    require_range("episodes", episodes, 1, MAX_EPISODES)
    require_range("seed", seed, 0, MAX_SEED)
    if levels_n and task != "wipe":
        raise DeftouchError(f"--levels-n is for wipe, not {task}.")
    for level in levels_n:
        require_range("levels_n", level, *FORCE_RANGE)
    require_empty(folder := Path(out))
    saved = tried = discarded = 0
    progress("demonstrations", saved, episodes)
    with workers_at(cluster) as workers:
        while saved < episodes:
            trials = range(tried, tried := tried + episodes - saved + (saved - episodes) % EPISODES_PER_BEHAVIOUR)
            batches = [trials[first : first + BATCH_SIZE] for first in range(0, len(trials), BATCH_SIZE)]
            job = partial(_demonstrate, task, seed, cameras, levels_n)
            for batch, made in zip(batches, workers(job, batches), strict=True):
                discarded += len(batch) - len(made)
                for files in made[: episodes - saved]:
                    save_encoded(files, folder / f"{saved:06d}")
                    saved += 1
                if not saved and discarded >= HOPELESS_AFTER:
                    raise DeftouchError(f"{task}'s demonstrator gave no pair of successes in {discarded} attempts.")
                progress("demonstrations", saved, episodes)
    return {
        "task": task,
        "episodes": saved,
        "discarded": discarded,
        "seed": seed,
        "cameras": cameras,
        "out": str(folder),
    }


def _demonstrate(task: str, seed: int, cameras: bool, levels: Sequence[float], trials: range) -> list[dict[str, bytes]]:
    """The files of each episode in the pairs that both succeeded."""
    chosen = make_task(task)
    draw_behaviour = partial(Behaviour.near, levels) if levels else DEMONSTRATORS[task].draw_behaviour
    behaviours = [draw_behaviour(generator("behaviour", seed, trial // EPISODES_PER_BEHAVIOUR)) for trial in trials]
    scenes = draw_scenes(chosen.draw, [replace(TRAINING, cameras=cameras)] * len(trials), "training", seed, trials)
    made = demonstrate(chosen, "fast", scenes, behaviours, cameras=cameras)
    pairs = [made[first : first + EPISODES_PER_BEHAVIOUR] for first in range(0, len(made), EPISODES_PER_BEHAVIOUR)]
    kept = [one for pair in pairs if all(one.labels["result"]["success"] for one in pair) for one in pair]
    return on_threads(encode_episode, list(map(_without_truth, kept)))


def _without_truth(episode: Episode) -> Episode:
    streams = {name: stream for name, stream in episode.streams.items() if not name.startswith("true_")}
    return Episode(streams, {name: label for name, label in episode.labels.items() if name != "shapes"})
