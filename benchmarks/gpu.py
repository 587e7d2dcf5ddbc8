"""Times a GPU beside the same machine's processor, and keeps the figures in results/. Run it on an idle machine.

python -m benchmarks.gpu
"""

import json
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest import mock

import gymnasium
import torch

import deftouch
from benchmarks.simulation import SEED, step_times
from benchmarks.timing import ROOT, Row, machine, row_table
from deftouch.learn.corma import config as corma
from deftouch.learn.ctp import config as ctp

COPIES, WARM_UP, STEPS = (512, 4096), 5, 120
ITERATIONS, UPDATES = 6, 60
STAGES = {
    "teacher": "A PPO iteration of `peg` with the true context",
    "adapter": "An update of the adapter",
    "fine-tuning": "A PPO iteration of `peg` with the adapter",
    "pretraining": "A step of the prompt encoder's pretraining",
    "policy": "A step of prompt training",
}


class TimedEnough(Exception):
    pass


def physics_rows() -> Iterator[Row]:
    for count in COPIES:
        rates = []
        for physics in ("warp", "cpu"):
            env = gymnasium.make_vec("deftouch/Peg-v0", count, physics=physics)
            rates.append(count / statistics.mean(list(step_times(env, "peg", STEPS))[WARM_UP:]))
        yield Row(f"`peg` on Warp, {count:,} copies", *rates, "steps/s", 1, "`mujoco.batch` on every core")


def training_rows(folder: Path) -> Iterator[Row]:
    """The real trainings, at their default sizes and with few steps."""
    whole = corma.preset_for("scratch", "peg")
    corma.PRESETS["short"] = replace(
        whole,
        teacher=replace(whole.teacher, iterations=ITERATIONS),
        adaptation=replace(whole.adaptation, rounds=1, updates_per_round=UPDATES),
        fine_tuning=replace(whole.fine_tuning, iterations=ITERATIONS),
    )
    ctp.PRESETS["short"] = replace(ctp.CtpConfig(), pretraining_steps=UPDATES, steps=UPDATES)
    deftouch.collect("wipe", folder / "data", episodes=60, seed=SEED)
    times: dict[bool, dict[str, float]] = {True: {}, False: {}}
    for on_gpu in times:
        with mock.patch.object(torch.cuda, "is_available", return_value=on_gpu):
            times[on_gpu] |= _step_times(partial(deftouch.train_assembly, "peg", folder / f"peg-{on_gpu}"))
            times[on_gpu] |= _step_times(partial(deftouch.train_prompt, folder / "data", folder / f"wipe-{on_gpu}"))
    for stage, name in STAGES.items():
        yield Row(name, times[True][stage] * 1e3, times[False][stage] * 1e3, "ms", 1, "Torch on every core")


def _step_times(train: Callable[..., object]) -> dict[str, float]:
    stamps = defaultdict(list)

    def stamp(stage: str, *_: object) -> None:
        if stage in ("adapter again", "export"):
            raise TimedEnough
        stamps[stage].append(time.perf_counter())

    with suppress(TimedEnough):
        train(preset="short", seed=SEED, progress=stamp)
    return {name: statistics.median(b - a for a, b in pairwise(stamps[name])) for name in STAGES if name in stamps}


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("Torch sees no GPU.")
    found = {"machine": f"{machine(torch.cuda.get_device_name())}, torch {torch.__version__}", "rows": []}
    with tempfile.TemporaryDirectory() as scratch:
        for rows in (training_rows(Path(scratch)), physics_rows()):
            found["rows"] += [row.fields() for row in rows]
            (ROOT / "results/gpu.json").write_text(json.dumps(found, indent=1) + "\n")
    print(row_table(found["rows"]))
