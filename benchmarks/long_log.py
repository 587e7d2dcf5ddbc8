"""Times `deftouch inspect --out` on an hour at 1 kHz, beside pandas merely parsing the same file.

python benchmarks/long_log.py DIR
"""

import compileall
import os
import subprocess
import sys
import time
from multiprocessing import Process
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from figures import ROOT, keep

ROWS, REPEATS = 3_600_000, 5
POSE, WRENCH = ["x", "y", "z", "qw", "qx", "qy", "qz"], ["fx", "fy", "fz", "tx", "ty", "tz"]
LOGS = {
    "Time and wrench, 3 decimals": (WRENCH, 3, "s"),
    "The same, in Unix milliseconds": (WRENCH, 3, "ms"),
    "The same, with dates, which pandas leaves as text": (WRENCH, 3, "dates"),
    "Time, pose and wrench, 6 decimals": (POSE + WRENCH, 6, "s"),
    "Time, pose and wrench, 15 decimals": (POSE + WRENCH, 15, "s"),
}


def write_log(path: Path, names: list[str], decimals: int, clock: str) -> None:
    rng, seconds = np.random.default_rng(0), np.arange(ROWS) / 1000
    columns = {name: rng.normal(0, 0.1, ROWS) for name in WRENCH}
    columns["fz"] += 20 * np.sin(seconds / 3 + np.pi).clip(0) + 30 * (rng.random(ROWS) < 1e-4)
    columns |= {name: 0.1 * np.sin(seconds / period) for name, period in zip(POSE[:6], range(2, 8), strict=True)}
    columns["qz"] = np.sqrt(1 - sum(columns[name] ** 2 for name in POSE[3:6]))
    unix_ms = 1_700_000_000_000 + np.arange(ROWS)
    stamps = {"s": seconds, "ms": unix_ms, "dates": unix_ms.astype("datetime64[ms]")}[clock]
    pyarrow.csv.write_csv(pa.table({"t": stamps} | {name: columns[name].round(decimals) for name in names}), path)


def best_of(*words: str | Path) -> tuple[float, float]:
    """The least wall time of a new process [s], and its peak memory [GB]."""
    runs = []
    for _ in range(REPEATS):
        start = time.monotonic()
        process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{words} failed")
        runs.append((time.monotonic() - start, usage.ru_maxrss * 1024 / 1e9))
    return min(runs)


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(ROOT / "src", quiet=1)  # As installing does, and has done for pandas.
    for title, (names, decimals, clock) in LOGS.items():
        if not (log := folder / f"{len(names)}-{decimals}-{clock}.csv").exists():
            # In a process of its own, since a child starts with its parent's peak memory.
            (writer := Process(target=write_log, args=(log, names, decimals, clock))).start()
            writer.join()
        pandas_s, _ = best_of("-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", log)
        ours_s, memory_gb = best_of("-m", "deftouch", "inspect", log, "--out", folder)
        sizes = {"file_mb": log.stat().st_size / 1e6, "page_mb": (folder / "report.html").stat().st_size / 1e6}
        keep(
            "long_log",
            row := {"command": title, "pandas_s": pandas_s, "wall_s": ours_s, "memory_gb": memory_gb} | sizes,
        )
        print(row)
