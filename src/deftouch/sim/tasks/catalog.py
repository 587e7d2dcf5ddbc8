"""Tasks by name, by part file or by factory."""

from collections.abc import Callable
from pathlib import Path

from deftouch.core.errors import DeftouchError
from deftouch.core.factories import from_factory, is_factory
from deftouch.data.parts import read_part
from deftouch.sim.tasks.assembly import PARTS, AssemblyTask
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.plug import PlugTask
from deftouch.sim.tasks.turn import TurnTask
from deftouch.sim.tasks.wipe import WipeTask

PROMPTED_TASKS: dict[str, Callable[[], Task]] = {"wipe": WipeTask, "turn": TurnTask, "plug": PlugTask}


def make_task(name_or_part: str | Path, fault: str | None = None) -> Task:
    if name_or_part in PARTS:
        return AssemblyTask(str(name_or_part), fault=fault)
    if name_or_part in PROMPTED_TASKS:
        if fault is not None:
            raise DeftouchError(f"Faults are for assembly tasks, and {name_or_part} is not one.")
        return PROMPTED_TASKS[str(name_or_part)]()
    if is_factory(name_or_part):
        if fault is not None:
            raise DeftouchError("A task of your own gets its faults from its factory.")
        return from_factory(str(name_or_part), Task)
    path = Path(name_or_part)
    if path.suffix.lower() != ".toml":
        raise DeftouchError(
            f"Unknown task {str(path)!r}. Give one of {', '.join(PARTS | PROMPTED_TASKS)}, "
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
