"""Whole commands: their start-up, their throughput, their memory, and how they grow with their input."""

import compileall
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import ROOT, Cost, Report, process_cost

SEED = "7"
TRIALS = {"peg": 100, "gear": 30, "nut": 10, "wipe": 72}


def measure(quick: bool) -> Iterator[Report]:
    compileall.compile_dir(ROOT / "src", quiet=1)
    yield Report("`deftouch --help`", min(_cost("--help").seconds for _ in range(1 if quick else 7)), "s", 0.3)
    yield Report("`eval peg --episodes 1`", _cost("eval", "peg", "--episodes", 1).seconds, "s")
    if quick:
        return
    costs = {}
    for task, trials in TRIALS.items():
        for rig in ("fine", "arm"):
            cost = costs[task, rig] = _cost("eval", task, "--rig", rig, "--episodes", trials, "--seed", SEED)
            yield Report(f"`eval {task} --rig {rig} --episodes {trials}`", trials / cost.seconds, "trials/s")
    yield Report("Peak memory of those", max(cost.memory_gb for cost in costs.values()), "GB")
    judged = [_cost("eval", "peg", "--rig", "fast", "--episodes", count, "--seed", SEED) for count in (200, 2000)]
    yield _growth("`eval`'s episodes", *judged)
    with tempfile.TemporaryDirectory() as folder:
        data = {count: Path(folder, f"data-{count}") for count in (100, 1000)}
        collected = [_cost("collect", "turn", "--episodes", n, "--seed", SEED, "--out", out) for n, out in data.items()]
        yield _growth("`collect`'s episodes", *collected)
        # The steps of real training are fixed by its preset. Reading is the part that grows.
        trained = [
            _cost("train", "prompt", one, "--preset", "smoke", "--out", f"{one}-policy") for one in data.values()
        ]
        yield _growth("episodes that `train prompt` reads", *trained)


def _cost(*words: object) -> Cost:
    return process_cost("-m", "deftouch", *map(str, words))


def _growth(what: str, small: Cost, large: Cost) -> Report:
    return Report(f"Ten times {'the ' * (what[0] != '`')}{what}", large.seconds / small.seconds, "times the time", 11)
