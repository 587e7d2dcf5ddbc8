"""Pick an eraser off a ledge, and wipe a region of a board whose height is not known."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import mujoco
import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.contact.stroke import MIN_CONTACT_FORCE, profile_error, share_in_band, stroke_within
from deftouch.core.arrays import Array, norm
from deftouch.core.control_spec import ControlSpec, Gains, Limits
from deftouch.core.episode import Stream
from deftouch.core.pose import Pose
from deftouch.core.rotations import quaternion_of_vector
from deftouch.core.signals import FORCE_WINDOW
from deftouch.sim.physics import BOX, HINGE, SLIDE, add_contact_sensor, add_mass
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Conditions, Scene, Scenes, in_disc
from deftouch.sim.tasks.base import first_outcome
from deftouch.sim.tasks.prompted import PROMPTED_PERIOD, PromptedStage, PromptedTask, draw_hand

REGION = np.array([0.1, 0.04])
CELL = 0.002
LEDGE = np.array([-0.125, 0.0, 0.04])
"""The middle of the ledge's top, which stays put when the board is moved."""
FELT_THICKNESS = 0.018
WIPING_FORCE, NAP = 1.0, 0.0005
"""A cell is wiped when the face is within `NAP` of it while pressing with at least `WIPING_FORCE`."""
COVERAGE_NEEDED, CONTACT_NEEDED = 0.9, 0.95
HIDDEN = 1e-6


@dataclass(frozen=True)
class Pair:
    """An eraser and a board, in SI units. The eraser is gripped across its width, and moves along it."""

    width: float
    length: float
    height: float
    stiffness: float
    friction: float
    board_height: float
    board_tilt: tuple[float, float]
    disc_radius: float = 0.0
    """Of a round felt. Zero means that the felt is as wide and as long as the eraser."""


UNSEEN = {
    "A": Pair(0.022, 0.074, 0.048, 10_000.0, 0.15, 0.004, (0.02, -0.03)),
    "B": Pair(0.039, 0.052, 0.056, 2_800.0, 0.65, -0.005, (-0.03, 0.06)),
    "C": Pair(0.030, 0.034, 0.052, 5_000.0, 0.35, 0.0, (0.05, 0.02), disc_radius=0.03),
}
"""A narrow hard bar on a slick board, a broad sponge on a rough one, and a round pad. Each lies outside training."""


def _draw_training_pair(rng: np.random.Generator) -> Pair:
    tilt = in_disc(rng, np.radians(3.5))
    return Pair(
        width=rng.uniform(0.024, 0.036),
        length=rng.uniform(0.05, 0.068),
        height=rng.uniform(0.046, 0.058),
        stiffness=np.exp(rng.uniform(np.log(3000.0), np.log(9000.0))),
        friction=rng.uniform(0.18, 0.6),
        board_height=rng.uniform(-0.028, 0.028),
        board_tilt=(tilt[0], tilt[1]),
    )


