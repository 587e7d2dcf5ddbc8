"""A summary of trials in words, as `eval`, `run` and `train` print it."""

from typing import Any

from deftouch.cli.output import counted


def describe(summary: dict[str, Any]) -> str:
    senses = [name.replace("_", " ") for name in ("cameras", "in_hand", "wrist_only") if summary[name]]
    conditions = ", ".join(["simulated", *senses, *([f"with {summary['ablate']}"] if summary["ablate"] else [])])
    lines = [
        *(f"Note: {note}" for note in summary["notes"]),
        f"{summary['task']} on {summary['rig']} ({conditions}): {tally(summary)}",
    ]
    return "\n".join([*lines, *describe_scores(summary)])


def tally(summary: dict[str, Any]) -> str:
    low, high = summary["ci95"]
    share = f"{summary['success_rate']:.1%} (95% interval {low:.1%} to {high:.1%})"
    return f"{summary['successes']} of {summary['episodes']} succeeded, {share}"


def describe_scores(summary: dict[str, Any]) -> list[str]:
    lines = [f"Median peak force {summary['median_peak_force_n']:.1f} N, median time {summary['median_time_s']:.1f} s"]
    if "max_penetration_mm" in summary:
        lines[0] += f", deepest overlap {summary['max_penetration_mm']:.3f} mm"
    if len(summary.get("objects", ())) > 1:
        lines.append(f"By object: {_tallies(summary['objects'])}")
    if "prompt_force_n" in summary:
        along = f", mean error along the stroke {summary['force_mae_n']:.1f} N" if "force_mae_n" in summary else ""
        lines.append(f"Prompted {summary['prompt_force_n']:.1f} N, executed {summary['executed_force_n']:.1f} N{along}")
    if "force_band" in summary:
        lines.append(f"Within the prompt's force band: {_tallies(summary['force_band'])}")
    if "prompted_way" in summary:
        way = _tallies({"Turned the prompted way in": summary["prompted_way"]})
        lines.append(f"{way}, mean error {summary['angle_error_deg']:.1f} degrees")
    if "verified" in summary and summary["doubts"].get("guard_tripped") != summary["episodes"]:
        doubts = f"; it doubted the rest: {counted(summary['doubts'])}" if summary["doubts"] else ""
        wrongly = f", {summary['verified_failures']} of them wrongly" * summary["simulated"]
        lines.append(f"The closing probe passed {summary['verified']} by feel{wrongly}{doubts}")
    if summary["timed_out"]:
        lines.append(f"{summary['timed_out']} ran to the time limit without the policy stopping")
    if summary["failures"]:
        lines.append(f"Failures: {counted(summary['failures'])}")
    return lines


def _tallies(tallies: dict[str, dict[str, int]]) -> str:
    return ", ".join(f"{name} {one['successes']} of {one['episodes']}" for name, one in tallies.items())
