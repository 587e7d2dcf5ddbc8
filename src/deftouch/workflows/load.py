"""Find a policy by its name, its path, its address or its factory."""

import inspect
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, require_choice
from deftouch.core.protocols import Policy
from deftouch.policy.assembly import AssemblyPolicy
from deftouch.policy.base import BundlePolicy
from deftouch.policy.bundle import CONTRACT_FILE, SHIPPED, Bundle, shipped_names
from deftouch.policy.prompted import PromptedPolicy

METHODS: dict[str, Callable[[Bundle], BundlePolicy]] = {"corma": AssemblyPolicy, "ctp": PromptedPolicy}


def load(policy: str | Path) -> Any:
    """A shipped policy by its task's name, a bundle by its path, a ws:// server, or what `module:factory` returns.

    A name always means the shipped policy. Write `./peg` for a folder of that name.
    """
    if isinstance(policy, str) and re.match(r"wss?://", policy):
        from deftouch.policy.remote import connect_policy

        return connect_policy(policy)
    if isinstance(policy, str) and re.fullmatch(r"[\w.]+:[^\W\d]\w*", policy):
        return _from_factory(policy)
    folder = SHIPPED / policy if policy in shipped_names() else Path(policy)
    if not (folder / CONTRACT_FILE).exists():
        if (folder / "training").exists():
            raise DeftouchError(f"The training in {folder} has not finished. Run its command again to resume it.")
        raise DeftouchError(
            f"No policy {str(policy)!r}. Give one of {', '.join(shipped_names())}, a folder that `deftouch train` "
            "wrote, a ws:// address, or module:factory."
        )
    bundle = Bundle.open(folder)
    require_choice("method", bundle.contract.method, METHODS)
    return METHODS[bundle.contract.method](bundle)


def as_policy(policy: Policy | str | Path) -> Any:
    return load(policy) if isinstance(policy, str | Path) else policy


def _from_factory(address: str) -> Any:
    module, name = address.split(":")
    try:
        factory = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise DeftouchError(f"Cannot find {address}: {error}. Is its folder on PYTHONPATH?") from error
    try:
        inspect.signature(factory).bind()
    except TypeError as error:
        raise DeftouchError(f"{address} must be callable without arguments: {error}.") from error
    made = factory()
    if not isinstance(made, Policy):
        raise DeftouchError(f"{address} returned {type(made).__name__}, which lacks a policy's reset and act.")
    return made
