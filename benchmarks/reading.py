"""Reading long logs, beside pandas merely parsing them. Each time is a new process's, imports included."""

import compileall
import tempfile
from collections.abc import Iterator
from multiprocessing import Process
from pathlib import Path
from statistics import median_low

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import ROOT, Cost, Report, Row, process_cost

HOUR, REPEATS = 3_600_000, 5
POSE, WRENCH = ["x", "y", "z", "qw", "qx", "qy", "qz"], ["fx", "fy", "fz", "tx", "ty", "tz"]
LOGS = {
    "six minutes of pose and wrench": (HOUR // 10, POSE + WRENCH, 6, "s"),
    "an hour of pose and wrench": (HOUR, POSE + WRENCH, 6, "s"),
    "an hour of wrench, 3 decimals": (HOUR, WRENCH, 3, "s"),
    "an hour of wrench with dates": (HOUR, WRENCH, 3, "dates"),
}
PANDAS = "import pandas, sys; pandas.read_csv(sys.argv[1], {})"
READ = "-c", "import deftouch, sys; deftouch.read(sys.argv[1])"


def measure(quick: bool) -> Iterator[Row | Report]:
    compileall.compile_dir(ROOT / "src", quiet=1)  # As installing does, and has done for pandas.
    inspections = []
    for title, (rows, *layout) in list(LOGS.items())[: 2 if quick else None]:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log.csv")
            # In a process of its own, since a child starts with its parent's peak memory.
            (writer := Process(target=write_log, args=(log, rows // 1000 if quick else rows, *layout))).start()
            writer.join()
            calls = ["parse_dates=['t']" if "dates" in layout else "", "engine='pyarrow'"]
            commands = [(*READ, log), ("-m", "deftouch", "inspect", log, "--out", Path(folder, "page"))]
            commands += [("-c", PANDAS.format(call), log) for call in dict.fromkeys(["", *calls])]
            read, inspect, *others = _typical(commands, 1 if quick else REPEATS)
        pandas, (best, call) = others[0], min(zip(others[-2:], calls, strict=True))
        yield Row(f"Reading {title}", read.seconds, best.seconds, "s", 1, f"`pandas.read_csv({call})`")
        if rows == HOUR:
            yield Report(f"`inspect --out` of {title}", inspect.seconds / pandas.seconds, "times plain `read_csv`", 2)
        inspections.append(inspect)
    yield Report("Peak memory of `inspect` on an hour", max(one.memory_gb for one in inspections), "GB", 2)
    yield Report("Ten times the log's length", inspections[1].seconds / inspections[0].seconds, "times the time", 11)


def _typical(commands: list[tuple[str | Path, ...]], repeats: int) -> list[Cost]:
    rounds = [[process_cost(*words) for words in commands] for _ in range(repeats)]
    return list(map(median_low, zip(*rounds, strict=True)))


def write_log(path: Path, rows: int, names: list[str], decimals: int, clock: str) -> None:
    rng, seconds = np.random.default_rng(0), np.arange(rows) / 1000
    columns = {name: rng.normal(0, 0.1, rows) for name in WRENCH}
    columns["fz"] += 20 * np.sin(seconds / 3 + np.pi).clip(0) + 30 * (rng.random(rows) < 1e-4)
    columns |= {name: 0.1 * np.sin(seconds / period) for name, period in zip(POSE[:6], range(2, 8), strict=True)}
    columns["qz"] = np.sqrt(1 - sum(columns[name] ** 2 for name in POSE[3:6]))
    stamps = seconds if clock == "s" else (1_700_000_000_000 + np.arange(rows)).astype("datetime64[ms]")
    pyarrow.csv.write_csv(pa.table({"t": stamps} | {name: columns[name].round(decimals) for name in names}), path)
