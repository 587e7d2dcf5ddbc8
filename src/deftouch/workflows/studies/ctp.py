"""CTP's experiments, with `fine` for its robot. Our trim would hide how networks differ, so it has its own cells."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from deftouch.contact.stroke import over_normalised_time
from deftouch.core.arrays import Array, principal_components
from deftouch.evaluation.protocol import Plan, scripted_references
from deftouch.evaluation.results import Result
from deftouch.report.papers.ctp import ABLATIONS, CROSSED, GRADED, HEIGHTS_MM, LEVELS_N, TABLE_1, TASKS, TRIMMED
from deftouch.sim.demonstrators.behaviours import Behaviour
from deftouch.sim.scenes import Conditions
from deftouch.sim.tasks.catalog import make_task
from deftouch.workflows.evaluate import evaluate
from deftouch.workflows.load import load
from deftouch.workflows.prepare import scripted_prompts
from deftouch.workflows.studies.bench import SEED, Bench, Cell, condensed

DEMONSTRATIONS, QUICK_DEMONSTRATIONS = 400, 16
TRIALS, QUICK_TRIALS = 36, 3
"""Of a round, as in the paper. Each round has its own twelve references, since some methods lean hard on theirs."""
ROUNDS = 4
"""Over three tasks, these give an interval of 5 points either way, at the widest."""
PROFILE_POINTS = 40
DRAWN_SEEDS = 5
UNTRIMMED: dict[str, Any] = {"ablate": "no_trim"}


def cells(quick: bool) -> Iterator[Cell]:
    rounds = 1 if quick else ROUNDS
    shared = {"demonstrations": QUICK_DEMONSTRATIONS if quick else DEMONSTRATIONS, "seed": SEED}
    trials = shared | {"episodes": QUICK_TRIALS if quick else TRIALS}
    for task, (method, rig) in product(TASKS, TABLE_1):
        settings = {"task": task, "method": method, "rig": rig, "cameras": True, "rounds": rounds}
        untrimmed = UNTRIMMED if task == "wipe" and method in ("ctp", "bpp") else {}
        yield Cell(f"table-1/{task}/{method}/{rig}", _success, settings | trials | untrimmed)
    for method, rig in TRIMMED:
        settings = {"task": "wipe", "method": method, "rig": rig, "cameras": True, "rounds": rounds}
        yield Cell(f"trim/wipe/{method}/{rig}", _success, settings | trials)
    for method in CROSSED:
        yield Cell(f"other-object/wipe/{method}", _crossed, {"method": method, "rounds": rounds} | trials)
    for task in ("wipe", "turn"):
        yield Cell(f"figure-5/{task}/ctp", _embeddings, {"task": task} | shared)
    for policy, level in product(GRADED, LEVELS_N):
        settings = {"policy": policy, "force_n": LEVELS_N[level]}
        yield Cell(f"figure-6/{policy}/{level}", _profiles, settings | trials)
    for method, (height, offset) in product(ABLATIONS, HEIGHTS_MM.items()):
        settings = {"task": "wipe", "method": method, "height_offset_mm": offset, "rounds": max(rounds // 2, 1)}
        yield Cell(f"table-2/{method}/{height}", _success, settings | trials | UNTRIMMED)


def _success(
    bench: Bench, task: str, method: str, demonstrations: int, rounds: int, seed: int, **options: Any
) -> dict[str, Any]:
    policy = bench.prompted(task, method, demonstrations)
    results = [bench.evaluate(policy, seed=seed + offset, **options) for offset in range(rounds)]
    return condensed(Result([trial for result in results for trial in result.trials], {}))


def _crossed(bench: Bench, method: str, demonstrations: int, rounds: int, episodes: int, seed: int) -> dict[str, Any]:
    """Each reference goes to the next object, where the paper's protocol gives it to the one that it was made on."""
    policy, trials = load(bench.prompted("wipe", method, demonstrations)), []
    for own_seed in range(seed, seed + rounds):
        first, *others = scripted_prompts(policy, _plan("wipe", own_seed))[0]
        prompted = policy.prompted([*others, first])
        options: dict[str, Any] = bench.trial_options | {"episodes": episodes, "seed": own_seed, "cameras": True}
        trials += evaluate(prompted, progress=bench.progress, **options).trials
    return condensed(Result(trials, {}))


def _embeddings(bench: Bench, task: str, demonstrations: int, seed: int) -> dict[str, Any]:
    policy, seeds = load(bench.prompted(task, "ctp", demonstrations)), range(1 if bench.quick else DRAWN_SEEDS)
    references = [one for offset in seeds for one in scripted_references(_plan(task, seed + offset))]
    policy = policy.prompted(policy.followable(references))
    asked = [np.degrees(prompt.angle) if task == "turn" else prompt.force.mean() for prompt in policy.prompts]
    return {"asked": _rounded(asked), "pca": _rounded(principal_components(policy.tokens.reshape(len(asked), -1)))}


def _profiles(
    bench: Bench, policy: str, force_n: float, demonstrations: int, episodes: int, seed: int
) -> dict[str, Any]:
    method, levels = ("ctp", []) if policy == "continuum" else (policy, [LEVELS_N["light"], LEVELS_N["heavy"]])
    trained = load(bench.prompted("wipe", method, demonstrations, levels))
    references = scripted_references(_plan("wipe", seed), Behaviour.even(force_n))
    if bench.quick and not trained.followable(references):  # A handful of demonstrations may not reach this force.
        middle = float(np.mean(trained.contract.trained_on["mean_force_n"]))
        references = scripted_references(_plan("wipe", seed), Behaviour.even(middle))
    prompted = trained.prompted(trained.followable(references) or references)
    options = bench.trial_options | UNTRIMMED
    result = evaluate(prompted, episodes=episodes, seed=seed, record=True, progress=bench.progress, **options)
    profiles = {
        "prompted": [prompt.force for prompt in prompted.prompts],
        "executed": [recording.streams["true_stroke_force"].values for recording in result.recordings],
    }
    stacks = {name: [over_normalised_time(one, PROFILE_POINTS) for one in own] for name, own in profiles.items()}
    return condensed(result) | {
        name: {"mean": _rounded(np.mean(stack, axis=0)), "spread": _rounded(np.std(stack, axis=0))}
        for name, stack in stacks.items()
    }


def _plan(task: str, seed: int) -> Plan:
    return Plan(chosen := make_task(task), "fine", 1, seed, Conditions(), chosen.unseen_objects)


def _rounded(values: Array | list[Any]) -> list[Any]:
    return np.asarray(values, float).round(2).tolist()
