"""How long a policy takes to answer, here and through `serve`, and how evenly the servo ticks."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import deftouch
from benchmarks.timing import ROOT, Report, process_cost, timed
from benchmarks.trials import observations, replay, wiping_prompt
from deftouch.core.protocols import Policy
from deftouch.core.signals import Observation

CALLS, TURNS = 2000, 10
PAUSE = 0.002
"""Between calls, so that each finds the server asleep, as it would between periods [s]."""


def measure(quick: bool) -> Iterator[Report]:
    prompt = wiping_prompt()
    for task, cameras in (("peg", False), ("wipe", False), ("wipe", True))[: 2 if quick else None]:
        with _serving(task, cameras) as address:
            policies = [deftouch.load(task), deftouch.load(address)]
            policies = [one.prompted(prompt) if task == "wipe" else one for one in policies]
            policies = [one.with_cameras() if cameras else one for one in policies]
            seen = observations(policies[0], task, cameras=cameras)
            local, served = _slowest_ms(policies, seen, TURNS if quick else CALLS, 0.0)
            woken, served_woken = _slowest_ms(policies, seen, TURNS if quick else CALLS, PAUSE)
        name, period = f"`{task}`{' with cameras' * cameras}", policies[0].contract.control.period * 1e3
        yield Report(f"p99 of a step of {name}", woken, "ms", period)
        yield Report(f"What `serve` adds for {name}", served_woken - woken, "ms", 1)
        yield Report(f"What `serve` adds for {name}, called without a pause", served - local, "ms", 1)
    if not quick:
        yield from _jitter()


@contextmanager
def _serving(task: str, cameras: bool) -> Iterator[str]:
    words = [sys.executable, "-m", "deftouch", "serve", task, "--port", "0", "--json", *["--cameras"] * cameras]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["address"]
        finally:
            server.terminate()


def _slowest_ms(policies: list[Policy], seen: list[Observation], calls: int, pause: float) -> list[float]:
    """The 99th percentile of each. A trial's first step is left out: an arm waits for it, and it carries the prompt."""
    times: list[list[float]] = [[] for _ in policies]
    shown = [replay(policy, seen) for policy in policies]
    for _ in range(TURNS):
        for policy, trial, own in zip(policies, shown, times, strict=True):
            for _ in range(calls // TURNS + 1):
                time.sleep(pause)
                seconds = timed(partial(policy.act, observation := next(trial)))
                own += [seconds] * (observation is not seen[0])
    return [float(np.percentile(own, 99)) * 1e3 for own in times]


def _jitter() -> Iterator[Report]:
    """In real time, on the simulated arm, whose physics runs within each tick."""
    with tempfile.TemporaryDirectory() as folder:
        robot = ROOT / "examples/robots/sim.toml"
        process_cost("-m", "deftouch", "run", "peg", "--robot", robot, "--trials", "3", "--out", Path(folder, "run"))
        gaps = (
            np.concatenate([np.diff(one.streams["goal"].time) for one in deftouch.read_all(Path(folder, "run"))]) * 1e3
        )
    tick = float(np.median(gaps))
    yield Report(
        f"Servo jitter: p99 of the error in a {tick:.0f} ms tick", np.percentile(np.abs(gaps - tick), 99), "ms"
    )
    yield Report(f"The longest of those {len(gaps):,} ticks", gaps.max(), "ms")
