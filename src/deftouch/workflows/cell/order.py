"""A policy made ready for a robot."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deftouch.contact.prompt import Prompt
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.protocols import Policy
from deftouch.core.signals import CAMERA_NAMES, IMAGE_SIZE, Action, Observation
from deftouch.data.robot_file import RobotSpec
from deftouch.evaluation.protocol import Plan
from deftouch.policy.base import BundlePolicy, Prompted
from deftouch.policy.remote import OpenpiPolicy
from deftouch.robots.supervision import describe_error
from deftouch.sim.scenes import Conditions
from deftouch.sim.tasks.base import Task
from deftouch.workflows.load import as_policy
from deftouch.workflows.prepare import fitted_to, name_of, read_prompt, scripted_prompts, task_for


@dataclass(frozen=True)
class Order:
    """A policy that is ready to run, and what it is for."""

    policy: Policy
    task: Task
    prompt: Prompt | None
    name: str
    notes: list[str]

    def warm_up(self, pose: Pose, opening: float | None, images: dict[str, Array]) -> None:
        """A first call is slow, and a server may not be there. Both are found out before the arm moves."""
        try:
            if isinstance(self.policy, BundlePolicy | OpenpiPolicy):
                resting, gap = Action(pose[None], np.ones(1), np.zeros(1, bool)), np.array([opening or 0.0])
                self.policy.reset(1)
                self.policy.act(Observation(pose[None], np.zeros((1, 6)), np.zeros(1), resting, gap, images=images))
            self.policy.reset(1)
        except DeftouchError:
            raise
        except Exception as error:
            raise DeftouchError(f"The policy failed before anything moved: {describe_error(error)}") from error


def make_order(
    policy: Policy | str | Path,
    prompt: Episode | str | Path | None,
    task: str | Path | None,
    robot: RobotSpec,
    *,
    simulated: bool,
) -> Order:
    runner: Policy = as_policy(policy, task)
    chosen, notes = task_for(runner, task), []
    _require_senses(robot, runner)
    if (recording := read_prompt(prompt, None, None, None)) is not None:
        if not isinstance(runner, BundlePolicy):
            raise DeftouchError("A policy of your own gets its prompt from its factory.")
        runner = runner.prompted(recording)
    runner = fitted_to(runner, chosen)
    if isinstance(runner, OpenpiPolicy):  # The arm follows a chunk by itself while the next one is made.
        runner = OpenpiPolicy(runner.address, runner.instruction, 1)
    if isinstance(runner, Prompted) and not runner.prompts:
        if not simulated:
            raise DeftouchError(f"{chosen.name} takes its force from a demonstration. Give one with --prompt.")
        references = scripted_prompts(runner, Plan(chosen, "fine", 1, 0, Conditions(), chosen.unseen_objects[:1]))[0]
        runner = runner.prompted(references[min(1, len(references) - 1)])
        notes.append("No prompt was given, so a scripted demonstration is used.")
    shown = runner.prompts[0] if isinstance(runner, Prompted) else None
    return Order(runner, chosen, shown, name_of(policy), notes + ([] if shown is None else shown.notes))


def _require_senses(robot: RobotSpec, policy: object) -> None:
    if not isinstance(policy, Prompted):
        return
    if policy.senses.opening and robot.gripper is None:
        raise DeftouchError(
            f"The {policy.contract.task} policy needs a gripper that reports its opening. Add a [gripper], with "
            'driver = "fixed" for a tool that is bolted on.'
        )
    fitting = [name for name, camera in robot.cameras.items() if camera.options.get("size", IMAGE_SIZE) == IMAGE_SIZE]
    if policy.uses_cameras and not set(CAMERA_NAMES) <= set(fitting):
        raise DeftouchError(f"The policy needs the cameras {', '.join(CAMERA_NAMES)}, each of size {IMAGE_SIZE}.")
