"""The true state of an assembly on a rig, and whether it meets its criterion."""

import numpy as np

from deftouch.core.arrays import Array, clip, norm
from deftouch.core.rotations import quaternion_of_vector
from deftouch.sim.geometry.base import Geometry
from deftouch.sim.geometry.gear import NEIGHBOURS, GearGeometry
from deftouch.sim.physics import yaw_quaternion
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Scenes
from deftouch.sim.tasks.base import first_outcome

SEATED_WITHIN = 0.001
FINISHED_WITHIN = 0.0004
"""Training aims past the criterion, so that a slightly early stop still succeeds."""
ON_AXIS_WITHIN = 0.0025
APPROACH_LENGTH = 0.025
"""The distance from the mouth that counts for as much progress as the whole insertion [m]."""
WOUND_UP_WITHIN = np.radians(12.0)


class AssemblyStage:
    def __init__(self, rig: Rig, geometry: Geometry, *, incomplete: bool) -> None:
        """A scene is `incomplete` if either part is missing."""
        self._rig, self._incomplete, self.fit = rig, incomplete, geometry.fit
        self._held, self._fixture = rig.model.body("held"), rig.model.body("fixture")
        self._position, self._quaternion = rig.batch.expand("body_pos"), rig.batch.expand("body_quat")
        self._friction = rig.batch.expand("geom_friction")
        self._socket_yaw, self._start_yaw = np.zeros(rig.count), np.zeros(rig.count)
        self._deepest = self.fit.depth

    def place(self, ids: Array, scenes: Scenes) -> None:
        held, fixture, model = self._held.id, self._fixture.id, self._rig.model
        self._position[ids, held] = scenes["in_hand_shift"]
        self._quaternion[ids, held] = quaternion_of_vector(scenes["in_hand_turn"])
        self._position[ids, fixture, 2] = scenes["height"]
        self._socket_yaw[ids], self._start_yaw[ids] = scenes["socket_yaw"], scenes["start_yaw"]
        self._quaternion[ids, fixture] = yaw_quaternion(scenes["socket_yaw"])
        first = self._held.geomadr[0]
        self._friction[ids, first : first + self._held.geomnum[0], 0] = scenes["friction"][:, None]
        if "obstacle_depth" in scenes:
            self._position[ids, model.body("obstacle").id, 2] = -scenes["obstacle_depth"]
        if "grip_force" in scenes:
            self._rig.batch.expand("dof_frictionloss")[ids, model.joint("slip_z").dofadr[0]] = scenes["grip_force"]

    def update(self, ids: Array, samples: Array) -> None:
        """Assembly is judged on the present state alone."""

    def tip(self) -> Array:
        """(batch, 3) from the socket's mouth to the part's tip."""
        return self._rig.position_of("held") - self._position[:, self._fixture.id]

    def seated(self) -> Array:
        """The task's criterion."""
        return np.abs(self._depth() - self.fit.depth) < SEATED_WITHIN

    def finished(self) -> Array:
        """Where a policy should stop."""
        return np.abs(self._depth() - self.fit.depth) < FINISHED_WITHIN

    def phases(self) -> Array:
        """(batch, 2) angles that say how teeth or threads line up. Only a critic sees them."""
        return np.zeros((self._rig.count, 2))

    def shortfall(self) -> Array:
        depth = self._depth()
        outcomes = {
            "nothing_to_assemble": np.full(len(depth), self._incomplete),
            "": self.seated(),
            "too_deep": depth > self.fit.depth,
            "not_seated": depth > min(0.001, self.fit.depth / 4),
            "missed_hole": self._rig.peak_force > 0,
        }
        return first_outcome(outcomes, "no_contact")

    def progress(self) -> Array:
        depth = self._depth()
        inside = clip(depth / self._deepest, 0.0, 1.0)
        return inside + (np.minimum(depth, 0.0) - norm(self.tip()[:, :2])) / APPROACH_LENGTH

    def streams(self) -> dict[str, Array]:
        return {"true_tip": self.tip()}

    def _depth(self) -> Array:
        """How far the tip is inside. It is negative above the mouth, and beside the socket."""
        tip = self.tip()
        on_axis = norm(tip[:, :2]) < max(ON_AXIS_WITHIN, self.fit.clearance)
        return np.where(on_axis, -tip[:, 2], -np.abs(tip[:, 2]))


class GearStage(AssemblyStage):
    def __init__(self, rig: Rig, geometry: Geometry, *, incomplete: bool) -> None:
        super().__init__(rig, geometry, incomplete=incomplete)
        assert isinstance(geometry, GearGeometry)
        self._teeth, self._neighbour_teeth = geometry.teeth, np.array(geometry.neighbour_teeth)
        self._neighbours = [rig.model.joint(name).qposadr[0] for name in NEIGHBOURS]

    def place(self, ids: Array, scenes: Scenes) -> None:
        super().place(ids, scenes)
        self._rig.batch.qpos[ids[:, None], self._neighbours] = scenes["neighbour_angles"]

    def phases(self) -> Array:
        """0 where a tooth faces a gap, and pi where it faces a tooth."""
        yaw = (self._rig.pose_of("held").yaw() - self._socket_yaw)[:, None]
        neighbours = self._rig.batch.qpos[:, self._neighbours]
        return self._teeth * (yaw - [0.0, np.pi]) + self._neighbour_teeth * (neighbours - [np.pi, 0.0]) + np.pi


class ThreadStage(AssemblyStage):
    """`fit.depth` is half a turn past where the threads catch. A nut can only get there by being screwed on."""

    def __init__(self, rig: Rig, geometry: Geometry, *, incomplete: bool) -> None:
        super().__init__(rig, geometry, incomplete=incomplete)
        self._turn = -rig.task.control.limits.turn_range[0]
        self._deepest = self.fit.depth + self.fit.pitch * (self._turn / (2 * np.pi) - 0.5)

    def turns_engaged(self) -> Array:
        return (self._depth() - self.fit.depth) / self.fit.pitch + 0.5

    def turn_left(self) -> Array:
        """Of the wrist's range [rad]."""
        return self._rig.tool_yaw() - self._start_yaw + self._turn

    def seated(self) -> Array:
        return self.turns_engaged() >= 0.5

    def finished(self) -> Array:
        """No sensor tells how far the threads overlap, so the safest place to stop is the end of the wrist's range."""
        return self.seated() & (self.turn_left() < WOUND_UP_WITHIN)

    def phases(self) -> Array:
        return np.column_stack([self._rig.tool_yaw(), self._start_yaw]) - self._socket_yaw[:, None]

    def streams(self) -> dict[str, Array]:
        return super().streams() | {"true_turns_engaged": self.turns_engaged()}
