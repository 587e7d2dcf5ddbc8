"""Measures the robot figures in docs/results.md, on an injected clock, through the tests' stand-ins for the SDKs.

python benchmarks/robots.py drivers|horizontal|slow|cycles|calibration [SEED [CONTAINING]]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from figures import ROOT, SEED, keep

import deftouch
from deftouch.data.store import save_episode
from deftouch.evaluation.protocol import Plan, scripted_references
from deftouch.evaluation.simulated import run_batch
from deftouch.sim.rigs.arm import ArmRig
from deftouch.sim.rigs.xarm7 import Build
from deftouch.sim.scenes import Conditions, draw_scenes
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.wipe import WipeTask

sys.path.insert(0, str(ROOT / "tests/robots"))
from stand_ins import ARMS, connected

PEG_TRIALS, WIPE_TRIALS, HORIZONTAL_TRIALS, SLOW_TRIALS, CYCLES = 50, 24, 100, 20, 500
HIDDEN = ((0, 0.3, 1.0, 1.0), (12, 0.9, 0.6, 2.0), (37, 0.55, 1.0, 1.0), (63, 0.2, 2.0, 0.5), (90, 0.7, 1.0, 3.0))
"""Latency [ms], friction, and the rigidity and sensor noise of the rig, against the usual."""


def trials(arm: str, task: str, count: int, seed: int, **setup: Any) -> dict[str, Any]:
    """All on one connection. After a stop, which counts as a failure, the robot is reset."""
    with tempfile.TemporaryDirectory() as folder, connected(arm, Path(folder), seed=seed, **setup) as (robot, bench):
        prompts: list[Any] = [None]
        if task == "wipe":
            prompts = scripted_references(Plan(WipeTask(), "fine", count, seed, Conditions(), WipeTask.unseen_objects))
        orders = [robot.prepare(task, prompt=prompt) for prompt in prompts]
        unloaded = []
        for trial in range(count):
            if robot.run(orders[trial % len(orders)]).stopped:
                robot.reset()
            unloaded.append(bench.world.wrench[:3])
        summary = robot.result.summary()
    row = {key: summary[key] for key in ("episodes", "successes", "ci95", "median_time_s", "failures")}
    row["median_peak_force_n"] = float(np.median([trial["true_peak_force_n"] for trial in summary["trials"]]))
    agreeing = [trial["success"] for trial in summary["trials"] if trial["verified"]]
    row |= {"verified": sum(agreeing), "verified_failures": len(agreeing) - sum(agreeing)}
    row |= {"force_mae_n": summary.get("force_mae_n"), "minutes": bench.ticks * bench.world.tick / 60}
    return row | {"drift_n": float(np.linalg.norm(unloaded[-1] - unloaded[0]))}


def calibration(seed: int, latency: float, friction: float, rigidity: float, noise: float) -> dict[str, Any]:
    """Ten trials of `eval --rig arm`, whose labels are removed."""

    task = AssemblyTask("peg")
    scenes = draw_scenes(task.draw, [Conditions()] * 10, "evaluation", seed, range(10))
    scenes |= {"friction": np.full(10, friction), "noisiness": np.full(10, noise)}
    rig = ArmRig(task, 10, (latency * 1e-3,) * 2, noisy=True, cameras=False, build=Build(rigidity=rigidity))
    with tempfile.TemporaryDirectory() as folder:
        for index, trial in enumerate(run_batch(rig, deftouch.load("peg"), scenes, record=True)):
            streams = {name: trial.recording.streams[name] for name in ("pose", "wrench", "command")}
            save_episode(
                deftouch.Episode(streams, {"task": "peg", "wrench_frame": "tool"}), Path(folder, "logs", str(index))
            )
        found = deftouch.calibrate(Path(folder, "logs"), "peg", Path(folder, "found.toml"))
    hidden = {"latency_ms": latency, "friction": friction, "rigidity": rigidity, "sensor_noise_n": 0.15 * noise}
    return {"hidden": hidden} | {
        key: found[key] for key in ("latency_ms", "friction", "compliance_mm_per_n", "sensor_noise_n", "force_error_n")
    }


def measure(group: str, seed: int, containing: str = "") -> None:
    jobs = {
        "drivers": {
            f"{task} through {arm}": partial(trials, arm, task, count, seed)
            for task, count in (("peg", PEG_TRIALS), ("wipe", WIPE_TRIALS))
            for arm in ARMS
        },
        "horizontal": {
            "peg through xarm, socket horizontal": partial(trials, "xarm", "peg", HORIZONTAL_TRIALS, seed, tilt_deg=90)
        },
        "slow": {
            "peg through ur, lagging by its 30 ms lookahead": partial(
                trials, "ur", "peg", SLOW_TRIALS, seed, lagging=True
            ),
            **{
                f"{task} through xarm, {delay} ms late": partial(trials, "xarm", task, count, seed, latency_ms=delay)
                for task, count, delay in (("peg", SLOW_TRIALS, 10), ("peg", SLOW_TRIALS, 25), ("wipe", 12, 25))
            },
        },
        "cycles": {f"peg through xarm, {CYCLES} cycles": partial(trials, "xarm", "peg", CYCLES, seed)},
        "calibration": {str(hidden): partial(calibration, seed, *hidden) for hidden in HIDDEN},
    }
    for name, job in jobs[group].items():
        if containing not in name:
            continue
        print(row := {"command": name} | job(), flush=True)
        if seed == SEED:
            keep(f"robot_{group}", row)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [group, *rest] if group in ("drivers", "horizontal", "slow", "cycles", "calibration"):
            measure(group, int(rest[0]) if rest else SEED, *rest[1:])
        case _:
            raise SystemExit(__doc__)