class WipeTask(PromptedTask):
    name = "wipe"
    view = (-0.05, 0.0, 0.26)
    home = (float(LEDGE[0]), 0.0, float(LEDGE[2]) + 0.0475)
    control = ControlSpec(
        period=PROMPTED_PERIOD,
        gains=Gains(stiffness=1000.0, damping=200.0, angular_stiffness=15.0, angular_damping=3.0),
        limits=Limits(
            force=50.0,
            speed=0.12,
            step=0.05,
            angular_lead=0.2,
            workspace_low=(-0.18, -0.07, -0.11),
            workspace_high=(0.12, 0.07, 0.14),
        ),
    )

    def build(self, spec: mujoco.MjSpec, tool: mujoco.MjsBody, rig: str) -> None:
        fixture = spec.worldbody.add_body(name="fixture")
        fixture.add_geom(type=BOX, size=[0.024, 0.045, 0.004], pos=LEDGE - [0.0, 0.0, 0.004], conaffinity=3)
        board = fixture.add_body(name="board", pos=[0.0, 0.0, 1e-9], quat=[1.0, 1e-3, 0.0, 0.0])
        board.add_geom(type=BOX, size=[0.095, 0.06, 0.005], pos=[0.0, 0.0, -0.005], conaffinity=3)

        # Shapes are compiled at their largest, so that their bounding volumes hold for every eraser.
        held = add_mass(spec.worldbody, "held", 0.01, 0.025, pos=LEDGE, ipos=[0.0, 0.0, 0.02], gravcomp=0.0)
        held.add_geom(name="handle", type=BOX, size=[0.02, 0.04, 0.022], pos=[0.0, 0.0, 0.04])
        held.add_joint(name="held", type=mujoco.mjtJoint.mjJNT_FREE)
        # The felt's give is three springs. A soft contact would float on the board as it slid.
        felt = add_mass(held, "felt", 0.005, 0.02, gravcomp=0.0)
        for name, kind, axis in (("felt_z", SLIDE, 2), ("felt_roll", HINGE, 0), ("felt_pitch", HINGE, 1)):
            felt.add_joint(name=name, type=kind, axis=np.eye(3)[axis], stiffness=1.0, damping=0.01)
        half = FELT_THICKNESS / 2
        felt_options = {"pos": [0.0, 0.0, half], "contype": 2, "conaffinity": 0, "priority": 1}
        felt.add_geom(name="slab", type=BOX, size=[0.02, 0.04, half], **felt_options)
        felt.add_geom(name="disc", type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[0.032, half, 0.0], **felt_options)
        add_contact_sensor(spec, "wiping", "force", "board", on="felt")

    def draw(self, rng: np.random.Generator, conditions: Conditions) -> Scene:
        scene: Scene = draw_hand(rng, conditions) | {
            "start": LEDGE + rng.uniform([-0.005, -0.01, 0.04], [0.005, 0.01, 0.055]),
            "eraser_shift": in_disc(rng, 0.001),
            "eraser_yaw": rng.uniform(-1.0, 1.0) * np.radians(1.0),
        }
        scene |= asdict(_draw_training_pair(rng) if conditions.object is None else UNSEEN[conditions.object])
        return scene | {"board_height": scene["board_height"] + conditions.height_offset_mm * 1e-3}

    def stage(self, rig: Rig) -> WipeStage:
        return WipeStage(rig)


