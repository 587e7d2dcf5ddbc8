"""Measures the figures of successes and of training, keeps them in results/, and rewrites the docs' tables.

python benchmarks/figures.py measure GROUP DIR DATA   runs a group's commands in DIR; DATA holds the public files
python benchmarks/figures.py adapter DIR              trains the shared adapter from the shipped policies
python benchmarks/figures.py tables
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from tables import PAGES, page_with_tables
from timing import ROOT, machine

from deftouch.core.machine import digest
from deftouch.policy.bundle import SHIPPED, WEIGHTS_FILE
from deftouch.sim.tasks.assembly import FAULTS, PARTS
from deftouch.sim.tasks.catalog import PROMPTED_TASKS
from deftouch.workflows.studies.bench import SEED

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
    path, row = ROOT / f"results/{group}.json", row | {"shipped": shipped_digest()}
    rows = {one["command"]: one for one in (*(json.loads(path.read_text())["rows"] if path.exists() else ()), row)}
    ordered = [rows[command] for command in map(seeded, GROUPS.get(group, rows)) if command in rows]
    path.write_text(json.dumps({"machine": machine(), "rows": ordered}, indent=1) + "\n")


def shipped_digest() -> str:
    """Ties a figure to the policies that were shipped when it was measured."""
    return digest(sorted(SHIPPED.glob(f"*/{WEIGHTS_FILE}")))[:12]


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
