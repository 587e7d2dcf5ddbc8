"""CoRMA's tables, with the paper's own figures beside ours."""

from itertools import product
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.signals import CONTEXT_NAMES
from deftouch.report.papers.cells import NOT_RUN, Results, count, gap, number, outcomes, rate
from deftouch.report.tables import Table

KEY = (
    "The fine rig stands for the paper's simulation, and arm for its robot. The gap is arm less fine, in points. "
    "FORGE is recurrent and has no context. The oracle teacher is given the simulator's true context."
)
TASKS, NOISES_MM = ("peg", "gear", "nut"), (1, 3, 5)
POLICIES = {"corma": "CoRMA", "zeroed": "CoRMA, context zeroed", "forge": "FORGE", "teacher": "Oracle teacher"}
PAPER_SUCCESS = {
    ("peg", "corma"): "60, 50",
    ("peg", "forge"): "99, 13",
    ("gear", "corma"): "93, 65",
    ("gear", "forge"): "100, 25",
    ("nut", "corma"): "91, 59",
    ("nut", "forge"): "68, 0",
}
PAIRS = ("peg+gear", "gear+nut", "peg+nut")
ADAPTERS = {
    "rma": ("RMA's convolutions", (0.4872, 0.5220, 0.2915)),
    "rma-matched": ("The same, size-matched", None),
    "transformer-mse": ("Transformer-MSE", (0.8507, 0.9053, 0.8505)),
    "corma": ("CoRMA", (0.8555, 0.9025, 0.8797)),
    "memoryless": ("Memoryless MLP", None),
    "actions-only": ("Actions only", None),
}
"""Each one's name, and the paper's R^2 on each pair."""
PAPER_MEANS = {
    "rma": (0.4336, 0.6411, 0.6307, 0.5664),
    "transformer-mse": (0.8688, 0.9313, 0.9151, 0.1312),
    "corma": (0.8792, 0.9369, 0.9215, 0.1208),
}
TABLE_4 = {
    "corma": ("Ours: 64 wide, InfoNCE 0.01 at 0.1", "0.664 (C1: this size)"),
    "width-32": ("32 wide", ""),
    "width-128": ("128 wide", ""),
    "width-256": ("256 wide, 4 layers", "0.904 (D2)"),
    "dropout": ("Dropout 0.1", "0.766 (D9: large)"),
    "smoothness": ("Smoothness 0.05", "0.678 (A4)"),
    "transformer-mse": ("No InfoNCE", "0.745 (A2)"),
    "nce-0.05": ("InfoNCE 0.05", "0.812 (D3: large)"),
    "nce-0.2": ("InfoNCE 0.2", "0.789 (D4: large)"),
    "nce-0.5": ("InfoNCE 0.5", "0.764 (D6: large)"),
    "temperature-0.05": ("Temperature 0.05", "0.849 (D7: large, InfoNCE 0.1)"),
    "temperature-0.5": ("Temperature 0.5", "0.856 (D8: large, InfoNCE 0.1)"),
    "adamw": ("AdamW in place of Muon", ""),
}
SCORES = {"r2": "R²", "pearson": "Pearson", "cosine": "Cosine", "mse": "MSE"}


def tables(results: Results) -> dict[str, Table]:
    return {
        "success": _success(results),
        "seeds": _seeds(results),
        "adapters": _adapters(results),
        "values": _values(results),
        "settings": _settings(results),
        "probe": _probe(results),
        "transfer": _transfer(results),
    }


def _cells(results: Results, task: str, policy: str, rig: str, noise: int) -> list[str]:
    """Of each seed, up to the first that has not been run."""
    names = [f"table-1/{task}/{policy}/seed-{seed}/{rig}/{noise}mm" for seed in range(4)]
    return names[: [name in results for name in names].index(False)]


def _success(results: Results) -> Table:
    def flags(*condition: Any) -> Array | None:
        return outcomes(results, _cells(results, *condition))

    rows = []
    for task, noise, policy in product(TASKS, NOISES_MM, POLICIES):
        fine, arm = (flags(task, policy, rig, noise) for rig in ("fine", "arm"))
        if fine is not None:
            against = "" if policy == "corma" else gap(arm, flags(task, "corma", "arm", noise))
            paper = PAPER_SUCCESS.get((task, policy), "") * (noise == 3)
            rows.append(
                [
                    task,
                    f"{noise} mm",
                    POLICIES[policy],
                    len(fine),
                    rate(fine),
                    rate(arm),
                    gap(arm, fine),
                    against,
                    paper,
                ]
            )
    header = [
        "Task",
        "Error",
        "Policy",
        "Trials",
        "fine",
        "arm",
        "Gap",
        "Against CoRMA, on arm",
        "Paper: simulated, real",
    ]
    return Table("Table 1: success", header, rows)


