"""Simulated seconds on one core, beside robosuite. `make benchmark` installs it in an environment of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.simulation import STEPS, make, step_times
from benchmarks.timing import ROOT, Report, Row
from deftouch.core.machine import CORES_VARIABLE

PYTHON = Path(os.environ.get("ROBOSUITE_PYTHON", ROOT / ".venv-robosuite/bin/python"))


def measure(quick: bool) -> Iterator[Row | Report]:
    os.environ |= {CORES_VARIABLE: "1", "OMP_NUM_THREADS": "1"}
    count, steps = (4, 8) if quick else (256, STEPS)
    env = make("peg", count)
    rate = count * steps * env.unwrapped.rig.task.control.period / sum(step_times(env, "peg", steps))
    name = "Simulated seconds of `peg` on one core"
    if quick or not PYTHON.exists():
        print(f"robosuite is left out. `make benchmark` installs it as {PYTHON}.", file=sys.stderr)
        yield Report(name, rate, "a second")
        return
    printed = subprocess.run(
        [PYTHON, ROOT / "benchmarks/robosuite_rates.py"], stdout=subprocess.PIPE, check=True
    ).stdout
    rates = json.loads(printed.splitlines()[-1])
    fastest = max(rates, key=rates.get)
    yield Row(name, rate, rates[fastest], "a second", 30, f"robosuite's `{fastest}`: another scene, with whole arms")
