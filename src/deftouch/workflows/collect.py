"""Make a dataset of scripted demonstrations."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.episode import Episode
from deftouch.core.errors import require_choice, require_range
from deftouch.core.progress import Progress, silent
from deftouch.data.claim import require_empty
from deftouch.data.store import save_episode
from deftouch.evaluation.demonstrations import demonstrate
from deftouch.sim.demonstrators.catalog import DEMONSTRATORS
from deftouch.sim.scenes import MAX_SEED, TRAINING, draw_scenes, generator
from deftouch.sim.tasks.catalog import make_task

MAX_EPISODES = 20_000
BATCH_SIZE = 100
EPISODES_PER_BEHAVIOUR = 2


def collect(
    task: str,
    out: str | Path,
    *,
    episodes: int = 1500,
    seed: int = 0,
    cameras: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write `episodes` successful demonstrations on training objects, in pairs that share a behaviour."""
    require_choice("task to demonstrate", task, DEMONSTRATORS)
    require_range("episodes", episodes, 1, MAX_EPISODES)
    require_range("seed", seed, 0, MAX_SEED)
    folder, chosen = Path(out), make_task(task)
    require_empty(folder)
    draw_behaviour, conditions = DEMONSTRATORS[task].draw_behaviour, replace(TRAINING, cameras=cameras)
    saved = tried = discarded = 0
    while saved < episodes:
        progress("demonstrations", saved, episodes)
        pairs = -(-min(episodes - saved, BATCH_SIZE) // EPISODES_PER_BEHAVIOUR)
        trials = range(tried, tried + pairs * EPISODES_PER_BEHAVIOUR)
        behaviours = [draw_behaviour(generator("behaviour", seed, trial // EPISODES_PER_BEHAVIOUR)) for trial in trials]
        scenes = draw_scenes(chosen.draw, [conditions] * len(trials), "training", seed, trials)
        made = demonstrate(chosen, "fast", scenes, behaviours, cameras=cameras)
        for first in range(0, len(made), EPISODES_PER_BEHAVIOUR):
            pair = made[first : first + EPISODES_PER_BEHAVIOUR]
            if not all(episode.labels["result"]["success"] for episode in pair):
                discarded += len(pair)
                continue
            for episode in pair[: episodes - saved]:
                save_episode(_without_truth(episode), folder / f"{saved:06d}")
                saved += 1
        tried = trials.stop
    progress("demonstrations", saved, episodes)
    return {
        "task": task,
        "episodes": saved,
        "discarded": discarded,
        "seed": seed,
        "cameras": cameras,
        "out": str(folder),
    }


def _without_truth(episode: Episode) -> Episode:
    streams = {name: stream for name, stream in episode.streams.items() if not name.startswith("true_")}
    return Episode(streams, {name: label for name, label in episode.labels.items() if name != "shapes"})
