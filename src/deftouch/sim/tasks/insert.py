"""Insert a held part into a socket whose place is known only roughly. `peg` is FORGE's PegInsert."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from deftouch.control.assembly import ActionSpace
from deftouch.core.arrays import Array, norm
from deftouch.core.control_spec import ControlSpec, Gains, Limits
from deftouch.core.errors import require_range
from deftouch.data.parts import Part, RoundPart
from deftouch.sim.geometry import geometry_of
from deftouch.sim.physics import HINGE, SLIDE, add_mass
from deftouch.sim.rigs.base import Rig
from deftouch.sim.rigs.catalog import LATENCY_RANGES
from deftouch.sim.scenes import TRAINING_NOISE_RADIUS, Conditions, Scene, Scenes, draw_gain_scale, in_disc

PEG = RoundPart(diameter_mm=8.0, depth_mm=25.0, clearance_mm=0.5, chamfer_mm=0.5)
SEATED_WITHIN = 0.001
ON_AXIS_WITHIN = 0.0025
FRICTION_RANGE = (0.5, 1.0)
FORCE_THRESHOLD_RANGE = (5.0, 10.0)
GAIN_SPREAD = 0.41
MAX_DEAD_ZONE = 5.0
IN_HAND_SHIFT, IN_HAND_TILT = 0.001, np.radians(1.0)
MIN_SWEEP_PITCH = 0.0005
MAX_RAISE_MM = 3.0
"""A socket raised any more could meet the peg where it starts."""
PAD_DISTANCE = 0.008
"""From the socket's mouth to the middle of the grip, once seated [m]."""
GRIP_FRICTION = {"slip_y": (SLIDE, 1, 45.0), "slip_z": (SLIDE, 2, 45.0), "slip_roll": (HINGE, 0, 0.35)}
"""On `arm`, what it takes to move the part between two flat pads that squeeze with 30 N [N, N m]."""


class InsertTask:
    time_limit = 15.0
    fast_timestep = 0.012
    has_gripper = False
    unseen_objects: tuple[str, ...] = ()

    def __init__(self, name: str = "peg", part: Part = PEG) -> None:
        self.name, self.part = name, part
        self.geometry = geometry_of(part)
        self.max_overlap = min(1e-4, abs(self.geometry.clearance) / 2)
        self.capture_radius = self.geometry.clearance / 2 + self.geometry.chamfer
        """How far from the axis the tip still drops into the mouth [m]."""
        self.action_space = ActionSpace(sweep_pitch=round(max(1.6 * self.capture_radius, MIN_SWEEP_PITCH), 6))
        self.control = ControlSpec(
            period=0.06,
            gains=Gains(stiffness=1000.0, damping=400.0, angular_stiffness=10.0, angular_damping=4.0),
            limits=Limits(
                force=part.max_force_n,
                speed=0.05,
                step=0.02,
                angular_lead=0.2,
                workspace_low=(-0.06, -0.06, -self.geometry.depth - 0.05),
                workspace_high=(0.06, 0.06, 0.08),
            ),
        )

    def build(self, spec: mujoco.MjSpec, tool: mujoco.MjsBody, rig: str) -> None:
        # MuJoCo skips the frames of bodies compiled at no offset, so these start with one.
        fixture = spec.worldbody.add_body(name="fixture", pos=[0.0, 0.0, 1e-9], quat=[1.0, 0.0, 0.0, 1e-3])
        grip = [0.0, 0.0, self.geometry.depth + PAD_DISTANCE]
        held = add_mass(tool, "held", 0.019, 0.02, pos=[0.0, 0.0, 1e-9], ipos=grip)
        if rig == "arm":
            for name, (kind, axis, friction) in GRIP_FRICTION.items():
                held.add_joint(
                    name=name,
                    type=kind,
                    axis=np.eye(3)[axis],
                    pos=grip,
                    frictionloss=friction,
                    # Added inertia keeps MuJoCo's soft friction from creeping under so light a part.
                    armature=1.0 if kind == SLIDE else 2e-3,
                    solref_friction=[0.002, 1.0],
                    solimp_friction=[0.9999, 0.9999, 0.001, 0.5, 2.0],
                )
        self.geometry.build(spec, fixture, held, coarse=rig == "fast")
        for geom in held.geoms:
            geom.priority = 1

    def draw(self, rng: np.random.Generator, conditions: Conditions) -> Scene:
        require_range("height_offset_mm", conditions.height_offset_mm, -30, MAX_RAISE_MM)
        shift = rng.normal(size=3)
        return {
            "start": rng.uniform([-0.02, -0.02, 0.005], [0.02, 0.02, 0.025]),
            "start_yaw": rng.uniform(-0.1, 0.1),
            "gain_scale": draw_gain_scale(rng, GAIN_SPREAD),
            "dead_zone": rng.uniform(0.0, MAX_DEAD_ZONE, 3),
            "friction": rng.uniform(*FRICTION_RANGE),
            "force_threshold": rng.uniform(*FORCE_THRESHOLD_RANGE),
            "in_hand_shift": shift / norm(shift) * IN_HAND_SHIFT * np.cbrt(rng.random()),
            "in_hand_tilt": np.append(in_disc(rng, IN_HAND_TILT), 0.0),
            "socket_yaw": rng.uniform(0.0, 2 * np.pi) if isinstance(self.part, RoundPart) else 0.0,
            "height": conditions.height_offset_mm * 1e-3,
        }

    def training_ranges(self) -> dict[str, tuple[float, float]]:
        return {
            "target_error_m": (0.0, TRAINING_NOISE_RADIUS),
            "friction": FRICTION_RANGE,
            "force_threshold_n": FORCE_THRESHOLD_RANGE,
            "stiffness_scale": (round(1 / (1 + GAIN_SPREAD), 3), 1 + GAIN_SPREAD),
            "dead_zone_n": (0.0, MAX_DEAD_ZONE),
            "latency_s": LATENCY_RANGES["fast"],
        }

    def stage(self, rig: Rig) -> "InsertStage":
        return InsertStage(rig, self.geometry.depth)