class WipeStage(PromptedStage):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        along, across = (np.arange(CELL / 2, size, CELL) - size / 2 for size in REGION)
        self._cells = np.stack(np.meshgrid(along, across, [0.0]), axis=-1).reshape(-1, 3)
        self._wiped = np.zeros((rig.count, len(self._cells)), bool)
        self._half_size, self._disc_radius = np.zeros((rig.count, 2)), np.zeros(rig.count)
        self._touching, self._path = np.zeros_like(self._force), np.zeros((*self._force.shape, 3))
        self.force = np.zeros((rig.count, 3))
        """The board's true force on the eraser, averaged over the last period."""
        # Added inertia, which has no weight, keeps MuJoCo's contacts firm on so light a body.
        rig.batch.expand("dof_armature")[:, -9:] = np.repeat([0.3, 3e-4, 0.1, 1e-4], [3, 3, 1, 2])
        rig.batch.set_const()

    def place(self, ids: Array, scenes: Scenes) -> None:
        super().place(ids, scenes)
        batch, model = self._rig.batch, self._rig.model
        size, position = batch.expand("geom_size"), batch.expand("geom_pos")
        handle, slab, disc = (model.geom(name).id for name in ("handle", "slab", "disc"))
        half_size, radius = np.column_stack([scenes["width"], scenes["length"]]) / 2, scenes["disc_radius"]
        self._half_size[ids], self._disc_radius[ids] = half_size, radius
        size[ids, handle] = np.column_stack([half_size, (scenes["height"] - FELT_THICKNESS) / 2])
        position[ids, handle, 2] = (scenes["height"] + FELT_THICKNESS) / 2
        size[ids, slab] = np.where(radius[:, None] > 0, HIDDEN, np.c_[half_size, np.full(len(ids), FELT_THICKNESS / 2)])
        size[ids, disc, :2] = np.where(
            radius[:, None] > 0, np.c_[radius, np.full(len(ids), FELT_THICKNESS / 2)], HIDDEN
        )
        batch.expand("geom_friction")[ids[:, None], [slab, disc], 0] = scenes["friction"][:, None]

        # A bed of springs resists tipping with its stiffness times its face's second moment per area.
        spread = np.where(radius[:, None] > 0, radius[:, None] ** 2 / 4, half_size[:, ::-1] ** 2 / 3)
        stiffness = scenes["stiffness"][:, None] * np.c_[np.ones(len(ids)), spread]
        batch.expand("jnt_stiffness")[ids, -3:] = stiffness
        batch.expand("dof_damping")[ids, -3:] = 0.01 * stiffness

        board, tilt = model.body("board").id, np.pad(scenes["board_tilt"], ((0, 0), (0, 1)))
        batch.expand("body_pos")[ids, board, 2] = scenes["board_height"]
        batch.expand("body_quat")[ids, board] = quaternion_of_vector(tilt)
        shift = np.pad(scenes["eraser_shift"], ((0, 0), (0, 1)))
        on_ledge = Pose.upright(LEDGE + shift, scenes["eraser_yaw"])
        in_hand = Pose.upright(scenes["start"], scenes["start_yaw"]) @ Pose.at(shift * [0.0, 1.0, 0.0])
        batch.joint("held").qpos[ids] = in_hand.where(scenes["in_hand"], on_ledge).as_vector()
        self._wiped[ids], self.force[ids] = False, 0.0

    def update(self, ids: Array, samples: Array) -> None:
        rig = self._rig
        board, felt = rig.pose_of("board")[ids], rig.pose_of("felt")[ids]
        force = rig.sensor("wiping", samples)
        self.force[ids] = force.mean(axis=1)
        pressing = (
            (force @ board.rotation[..., 2:]).reshape(len(ids), -1, round(FORCE_WINDOW / rig.timestep)).mean(axis=2)
        )
        step = self._steps[ids]
        self._path[ids, step] = felt.position
        self._touching[ids, step] = (pressing > MIN_CONTACT_FORCE).mean(axis=1)
        self._log_force(ids, self.force[ids])

        wiping = pressing.mean(axis=1) >= WIPING_FORCE
        ids, to_felt = ids[wiping], (felt.inverse() @ board)[wiping]
        cells = self._cells @ to_felt.rotation.swapaxes(1, 2) + to_felt.position[:, None]
        radius = self._disc_radius[ids, None]
        under_slab = (np.abs(cells[..., :2]) <= self._half_size[ids, None]).all(axis=-1)
        self._wiped[ids] |= np.where(radius > 0, norm(cells[..., :2]) <= radius, under_slab) & (cells[..., 2] > -NAP)

    def scores(self, index: int, prompt: Prompt | None) -> Mapping[str, float | None]:
        executed = self._stroke_force(index).values
        scores: dict[str, float | None] = {
            "coverage": float(self._wiped[index].mean()),
            "executed_force_n": float(executed.mean()),
        }
        if prompt is not None:
            scores |= {
                "prompt_force_n": float(prompt.force.mean()),
                "force_mae_n": profile_error(prompt.force, executed),
                "share_in_band": share_in_band(prompt.force_only().force, executed),
            }
        return scores

    def closing_streams(self, index: int) -> dict[str, Stream]:
        return {"true_stroke_force": self._stroke_force(index)}

    def _stroke_force(self, index: int) -> Stream:
        """One trial's true force magnitude from the stroke's start to lift-off, or a single zero without a stroke."""
        stroke = self._stroke(index)
        if stroke.start == stroke.stop:
            return Stream(np.zeros(1), np.zeros(1))
        return Stream(
            (np.arange(stroke.start, stroke.stop) + 1) * self._rig.task.control.period, self._force[index, stroke]
        )

    def shortfall(self) -> Array:
        strokes = [self._touching[index, self._stroke(index)] for index in range(self._rig.count)]
        no_stroke = np.array([not len(stroke) for stroke in strokes])
        # The last period is lift-off itself.
        broken = np.array([len(stroke) > 1 and stroke[:-1].mean() < CONTACT_NEEDED for stroke in strokes])
        outcomes = {"no_contact": no_stroke, "not_covered": self.progress() < COVERAGE_NEEDED, "lost_contact": broken}
        return first_outcome(outcomes, "")

    def progress(self) -> Array:
        return self._wiped.mean(axis=1)

    def streams(self) -> dict[str, Array]:
        return {"true_coverage": self.progress()}

    def _stroke(self, index: int) -> slice:
        touching = np.flatnonzero(self._force_so_far(index) > MIN_CONTACT_FORCE)
        return stroke_within(slice(touching[0], touching[-1] + 1), self._path[index]) if len(touching) else slice(0, 0)


TASKS = {"wipe": WipeTask}
