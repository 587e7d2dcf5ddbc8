"""Find out whether a part can be trained, before any time is spent on it."""

from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError
from deftouch.core.progress import Progress, silent
from deftouch.evaluation.part_check import PartCheck, check_part, rig_at_mouth
from deftouch.report.page import require_replaceable
from deftouch.report.part import Cut, write_part
from deftouch.sim.rigs.base import Rig
from deftouch.sim.shapes import cut_bodies
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.catalog import make_assembly_task


def check(part: str | Path, out: str | Path = "deftouch-check", *, progress: Progress = silent) -> dict[str, Any]:
    """Measure a part in the model and draw it in `out`/NAME.html. A file that gives no model raises an error."""
    task = make_assembly_task(part)
    path = Path(out) / f"{task.name}.html"
    require_replaceable(path)
    progress("check", 0, 2, "inserting it")
    checked = check_part(task)
    progress("check", 1, 2, "drawing it")
    summary = _summary(task, checked) | {"report": str(path)}
    rigs = {"Judged": checked.rig, "Trained": rig_at_mouth("fast", task)}
    write_part(path, summary, {name: _views(rig, checked.rig) for name, rig in rigs.items()}, checked.recording)
    progress("check", 2, 2)
    return summary


def require_trainable(task: AssemblyTask) -> None:
    checked = check_part(task)
    if checked.problems:
        raise DeftouchError(f"Cannot train {task.name}. {' '.join(checked.problems)} `deftouch check` draws the part.")


def _summary(task: AssemblyTask, checked: PartCheck) -> dict[str, Any]:
    fit = task.geometry.fit
    lengths = {
        "clearance_mm": checked.clearance,
        "penetration_mm": checked.penetration,
        "lead_mm": checked.lead,
        "depth_mm": fit.depth,
        "capture_radius_mm": fit.capture_radius,
    }
    return (
        {"part": task.name, "kind": task.part.kind, "ok": not checked.problems, "seats": checked.seats}
        | {name: round(length * 1e3, 4) for name, length in lengths.items() if length is not None}
        | {"problems": checked.problems, "notes": task.notes(), "simulated": True}
    )


def _views(rig: Rig, posed_as: Rig) -> dict[str, Cut]:
    names = [rig.model.body(body).name for body in rig.drawn_bodies]
    poses = {name: posed_as.pose_of(name)[0] for name in names if name != "springs"}
    level = 0.6 * poses["held"].position[2]
    return {"cut along the axis": cut_bodies(rig, poses, 1, 0.0), "cut across it": cut_bodies(rig, poses, 2, level)}
