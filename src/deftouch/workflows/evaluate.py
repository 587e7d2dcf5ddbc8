"""Judge a policy in simulation."""

from dataclasses import replace
from pathlib import Path

from deftouch.contact.prompt import Prompt
from deftouch.contact.understanding import understand_prompt
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.core.progress import Progress, silent
from deftouch.core.protocols import Policy
from deftouch.data.claim import require_empty
from deftouch.data.mapping import MappingSource
from deftouch.data.parts import parse_part
from deftouch.data.read import read
from deftouch.evaluation import ablations
from deftouch.evaluation.protocol import Plan, run_plan, scripted_references
from deftouch.evaluation.results import Result
from deftouch.policy.assembly import AssemblyPolicy
from deftouch.policy.base import BundlePolicy
from deftouch.policy.bundle import PART_FOLDER
from deftouch.policy.prompted import PromptedPolicy
from deftouch.sim.rigs.catalog import latency_range
from deftouch.sim.scenes import TRAINING_NOISE_RADIUS, Conditions
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.catalog import PROMPTED_TASKS, make_task
from deftouch.workflows.backbone import backbone
from deftouch.workflows.load import load

MAX_EPISODES, MAX_RECORDED_EPISODES = 100_000, 2_000
TRIALS_PER_OBJECT, ASSEMBLY_TRIALS = 12, 100


