"""What every speed benchmark shares: its results, its stopwatches and its tables."""

import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
TIMES = ("s", "ms")


@dataclass(frozen=True)
class Row:
    name: str
    ours: float
    baseline: float
    unit: str
    """A time, or a rate."""
    target: float
    against: str

    def fields(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.baseline / self.ours if self.unit in TIMES else self.ours / self.baseline}


@dataclass(frozen=True)
class Report:
    """A figure that has no baseline."""

    name: str
    value: float
    unit: str
    at_most: float | None = None

    def fields(self) -> dict[str, Any]:
        return asdict(self)


class Cost(NamedTuple):
    seconds: float
    memory_gb: float


def run_group(group: str, quick: bool) -> list[tuple[str, dict[str, Any]]]:
    found = []
    with redirect_stdout(sys.stderr):
        for result in import_module(f"benchmarks.{group}").measure(quick):
            print(result, flush=True)
            found.append(("rows" if isinstance(result, Row) else "reports", result.fields()))
    return found


def timed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def medians(*jobs: Callable[[], object], rounds: int, repeats: int = 1) -> list[float]:
    """Each job's median time. They take turns, so that a machine's slow spell falls on all, and each first warms up."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            own += [timed(job) for _ in range(repeats + (repeats > 1 or not own))][repeats > 1 or not own :]
    return list(map(statistics.median, times))


def process_cost(*words: str | Path) -> Cost:
    """Of a new Python process. Its peak memory counts as at least this one's, so call it from a small one."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{words} failed:\n{errors.decode()[-2000:]}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)


def machine(gpu: str = "no GPU used") -> str:
    processor = re.search(r"model name\s*: (.*)", about := Path("/proc/cpuinfo").read_text())
    name = f"{processor[1] if processor else platform.machine()} {'with' if 'bf16' in about else 'without'} bf16"
    return f"{os.cpu_count()} cores of an {name}, {gpu}, {platform.system()}, Python {platform.python_version()}"


def table(header: str, lines: list[str]) -> str:
    return "\n".join(f"| {line} |" for line in (header, re.sub(r"[^|]+", " --- ", header).strip(), *lines))


def row_table(rows: list[dict[str, Any]]) -> str:
    return table(
        "Work | Baseline | Ours | The baseline's | Ratio | Target",
        [
            f"{row['name']} | {row['against']} | {_number(row['ours'])} {row['unit']} | {_number(row['baseline'])} | "
            f"{_number(row['ratio'])} | {row['target']:g}{', missed' * bool(row['ratio'] < row['target'])}"
            for row in rows
        ],
    )


def report_table(reports: list[dict[str, Any]]) -> str:
    def limit(one: dict[str, Any]) -> str:
        return "" if one["at_most"] is None else f"{one['at_most']:g}{', missed' * bool(one['value'] > one['at_most'])}"

    lines = [f"{one['name']} | {_number(one['value'])} {one['unit']} | {limit(one)}" for one in reports]
    return table("Figure | Measured | At most", lines)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 2}f}"
