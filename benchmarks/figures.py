"""Measures the figures of successes and of training, keeps them in results/, and rewrites the docs' tables.

python benchmarks/figures.py measure GROUP DIR DATA   runs a group's commands in DIR; DATA holds the public files
python benchmarks/figures.py adapter DIR              trains the shared adapter from the shipped policies
python benchmarks/figures.py tables
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from timing import ROOT, machine, report_table, row_table, table

from deftouch.policy.bundle import SHIPPED, Bundle
from deftouch.report.papers.cells import read_results
from deftouch.report.papers.page import PAPERS
from deftouch.sim.tasks.assembly import FAULTS, PARTS
from deftouch.sim.tasks.catalog import PROMPTED_TASKS

PAGES = ROOT / "docs/results.md", ROOT / "docs/performance.md"
SEED = 2027
ARM_COMPLIANCE = 0.075
"""Of the `arm` rig along z at its home, from its Jacobian and its servos' stiffness [mm/N]."""
TRAINING = (
    *(f"collect {name} --cameras --out {name}-data" for name in PROMPTED_TASKS),
    *(f"train prompt {name}-data --out {name}" for name in PROMPTED_TASKS),
)
ASSEMBLY = (
    *(f"eval {name} --episodes 200{rig}" for name in PARTS for rig in ("", " --rig arm", " --rig arm --latency-ms 50")),
    "eval peg --episodes 200 --noise-mm 5",
    "eval nut --episodes 50 --task nvidia-cad/nut.toml",
    *(
        f"eval spiral_search:SpiralSearch --task peg --episodes 200{option}"
        for option in ("", " --rig arm", " --noise-mm 5")
    ),
)
SPOILED = tuple(
    f"eval {name} --episodes {episodes} --fault {fault} --rig {rig}"
    for name, episodes in (("peg", 50), ("gear", 15), ("nut", 10))
    for fault in FAULTS
    for rig in ("fine", "arm")
)
OWN_PARTS = ("parts/plug", "parts/tee", "parts/tight_peg", "parts/m10", "nvidia-cad/peg")
OWN = tuple(f"train assembly {part}.toml --out {part.replace('/', '-')}" for part in OWN_PARTS)
PROMPTED = tuple(
    f"eval {name} --episodes {options}"
    for name in PROMPTED_TASKS
    for options in (
        "144",
        "144 --cameras",
        "72 --rig arm",
        "72 --rig arm --cameras",
        "72 --wrist-only" + " --in-hand" * (name != "plug"),
        *(f"36 --ablate {ablation}" for ablation in ("zero_force", "shuffle_force", "swap_prompt")),
        *(f"36 --cameras --ablate {ablation}" for ablation in ("blank_images", "shuffle_images")),
    )
)
PROFILES = {
    **{f"even-{force}N": np.full(400, force) for force in (3, 5, 8, 12, 18, 25, 32)},
    **{f"ramp-{first}-{last}N": np.linspace(first, last, 400) for first, last in ((6, 22), (22, 6))},
    **{f"step-{first}-{last}N": np.repeat([first, last], 200) for first, last in ((7, 21), (21, 7), (5, 28))},
}
WIPE = (
    "eval wipe --episodes 144 --height-offset-mm 20",
    "eval wipe --episodes 144 --height-offset-mm -20",
    *(f"eval wipe --prompt {name}.csv" for name in PROFILES),
    *(f"eval wipe --prompt kuleuven-contour-peg/contour/data_demo_{person}_1.dat" for person in "abce"),
)
LOGS = (
    "collect wipe --episodes 400 --out simulated",
    "convert logs --out data",
    "train prompt data --out my-wipe",
    "train prompt few-logs --out tuned --from wipe",
    *(f"eval {name} --episodes {options}" for name in ("my-wipe", "tuned") for options in ("144", "72 --rig arm")),
    *(
        command
        for name in ("turn", "plug")
        for command in (
            f"collect {name} --episodes 400 --out {name}-simulated",
            f"train prompt {name}-logs --out my-{name}",
            f"eval my-{name} --episodes 144",
        )
    ),
)
FROM_NOTHING = (
    *(
        command
        for seed in range(3)
        for command in (
            f"train assembly peg --seed {seed} --out peg-{seed}",
            f"eval peg-{seed} --episodes 200",
            f"eval peg-{seed} --episodes 100 --rig arm",
        )
    ),
    "eval peg-0 --episodes 30 --task nvidia-cad/peg.toml",
    "collect wipe --out wipe-data",
    "train prompt wipe-data --out wipe-0",
    *(f"eval wipe-0 --episodes {options}" for options in ("144", "72 --rig arm", "72 --height-offset-mm -20")),
    *(f"eval wipe-0 --prompt even-{force}N.csv" for force in (3, 12, 32)),
    "eval wipe-0 --prompt kuleuven-contour-peg/contour/data_demo_a_1.dat",
    *(
        command
        for name in ("gear", "nut")
        for command in (
            f"train assembly {name} --out {name}-0",
            *(f"eval {name}-0 --episodes {one}" for one in ("200", "100 --rig arm", "100 --rig arm --latency-ms 50")),
        )
    ),
)
GROUPS = {
    "from_nothing": FROM_NOTHING,
    "logs": LOGS,
    "training": TRAINING,
    "assembly": ASSEMBLY,
    "spoiled": SPOILED,
    "own": OWN,
    "prompted": PROMPTED,
    "wipe": WIPE,
    "demo": ("demo",),
}


