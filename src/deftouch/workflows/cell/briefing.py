"""What a trial will ask of a robot, and the refusal of one that the robot cannot meet."""

from dataclasses import dataclass, replace

import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.control.probe import LEAST_PRESS, MOST_PRESS
from deftouch.control.servo import HELD_GIVE, LIFTING_GIVE, Job
from deftouch.control.travel import travel_control
from deftouch.core.arrays import Array, norm
from deftouch.core.control_spec import ControlSpec
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.protocols import Policy
from deftouch.data.robot_file import TURNED_OVER, RobotSpec
from deftouch.data.targets import Target
from deftouch.policy.base import Prompted, contract_of
from deftouch.policy.bundle import Contract
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.wipe import REGION

MAX_APPROACH, MAX_TILT, MAX_YAW = 0.3, np.radians(30.0), np.radians(150.0)
"""How far from its start a tool may be found. The way there is a straight line, which knows of no obstacle."""
LEAST_START_HEIGHT = 0.01
TRAVEL_FORCE, LIFT_FORCE = 20.0, 12.0
FORCE_HEADROOM = 1.15
SIZE_SLACK = 0.003


@dataclass(frozen=True)
class Briefing:
    task: Task
    control: ControlSpec
    """The task's, within the robot's limits."""
    target: Target
    start: Pose
    """In the target's frame."""
    prompt: Prompt | None
    keeps_to_prompt: bool = True

    @classmethod
    def of(
        cls, robot: RobotSpec, task: Task, target: Target, policy: Policy | None = None, prompt: Prompt | None = None
    ) -> Briefing:
        """Without a policy, a person steers."""
        contract = contract_of(policy)
        limits, start = task.control.limits, task.home
        if contract is not None and not isinstance(task, AssemblyTask):  # Its demonstrations set where it works.
            own = contract.control.limits
            limits = replace(limits, workspace_low=own.workspace_low, workspace_high=own.workspace_high)
            start = contract.trained_on.get("start_m", start)
        stated = [limits, robot.limits, *([contract.control.limits] if contract else [])]
        limits = replace(limits, force=min(one.force for one in stated), speed=min(one.speed for one in stated))  # type: ignore[attr-defined]
        place = Pose.at([start[0], start[1], max(start[2], LEAST_START_HEIGHT)])
        keeps = not isinstance(policy, Prompted) or policy.keeps_to_prompt
        return cls(task, replace(task.control, limits=limits), target, place, prompt, keeps)

    @property
    def threaded(self) -> bool:
        return isinstance(self.task, AssemblyTask) and self.task.part.kind == "thread"

    @property
    def lift_force(self) -> float:
        """The most that backing out pulls with. A connector's springs hold on as hard as they resisted."""
        return min(LIFT_FORCE + self._holding_force, self.control.limits.force / FORCE_HEADROOM)

    @property
    def work(self) -> Job:
        give = HELD_GIVE if self.threaded or self.task.name == "turn" else LIFTING_GIVE
        return Job(self.target.pose, self.control, self.target.tool_turn, give)

    @property
    def approach(self) -> Job:
        return replace(self.work, control=travel_control(self.control, min(TRAVEL_FORCE, self.control.limits.force)))

    @property
    def retreat(self) -> Job:
        """It begins under whatever load the trial ended with."""
        return replace(self.work, control=travel_control(self.control, self.control.limits.force))

    @property
    def expected_force(self) -> float | None:
        """The most that it will keep up [N], where that is known."""
        if isinstance(self.task, AssemblyTask):
            return LEAST_PRESS + self.task.mating_force
        demands = {} if self.prompt is None else self.prompt.demands
        return demands.get("hardest_force_n", demands.get("turning_force_n"))

    def seen_from_target(self, tool: Pose) -> Pose:
        return self.target.pose.inverse() @ tool @ Pose(np.zeros(3), self.target.tool_turn)

    def require_feasible(self, robot: RobotSpec, tool: Pose, *, approaching: bool = True) -> None:
        """`tool` is where the arm is now, within its base."""
        if robot.force.payload is None:
            raise DeftouchError("Add payload_kg under [force]. `deftouch check` measures it.")
        needed = (self.expected_force or 0.0) * (
            1 / MOST_PRESS if isinstance(self.task, AssemblyTask) else FORCE_HEADROOM
        )
        if needed > self.control.limits.force:
            raise DeftouchError(
                f"{self.task.name} will press with {self.expected_force:.1f} N, which needs a force limit of "
                f"{np.ceil(needed):.0f} N or more. The limit is {self.control.limits.force:g} N."
            )
        if self.target.size and self.task.name != "wipe":
            raise DeftouchError(f"That target is a surface. For {self.task.name}, teach one without --surface.")
        if self.target.size and self.target.size[0] < REGION[0] - SIZE_SLACK:
            raise DeftouchError(
                f"A wipe is {REGION[0] * 1e3:g} mm long, and the surface only {self.target.size[0] * 1e3:.0f} mm."
            )
        places = {"The tool": tool.position, "The start": (self.target.pose @ self.start).position}
        for name, place in (places | {"The work": self.target.pose.apply(self._work_points)}).items():
            if outside := float(norm(place - robot.limits.nearest(place)).max()):
                raise DeftouchError(f"{name} lies {outside * 1e3:.1f} mm outside the robot file's workspace.")
        if approaching:
            self._require_near(self.seen_from_target(tool))

    def describe(self, tool: Pose) -> list[str]:
        limits, away = self.control.limits, norm(self.seen_from_target(tool).position - self.start.position) * 1e3
        place = ", ".join(f"{value:.0f}" for value in self.target.pose.position * 1e3)
        return [
            f"{self.task.name} at ({place}) mm. The tool first goes {away:.0f} mm, in a straight line, to its start.",
            f"It will press with {self._force_in_words}.",
            f"It stops at {limits.force:g} N, moves at up to {limits.speed * 1e3:.0f} mm/s, and backs out with up to "
            f"{self.lift_force:.0f} N.",
        ]

    @property
    def _force_in_words(self) -> str:
        limit = self.control.limits.force
        if isinstance(self.task, AssemblyTask):
            hardest = min(self.task.action_space.push_reach * self.control.gains.stiffness, limit)
            return f"about {self.expected_force:.0f} N, and with up to {hardest:.0f} N if it must"
        if self.prompt is None or not self.keeps_to_prompt:
            return f"anything up to {limit:g} N"
        return f"{self.prompt.force.mean():.1f} N on average, and {self.expected_force:.1f} N at its hardest"

    @property
    def _holding_force(self) -> float:
        if isinstance(self.task, AssemblyTask):
            return self.task.mating_force
        return (self.expected_force or 0.0) * (self.task.name == "plug")

    @property
    def _work_points(self) -> Array:
        depth = self.task.geometry.fit.depth if isinstance(self.task, AssemblyTask) else 0.0
        half = REGION[0] / 2 * (self.task.name == "wipe")
        return np.array([[-half, 0.0, 0.0], [half, 0.0, 0.0], [0.0, 0.0, -depth]])

    def _require_near(self, pose: Pose) -> None:
        away, tilt = norm(pose.position - self.start.position), np.arccos(np.clip(pose.rotation[2, 2], -1, 1))
        if away > MAX_APPROACH or tilt > MAX_TILT or abs(pose.yaw()) > MAX_YAW:
            raise DeftouchError(
                f"The tool is {away * 1e3:.0f} mm from its start, tilted by {np.degrees(tilt):.0f} degrees and turned "
                f"by {abs(np.degrees(pose.yaw())):.0f}. Bring it within {MAX_APPROACH * 1e3:g} mm, "
                f"{np.degrees(MAX_TILT):.0f} and {np.degrees(MAX_YAW):.0f} degrees, with a clear way there."
            )
        if pose.position[2] < self.control.limits.workspace_low[2]:
            raise DeftouchError(
                f"The tool is {-pose.position[2] * 1e3:.0f} mm behind the target. Bring it to the front."
            )


def target_in_logs(contract: Contract | None) -> Target:
    """For a policy whose logs gave this robot's tool centre point within this robot's base."""
    known = {} if contract is None else contract.trained_on
    if not np.any(known.get("target_in_logs", [0])[:3]):
        raise DeftouchError("This policy was not trained on logs in a robot's own frame. Teach a target.")
    tool = Pose.from_vector(np.array(known["tool_in_logs"])).rotation
    return Target(Pose.from_vector(np.array(known["target_in_logs"])), TURNED_OVER @ tool)
