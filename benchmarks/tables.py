"""The docs' tables, made from results/. `python benchmarks/figures.py tables` writes them into their pages."""

import json
import re
from pathlib import Path
from typing import Any

from headlines import headlines
from timing import ROOT, report_table, row_table, table

from deftouch.policy.bundle import SHIPPED, Bundle
from deftouch.report.papers.cells import read_results
from deftouch.report.papers.page import PAPERS
from deftouch.sim.tasks.assembly import FAULTS, PARTS
from deftouch.sim.tasks.catalog import PROMPTED_TASKS
from deftouch.workflows.studies.bench import SEED

PAGES = ROOT / "README.md", ROOT / "docs/results.md", ROOT / "docs/performance.md"
ARM_COMPLIANCE = 0.075
"""Of the `arm` rig along z at its home, from its Jacobian and its servos' stiffness [mm/N]."""


def unseeded(row: dict[str, Any]) -> str:
    return row["command"].removesuffix(f" --seed {SEED}")


def tables() -> dict[str, str]:
    kept = {path.stem: json.loads(path.read_text()) for path in ROOT.glob("results/*.json")}
    rows = {group: contents["rows"] for group, contents in kept.items()}

    commanded = [row for own in rows.values() for row in own if "command" in row]

    def start(row: dict[str, Any]) -> str:
        low, high = row["ci95"]
        return f"`{unseeded(row)}` | {row['successes']}/{row['episodes']} | {low:.1%} to {high:.1%}"

    def tallies(named: dict[str, dict[str, int]]) -> str:
        return ", ".join(f"{name} {one['successes']}/{one['episodes']}" for name, one in named.items())

    def prompted_line(row: dict[str, Any]) -> str:
        own = tallies(row.get("force_band", {}))
        if "prompted_way" in row:
            own = f"{tallies({'way': row['prompted_way']})}, {row['angle_error_deg']:.1f}° off"
        cells = [start(row), tallies(row["objects"]), f"{row['force_error_n']:.1f} N", own, counts(row["failures"])]
        return " | ".join(cells)

    def probe_line(name: str, chosen: list[dict[str, Any]]) -> str:
        episodes, successes, verified, wrongly = (
            sum(row[key] for row in chosen) for key in ("episodes", "successes", "verified", "verified_failures")
        )
        return f"{name} | {verified - wrongly}/{successes} | {wrongly}/{episodes - successes}"

    def scores(name: str, r2: dict[str, float]) -> str:
        return " | ".join([name, *(f"{value:.2f}" for value in r2.values())])

    own_r2 = {name: Bundle.open(SHIPPED / name).contract.held_out["context_r2"] for name in PARTS}
    return {
        "headlines": headlines({unseeded(row): row for row in commanded}),
        "profiles": table("Work | Share of its time", [*map(profile_line, rows["profiles"])]),
        "machine": f"Measured on {kept['assembly']['machine']}. Every `eval` has `--seed {SEED}`.",
        "assembly": table(
            "Command | Successes | 95% interval | Median peak force | Median time | Deepest overlap | Failures",
            [
                f"{start(row)} | {row['median_peak_force_n']:.1f} N | {row['median_time_s']:.1f} s | "
                f"{row['max_penetration_mm']:.3f} mm | {counts(row['failures'])}"
                for row in rows["assembly"]
            ],
        ),
        "probe": table(
            "Trials | Successes verified | Failures verified",
            [
                *(probe_line(f"`{n}`, above", [row for row in rows["assembly"] if row["policy"] == n]) for n in PARTS),
                *(probe_line(f"`--fault {f}`", [row for row in rows["spoiled"] if row["fault"] == f]) for f in FAULTS),
            ],
        ),
        "own": table(
            "Part | Wall time | `fine` | `arm` | Failures on `fine` | Failures on `arm`",
            [
                f"`{row['command'].split()[2]}` | {row['wall_s']:.0f} s | "
                + " | ".join(f"{one['successes']}/{one['episodes']}" for one in results)
                + "".join(f" | {counts(one['failures'])}" for one in results)
                for row in rows["own"]
                for results in [[row["held_out"]["fine"], row["held_out"]["arm"]]]
            ],
        ),
        "context": table(
            " | ".join(["Adapter", *own_r2["peg"]]),
            [
                *(scores(f"`{name}`'s own", r2) for name, r2 in own_r2.items()),
                *(scores(f"Shared, on `{name}`", r2) for name, r2 in rows["adapter"][0]["context_r2"].items()),
            ],
        ),
        **{
            name: table(
                "Command | Successes | 95% interval | By object | Force error | Band, or way and angle | Failures",
                [prompted_line(row) for row in rows[group] if "ablate" in row and bool(row["ablate"]) == ablated],
            )
            for name, group, ablated in (
                ("prompted", "prompted", False),
                ("ablations", "prompted", True),
                ("logs", "logs", False),
            )
        },
        "locator": table(
            "Policy | Median miss | Worst miss",
            [
                f"`{name}` | {miss['median']:.2f} mm | {miss['worst']:.2f} mm"
                for name in PROMPTED_TASKS
                for miss in [Bundle.open(SHIPPED / name).contract.held_out["locator_miss_mm"]]
            ],
        ),
        "wipe": table(
            "Command | Successes | 95% interval | Prompted | Executed | Within tolerance | Error along the stroke",
            [
                f"{start(row)} | {row['prompt_force_n']:.1f} N | {row['executed_force_n']:.1f} N | "
                f"{row['within_tolerance']}/{row['episodes']} | {row['force_mae_n']:.1f} N, "
                f"{row['force_mae_n'] / row['prompt_force_n']:.1%}"
                for row in rows["wipe"]
            ],
        ),
        **{
            name: table(
                "Command | Cores | Wall time | Peak memory",
                [
                    f"`{row['command']}` | {row.get('cores', 2)} | {row['wall_s']:.0f} s | {row['memory_gb']:.1f} GB"
                    for row in chosen
                    if "ablate" not in row
                ],
            )
            for name, chosen in (
                ("time", rows["training"] + rows["demo"]),
                ("logs_time", rows["logs"]),
                ("from_nothing_time", rows["from_nothing"]),
            )
        },
        "robots": table(
            "Trials | Successes | 95% interval | Verified | Median peak force | Median time | Force error | Failures",
            [
                robot_line(row)
                for group in ("drivers", "horizontal", "cycles", "slow")
                for row in rows[f"robot_{group}"]
            ],
        ),
        "drift": "The cycles take {minutes:.0f} simulated minutes, and the sensor drifts {drift_n:.0f} N.".format(
            **rows["robot_cycles"][0]
        ),
        "stops": table(
            "Fault | Logged cause | Until the stop | Then until under 2 N", [*map(stop_line, rows["robot_stops"])]
        ),
        "calibration": table(
            "Latency | Friction | Compliance | Sensor noise | Force error, usual and calibrated",
            [*map(fit_line, rows["robot_calibration"])],
        ),
        **{
            f"{paper}_{name}": table(" | ".join(one.header), [" | ".join(map(str, row)) for row in one.rows])
            for paper, (_, tables_of) in PAPERS.items()
            for name, one in tables_of(read_results(ROOT / "results" / paper)).items()
        },
        "speed_machine": f"Measured on {kept['speed']['machine']}.",
        "speed": row_table(rows["speed"]),
        "reports": report_table(kept["speed"]["reports"]),
        "from_nothing": table(
            "Command | Successes | 95% interval | Force | Failures",
            [
                f"{start(row)} | {force_of(row)} | {counts(row['failures'])}"
                for row in rows["from_nothing"]
                if "ablate" in row
            ],
        ),
    }


