"""Tasks by name, by part file or by factory."""

from collections.abc import Callable
from pathlib import Path

from deftouch.core.discovery import declared
from deftouch.core.errors import DeftouchError
from deftouch.core.factories import from_factory, is_factory
from deftouch.data.parts import read_part
from deftouch.sim import tasks
from deftouch.sim.tasks.assembly import PARTS, AssemblyTask
from deftouch.sim.tasks.base import Task

TASKS: dict[str, Callable[[], Task]] = declared("TASKS", tasks)
PROMPTED_TASKS = ("wipe", "turn", "plug")
"""The kinds of prompt that can be read. A task follows the kind that its `name` gives."""


def make_task(name_or_part: str | Path, fault: str | None = None) -> Task:
    if name_or_part in PARTS:
        return AssemblyTask(str(name_or_part), fault=fault)
    if name_or_part in TASKS or is_factory(name_or_part):
        if fault is not None and name_or_part in PROMPTED_TASKS:
            raise DeftouchError(f"Faults are for assembly tasks, and {name_or_part} is not one.")
        if fault is not None:
            raise DeftouchError("A task of your own gets its faults from its factory.")
        name = str(name_or_part)
        return TASKS[name]() if name in TASKS else from_factory(name, Task)
    path = Path(name_or_part)
    if path.suffix.lower() != ".toml":
        raise DeftouchError(
            f"Unknown task {str(path)!r}. Give one of {', '.join(PARTS | TASKS)}, "
            "a part file ending in .toml, or module:factory."
        )
    return AssemblyTask(path.stem, read_part(path), fault)


def make_assembly_task(name_or_part: str | Path) -> AssemblyTask:
    task = make_task(name_or_part)
    if not isinstance(task, AssemblyTask):
        raise DeftouchError(
            f"{name_or_part} is not an assembly task. Use `deftouch collect` and `deftouch train prompt` for it."
        )
    return task
