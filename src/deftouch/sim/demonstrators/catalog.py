"""Demonstrators by their task's name. One may stand in its task's own file, and it serves that task's variants too."""

from deftouch.core.discovery import declared
from deftouch.sim import demonstrators, tasks
from deftouch.sim.demonstrators.base import Demonstrator
from deftouch.sim.tasks.catalog import TASKS

_DECLARED = declared("DEMONSTRATORS", demonstrators, tasks)
DEMONSTRATORS: dict[str, type[Demonstrator]] = {
    name: _DECLARED[kind] for name, task in TASKS.items() if (kind := getattr(task, "name", name)) in _DECLARED
}
