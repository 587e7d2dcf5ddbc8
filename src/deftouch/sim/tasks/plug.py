"""Find a receptacle's opening by feel, with the plug in the gripper, and push it home against its springs."""

import mujoco
import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.contact.stroke import sustained_range
from deftouch.core.arrays import Array, norm
from deftouch.core.control_spec import ControlSpec, Gains, Limits
from deftouch.core.errors import require_range
from deftouch.core.pose import Pose
from deftouch.sim.geometry.connectors import MM, UNSEEN, connectors
from deftouch.sim.geometry.library import ShapeLibrary
from deftouch.sim.geometry.solids import PLATE_THICKNESS, add_plate
from deftouch.sim.physics import BOX, SLIDE, add_friction_joint, add_mass
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Conditions, Scene, Scenes
from deftouch.sim.tasks.base import first_outcome
from deftouch.sim.tasks.prompted import PROMPTED_PERIOD, PromptedStage, PromptedTask, draw_hand

SEATED_WITHIN = 0.0005
ON_AXIS_WITHIN = 0.0025
APPROACH_LENGTH = 0.05
MATING_FORCES = {"A": 10.0, "B": 8.0, "C": 13.0}
MATING_RANGE, FRICTION_RANGE = (3.0, 13.0), (0.2, 0.5)
SPRINGS_FROM = 0.5
"""The share of the depth from which the springs resist."""
IN_HAND_SHIFT, IN_HAND_ROLL, OFF_SQUARE = 0.001, np.radians(1.0), np.radians(1.5)
MAX_RISE_MM = 20
"""A higher receptacle would meet the plug where it starts."""
BODY_TOP = 0.054
FLOOR_HALF_WIDTH = 0.016


class PlugTask(PromptedTask):
    name = "plug"
    home = (0.0, 0.0, 0.0325)
    rigid_pair = ("fixture", "held")
    control = ControlSpec(
        period=PROMPTED_PERIOD,
        gains=Gains(1000.0, 450.0, 15.0, 5.0, turn_stiffness=1.5, turn_damping=0.6),
        limits=Limits(
            force=40.0,
            speed=0.07,
            step=0.04,
            angular_lead=0.2,
            workspace_low=(-0.07, -0.07, -0.085),
            workspace_high=(0.07, 0.07, 0.1),
        ),
    )

    def __init__(self) -> None:
        self._plugs = ShapeLibrary("pin", [connector.plug() for connector in connectors()])
        self._receptacles = ShapeLibrary("wall", [connector.receptacle() for connector in connectors()])

    def build(self, spec: mujoco.MjSpec, tool: mujoco.MjsBody, rig: str) -> None:
        fixture = spec.worldbody.add_body(name="fixture", pos=[0.0, 0.0, 1e-9], quat=[1.0, 0.0, 0.0, 1e-3])
        self._receptacles.build(spec, fixture)
        add_plate(fixture.add_body(name="floor", pos=[0.0, 0.0, -0.01]), FLOOR_HALF_WIDTH, 0.0)
        springs = add_mass(fixture, "springs", 0.01, 0.01, pos=[0.0, 0.0, -PLATE_THICKNESS])
        add_friction_joint(springs, "springs", SLIDE, 2, 1.0, spec.option.timestep)
        add_plate(springs, FLOOR_HALF_WIDTH, 0.0)
        # It acts from a distance, so that its give is not taken for an overlap of rigid parts.
        springs.geoms[0].margin = 2e-4
        for geom in fixture.find_all("geom"):
            geom.contype, geom.conaffinity = 0, 2

        held = add_mass(spec.worldbody, "held", 0.01, 0.015, pos=[0.0, 0.0, 0.05], ipos=[0.0, 0.0, 0.03], gravcomp=0.0)
        held.add_joint(name="held", type=mujoco.mjtJoint.mjJNT_FREE)
        held.add_geom(name="moulding", type=BOX, size=[0.02, 0.02, 0.025], pos=[0.0, 0.0, 0.03])
        self._plugs.build(spec, held, contype=2, conaffinity=0, priority=1)

    def draw(self, rng: np.random.Generator, conditions: Conditions) -> Scene:
        require_range("height_offset_mm", conditions.height_offset_mm, -30, MAX_RISE_MM)
        scene: Scene = draw_hand(rng, conditions) | {
            "in_hand": True,
            "start": np.array([0.0, 0.0, rng.uniform(0.025, 0.04)]),
            "height": conditions.height_offset_mm * MM,
            "connector": rng.integers(len(UNSEEN), len(connectors())),
            "mating_force": rng.uniform(*MATING_RANGE),
            "friction": rng.uniform(*FRICTION_RANGE),
            "socket_yaw": rng.uniform(-OFF_SQUARE, OFF_SQUARE),
            # The pads centre and square the plug in the other three ways.
            "in_hand_shift": rng.uniform(-1.0, 1.0, 3) * [0.0, IN_HAND_SHIFT, IN_HAND_SHIFT] / np.sqrt(2),
            "in_hand_turn": np.array([rng.uniform(-IN_HAND_ROLL, IN_HAND_ROLL), 0.0, 0.0]),
        }
        if (name := conditions.object) is not None:
            scene |= {"connector": list(UNSEEN).index(name), "mating_force": MATING_FORCES[name]}
        return scene | {"width": connectors()[scene["connector"]].body[0] * MM}

    def stage(self, rig: Rig) -> PlugStage:
        return PlugStage(rig, self._plugs, self._receptacles)