class InsertStage:
    def __init__(self, rig: Rig, full_depth: float) -> None:
        self._rig, self.full_depth = rig, full_depth
        self._held, self._fixture = rig.model.body("held"), rig.model.body("fixture")
        self._position, self._quaternion = rig.batch.expand("body_pos"), rig.batch.expand("body_quat")
        self._friction = rig.batch.expand("geom_friction")

    def place(self, ids: Array, scenes: Scenes) -> None:
        held, fixture = self._held.id, self._fixture.id
        self._position[ids, held] = scenes["in_hand_shift"]
        self._quaternion[ids, held] = Rotation.from_rotvec(scenes["in_hand_tilt"]).as_quat(scalar_first=True)
        self._position[ids, fixture, 2] = scenes["height"]
        self._quaternion[ids, fixture] = Rotation.from_euler("z", scenes["socket_yaw"][:, None]).as_quat(
            scalar_first=True
        )
        self._friction[ids, self._held.geomadr[0], 0] = scenes["friction"]

    def update(self, ids: Array, samples: Array) -> None:
        """Insertion is judged on the present state alone."""

    def tip(self) -> Array:
        """(batch, 3) from the socket's mouth to the part's tip."""
        return self._rig.pose_of("held").position - self._position[:, self._fixture.id]

    def seated(self, within: float = SEATED_WITHIN) -> Array:
        tip = self.tip()
        return (norm(tip[:, :2]) < ON_AXIS_WITHIN) & (np.abs(tip[:, 2] + self.full_depth) < within)

    def shortfall(self) -> Array:
        tip = self.tip()
        entered = (norm(tip[:, :2]) < ON_AXIS_WITHIN) & (tip[:, 2] < -0.001)
        outcomes = {
            "": self.seated(),
            "too_deep": entered & (tip[:, 2] < -self.full_depth),
            "not_seated": entered,
            "missed_hole": self._rig.peak_force > 0,
        }
        return np.select(list(outcomes.values()), list(outcomes), "no_contact")

    def progress(self) -> Array:
        tip = self.tip()
        sideways = norm(tip[:, :2])
        depth = np.where(sideways < ON_AXIS_WITHIN, -tip[:, 2], -np.abs(tip[:, 2]))
        return (np.minimum(depth, self.full_depth) - sideways) / self.full_depth

    def streams(self) -> dict[str, Array]:
        return {"true_tip": self.tip()}
