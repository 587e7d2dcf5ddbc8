"""`deftouch eval`."""

from pathlib import Path

import deftouch
from deftouch.cli.output import print_result, showing_progress
from deftouch.cli.scores import describe


def evaluate(
    policy: str,
    /,
    *,
    task: str | None = None,
    rig: str = "fine",
    episodes: int | None = None,
    seed: int = 0,
    noise_mm: float = 3.0,
    latency_ms: float | None = None,
    time_limit_s: float | None = None,
    prompt: Path | None = None,
    prompt_episode: int | None = None,
    rate: float | None = None,
    mapping: Path | None = None,
    object: str | None = None,
    height_offset_mm: float = 0.0,
    cameras: bool = False,
    in_hand: bool = False,
    wrist_only: bool = False,
    ablate: str | None = None,
    fault: str | None = None,
    instruction: str | None = None,
    chunk_steps: int | None = None,
    out: Path | None = None,
    cluster: str | None = None,
    json: bool = False,
) -> None:
    """Judge a policy in simulation, on sensor readings alone.

    Example: deftouch eval wipe --prompt my_demo.csv

    Args:
        policy: peg, gear, nut, wipe, turn or plug; replay; a folder that `train` wrote; a ws:// address; or
            module:factory.
        task: A task's name, a part file or module:factory. By default, what the policy was trained for.
        rig: fine, a floating hand; arm, a position-controlled xArm7; or fast, the training rig.
        episodes: By default 100 for assembly, and 12 per object for the prompted tasks.
        seed: Chooses the scenes, which are the same for every policy.
        noise_mm: How far sideways the target that the policy is told lies from the true one.
        latency_ms: The time before an action takes effect. By default 0 on fine and 20 on arm.
        time_limit_s: A cycle time to be held to, which is shorter than the task's own limit.
        prompt: Any recording with force (and the pose, for turn). By default, four scripted ones per object.
        prompt_episode: Which of the prompt's episodes, from 0, if it has several.
        rate: In Hz, for a prompt without a clock.
        mapping: A TOML file that settles the prompt's columns, units and conventions.
        object: One of the unseen objects A, B and C. By default all three in turn.
        height_offset_mm: Moves the surface, without telling the policy.
        cameras: The object lies up to 4 cm from its usual place, and only the images say where.
        in_hand: Start with the gripper closed on the eraser or the knob.
        wrist_only: Withhold the fingertip sensors from the policy and its scripted prompts.
        ablate: Mislead the policy: zero_force, shuffle_force, swap_prompt, blank_images, shuffle_images or
            zero_context. true_context gives an assembly policy the simulator's own. no_trim leaves a wipe's force to
            the network alone.
        fault: Spoils every assembly, to test the probe: missing_part, missing_socket, blocked or slipped.
        instruction: The text prompt for a served model such as pi0.5.
        chunk_steps: How many actions of each of its chunks to follow before asking again. By default 8.
        out: A new folder for trials.csv, summary.json and each trial's recording.
        cluster: The HOST:PORT of a Ray cluster to share the trials among, 200 to a core.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        summary = deftouch.evaluate(
            policy,
            task,
            rig=rig,
            episodes=episodes,
            seed=seed,
            noise_mm=noise_mm,
            latency_ms=latency_ms,
            time_limit_s=time_limit_s,
            prompt=prompt,
            prompt_episode=prompt_episode,
            rate=rate,
            mapping=mapping,
            object=object,
            height_offset_mm=height_offset_mm,
            cameras=cameras,
            in_hand=in_hand,
            wrist_only=wrist_only,
            ablate=ablate,
            fault=fault,
            instruction=instruction,
            chunk_steps=chunk_steps,
            out=out,
            cluster=cluster,
            progress=progress,
        ).summary()
    print_result(summary, describe(summary), as_json=json)
