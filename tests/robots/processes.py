"""Commands in processes of their own, in real time."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

PATIENT = 'driver = "sim"\n[limits]\naction_timeout_ms = 2000\n'
"""A test machine may be too busy for the usual timeout."""


@contextmanager
def command(folder, *words):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "CUE_FILE": str(folder / "cue")}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "deftouch", *words], cwd=folder, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(found, seconds=60.0):
    deadline = time.monotonic() + seconds
    while not (value := found()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
    return value


def servo_of(process):
    children = (path.read_text().split() for path in Path(f"/proc/{process.pid}/task").glob("*/children"))
    return next(int(pid) for pids in children for pid in pids)


def has_ended(pid):
    with suppress(FileNotFoundError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    return True
