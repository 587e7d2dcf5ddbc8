"""Put a held part into or onto a fixed one whose place is known only roughly: FORGE's three tasks, and users' parts."""

from dataclasses import dataclass, replace

import mujoco
import numpy as np

from deftouch.control.assembly import ActionSpace
from deftouch.core.arrays import norm
from deftouch.core.control_spec import CLAMPED_INERTIA, ControlSpec, Gains, Limits
from deftouch.core.errors import require_choice, require_range
from deftouch.data.calibration import Ranges
from deftouch.data.parts import GearPart, InsertPart, Part, ThreadPart
from deftouch.sim.geometry.catalog import geometry_of
from deftouch.sim.geometry.insert import InsertGeometry
from deftouch.sim.geometry.solids import add_plate
from deftouch.sim.physics import HINGE, SLIDE, add_friction_joint, add_mass
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import TRAINING_NOISE_RADIUS, Conditions, Scene, draw_gain_scale
from deftouch.sim.sensors import WRIST_NOISE
from deftouch.sim.tasks.assembly_stages import SEATED_WITHIN, AssemblyStage, GearStage, ThreadStage

PARTS: dict[str, Part] = {
    "peg": InsertPart(diameter_mm=8.0, depth_mm=25.0, clearance_mm=0.5, chamfer_mm=0.5),
    "gear": GearPart(module_mm=1.0, teeth=40),
    "nut": ThreadPart(diameter_mm=16.0, pitch_mm=2.0),
}
FAULTS = ("missing_part", "missing_socket", "blocked", "slipped")
FORCE_THRESHOLD_RANGE = (5.0, 10.0)
GAIN_SPREAD = 0.41
MAX_DEAD_ZONE = 5.0
SHARE_WITHOUT_DEAD_ZONE = 0.25
"""Of training scenes. An arm under admittance has none, which three independent draws would almost never give."""
IN_HAND_SHIFT, IN_HAND_TURN = 0.001, np.radians(1.0)
SWEEP_PITCH, MIN_SWEEP_PITCH = 1.7, 0.0005
"""In capture radii, and in metres."""
SEARCHABLE_RADIUS = 0.00025
MAX_RAISE_MM = 3.0
"""A socket raised any more could meet the peg where it starts."""
PAD_DISTANCE = 0.008
"""From the socket's mouth to the middle of the grip, once seated [m]."""
GRIP_FRICTION = {"slip_y": (SLIDE, 1, 45.0), "slip_z": (SLIDE, 2, 45.0), "slip_roll": (HINGE, 0, 0.35)}
"""On `arm`, what it takes to move the part between two flat pads that squeeze with 30 N [N, N m]."""
WEAK_GRIP_RANGE = (3.0, 20.0)
MAX_EARLIER_SLIP = 0.006
SPRINGS_FROM = 1 / 3
"""The share of the depth from which a connector's springs resist."""
PLATE_HALF_WIDTH = 0.1
STIFFNESS = 1000.0
PUSH_SHARE = 0.8


@dataclass(frozen=True)
class Kind:
    """What differs between kinds of part. Friction is from FORGE's supplement."""

    stage: type[AssemblyStage]
    time_limit: float
    friction: tuple[float, float]
    turn_gains: tuple[float, float]
    turn_reach: float
    """0 holds the tool square to the target."""
    turn_range: tuple[float, float] = (-np.pi, np.pi)
    start_yaw: float = 0.0


KINDS = {
    "insert": Kind(AssemblyStage, 15.0, (0.5, 1.0), turn_gains=(4.0, 2.0), turn_reach=0.0),
    "gear": Kind(GearStage, 25.0, (0.38, 0.75), turn_gains=(2.0, 1.0), turn_reach=0.3),
    "thread": Kind(
        ThreadStage,
        45.0,
        (0.1, 0.38),
        turn_gains=(3.0, 1.0),
        turn_reach=0.55,
        turn_range=(-np.radians(600.0), 0.0),
        start_yaw=np.radians(300.0),
    ),
}