def profile_line(row: dict[str, Any]) -> str:
    return f"{row['work']} | {', '.join(f'{part} {share:.0%}' for part, share in row['shares'].items())}"


def force_of(row: dict[str, Any]) -> str:
    if "prompt_force_n" in row:
        return f"{row['executed_force_n']:.1f} N for a prompted {row['prompt_force_n']:.1f} N"
    return f"Median peak {row['median_peak_force_n']:.1f} N"


def robot_line(row: dict[str, Any]) -> str:
    low, high = row["ci95"]
    wrongly = f", and {row['verified_failures']} wrongly" * bool(row["verified_failures"])
    error = f"{row['force_mae_n']:.1f} N" if row["force_mae_n"] else ""
    return (
        f"{row['command']} | {row['successes']}/{row['episodes']} | {low:.1%} to {high:.1%} | "
        f"{row['verified']}{wrongly} | {row['median_peak_force_n']:.1f} N | {row['median_time_s']:.1f} s | "
        f"{error} | {counts(row['failures'])}"
    )


def stop_line(row: dict[str, Any]) -> str:
    causes, stops, reliefs = ([one[key] for one in row["repeats"]] for key in ("cause", "stop_s", "relief_s"))
    relief = "not shown" if None in reliefs else f"{max(*reliefs, 0) * 1e3:.0f} ms"
    return f"{row['command']} | `{'`, `'.join(sorted(set(causes)))}` | {max(*stops, 0) * 1e3:.0f} ms | {relief}"


def fit_line(row: dict[str, Any]) -> str:
    hidden = row["hidden"] | {"compliance_mm_per_n": ARM_COMPLIANCE / row["hidden"]["rigidity"]}
    units = {"latency_ms": " ms", "friction": "", "compliance_mm_per_n": " mm/N", "sensor_noise_n": " N"}
    errors = "{usual:.1f} N, {calibrated:.1f} N".format(**row["force_error_n"])
    return " | ".join([*(f"{row[key]:g} for {hidden[key]:.3g}{unit}" for key, unit in units.items()), errors])


def counts(named: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in named.items())


def page_with_tables(page: Path) -> str:
    made = tables()
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- /\2 -->)", lambda m: f"{m[1]}{made[m[2]]}\n{m[3]}", page.read_text(), flags=re.S
    )
