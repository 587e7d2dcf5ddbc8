"""Run the shipped policies and show them at work."""

from pathlib import Path
from typing import Any

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.progress import Progress, silent
from deftouch.evaluation.demonstrations import demonstrate
from deftouch.report.demo import write_demo
from deftouch.report.page import require_replaceable
from deftouch.sim.demonstrators.behaviours import Behaviour
from deftouch.sim.scenes import Conditions, draw_scenes
from deftouch.sim.tasks.wipe import WipeTask
from deftouch.workflows.evaluate import evaluate
from deftouch.workflows.load import load

PROMPT_FORCES = {"light": 5.0, "medium": 14.0, "heavy": 27.0}
OBJECT = "C"


def demo(out: str | Path = "deftouch-demo", *, progress: Progress = silent) -> dict[str, Any]:
    """Write `out`/report.html, and return its path and each trial's row."""
    path = Path(out) / "report.html"
    require_replaceable(path)
    progress("demo", 0, 3, "wiping")
    wipes, profiles = wipe_at_each_force()
    progress("demo", 1, 3, "inserting")
    inserting = evaluate("peg", episodes=1, record=True)
    progress("demo", 2, 3, "drawing")
    write_demo(path, wipes, profiles, inserting.recordings[0])
    progress("demo", 3, 3)
    return {
        "report": str(path),
        "wipe": {name: {"trial": at} | wipe.labels["result"] for at, (name, wipe) in enumerate(wipes.items())},
        "peg": inserting.trials[0],
    }


def wipe_at_each_force() -> tuple[dict[str, Episode], dict[str, tuple[Array, Array]]]:
    """Each trial's recording, and its prompted and executed force."""
    task, count = WipeTask(), len(PROMPT_FORCES)
    scenes = draw_scenes(task.draw, [Conditions(object=OBJECT)] * count, "prompt", 0, range(count))
    policy = load("wipe").prompted(demonstrate(task, "fine", scenes, list(map(Behaviour.even, PROMPT_FORCES.values()))))
    wiping = evaluate(policy, episodes=count, object=OBJECT, record=True)
    wipes = dict(zip(PROMPT_FORCES, wiping.recordings, strict=True))
    profiles = {
        name: (prompt.force, wipes[name].streams["true_stroke_force"].values)
        for name, prompt in zip(PROMPT_FORCES, policy.prompts, strict=True)
    }
    return wipes, profiles