def _seeds(results: Results) -> Table:
    def each(key: str, *condition: Any) -> str:
        found = [results[name][key] for name in _cells(results, *condition)]
        return ", ".join(f"{value:.0f}" for value in found) or NOT_RUN

    rows = [
        [
            task,
            title,
            *(
                each(key, task, policy, rig, 3)
                for key in ("successes", "median_peak_force_n")
                for rig in ("fine", "arm")
            ),
        ]
        for task, (policy, title) in product(TASKS, POLICIES.items())
    ]
    header = ["Task", "Policy", "Successes, fine", "Successes, arm", "Median peak [N], fine", "Median peak [N], arm"]
    return Table("Table 1 at 3 mm, for each training seed", header, rows)


def _over_pairs(results: Results, method: str, driver: str) -> dict[str, float] | None:
    if any(f"table-5/{pair}/{method}" not in results for pair in PAIRS):
        return None
    found = [results[f"table-5/{pair}/{method}"][driver] for pair in PAIRS]
    flat = [one | one["r2_by_value"] for one in found]
    return {key: float(np.mean([one[key] for one in flat])) for key in (*SCORES, *CONTEXT_NAMES)}


def _scores(taught: dict[str, Any] | None, deployed: dict[str, Any] | None) -> list[str]:
    return [*(number(taught, key, 3) for key in SCORES), number(deployed, "r2", 3)]


def _adapters(results: Results) -> Table:
    rows = []
    for method, (title, paper) in ADAPTERS.items():
        for index, pair in enumerate(PAIRS):
            found = results.get(f"table-5/{pair}/{method}", {})
            scores = _scores(found.get("teacher"), found.get("deployed"))
            rows.append(
                [
                    f"{title}, {found['parameters']:,} weights" if found and not index else title * (not index),
                    pair,
                    *scores,
                    f"{paper[index]:.3f}" if paper else "",
                ]
            )
        means = _scores(*(_over_pairs(results, method, driver) for driver in ("teacher", "deployed")))
        rows.append(["", "Mean", *means, ""])
        if method in PAPER_MEANS:
            rows.append(["", "Paper's mean", *(f"{value:.3f}" for value in PAPER_MEANS[method]), "", ""])
    header = ["Adapter", "Tasks", *SCORES.values(), "R², no oracle", "Paper's R²"]
    return Table("Tables 2 and 5: inferring the context", header, rows)


def _values(results: Results) -> Table:
    rows = [
        [
            title,
            "true context" if driver == "teacher" else "no oracle",
            *(number(_over_pairs(results, method, driver), name, 2) for name in CONTEXT_NAMES),
        ]
        for (method, (title, _)), driver in product(ADAPTERS.items(), ("teacher", "deployed"))
    ]
    return Table("R² of each value, over the three pairs", ["Adapter", "Actor has", *CONTEXT_NAMES], rows)


def _settings(results: Results) -> Table:
    rows = []
    for method, (title, paper) in TABLE_4.items():
        found = results.get(f"table-5/{PAIRS[0]}/{method}" if method in ADAPTERS else f"table-4/{method}", {})
        rows.append([title, *_scores(found.get("teacher"), found.get("deployed")), paper])
    header = ["Setting", *SCORES.values(), "R², no oracle", "Paper's nearest R²"]
    return Table(f"Table 4: settings, on {PAIRS[0]}", header, rows)


def _probe(results: Results) -> Table:
    spaces = {"truth": "True context", "estimate": "Predicted context", "embedding": "Contrastive embedding"}
    rows = [
        [pair, *(number(results.get(f"appendix/{pair}", {}).get("probe"), space, 2) for space in spaces)]
        for pair in PAIRS
    ]
    return Table(
        "Figure 14: a linear probe's accuracy on the four regimes, where chance is 0.25",
        ["Tasks", *spaces.values()],
        rows,
    )


def _transfer(results: Results) -> Table:
    rows = [
        [*name.split("/")[1:], *(number(found[driver], "r2", 3) for driver in ("teacher", "deployed")), count(found)]
        for name, found in sorted(results.items(), key=lambda item: len(item[0].split("+")))
        if name.startswith("transfer/")
    ]
    header = ["Adapter trained on", "Tried on", "R²", "R², no oracle", "Successes, fine"]
    return Table("One adapter for every task, and adapters on a task that they never saw", header, rows)