def evaluate(
    policy: Policy | str | Path,
    task: str | Path | None = None,
    *,
    rig: str = "fine",
    episodes: int | None = None,
    seed: int = 0,
    noise_mm: float = 3.0,
    latency_ms: float | None = None,
    prompt: Episode | str | Path | None = None,
    prompt_episode: int | None = None,
    rate: float | None = None,
    mapping: MappingSource = None,
    object: str | None = None,
    height_offset_mm: float = 0.0,
    cameras: bool = False,
    in_hand: bool = False,
    wrist_only: bool = False,
    ablate: str | None = None,
    fault: str | None = None,
    record: bool = False,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> Result:
    """Run a policy through the guarded control loop, on sensor readings alone. docs/reference.md has the arguments."""
    runner: Policy = load(policy) if isinstance(policy, str | Path) else policy
    if out is not None:
        require_empty(Path(out))
    chosen = _task_for(runner, task, fault)
    prompts: list[Prompt] = []
    if not isinstance(prompt, str | Path) and (prompt_episode, rate, mapping) != (None, None, None):
        raise DeftouchError("--prompt-episode, --rate and --mapping say how to read a prompt's file. Give --prompt.")
    if prompt is not None:
        recording = prompt
        if not isinstance(recording, Episode):
            recording = read(recording, episode=prompt_episode, rate=rate, mapping=mapping, cameras=False)
        if isinstance(runner, BundlePolicy):
            runner = runner.prompted(recording)
        else:  # A user's own policy has had its prompt from its factory. This one is for the score.
            require_choice("task to score against a prompt", chosen.name, PROMPTED_TASKS)
            prompts = [understand_prompt(recording, chosen.name, chosen.control.period)]
    objects = _objects(chosen, object)
    record = record or out is not None
    if episodes is None:
        episodes = TRIALS_PER_OBJECT * len(objects) or ASSEMBLY_TRIALS
    require_range("episodes", episodes, 1, MAX_RECORDED_EPISODES if record else MAX_EPISODES)
    latency = None if latency_ms is None else latency_ms * 1e-3
    plan = Plan(
        chosen,
        rig,
        episodes,
        seed,
        Conditions(noise_mm, height_offset_mm, cameras=cameras, in_hand=in_hand),
        objects,
        latency,
    )
    _check_senses(plan, ablate)

    if isinstance(runner, AssemblyPolicy) and isinstance(chosen, AssemblyTask):
        runner = runner.for_part(chosen.action_space)
    notes = ["The fast rig is for training. Its figures do not hold for real contact."] * (rig == "fast")
    notes += chosen.notes() if isinstance(chosen, AssemblyTask) else []
    if isinstance(runner, BundlePolicy) and not cameras and noise_mm > TRAINING_NOISE_RADIUS * 1e3:
        notes.append(f"Policies are trained for a target that is up to {TRAINING_NOISE_RADIUS * 1e3:g} mm off.")
    if isinstance(runner, PromptedPolicy):
        if runner.senses.tactile_scale is not None:
            wrist_only = True
            notes.append("The policy learned touch from a sensor that is not simulated, so it runs on the wrist alone.")
        if cameras:
            backbone(runner, progress=progress)
            runner = runner.with_cameras()
        if not runner.prompts:
            notes.append("No prompt was given, so each object has four scripted demonstrations as its prompts.")
            every = scripted_references(plan)
            if not (references := runner.followable(every)):
                raise DeftouchError("No scripted prompt lies within what this policy was trained on. Give --prompt.")
            if outside := len(every) - len(references):
                notes.append(
                    f"{outside} of the {len(every)} lie outside what the policy was trained on, and are not used."
                )
            runner = runner.prompted([_without_fingertips(one) for one in references] if wrist_only else references)
        prompts = runner.prompts
    notes += dict.fromkeys(note for one in prompts for note in one.notes)
    if chosen.name == "turn" and not prompts:
        notes.append("No prompt was given, so the goal is a quarter of a turn anticlockwise.")
    if ablate == "blank_images" and isinstance(runner, PromptedPolicy):
        notes.append("A policy that sees nothing stops before it moves.")
    runner = _ablated(runner, ablate, wrist_only)
    if out is not None:
        # Find out that it cannot be written before the trials, not after them.
        Path(out).mkdir(parents=True, exist_ok=True)
    trials = run_plan(plan, runner, prompts, record=record, progress=progress)
    settings = {
        "policy": str(policy) if isinstance(policy, str | Path) else type(policy).__name__,
        "task": str(task or chosen.name),
        "prompt": str(prompt) if isinstance(prompt, str | Path) else None,
        "rig": rig,
        "simulated": True,
        "seed": seed,
        "noise_mm": None if cameras else noise_mm,
        "height_offset_mm": height_offset_mm,
        "cameras": cameras,
        "in_hand": in_hand,
        "wrist_only": wrist_only,
        "ablate": ablate,
        "fault": fault,
        "latency_ms": latency_range(rig, chosen)[1] * 1e3 if latency_ms is None else latency_ms,
    }
    rows = [{"trial": index} | trial.row for index, trial in enumerate(trials)]
    result = Result(rows, settings, notes, [trial.recording for trial in trials if trial.recording is not None])
    if out is not None:
        result.save(Path(out))
    return result


def _check_senses(plan: Plan, ablate: str | None) -> None:
    if plan.conditions.cameras and isinstance(plan.task, AssemblyTask):
        raise DeftouchError(f"{plan.task.name} works by feel alone. Cameras are for {', '.join(PROMPTED_TASKS)}.")
    if ablate is not None:
        require_choice("ablation", ablate, ablations.ABLATIONS)
    if ablate in ("blank_images", "shuffle_images") and not plan.conditions.cameras:
        raise DeftouchError("There are no images to tamper with. Add --cameras.")
    if ablate in ("shuffle_force", "shuffle_images") and plan.episodes < 2:
        raise DeftouchError("Shuffling gives each trial the readings of another, so it needs two or more episodes.")


def _ablated(policy: Policy, ablate: str | None, wrist_only: bool) -> Policy:
    if ablate == "swap_prompt":
        if not isinstance(policy, PromptedPolicy) or len(policy.prompts) < 2:
            raise DeftouchError("Swapping needs a prompted policy with two or more prompts. Leave out --prompt.")
        policy = policy.reordered(ablations.exchanged(len(policy.prompts)).tolist())
    elif ablate is not None:
        policy = ablations.Altered(policy, ablations.SENSE_ABLATIONS[ablate])
    return ablations.Altered(policy, ablations.wrist_only) if wrist_only else policy


def _without_fingertips(episode: Episode) -> Episode:
    kept = {name: stream for name, stream in episode.streams.items() if name not in ("fingertip_wrench", "tactile_mm")}
    return replace(episode, streams=kept)


def _task_for(policy: Policy, name_or_part: str | Path | None, fault: str | None) -> Task:
    if not isinstance(policy, BundlePolicy):
        if name_or_part is None:
            raise DeftouchError("A policy of your own does not say what it is for. Name its task.")
        return make_task(name_or_part, fault)
    contract = policy.contract
    if name_or_part is None and contract.part is not None:
        task: Task = AssemblyTask(contract.task, parse_part(contract.part, policy.folder / PART_FOLDER), fault)
    else:
        task = make_task(name_or_part or contract.task, fault)
    trained_for = contract.task if contract.part is None else contract.part["kind"]
    if trained_for != (task.part.kind if isinstance(task, AssemblyTask) else task.name):
        raise DeftouchError(f"This policy was trained for {contract.task}, and cannot do {name_or_part}.")
    # The policy brings the rate and gains that it was trained with; the limits are the task's.
    task.control = replace(contract.control, limits=task.control.limits)
    return task


def _objects(task: Task, name: str | None) -> tuple[str, ...]:
    if name is None:
        return task.unseen_objects
    if not task.unseen_objects:
        raise DeftouchError(f"{task.name} has no objects to choose from.")
    require_choice("object", name, task.unseen_objects)
    return (name,)
