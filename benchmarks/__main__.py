"""Times deftouch beside its baselines. Run it on an idle machine. docs/performance.md gives the method.

python -m benchmarks [--json] [--only GROUP ...] [--quick] [--keep]
"""

import json as json_text
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, Literal, get_args

import tyro

from benchmarks.timing import ROOT, machine, report_table, row_table, run_group

Group = Literal["simulation", "peer", "networks", "reading", "latency", "commands"]
KEPT = ROOT / "results/speed.json"


def main(
    *, only: tuple[Group, ...] = get_args(Group), quick: bool = False, keep: bool = False, json: bool = False
) -> None:
    """Time deftouch beside its baselines.

    Args:
        only: The groups to run.
        quick: Use tiny inputs, to check that it all runs. The figures mean nothing.
        keep: Replace these groups' figures in results/, from which the docs' tables are made.
        json: Print one JSON object instead of tables.
    """
    if quick and keep:
        raise SystemExit("The figures of a quick run are not worth keeping.")
    found: dict[str, Any] = {"machine": machine(), "rows": [], "reports": []}
    for group in only:
        # A process for each, so that none inherits another's threads or memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            for kind, fields in pool.submit(run_group, group, quick).result():
                found[kind].append(fields | {"group": group})
    if keep:
        _keep(found, only)
    tables = f"{row_table(found['rows'])}\n\n{report_table(found['reports'])}\n\nOn {found['machine']}."
    print(json_text.dumps(found) if json else tables)


def _keep(found: dict[str, Any], groups: tuple[str, ...]) -> None:
    kept = json_text.loads(KEPT.read_text()) if KEPT.exists() else {"rows": [], "reports": []}
    for kind in ("rows", "reports"):
        merged = [one for one in kept[kind] if one["group"] not in groups] + found[kind]
        kept[kind] = sorted(merged, key=lambda one: get_args(Group).index(one["group"]))
    KEPT.write_text(json_text.dumps(kept | {"machine": found["machine"]}, indent=1) + "\n")


if __name__ == "__main__":
    tyro.cli(main, config=(tyro.conf.FlagCreatePairsOff,))
