"""Measures the figures in docs/results.md, keeps them in results/, and rewrites that page's tables.

python benchmarks/figures.py train DIR       trains both policies in DIR, timing each command
python benchmarks/figures.py evaluate DATA   judges the shipped policies; DATA holds the public recordings and meshes
python benchmarks/figures.py tables
"""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.policy.bundle import SHIPPED, Bundle

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/results.md"
SEED = 2027
TRAINING = ("train assembly peg --out peg", "collect wipe --out wipe-data", "train prompt wipe-data --out wipe")
PEG = (
    "eval peg --episodes 400",
    "eval peg --episodes 400 --rig arm",
    "eval peg --episodes 400 --rig arm --latency-ms 50",
    "eval peg --episodes 400 --noise-mm 5",
    "eval peg --episodes 100 --task nvidia-cad/peg.toml",
    "eval spiral_search:SpiralSearch --task peg --episodes 400",
    "eval spiral_search:SpiralSearch --task peg --episodes 400 --rig arm",
    "eval spiral_search:SpiralSearch --task peg --episodes 400 --noise-mm 5",
)
WIPE = (
    "eval wipe --episodes 144",
    "eval wipe --episodes 144 --rig arm",
    "eval wipe --episodes 144 --height-offset-mm 20",
    "eval wipe --episodes 144 --height-offset-mm -20",
    *(f"eval wipe --prompt even-{force}N.csv" for force in (3, 5, 8, 12, 18, 25, 32)),
    *(f"eval wipe --prompt kuleuven-contour-peg/contour/data_demo_{person}_1.dat" for person in "abce"),
)


def run(command: str, folder: Path) -> dict[str, Any]:
    """The command's own result, with its wall time and peak memory."""
    start = time.monotonic()
    words = [sys.executable, "-m", "deftouch", *command.split(), "--json"]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(ROOT.resolve() / "examples"), os.environ.get("PYTHONPATH", "")])
    }
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        result = json.loads(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    if "error" in result:
        raise SystemExit(result["error"])
    return result | {"command": command, "wall_s": time.monotonic() - start, "memory_gb": usage.ru_maxrss / 2**20}


def keep(name: str, rows: list[dict[str, Any]]) -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    machine = (
        f"{os.cpu_count()} cores of an {processor}, no GPU, {platform.system()}, Python {platform.python_version()}"
    )
    (ROOT / f"results/{name}.json").write_text(json.dumps({"machine": machine, "rows": rows}, indent=1) + "\n")


def train(folder: Path) -> None:
    folder.mkdir(parents=True)
    rows = [run(command, folder) for command in TRAINING]
    keep("training", [{key: row[key] for key in ("command", "wall_s", "memory_gb")} for row in rows])


def evaluate(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for source in data.iterdir():
            (folder / source.name).symlink_to(source.resolve())
        for force in re.findall(r"even-(\d+)N", " ".join(WIPE)):
            rows = "".join(f"{step / 100},0,0,{force}\n" for step in range(400))
            (folder / f"even-{force}N.csv").write_text("t,fx,fy,fz\n" + rows)
        for name, commands in (("peg", PEG), ("wipe", WIPE)):
            keep(name, [condense(run(f"{command} --seed {SEED}", folder)) for command in commands])
        keep(
            "demo",
            [{key: value for key, value in run("demo", folder).items() if key in ("command", "wall_s", "memory_gb")}],
        )


def condense(row: dict[str, Any]) -> dict[str, Any]:
    trials = row.pop("trials")
    del row["notes"]
    if "prompt_force_n" in row:
        prompted, executed = np.array([[trial["prompt_force_n"], trial["executed_force_n"]] for trial in trials]).T
        row["within_tolerance"] = int((np.abs(executed - prompted) <= np.maximum(0.1 * prompted, 0.5)).sum())
    return row


def tables() -> dict[str, str]:
    kept = {path.stem: json.loads(path.read_text()) for path in ROOT.glob("results/*.json")}

    def table(header: str, rows: list[str]) -> str:
        return "\n".join(f"| {line} |" for line in (header, re.sub(r"[^|]+", " --- ", header).strip(), *rows))

    def start(row: dict[str, Any]) -> str:
        low, high = row["ci95"]
        command = row["command"].removesuffix(f" --seed {SEED}")
        return f"`{command}` | {row['successes']}/{row['episodes']} | {low:.1%} to {high:.1%}"

    r2 = Bundle.open(SHIPPED / "peg").contract.held_out["context_r2"]
    return {
        "machine": f"Measured on {kept['peg']['machine']}. Every `eval` has `--seed {SEED}`.",
        "peg": table(
            "Command | Successes | 95% interval | Median peak force | Median time | Deepest overlap | Failures",
            [
                f"{start(row)} | {row['median_peak_force_n']:.1f} N | {row['median_time_s']:.1f} s | "
                f"{row['max_penetration_mm']:.3f} mm | {', '.join(f'{n} {c}' for c, n in row['failures'].items())}"
                for row in kept["peg"]["rows"]
            ],
        ),
        "context": table(" | ".join(r2), [" | ".join(f"{value:.2f}" for value in r2.values())]),
        "wipe": table(
            "Command | Successes | 95% interval | Prompted | Executed | Within tolerance | Error along the stroke",
            [
                f"{start(row)} | {row['prompt_force_n']:.1f} N | {row['executed_force_n']:.1f} N | "
                f"{row['within_tolerance']}/{row['episodes']} | {row['force_mae_n']:.1f} N"
                for row in kept["wipe"]["rows"]
            ],
        ),
        "time": table(
            "Command | Wall time | Peak memory",
            [
                f"`{row['command']}` | {row['wall_s']:.0f} s | {row['memory_gb']:.1f} GB"
                for row in (
                    *kept["training"]["rows"],
                    *kept["demo"]["rows"],
                    *kept["peg"]["rows"][:5],
                    *kept["wipe"]["rows"][:2],
                )
            ],
        ),
    }


def page_with_tables() -> str:
    made = tables()
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- /\2 -->)", lambda m: f"{m[1]}{made[m[2]]}\n{m[3]}", PAGE.read_text(), flags=re.S
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["train", folder]:
            train(Path(folder))
        case ["evaluate", data]:
            evaluate(Path(data))
        case ["tables"]:
            PAGE.write_text(page_with_tables())
        case _:
            raise SystemExit(__doc__)
