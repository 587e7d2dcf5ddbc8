"""Measures a part in the running model: a scripted insertion that knows where the socket is, then a full load."""

from dataclasses import dataclass, replace

import numpy as np

from deftouch.control.moves import Mover, Z
from deftouch.control.recorder import EpisodeRecorder
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.pose import Pose
from deftouch.core.signals import Action
from deftouch.sim.geometry.gear import GearGeometry
from deftouch.sim.rigs.base import Rig
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import Conditions, draw_scenes, without_errors
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.assembly_stages import AssemblyStage

DIRECTIONS = np.arange(4) * np.pi / 4
"""One copy of the scene measures the play along each. Their threads line up differently too."""
LIGHT_FORCE, SIDE_FORCE, LOAD_SHARE = 5.0, 1.0, 0.9
LEAD_FROM, LEAD_TO = 1.5, 2.25
"""Turns. By the first, any nut is half a turn on."""
LEAD_TOLERANCE, CLEARANCE_TOLERANCE, CONTACT_GIVE = 0.03, 0.25, 2e-5


@dataclass(frozen=True)
class PartCheck:
    """In SI units."""

    clearance: float
    penetration: float
    seats: bool
    lead: float | None
    problems: list[str]
    """Why the part cannot be trained."""
    rig: Rig
    """As the insertion left it."""
    recording: Episode


def rig_at_mouth(name: str, task: AssemblyTask) -> Rig:
    """With perfect sensors and no error of any kind, just above the mouth."""
    count = len(DIRECTIONS)
    scenes = without_errors(draw_scenes(task.draw, [Conditions()] * count, "training", 0, range(count)))
    scenes["socket_yaw"][:], scenes["friction"][:], scenes["start"][:] = 0.0, task.kind.friction[0], [0.0, 0.0, 0.001]
    scenes["start_yaw"] = 2 * DIRECTIONS * bool(task.geometry.fit.pitch)
    if isinstance(task.geometry, GearGeometry):
        scenes["neighbour_angles"][:] = task.geometry.meshing_angles()
    rig = make_rig(name, task, count, latency=0.0, noisy=False)
    rig.reset(np.arange(count), scenes)
    return rig


def check_part(task: AssemblyTask) -> PartCheck:
    rig, fit = rig_at_mouth("fine", task), task.geometry.fit
    stage, everyone = rig.stage, np.ones(rig.count, bool)
    assert isinstance(stage, AssemblyStage)
    recorder = EpisodeRecorder(task.control.period, rig.true_streams)
    limits = replace(task.control.limits, force=1.5 * task.part.max_force_n, turn_range=(-np.inf, np.inf))
    mover = Mover(rig, replace(task.control, limits=limits), recorder)
    load, lead = LOAD_SHARE * task.working_force, None

    if fit.pitch:
        mover.push(everyone, Z, -2 * fit.depth, LIGHT_FORCE)
        heights = []
        for turns in (LEAD_FROM, LEAD_TO):
            turned = mover.turn(everyone, -2 * np.pi * turns, press=LIGHT_FORCE)
            heights.append(stage.tip()[:, 2])
        lead = float(np.median(heights[0] - heights[1]) / (LEAD_TO - LEAD_FROM)) * turned.all()
    else:
        mover.push(everyone, Z, -(0.7 * fit.ledge or max(0.7 * fit.depth, fit.depth - 0.0025)), load)
    clearance = _play(rig, stage)
    mover = Mover(rig, replace(task.control, limits=limits), recorder)
    before_load = stage.tip()[:, 2]
    mover.push(everyone, Z, np.minimum(before_load, -fit.depth) - 0.003, load)
    holds = not fit.pitch or bool((before_load - stage.tip()[:, 2] < fit.pitch / 2).all())
    seats, penetration = holds and bool(stage.seated().all()), float(rig.overlap.max())

    problems = []
    if not seats:
        problems.append(
            _why_not_seated(stage, load) if holds else f"The threads slip past each other under {load:g} N."
        )
    elif penetration > task.max_overlap:
        problems.append(
            f"Under {load:g} N the parts overlap by {penetration * 1e3:.3f} mm in the model, and a trial may have "
            f"{task.max_overlap * 1e3:.3f} mm. The fit is too fine to model at this force; lower max_force_n."
        )
    elif clearance < (1 - CLEARANCE_TOLERANCE) * fit.clearance - CONTACT_GIVE:
        problems.append(
            f"The model has {clearance * 1e3:.3f} mm of clearance where the part has {fit.clearance * 1e3:.3f} mm. Its "
            "details are too fine for its size."
        )
    elif lead is not None and abs(lead / fit.pitch - 1) > LEAD_TOLERANCE:
        problems.append(f"The nut advances {lead * 1e3:.2f} mm a turn, not by its pitch.")
    return PartCheck(clearance, penetration, seats, lead, problems, rig, recorder.episode(0, {}))


def _play(rig: Rig, stage: AssemblyStage) -> float:
    """The least travel from wall to wall. The part is then put back in the middle."""
    ways = np.c_[np.cos(DIRECTIONS), np.sin(DIRECTIONS), 0 * DIRECTIONS]
    gains, yaw = rig.task.control.gains, rig.pose_of("tool").yaw()
    steps = round((0.3 + 1.5 * stage.fit.clearance * gains.damping / SIDE_FORCE) / rig.task.control.period)
    ends: list[Array] = []
    for side in (1, -1, 0):
        for _ in range(steps):
            position = rig.position_of("tool")
            pull = side * ways * SIDE_FORCE / gains.stiffness if side else -position * [2, 2, 0]
            action = Action(Pose.upright(position + pull, yaw), np.ones(rig.count), np.zeros(rig.count, bool))
            rig.step(action, np.ones(rig.count, bool))
        ends.append((stage.tip() * ways).sum(axis=1))
    return float((ends[0] - ends[1]).min())


def _why_not_seated(stage: AssemblyStage, load: float) -> str:
    short = stage.fit.depth + stage.tip()[:, 2]
    if short.min() < 0 and not stage.fit.pitch and -short.min() > short.max():
        return "Nothing stops the part at its seated position. It must end on a floor or a shoulder."
    return f"The part cannot go in: a scripted insertion with {load:g} N stopped {short.max() * 1e3:.1f} mm short."
