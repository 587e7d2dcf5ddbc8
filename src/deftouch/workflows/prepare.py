"""What `eval`, `run` and `serve` all settle first: the policy, its prompt and its task."""

from dataclasses import replace
from itertools import cycle
from pathlib import Path

from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.protocols import Policy
from deftouch.data.calibration import Ranges
from deftouch.data.mapping import MappingSource
from deftouch.data.parts import parse_part
from deftouch.data.read import read
from deftouch.evaluation.protocol import Plan, scripted_references
from deftouch.policy.base import Assembling, BundlePolicy, Prompted
from deftouch.policy.bundle import PART_FOLDER
from deftouch.policy.remote import OpenpiPolicy, public_name
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.catalog import make_task


def name_of(policy: Policy | str | Path) -> str:
    if not isinstance(policy, str | Path):
        return type(policy).__name__
    return public_name(policy) if isinstance(policy, str) and "://" in policy else str(policy)


def read_prompt(
    prompt: Episode | str | Path | None, episode: int | None, rate: float | None, mapping: MappingSource
) -> Episode | None:
    if isinstance(prompt, str | Path):
        return read(prompt, episode=episode, rate=rate, mapping=mapping, cameras=False)
    if (episode, rate, mapping) != (None, None, None):
        raise DeftouchError("--prompt-episode, --rate and --mapping say how to read a prompt's file. Give --prompt.")
    return prompt


def instructed(policy: Policy, instruction: str | None, chunk_steps: int | None) -> Policy:
    if instruction is None and chunk_steps is None:
        return policy
    if not isinstance(policy, OpenpiPolicy):
        raise DeftouchError("--instruction and --chunk-steps are for a ws:// server that is not deftouch's own.")
    steps = policy.steps if chunk_steps is None else chunk_steps
    return OpenpiPolicy(policy.address, policy.instruction if instruction is None else instruction, steps)


def fitted_to(policy: Policy, task: Task) -> Policy:
    """An assembly policy takes on the sizes of the part that it is to assemble."""
    if isinstance(policy, Assembling) and isinstance(task, AssemblyTask):
        return policy.for_part(task.action_space)
    return policy


def scripted_prompts(policy: Prompted, plan: Plan) -> tuple[list[Episode], int]:
    """One that it cannot follow gives its place to another of the same object, if there is one. Those are counted."""
    every = scripted_references(plan)
    if not (accepted := policy.followable(every)):
        raise DeftouchError("No scripted prompt lies within what this policy was trained on. Give --prompt.")
    objects, sound = len(plan.objects), set(map(id, accepted))
    pools = [cycle([one for one in every[first::objects] if id(one) in sound] or accepted) for first in range(objects)]
    return [next(pools[index % objects]) for index in range(len(every))], len(every) - len(accepted)


def task_for(policy: Policy, name_or_part: str | Path | None, fault: str | None = None) -> Task:
    if not isinstance(policy, BundlePolicy):
        if name_or_part is None:
            raise DeftouchError("A policy of your own does not say what it is for. Name its task, with --task.")
        return make_task(name_or_part, fault)
    contract = policy.contract
    if name_or_part is None and (factory := contract.made_by.get("factory")):
        # A bundle may come from anyone, so nothing that it names is imported unasked.
        raise DeftouchError(f"This policy was trained for a task from outside deftouch. Give --task {factory}.")
    if name_or_part is None and contract.part is not None:
        if policy.folder is None and "held_mesh" in contract.part:
            raise DeftouchError("The served policy's part is made of CAD files. Give its part file with --task.")
        task: Task = AssemblyTask(
            contract.task, parse_part(contract.part, (policy.folder or Path()) / PART_FOLDER), fault
        )
    else:
        task = make_task(name_or_part or contract.task, fault)
    trained_for = contract.task if contract.part is None else contract.part["kind"]
    if trained_for != (task.part.kind if isinstance(task, AssemblyTask) else task.name):
        raise DeftouchError(f"This policy was trained for {contract.task}, and cannot do {name_or_part}.")
    if isinstance(task, AssemblyTask) and name_or_part is None:
        task.calibrate(Ranges.from_table(contract.made_by.get("calibration", {})))
    # The policy brings the rate and gains that it was trained with; the limits are the task's.
    task.control = replace(contract.control, limits=task.control.limits)
    return task
