"""Policies and tasks from outside the package, named as `module:factory`."""

import inspect
import re
from importlib import import_module
from typing import Any

from deftouch.core.errors import DeftouchError


def is_factory(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"[\w.]+:[^\W\d]\w*", name) is not None


def from_factory(address: str, protocol: type) -> Any:
    """What the factory returns, which must have all of `protocol`'s members."""
    module, name = address.split(":")
    try:
        factory = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise DeftouchError(f"Cannot find {address}: {error}. Is its folder on PYTHONPATH?") from error
    try:
        inspect.signature(factory).bind()
    except TypeError as error:
        raise DeftouchError(f"{address} must be callable without arguments: {error}.") from error
    made, members = factory(), [*inspect.get_annotations(protocol), *vars(protocol)]
    if missing := [member for member in members if not member.startswith("_") and not hasattr(made, member)]:
        raise DeftouchError(
            f"{address} returned {type(made).__name__}, which lacks a {protocol.__name__.lower()}'s "
            f"{' and '.join(missing)}."
        )
    return made
