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
from deftouch.evaluation import ablations
from deftouch.evaluation.protocol import Plan, run_plan
from deftouch.evaluation.results import Result
from deftouch.policy.assembly import AssemblyPolicy
from deftouch.policy.base import Assembling, BundlePolicy, Prompted
from deftouch.sim.rigs.catalog import latency_range
from deftouch.sim.scenes import TRAINING_NOISE_RADIUS, Conditions
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.catalog import PROMPTED_TASKS
from deftouch.workflows.backbone import seeing
from deftouch.workflows.load import as_policy
from deftouch.workflows.prepare import instructed, name_of, read_prompt, scripted_prompts, task_for
from deftouch.workflows.workers import workers_at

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
    time_limit_s: float | None = None,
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
    instruction: str | None = None,
    chunk_steps: int | None = None,
    record: bool = False,
    out: str | Path | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Result:
    """Run a policy through the guarded control loop, on sensor readings alone. docs/reference.md has the arguments."""
    runner = instructed(as_policy(policy, task), instruction, chunk_steps)
    if out is not None:
        require_empty(Path(out))
    chosen = task_for(runner, task, fault)
    if time_limit_s is not None:
        require_range("time_limit_s", time_limit_s, chosen.control.period, chosen.time_limit)
    prompts: list[Prompt] = []
    if (recording := read_prompt(prompt, prompt_episode, rate, mapping)) is not None:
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

    if isinstance(runner, Assembling) and isinstance(chosen, AssemblyTask):
        runner = runner.for_part(chosen.action_space)
    notes = ["The fast rig is for training. Its figures do not hold for real contact."] * (rig == "fast")
    notes += chosen.notes() if isinstance(chosen, AssemblyTask) else []
    if isinstance(chosen, AssemblyTask) and chosen.calibration.as_table():
        notes.append(
            "Friction, gains and noise are drawn as the policy was calibrated. With --task, they are the usual."
        )
    if isinstance(runner, BundlePolicy) and not cameras and noise_mm > TRAINING_NOISE_RADIUS * 1e3:
        notes.append(f"Policies are trained for a target that is up to {TRAINING_NOISE_RADIUS * 1e3:g} mm off.")
    if isinstance(runner, Prompted):
        if runner.senses.tactile_scale is not None:
            wrist_only = True
            notes.append("The policy learned touch from a sensor that is not simulated, so it runs on the wrist alone.")
        if cameras:
            runner = seeing(runner, progress)
        if not runner.prompts:
            notes.append("No prompt was given, so each object has four scripted demonstrations as its prompts.")
            references, outside = scripted_prompts(runner, plan)
            if outside:
                every = len(references)
                notes.append(f"{outside} of the {every} lie outside what the policy was trained on, and are not used.")
            runner = runner.prompted([_without_fingertips(one) for one in references] if wrist_only else references)
        prompts = runner.prompts
    notes += dict.fromkeys(note for one in prompts for note in one.notes)
    if chosen.name == "turn" and not prompts:
        notes.append("No prompt was given, so the goal is a quarter of a turn anticlockwise.")
    if ablate == "blank_images" and isinstance(runner, Prompted):
        notes.append("A policy that sees nothing stops before it moves.")
    if ablate is None and isinstance(runner, AssemblyPolicy) and runner.context == "true":
        ablate = "true_context"
    if ablate == "true_context":
        notes.append("The policy is given the simulator's true context, which no robot has.")
    runner = _ablated(runner, ablate, wrist_only)
    if time_limit_s is not None:
        chosen.time_limit = time_limit_s  # Only now, since scripted prompts need their full time.
    if out is not None:
        # Find out that it cannot be written before the trials, not after them.
        Path(out).mkdir(parents=True, exist_ok=True)
    with workers_at(cluster) as workers:
        trials = run_plan(plan, runner, prompts, record=record, progress=progress, workers=workers)
    settings = {
        "policy": name_of(policy),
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
        "time_limit_s": chosen.time_limit,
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
    if ablate in ablations.CONTEXT_ABLATIONS:
        if not isinstance(policy, AssemblyPolicy):
            raise DeftouchError(f"{ablate} is for an assembly policy's bundle, such as peg.")
        return ablations.Told(policy) if ablate == "true_context" else ablations.without_context(policy)
    if ablate == "swap_prompt":
        if not isinstance(policy, Prompted) or len(policy.prompts) < 2:
            raise DeftouchError("Swapping needs a prompted policy with two or more prompts. Leave out --prompt.")
        policy = policy.reordered(ablations.exchanged(len(policy.prompts)).tolist())
    elif ablate is not None:
        policy = ablations.Altered(policy, ablations.SENSE_ABLATIONS[ablate])
    return ablations.Altered(policy, ablations.wrist_only) if wrist_only else policy


def _without_fingertips(episode: Episode) -> Episode:
    kept = {name: stream for name, stream in episode.streams.items() if name not in ("fingertip_wrench", "tactile_mm")}
    return replace(episode, streams=kept)


def _objects(task: Task, name: str | None) -> tuple[str, ...]:
    if name is None:
        return task.unseen_objects
    if not task.unseen_objects:
        raise DeftouchError(f"{task.name} has no objects to choose from.")
    require_choice("object", name, task.unseen_objects)
    return (name,)
