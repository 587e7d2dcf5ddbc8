"""Judge a policy in simulation."""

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
from deftouch.policy.base import BundlePolicy, Prompted
from deftouch.sim.rigs.catalog import latency_range
from deftouch.sim.scenes import TRAINING_NOISE_RADIUS, Conditions
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.base import Task
from deftouch.sim.tasks.catalog import PROMPTED_TASKS
from deftouch.workflows.backbone import seeing
from deftouch.workflows.load import as_policy
from deftouch.workflows.prepare import fitted_to, instructed, name_of, read_prompt, scripted_prompts, task_for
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
    conditions = Conditions(noise_mm, height_offset_mm, cameras=cameras, in_hand=in_hand)
    plan = Plan(chosen, rig, episodes, seed, conditions, objects, latency)
    if cameras and isinstance(chosen, AssemblyTask):
        raise DeftouchError(f"{chosen.name} works by feel alone. Cameras are for {', '.join(PROMPTED_TASKS)}.")
    if ablate is None and isinstance(runner, AssemblyPolicy) and runner.context == "true":
        ablate = "true_context"
    if ablate is not None:
        ablations.require_possible(ablate, runner, episodes, cameras=cameras)

    runner, notes = fitted_to(runner, chosen), _notes_on_plan(plan, runner)
    if isinstance(runner, Prompted):
        if runner.senses.tactile_scale is not None:
            wrist_only = True
            notes.append("The policy learned touch from a sensor that is not simulated, so it runs on the wrist alone.")
        runner = seeing(runner, progress) if cameras else runner
        if not runner.prompts:
            runner, how = _with_scripted_prompts(runner, plan, wrist_only)
            notes += how
        prompts = runner.prompts
    notes += dict.fromkeys(note for one in prompts for note in one.notes)
    if chosen.name == "turn" and not prompts:
        notes.append("No prompt was given, so the goal is a quarter of a turn anticlockwise.")
    notes += ablations.notes_on(ablate, runner)
    runner = ablations.ablated(runner, ablate, wrist_only=wrist_only)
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


def _notes_on_plan(plan: Plan, policy: Policy) -> list[str]:
    notes = ["The fast rig is for training. Its figures do not hold for real contact."] * (plan.rig == "fast")
    if isinstance(plan.task, AssemblyTask):
        notes += plan.task.notes()
        if plan.task.calibration.as_table():
            notes.append(
                "Friction, gains and noise are drawn as the policy was calibrated. With --task, they are the usual."
            )
    conditions, trained_mm = plan.conditions, TRAINING_NOISE_RADIUS * 1e3
    if isinstance(policy, BundlePolicy) and not conditions.cameras and (conditions.noise_mm or 0.0) > trained_mm:
        notes.append(f"Policies are trained for a target that is up to {trained_mm:g} mm off.")
    return notes


def _with_scripted_prompts(policy: Prompted, plan: Plan, wrist_only: bool) -> tuple[Prompted, list[str]]:
    references, outside = scripted_prompts(policy, plan)
    notes = ["No prompt was given, so each object has four scripted demonstrations as its prompts."]
    if outside:
        every = len(references)
        notes.append(f"{outside} of the {every} lie outside what the policy was trained on, and are not used.")
    return policy.prompted(list(map(ablations.without_fingertips, references)) if wrist_only else references), notes


def _objects(task: Task, name: str | None) -> tuple[str, ...]:
    if name is None:
        return task.unseen_objects
    if not task.unseen_objects:
        raise DeftouchError(f"{task.name} has no objects to choose from.")
    require_choice("object", name, task.unseen_objects)
    return (name,)
