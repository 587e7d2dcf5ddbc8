"""CoRMA's experiments, with `fine` for its simulation and `arm` for its robot."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

from deftouch.report.papers.corma import ADAPTERS, NOISES_MM, PAIRS, POLICIES, TABLE_4, TASKS
from deftouch.workflows.studies.bench import SEED, Bench, Cell, condensed

if TYPE_CHECKING:
    from deftouch.learn.corma.study import AdapterStudy

TRIALS = {"peg": 80, "gear": 80, "nut": 40}
SEEDS = {"peg": 3, "gear": 1, "nut": 1}
QUICK_TRIALS = 2


def cells(quick: bool) -> Iterator[Cell]:
    trials = dict.fromkeys(TASKS, QUICK_TRIALS) if quick else TRIALS
    for task in TASKS:
        conditions = range(1 if quick else SEEDS[task]), POLICIES, ("fine", "arm"), (3,) if quick else NOISES_MM
        for seed, policy, rig, noise_mm in product(*conditions):
            settings = {"task": task, "policy": policy, "training_seed": seed, "rig": rig, "noise_mm": noise_mm}
            settings |= {"episodes": trials[task], "seed": SEED + seed}
            yield Cell(f"table-1/{task}/{policy}/seed-{seed}/{rig}/{noise_mm}mm", _success, settings)
    for tasks, method in product(PAIRS, ADAPTERS):
        yield Cell(f"table-5/{tasks}/{method}", _fidelity, {"tasks": tasks, "method": method, "seed": 0})
    for method in (name for name in TABLE_4 if name not in ADAPTERS):
        yield Cell(f"table-4/{method}", _fidelity, {"tasks": PAIRS[0], "method": method, "seed": 0})
    for tasks in PAIRS:
        yield Cell(f"appendix/{tasks}", _diagnostics, {"tasks": tasks, "seed": 0})
    for tasks, task in product((*PAIRS, "+".join(TASKS)), TASKS):
        if tasks not in PAIRS or task not in tasks:
            settings = {"tasks": tasks, "task": task, "episodes": trials[task], "seed": SEED}
            yield Cell(f"transfer/{tasks}/{task}", _transfer, settings)


def _success(bench: Bench, task: str, policy: str, training_seed: int, **options: Any) -> dict[str, Any]:
    zeroed = policy == "zeroed"
    trained = bench.assembly(task, "corma" if zeroed else policy, training_seed)
    return condensed(bench.evaluate(trained, ablate="zero_context" if zeroed else None, **options))


def _fidelity(bench: Bench, tasks: str, method: str, seed: int) -> dict[str, Any]:
    study = _study(bench, tasks, method, seed)
    return {"parameters": study.parameters} | study.fidelity(tasks.split("+"))


def _diagnostics(bench: Bench, tasks: str, seed: int) -> dict[str, Any]:
    return _study(bench, tasks, "corma", seed).diagnostics()


def _transfer(bench: Bench, tasks: str, task: str, **options: Any) -> dict[str, Any]:
    """The adapter of `tasks`, in front of the shipped actor of `task`, which was never tuned to it."""
    study, bundle = _study(bench, tasks, "corma", 0), bench.work / f"{task}-with-adapter-of-{tasks}"
    study.export_with_actor(task, bundle)
    return study.fidelity([task]) | condensed(bench.evaluate(bundle, **options))


def _study(bench: Bench, tasks: str, method: str, seed: int) -> AdapterStudy:
    from deftouch.learn.corma.study import FULL, QUICK, AdapterStudy

    with bench.folder(f"adapter-{tasks}-{method}") as folder:
        return AdapterStudy(tasks.split("+"), method, seed, QUICK if bench.quick else FULL, folder, bench.progress)