class PlugStage(PromptedStage):
    def __init__(self, rig: Rig, plugs: ShapeLibrary, receptacles: ShapeLibrary) -> None:
        super().__init__(rig)
        self._plugs, self._receptacles = plugs, receptacles
        self._full_depth = np.ones(rig.count)
        # Added inertia, which has no weight, keeps MuJoCo's contacts firm on so light a body.
        rig.batch.expand("dof_armature")[:, -6:] = np.repeat([1.0, 1e-3], 3)
        rig.batch.set_const()

    def place(self, ids: Array, scenes: Scenes) -> None:
        super().place(ids, scenes)
        batch, model = self._rig.batch, self._rig.model
        chosen = [connectors()[index] for index in scenes["connector"]]
        depth = self._full_depth[ids] = np.array([connector.depth for connector in chosen]) * MM
        self._rig.max_overlap[ids] = np.minimum(self._rig.task.max_overlap, [one.clearance * MM / 2 for one in chosen])
        self._plugs.choose(batch, ids, scenes["connector"])
        self._receptacles.choose(batch, ids, scenes["connector"])
        batch.expand("geom_friction")[ids[:, None], self._plugs.geoms(model), 0] = scenes["friction"][:, None]
        batch.expand("dof_frictionloss")[ids, model.joint("springs").dofadr[0]] = scenes["mating_force"]

        moulding, half_height = model.geom("moulding").id, (BODY_TOP - depth - MM) / 2
        batch.expand("geom_size")[ids, moulding] = np.c_[np.array([one.body for one in chosen]) * MM / 2, half_height]
        batch.expand("geom_pos")[ids, moulding, 2] = BODY_TOP - half_height
        for body, height in (("fixture", scenes["height"]), ("floor", -depth), ("springs", -SPRINGS_FROM * depth)):
            batch.expand("body_pos")[ids, model.body(body).id, 2] = height
        socket = Pose.upright(np.zeros((len(ids), 3)), scenes["socket_yaw"])
        batch.expand("body_quat")[ids, model.body("fixture").id] = socket.as_vector()[:, 3:]
        hand = Pose.upright(scenes["start"], scenes["start_yaw"])
        batch.joint("held").qpos[ids] = (hand @ Pose.at(scenes["in_hand_shift"], scenes["in_hand_turn"])).as_vector()

    def tip(self) -> Array:
        """(batch, 3) from the receptacle's mouth to the plug's tip."""
        return self._rig.position_of("held") - self._rig.position_of("fixture")

    def shortfall(self) -> Array:
        depth = self._depth()
        outcomes = {
            "": np.abs(depth - self._full_depth) < SEATED_WITHIN,
            "not_seated": depth > MM,
            "missed_hole": self._rig.peak_force > 0,
        }
        return first_outcome(outcomes, "no_contact")

    def progress(self) -> Array:
        depth = self._depth()
        away = norm(self.tip()[:, :2]) - np.minimum(depth, 0.0)
        return np.clip(depth / self._full_depth, 0.0, 1.0) - away / APPROACH_LENGTH

    def streams(self) -> dict[str, Array]:
        return {"true_tip": self.tip()}

    def scores(self, index: int, prompt: Prompt | None) -> dict[str, float]:
        scores = {"executed_force_n": sustained_range(self._force_so_far(index), self._rig.task.control.period)[1]}
        return scores | ({} if prompt is None else {"prompt_force_n": prompt.demands["hardest_force_n"]})

    def _depth(self) -> Array:
        """How far the tip is inside. It is negative above the mouth, and beside the receptacle."""
        tip = self.tip()
        return np.where(norm(tip[:, :2]) < ON_AXIS_WITHIN, -tip[:, 2], -np.abs(tip[:, 2]))


TASKS = {"plug": PlugTask}
