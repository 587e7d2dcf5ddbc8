"""CTP's tables, with the paper's own figures beside ours."""

from itertools import product
from typing import Any

from deftouch.report.papers.cells import NOT_RUN, Results, count, gap, number, outcomes, rate
from deftouch.report.tables import Table

KEY = (
    "A, B and C are unseen objects. BPP* is a diffusion policy prompted with chunks of the reference, and DP-FT one "
    "that is fine-tuned on it. Replay repeats the reference's path and regulates its force. The continuum is "
    "demonstrations at every force, where the paper has two. The force trim is off, except in its own table."
)
TASKS = ("wipe", "turn", "plug")
TABLE_1 = {
    ("ctp", "fine"): ("CTP", "78, 97, 61; 79"),
    ("ctp", "arm"): ("CTP, on arm", ""),
    ("replay", "fine"): ("Replay", ""),
    ("replay", "arm"): ("Replay, on arm", ""),
    ("bpp", "fine"): ("BPP*", "58, 83, 56; 66"),
    ("dp-ft", "fine"): ("DP-FT", "31, 56, 36; 41"),
}
"""Each row's name, and the paper's success on each task and overall."""
TRIMMED = (("ctp", "fine"), ("ctp", "arm"), ("bpp", "fine"))
CROSSED = ("ctp", "replay")
PAPER_BEHAVIOUR = {"ctp": "92, 83, 100, 100", "bpp": "75, 58, 92, 83"}
LEVELS_N = {"light": 5.0, "medium": 12.0, "heavy": 20.0}
GRADED = {
    "position-only": "Position only, light and heavy",
    "ctp": "CTP, light and heavy",
    "continuum": "CTP, continuum",
}
HEIGHTS_MM = {"nominal": 0, "raised": 20, "lowered": -20}
ABLATIONS = {
    "ctp": ("CTP", "97, 94"),
    "no-online-contact": ("No online contact", "21 when moved"),
    "raw-concatenation": ("Raw concatenation", "78, 53"),
    "no-pretraining": ("No pretraining", "89, 61"),
    "mean-pooling": ("Mean pooling", "81, 39"),
}


def tables(results: Results) -> dict[str, Table]:
    return {
        "success": _success(results),
        "behaviour": _behaviour(results),
        "trim": _trim(results),
        "graded": _graded(results),
        "ablations": _ablations(results),
    }


def _success(results: Results) -> Table:
    def cells(method: str, rig: str) -> list[str]:
        return [f"table-1/{task}/{method}/{rig}" for task in TASKS]

    def by_object(name: str) -> str:
        if name not in results:
            return NOT_RUN
        return ", ".join(f"{100 * one['successes'] / one['episodes']:.0f}" for one in results[name]["objects"].values())

    rows = []
    for (method, rig), (title, paper) in TABLE_1.items():
        flags = outcomes(results, cells(method, rig))
        against = "" if method == "ctp" else gap(flags, outcomes(results, cells("ctp", rig)))
        rows.append([title, *map(by_object, cells(method, rig)), rate(flags), against, paper])
    rows.append(["pi0.5-FT", *[NOT_RUN] * 4, "", "33, 39, 39; 37"])
    header = [
        "Policy",
        *(f"{task}: A, B, C [%]" for task in TASKS),
        "Overall",
        "Against CTP",
        "Paper: each task; overall",
    ]
    return Table("Table I: one-shot transfer to unseen objects", header, rows)


def _behaviour(results: Results) -> Table:
    rows = []
    for (method, rig), (title, _) in TABLE_1.items():
        wipe, turn = (results.get(f"table-1/{task}/{method}/{rig}") for task in ("wipe", "turn"))
        ways = [count((turn or {}).get("ways", {}).get(way)) for way in ("clockwise", "anticlockwise")]
        errors = number(wipe, "force_error_n", 1), number(turn, "angle_error_deg", 1)
        rows.append([title, *_bands(wipe), *ways, *errors, PAPER_BEHAVIOUR.get(method, "") * (rig == "fine")])
    header = [
        "Policy",
        "Light",
        "Heavy",
        "Clockwise",
        "Anticlockwise",
        "Force error [N]",
        "Angle error [°]",
        "Paper: the first four [%]",
    ]
    return Table("Figure 5a: trials that succeed and match their reference", header, rows)


def _trim(results: Results) -> Table:
    cells = [(TABLE_1[method, rig][0], "The same", f"trim/wipe/{method}/{rig}") for method, rig in TRIMMED]
    cells.append(("Replay", "The same", "table-1/wipe/replay/fine"))
    cells += [(TABLE_1[method, "fine"][0], "Another", f"other-object/wipe/{method}") for method in CROSSED]
    rows = [
        [title, shown_on, count(wipe), *_bands(wipe), number(wipe, "force_error_n", 1)]
        for title, shown_on, name in cells
        for wipe in [results.get(name)]
    ]
    header = ["Policy", "Prompt's eraser and board", "Successes", "Light", "Heavy", "Force error [N]"]
    return Table("Wiping with the force trim, which is the default", header, rows)


def _bands(wipe: dict[str, Any] | None) -> list[str]:
    none = {"successes": 0, "episodes": 0}
    return [count(wipe and wipe.get("force_band", {}).get(weight, none)) for weight in ("light", "heavy")]


def _graded(results: Results) -> Table:
    rows = []
    for policy, title in GRADED.items():
        found = [results.get(f"figure-6/{policy}/{level}") for level in LEVELS_N]
        forces = [
            NOT_RUN if one is None else "{executed_force_n:.1f} ({prompt_force_n:.1f})".format(**one) for one in found
        ]
        rows.append([title, *forces, rate(outcomes(results, [f"figure-6/{policy}/{level}" for level in LEVELS_N]))])
    header = ["Prompt and training", *(f"{level.title()} [N]" for level in LEVELS_N), "Success"]
    return Table("Figure 6: mean force, executed (and prompted)", header, rows)


def _ablations(results: Results) -> Table:
    groups = {"nominal": ["nominal"], "raised": ["raised"], "lowered": ["lowered"], "all": list(HEIGHTS_MM)}
    flags = {
        (method, group): outcomes(results, [f"table-2/{method}/{height}" for height in heights])
        for method, (group, heights) in product(ABLATIONS, groups.items())
    }
    rows = []
    for method, (title, paper) in ABLATIONS.items():
        against = "" if method == "ctp" else gap(flags[method, "all"], flags["ctp", "all"])
        error = number(results.get(f"table-2/{method}/nominal"), "force_error_n", 2)
        rows.append([title, *(rate(flags[method, height]) for height in HEIGHTS_MM), against, error, paper])
    header = ["Variant", "Nominal", "+2 cm", "-2 cm", "Against CTP", "Force error [N]", "Paper: nominal, moved"]
    return Table("Figure 7 and table II: wiping without cameras", header, rows)