def run(command: str, folder: Path) -> dict[str, Any]:
    """The command's own result, with its wall time and peak memory."""
    start = time.monotonic()
    words = [sys.executable, "-m", "deftouch", *command.split(), "--json"]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(ROOT / "examples"), os.environ.get("PYTHONPATH", "")])
    }
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        result = json.loads(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    if "error" in result:
        raise SystemExit(result["error"])
    cost = {"wall_s": time.monotonic() - start, "memory_gb": usage.ru_maxrss / 2**20}
    return result | {"command": command, "cores": len(os.sched_getaffinity(0))} | cost


def keep(group: str, row: dict[str, Any]) -> None:
    """Replaces the row of the same command, so that a group can be measured in several sittings."""
    path = ROOT / f"results/{group}.json"
    rows = {one["command"]: one for one in (*(json.loads(path.read_text())["rows"] if path.exists() else ()), row)}
    ordered = [rows[command] for command in map(seeded, GROUPS.get(group, rows)) if command in rows]
    path.write_text(json.dumps({"machine": machine(), "rows": ordered}, indent=1) + "\n")


def seeded(command: str) -> str:
    return f"{command} --seed {SEED}" if command.startswith("eval") else command


def measure(group: str, folder: Path, data: Path, containing: str = "") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for source in (*data.iterdir(), ROOT / "examples/parts"):
        if not (folder / source.name).exists():
            (folder / source.name).symlink_to(source.resolve())
    for name, profile in PROFILES.items():
        rows = "".join(f"{step / 100},0,0,{force}\n" for step, force in enumerate(profile))
        (folder / f"{name}.csv").write_text("t,fx,fy,fz\n" + rows)
    for command in GROUPS[group]:
        if containing in command:
            keep(group, condense(run(seeded(command), folder)))
            if command.endswith("simulated"):
                write_logs(folder, command.split()[-1])


def write_logs(folder: Path, dataset: str) -> None:
    logs = dataset.replace("simulated", "logs")
    subprocess.run([sys.executable, ROOT / "examples/write_logs.py", dataset, logs], cwd=folder, check=True)
    shutil.copytree(folder / logs, folder / f"few-{logs}", ignore=lambda _, names: sorted(names)[30:])


def train_adapter(folder: Path) -> None:
    from deftouch.learn.corma.shared import train_shared_adapter

    start = time.monotonic()
    scores = train_shared_adapter([SHIPPED / name for name in PARTS], folder, lambda *_: None)
    keep("adapter", {"command": "adapter", "wall_s": time.monotonic() - start, "context_r2": scores})


def condense(row: dict[str, Any]) -> dict[str, Any]:
    if "trials" not in row:
        return {key: row[key] for key in ("command", "cores", "wall_s", "memory_gb", "held_out") if key in row}
    trials = row.pop("trials")
    del row["notes"]
    if "force_mae_n" in row:
        prompted, executed = np.array([[trial["prompt_force_n"], trial["executed_force_n"]] for trial in trials]).T
        row["within_tolerance"] = int((np.abs(executed - prompted) <= np.maximum(0.1 * prompted, 0.5)).sum())
    return row


def tables() -> dict[str, str]:
    kept = {path.stem: json.loads(path.read_text()) for path in ROOT.glob("results/*.json")}
    rows = {group: contents["rows"] for group, contents in kept.items()}

    def start(row: dict[str, Any]) -> str:
        low, high = row["ci95"]
        command = row["command"].removesuffix(f" --seed {SEED}")
        return f"`{command}` | {row['successes']}/{row['episodes']} | {low:.1%} to {high:.1%}"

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


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["measure", group, folder, data, *containing] if group in GROUPS:
            measure(group, Path(folder), Path(data), *containing)
        case ["adapter", folder]:
            train_adapter(Path(folder))
        case ["tables"]:
            for page in PAGES:
                page.write_text(page_with_tables(page))
        case _:
            raise SystemExit(__doc__)