class AssemblyTask:
    """`part` is by default the one of this name. A `fault` spoils every trial, to test what notices."""

    fast_timestep = 0.012
    fast_latency = (0.0, 0.1)
    """It covers an arm's latency together with the lag of its admittance."""
    rigid_pair = ("fixture", "tool")
    has_gripper = False
    view = (0.0, 0.0, 0.15)
    home = (0.0, 0.0, 0.015)
    unseen_objects: tuple[str, ...] = ()

    def __init__(self, name: str = "peg", part: Part | None = None, fault: str | None = None) -> None:
        if fault is not None:
            require_choice("fault", fault, FAULTS)
        self.name, self.part, self.fault = name, part or PARTS[name], fault
        self.kind, self.geometry = KINDS[self.part.kind], geometry_of(self.part)
        self.calibration = Ranges()
        self.mating_force: float = getattr(self.part, "mating_force_n", 0.0)
        self.working_force = min(self.part.max_force_n, max(40.0, 30.0 + 1.6 * self.mating_force))
        """As much of the force limit as this part has any use for [N]."""
        fit = self.geometry.fit
        self.time_limit = self.kind.time_limit
        self.max_overlap = min(1e-4, fit.clearance / 2)
        self.action_space = ActionSpace(
            depth=round(fit.depth, 6),
            sweep_pitch=round(max(SWEEP_PITCH * fit.capture_radius, MIN_SWEEP_PITCH), 6),
            push_reach=round(PUSH_SHARE * self.working_force / STIFFNESS, 6),
            turn_reach=self.kind.turn_reach,
        )
        self.control = ControlSpec(
            period=0.06,
            gains=Gains(STIFFNESS, 400.0, 10.0, 4.0, *self.kind.turn_gains),
            limits=Limits(
                force=self.part.max_force_n,
                speed=0.05,
                step=0.02,
                angular_lead=0.2,
                workspace_low=(-0.06, -0.06, -fit.depth - 0.02 - self.action_space.push_reach),
                workspace_high=(0.06, 0.06, 0.08),
                turn_lead=max(self.kind.turn_reach, 0.2),
                turn_range=self.kind.turn_range,
                least_tilt_inertia=CLAMPED_INERTIA if self.part.kind == "thread" else 0.0,
            ),
        )

    def calibrate(self, ranges: Ranges) -> None:
        """Draw scenes from a robot's own ranges."""
        self.calibration, self.kind = ranges, replace(self.kind, friction=ranges.friction or self.kind.friction)
        if ranges.latency_ms is not None:
            self.fast_latency = (ranges.latency_ms[0] * 1e-3, ranges.latency_ms[1] * 1e-3)

    def build(self, spec: mujoco.MjSpec, tool: mujoco.MjsBody, rig: str) -> None:
        depth = self.geometry.fit.depth
        # MuJoCo skips the frames of bodies compiled at no offset, so these start with one.
        fixture = spec.worldbody.add_body(name="fixture", pos=[0.0, 0.0, 1e-9], quat=[1.0, 0.0, 0.0, 1e-3])
        grip = [0.0, 0.0, depth + PAD_DISTANCE]
        held = add_mass(tool, "held", 0.019, 0.02, pos=[0.0, 0.0, 1e-9], ipos=grip)
        if rig == "arm" or self.fault == "slipped":
            for name, (kind, axis, friction) in GRIP_FRICTION.items():
                add_friction_joint(held, name, kind, axis, friction, spec.option.timestep, pos=grip)
        self.geometry.build(spec, fixture, held, coarse=rig == "fast")
        if rig == "fast" or self.part.kind == "thread":
            # A thread is held by its many segments, so further points on each would only cost time.
            spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MULTICCD)
        if self.mating_force:
            springs = add_mass(fixture, "springs", 0.01, 0.01, pos=[0.0, 0.0, -SPRINGS_FROM * depth])
            add_friction_joint(springs, "springs", SLIDE, 2, self.mating_force, spec.option.timestep)
            add_plate(springs, PLATE_HALF_WIDTH, 0.0)
            # It acts from a distance, so that its give is not taken for an overlap of rigid parts.
            springs.geoms[0].margin = 2e-4
        # Only the held part collides, and with its own friction.
        for geom in fixture.find_all("geom"):
            geom.contype, geom.conaffinity = 0, geom.conaffinity * (self.fault != "missing_socket")
        for geom in held.geoms:
            geom.contype, geom.conaffinity, geom.priority = geom.contype * (self.fault != "missing_part"), 0, 1
        if self.fault is not None:
            obstacle = fixture.add_body(name="obstacle", pos=[0.0, 0.0, -depth])
            add_plate(obstacle, PLATE_HALF_WIDTH, 0.0)
            obstacle.geoms[0].contype, obstacle.geoms[0].conaffinity = 0, 0b11

    def draw(self, rng: np.random.Generator, conditions: Conditions) -> Scene:
        require_range("height_offset_mm", conditions.height_offset_mm, -30, MAX_RAISE_MM)
        shift, turn = (way / norm(way) * np.cbrt(rng.random()) for way in rng.normal(size=(2, 3)))
        scene = {
            "start": rng.uniform([-0.02, -0.02, 0.005], [0.02, 0.02, 0.025]),
            "start_yaw": self.kind.start_yaw + rng.uniform(-0.1, 0.1),
            "gain_scale": draw_gain_scale(rng, GAIN_SPREAD),
            "dead_zone": rng.uniform(0.0, MAX_DEAD_ZONE, 3),
            "friction": rng.uniform(*self.kind.friction),
            "force_threshold": rng.uniform(*FORCE_THRESHOLD_RANGE),
            "in_hand_shift": shift * IN_HAND_SHIFT,
            "in_hand_turn": turn * IN_HAND_TURN,
            "socket_yaw": rng.uniform(0.0, 2 * np.pi) * (not self.geometry.keyed),
            "neighbour_angles": rng.uniform(0.0, 2 * np.pi, 2),
            "height": conditions.height_offset_mm * 1e-3,
        }
        if conditions.training and rng.random() < SHARE_WITHOUT_DEAD_ZONE:
            scene["dead_zone"] = np.zeros(3)
        if self.calibration.stiffness_scale is not None:
            scene["gain_scale"] = rng.uniform(*self.calibration.stiffness_scale, 6)
        if self.calibration.sensor_noise_n is not None:
            scene["noisiness"] = rng.uniform(*self.calibration.sensor_noise_n) / WRIST_NOISE[0]
        return scene if self.fault is None else scene | self._draw_fault(rng, scene)

    def notes(self) -> list[str]:
        """What may keep a policy for this part from doing well."""
        geometry, notes = self.geometry.for_training, list(self.geometry.notes)
        capture = geometry.fit.capture_radius
        if capture < SEARCHABLE_RADIUS:
            notes.append(
                f"The tip drops in only within {capture * 1e3:.2f} mm of the axis, so the search may run out of time. "
                f"A chamfer of {SEARCHABLE_RADIUS * 1e3:g} mm or more would help."
            )
        if isinstance(geometry, InsertGeometry) and geometry.keyed:
            swing = IN_HAND_TURN * np.abs(geometry.true.held.bounds).max()
            notes += [
                f"A degree of error in the grip moves the part's ends by {swing * 1e3:.2f} mm, which is more than its "
                "mouth takes in, and the policy does not search in yaw. A larger chamfer would help."
            ] * bool(swing > capture)
        return notes

    def training_ranges(self) -> dict[str, tuple[float, float]]:
        return {
            "target_error_m": (0.0, TRAINING_NOISE_RADIUS),
            "friction": self.kind.friction,
            "force_threshold_n": FORCE_THRESHOLD_RANGE,
            "stiffness_scale": self.calibration.stiffness_scale or (round(1 / (1 + GAIN_SPREAD), 3), 1 + GAIN_SPREAD),
            "dead_zone_n": (0.0, MAX_DEAD_ZONE),
            "latency_s": self.fast_latency,
            "sensor_noise_n": self.calibration.sensor_noise_n or (float(WRIST_NOISE[0]),) * 2,
        }

    def stage(self, rig: Rig) -> AssemblyStage:
        geometry = self.geometry.for_training if rig.name == "fast" else self.geometry
        return self.kind.stage(rig, geometry, incomplete=self.fault in ("missing_part", "missing_socket"))

    def _draw_fault(self, rng: np.random.Generator, scene: Scene) -> Scene:
        """Each is drawn to look as much like success as it can. Most obstacles only just keep the part from seating."""
        fit = self.geometry.fit
        least = 0.02 * fit.pitch or 1.02 * SEATED_WITHIN
        blocking = fit.depth - np.exp(rng.uniform(np.log(least), np.log(max(0.8 * fit.depth, least))))
        clear = fit.depth + 0.1
        if self.fault == "slipped":
            return {
                "obstacle_depth": rng.choice([blocking, clear]),
                "grip_force": rng.uniform(*WEAK_GRIP_RANGE),
                "in_hand_shift": scene["in_hand_shift"] + [0.0, 0.0, rng.uniform(0.0, MAX_EARLIER_SLIP)],
            }
        # Without its socket, the part lands on a table just where the seat would be.
        return {"obstacle_depth": {"blocked": blocking, "missing_socket": fit.depth}.get(str(self.fault), clear)}
