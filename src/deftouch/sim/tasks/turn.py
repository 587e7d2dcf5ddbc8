"""Grasp something that stands on a bearing, and turn it by the prompt's angle against its resistance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import mujoco
import numpy as np
import shapely
from shapely import affinity

from deftouch.contact.prompt import TURNING_SPEED, Prompt
from deftouch.core.arrays import Array
from deftouch.core.control_spec import CLAMPED_INERTIA, ControlSpec, Gains, Limits
from deftouch.core.errors import require_range
from deftouch.sim.geometry.library import ShapeLibrary, Solid
from deftouch.sim.geometry.solids import Section, extruded, polygon_around, polygon_inside
from deftouch.sim.physics import BOX, HINGE, SLIDE, add_friction_joint, add_mass
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Conditions, Scene, Scenes
from deftouch.sim.tasks.base import first_outcome
from deftouch.sim.tasks.prompted import PROMPTED_PERIOD, PromptedStage, PromptedTask, draw_hand

ANGLE_RANGE = np.radians([45.0, 180.0])
TURNED_WITHIN = np.radians(10.0)
UNPROMPTED_ANGLE = np.pi / 2
OFF_SQUARE = np.radians(3.0)
"""The most that an object's flats are turned from the target's axes."""
TORQUE_RANGE, MAX_DRAG = (0.03, 0.4), 0.08
"""Dry friction [N m] and viscous drag [N m s/rad] of training objects."""
TRAINING_SIZES = 8
MAX_HEIGHT_OFFSET_MM = 10
"""The hand grasps at the told height, and its pads would miss an object that is farther off."""


@dataclass(frozen=True)
class Knob:
    """A head on a round stem, in metres."""

    head: Section
    bottom: float
    top: float
    stem_radius: float
    lead: float = 0.0
    """How far it rises in one anticlockwise turn."""

    @property
    def width(self) -> float:
        return self.head.bounds[2] - self.head.bounds[0]

    def solid(self) -> Solid:
        head = [np.add(piece, [0.0, 0.0, self.top]) for piece in extruded(self.head, self.bottom - self.top)]
        return head + extruded(polygon_inside(self.stem_radius, 12), self.bottom)


def _upright(section: Section) -> Section:
    return affinity.rotate(section, 90, origin=(0, 0))


def _star(radius: float, lobes: int) -> Section:
    angles = (np.arange(3 * lobes) + 0.5) * 2 * np.pi / (3 * lobes)
    radii = radius * np.tile([1.0, 0.72, 1.0], lobes)
    return shapely.Polygon(radii[:, None] * np.c_[np.cos(angles), np.sin(angles)])


UNSEEN = {
    "A": (Knob(_star(0.02, 6), 0.026, 0.04, 0.006), 0.3),
    "B": (Knob(_upright(polygon_around(0.008, 6)), 0.03, 0.0364, 0.005, lead=0.0015), 0.15),
    "C": (Knob(shapely.box(-0.0215, -0.0215, 0.0215, 0.0215), 0.003, 0.046, 0.004), 0.06),
}
"""A star knob, an M10 hex screw that follows its thread, and a cube, each with its friction [N m]."""


@cache
def _knobs() -> list[Knob]:
    """The unseen ones, then round caps, octagonal knobs, oval knobs and bar knobs."""
    rng, knobs = np.random.default_rng(0), [knob for knob, _ in UNSEEN.values()]
    for half in np.linspace(0.007, 0.022, TRAINING_SIZES):
        heads = (
            polygon_inside(half, 40),
            affinity.rotate(polygon_around(half, 8), 22.5, origin=(0, 0)),
            affinity.scale(polygon_inside(half, 32), 0.85, 1.25),
            shapely.LineString([(0, -0.6 * half - 0.006), (0, 0.6 * half + 0.006)]).buffer(0.6 * half, quad_segs=4),
        )
        for head in heads:
            top = rng.uniform(0.034, 0.048)
            knobs.append(Knob(head, top - rng.uniform(0.008, 0.03), top, half * rng.uniform(0.3, 0.58)))
    return knobs


class TurnTask(PromptedTask):
    name = "turn"
    home = (0.0, 0.0, 0.0475)
    rigid_pair = ("stand", "tool")
    control = ControlSpec(
        period=PROMPTED_PERIOD,
        gains=Gains(1000.0, 200.0, 15.0, 3.0, turn_stiffness=5.0, turn_damping=1.0),
        limits=Limits(
            force=50.0,
            speed=0.12,
            step=0.05,
            angular_lead=0.2,
            workspace_low=(-0.07, -0.07, -0.05),
            workspace_high=(0.07, 0.07, 0.12),
            turn_lead=0.35,
            turn_range=(-np.radians(200.0), np.radians(200.0)),
            turn_torque=0.8,
            least_tilt_inertia=CLAMPED_INERTIA,
        ),
    )

    def __init__(self) -> None:
        self._shapes = ShapeLibrary("knob", [knob.solid() for knob in _knobs()])

    def build(self, spec: mujoco.MjSpec, tool: mujoco.MjsBody, rig: str) -> None:
        fixture = spec.worldbody.add_body(name="fixture", pos=[0.0, 0.0, 1e-9])
        stand = fixture.add_body(name="stand")
        stand.add_geom(type=BOX, size=[0.032, 0.032, 0.01], pos=[0.0, 0.0, -0.01], conaffinity=1, contype=0)
        knob = add_mass(fixture, "held", 0.03, 0.015, ipos=[0.0, 0.0, 0.03])
        knob.add_joint(name="rise", type=SLIDE, axis=[0.0, 0.0, 1.0], armature=5.0)
        add_friction_joint(knob, "spin", HINGE, 2, 0.1, spec.option.timestep, damping=0.01)
        spec.add_equality(
            name="thread",
            type=mujoco.mjtEq.mjEQ_JOINT,
            name1="rise",
            name2="spin",
            data=np.zeros(mujoco.mjNEQDATA),
            solref=[2 * spec.option.timestep, 1.0],
            solimp=[0.99, 0.99, 0.001, 0.5, 2.0],
        )
        self._shapes.build(spec, knob, contype=0, conaffinity=1)

    def draw(self, rng: np.random.Generator, conditions: Conditions) -> Scene:
        require_range("height_offset_mm", conditions.height_offset_mm, -MAX_HEIGHT_OFFSET_MM, MAX_HEIGHT_OFFSET_MM)
        scene: Scene = draw_hand(rng, conditions) | {
            "start": np.array([0.0, 0.0, rng.uniform(0.04, 0.055)]),
            "height": conditions.height_offset_mm * 1e-3,
            "knob": rng.integers(len(UNSEEN), len(_knobs())),
            "knob_yaw": rng.uniform(-OFF_SQUARE, OFF_SQUARE),
            "torque": rng.uniform(*TORQUE_RANGE),
            "drag": rng.uniform(0.0, MAX_DRAG),
            "angle": rng.choice([-1, 1]) * rng.uniform(*ANGLE_RANGE) if conditions.training else UNPROMPTED_ANGLE,
        }
        if conditions.object is not None:
            scene |= {"knob": list(UNSEEN).index(conditions.object), "torque": UNSEEN[conditions.object][1]}
        if scene["in_hand"]:
            start = np.array([0.0, 0.0, scene["height"]])
            scene |= {"start": start, "start_yaw": scene["knob_yaw"], "starts_from_target": False}
        return scene | {"width": _knobs()[scene["knob"]].width}

    def stage(self, rig: Rig) -> TurnStage:
        return TurnStage(rig, self._shapes)


def turn_shortfall(turned: Array, goal: Array) -> Array:
    outcomes = {
        "": np.abs(turned - goal) <= TURNED_WITHIN,
        "not_turned": np.abs(turned) < TURNED_WITHIN,
        "wrong_way": turned * goal < 0,
        "too_far": np.abs(turned) > np.abs(goal),
    }
    return first_outcome(outcomes, "not_far_enough")


class TurnStage(PromptedStage):
    def __init__(self, rig: Rig, shapes: ShapeLibrary) -> None:
        super().__init__(rig)
        self._shapes, self._spin = shapes, rig.batch.joint("spin")
        self._start, self._moving = np.zeros(rig.count), np.zeros(self._force.shape, bool)
        self.goal = np.zeros(rig.count)
        """The angle to turn by, anticlockwise from above [rad]."""

    def place(self, ids: Array, scenes: Scenes) -> None:
        super().place(ids, scenes)
        batch, model = self._rig.batch, self._rig.model
        self._shapes.choose(batch, ids, scenes["knob"])
        batch.expand("body_pos")[ids, model.body("fixture").id, 2] = scenes["height"]
        spin = model.joint("spin").dofadr[0]
        batch.expand("dof_frictionloss")[ids, spin] = scenes["torque"]
        batch.expand("dof_damping")[ids, spin] = scenes["drag"]
        batch.expand("eq_data")[ids, model.eq("thread").id, 1] = [
            _knobs()[i].lead / (2 * np.pi) for i in scenes["knob"]
        ]
        self._spin.qpos[ids, 0] = self._start[ids] = scenes["knob_yaw"]
        self.goal[ids] = scenes["angle"]

    def follow(self, prompts: Sequence[Prompt]) -> None:
        self.goal[:] = [prompt.angle for prompt in prompts]

    def update(self, ids: Array, samples: Array) -> None:
        self._moving[ids, self._steps[ids]] = np.abs(self._spin.qvel[ids, 0]) > TURNING_SPEED
        super().update(ids, samples)

    def turned(self) -> Array:
        return self._spin.qpos[:, 0] - self._start

    def shortfall(self) -> Array:
        return turn_shortfall(self.turned(), self.goal)

    def progress(self) -> Array:
        return 1.0 - np.abs(self.turned() / self.goal - 1.0)

    def streams(self) -> dict[str, Array]:
        return {"true_turn": self.turned()}

    def scores(self, index: int, prompt: Prompt | None) -> dict[str, float]:
        force = self._force_so_far(index)[self._moving[index, : self._steps[index]]]
        return {
            "prompt_angle_deg": float(np.degrees(self.goal[index])),
            "turned_deg": float(np.degrees(self.turned()[index])),
            "executed_force_n": float(force.mean()) if len(force) else 0.0,
        } | ({} if prompt is None else {"prompt_force_n": prompt.demands["turning_force_n"]})


TASKS = {"turn": TurnTask}
