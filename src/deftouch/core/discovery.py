"""Tasks, log formats and drivers name themselves, so that a new one is one new file. docs/extending.md shows how."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any

from deftouch.core.errors import DeftouchError


def declared(table: str, *packages: ModuleType) -> dict[str, Any]:
    """The dictionaries called `table` in these packages' modules, as one. Every module is imported."""
    found, homes = dict[str, Any](), dict[str, str]()
    for package in packages:
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            for name, entry in getattr(import_module(module.name), table, {}).items():
                if found.setdefault(name, entry) is not entry:
                    raise DeftouchError(f"{homes[name]} and {module.name} both have {name!r} in {table}. Rename one.")
                homes[name] = module.name
    return dict(sorted(found.items()))
