"""Tasks by name or by part file."""

from collections.abc import Callable
from pathlib import Path

from deftouch.core.errors import DeftouchError
from deftouch.data.parts import read_part
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.insert import InsertTask
from deftouch.sim.tasks.wipe import WipeTask

TASKS: dict[str, Callable[[], Task]] = {"peg": InsertTask, "wipe": WipeTask}


def make_task(name_or_part: str | Path) -> Task:
    if name_or_part in TASKS:
        return TASKS[str(name_or_part)]()
    path = Path(name_or_part)
    if path.suffix.lower() != ".toml":
        raise DeftouchError(
            f"Unknown task {str(path)!r}. Give one of {', '.join(TASKS)}, or a part file ending in .toml."
        )
    return InsertTask(path.stem, read_part(path))
