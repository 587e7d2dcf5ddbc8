"""Teach a robot arm to work by feel.

Example:
    policy = deftouch.load("wipe").prompted(deftouch.read("my_demo.csv"))
    result = deftouch.evaluate(policy, task="wipe", episodes=12)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import wrapt

if TYPE_CHECKING:
    from deftouch.core.episode import Episode, Stream
    from deftouch.core.errors import DeftouchError
    from deftouch.core.pose import Pose
    from deftouch.core.signals import Action, Observation
    from deftouch.data.read import read, read_all
    from deftouch.workflows.backbone import backbone
    from deftouch.workflows.calibrate import calibrate
    from deftouch.workflows.check import check
    from deftouch.workflows.check_robot import check_robot
    from deftouch.workflows.collect import collect
    from deftouch.workflows.compare import compare
    from deftouch.workflows.connect import connect
    from deftouch.workflows.convert import convert
    from deftouch.workflows.demo import demo
    from deftouch.workflows.evaluate import evaluate
    from deftouch.workflows.inspect import inspect
    from deftouch.workflows.load import load
    from deftouch.workflows.record import record
    from deftouch.workflows.reproduce import reproduce
    from deftouch.workflows.run import run
    from deftouch.workflows.serve import serve
    from deftouch.workflows.teach import teach
    from deftouch.workflows.train import train_assembly, train_prompt

# Names are imported on first use, so that a command pays only for what it runs. The others are in workflows/NAME.py.
_HOMES = {
    "Action": "core.signals",
    "DeftouchError": "core.errors",
    "Episode": "core.episode",
    "Observation": "core.signals",
    "Pose": "core.pose",
    "Stream": "core.episode",
    "read": "data.read",
    "read_all": "data.read",
    "train_assembly": "workflows.train",
    "train_prompt": "workflows.train",
}
__all__ = [
    "Action", "DeftouchError", "Episode", "Observation", "Pose", "Stream",
    "backbone", "calibrate", "check", "check_robot", "collect", "compare", "connect", "convert", "demo", "evaluate",
    "inspect", "load", "read", "read_all", "record", "reproduce", "run", "serve", "teach", "train_assembly",
    "train_prompt",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'deftouch' has no attribute {name!r}")
    return getattr(import_module("deftouch." + _HOMES.get(name, f"workflows.{name}")), name)


def __dir__() -> list[str]:
    return __all__


@wrapt.when_imported("gymnasium")  # Importing it here would double every command's start-up time.
def _register_environments(gymnasium: Any) -> None:
    for task in ("peg", "gear", "nut", "wipe", "turn", "plug"):
        gymnasium.register(
            f"deftouch/{task.title()}-v0",
            entry_point="deftouch.sim.envs.gym:SingleEnv",
            vector_entry_point="deftouch.sim.envs.gym:VectorEnv",
            kwargs={"task": task},
        )
