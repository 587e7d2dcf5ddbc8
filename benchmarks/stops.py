"""Times each kind of stop in real time, through the commands, with default timeouts. Run it on an idle machine.

python benchmarks/stops.py [CONTAINING]
"""

import json
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
from figures import ROOT, keep
from websockets.sync.client import connect

import deftouch

sys.path.insert(0, str(ROOT / "tests/robots"))
from processes import command, has_ended, servo_of, wait_until
from stand_ins import COMMON, PAYLOAD

REPEATS, ACTION_TIMEOUT, RELIEVED = 3, 0.2, 2.0
RUN = ("--robot", "robot.toml", "--task", "peg", "--out", "logs")
DEVICE_FAULTS = (
    "over_force",
    "sensor_frozen",
    "sensor_silent",
    "sensor_saturated",
    "pose_jump",
    "arm_fault",
    "ik_failed",
)


def run(policy: str, folder: Path, interfere: Callable[..., object] | None = None) -> float:
    """Returns when the fault began."""
    with command(folder, "run", policy, *RUN) as process:
        began = float(wait_until(lambda: (folder / "cue").exists() and (folder / "cue").read_text()))
        servo = servo_of(process) if interfere else 0
        if interfere is not None:
            began = time.time()
            interfere(process)
        process.wait()
        wait_until(lambda: has_ended(servo))
    return began


def device(fault: str, folder: Path) -> float:
    tables = f'{COMMON}[force]\ndriver = "arm"\nrange_n = 150\n{PAYLOAD}'
    (folder / "robot.toml").write_text(f'driver = "actors:FaultyArm"\nfault = "{fault}"\n{tables}')
    return run("actors:Press", folder)


def server(number: int, folder: Path) -> float:
    with command(folder, "serve", "actors:pressing", "--port", "0", "--json") as served:
        return run(json.loads(served.stdout.readline())["address"], folder, lambda _: served.send_signal(number))


def closed_page(folder: Path) -> float:
    with command(
        folder, "record", "--robot", "robot.toml", "--task", "plug", "--out", "logs", "--port", "0"
    ) as process:
        address = next(line.split()[1] for line in process.stderr if line.startswith("Open "))
        with connect(address.replace("http", "ws"), proxy=None) as socket:
            socket.send(json.dumps({"order": "start"}))
            while json.loads(socket.recv())["force"] < 10:
                socket.send(json.dumps({"hold": True, "twist": [0, 0, -1, 0, 0, 0]}))
            began = time.time()
        wait_until((folder / "logs/000000/episode.json").exists)
    return began


FAULTS = {
    "NaN action": partial(run, "actors:wild"),
    **{name.replace("_", " ").capitalize().replace("Ik", "IK"): partial(device, name) for name in DEVICE_FAULTS},
    "Policy raises": partial(run, "actors:dying"),
    "Policy hangs": partial(run, "actors:hanging"),
    "Server killed": partial(server, signal.SIGKILL),
    "Server hangs": partial(server, signal.SIGSTOP),
    "Page closed": closed_page,
    "Ctrl-C": partial(run, "actors:pressing", interfere=lambda process: process.send_signal(signal.SIGINT)),
    "`kill -9`": partial(run, "actors:pressing", interfere=lambda process: process.kill()),
}


def measure(provoke: Callable[[Path], float]) -> dict:
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "robot.toml").write_text('driver = "sim"')
        began, episode = provoke(Path(name)), deftouch.read(Path(name) / "logs")
    stop, wrench = episode.labels["stop"], episode.streams["wrench"]
    began -= datetime.fromisoformat(episode.labels["started"]).timestamp()
    if stop["cause"] == "policy_silent":
        began = episode.streams["command"].time[-1] + ACTION_TIMEOUT
    loaded = wrench.time[np.linalg.norm(wrench.values[:, :3], axis=1) > RELIEVED][-1]
    return {
        "cause": stop["cause"],
        "stop_s": stop["time_s"] - began,
        "relief_s": loaded - stop["time_s"] if loaded < wrench.time[-1] else None,
    }


if __name__ == "__main__":
    for name, provoke in FAULTS.items():
        if not all(word in name for word in sys.argv[1:]):
            continue
        print(row := {"command": name, "repeats": [measure(provoke) for _ in range(REPEATS)]}, flush=True)
        keep("robot_stops", row)
