"""`deftouch inspect`."""

from collections import Counter
from pathlib import Path
from typing import Any

import deftouch
from deftouch.cli.output import counted, print_result, showing_progress

MAX_DESCRIBED = 5
MAX_FAILURES = 20


def inspect(
    logs: list[Path],
    /,
    *,
    rate: float | None = None,
    mapping: Path | None = None,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Say what is in recordings, how they were understood, and what is wrong with them.

    Example: deftouch inspect my_demo.csv --out look

    Args:
        logs: Logs, spreadsheets, ROS bags, datasets, folders of these, or what `eval --out` wrote.
        rate: In Hz, for a recording without a clock.
        mapping: A TOML file that settles columns, units and conventions.
        out: A folder for report.html.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        summary = deftouch.inspect(logs, out, rate=rate, mapping=mapping, progress=progress)
    episodes = summary["episodes"]
    lines = [f"Skipped: {reason}" for reason in summary["skipped"]]
    lines += _many(episodes) if len(episodes) > MAX_DESCRIBED else [line for one in episodes for line in _one(one)]
    lines += [_run(run) for run in summary["runs"]]
    print_result(summary, "\n".join(lines + ([f"Open {summary['page']}"] if out else [])), as_json=json)


def _one(episode: dict[str, Any]) -> list[str]:
    rate = f" at {episode['rate_hz']:.4g} Hz" if episode["rate_hz"] else ""
    regimes = ", ".join(f"{name.replace('_', ' ')} {share:.0%}" for name, share in episode["regimes"].items())
    pose = "a pose" if episode["has_orientation"] else "a position" if episode["has_pose"] else "no pose"
    return [
        episode["name"],
        f"  {episode['samples']} samples over {episode['duration_s']:.2f} s{rate}, with {pose}. "
        f"Peak force {episode['peak_force_n']:.2f} N.",
        f"  In contact for {episode['contact_fraction']:.0%}: {regimes}.",
        *([f"  Failed: {episode['explanation']}."] if "explanation" in episode else []),
        *(f"  {note}" for note in episode["notes"]),
        *(f"  Warning: {warning}" for warning in episode["warnings"]),
    ]


def _many(episodes: list[dict[str, Any]]) -> list[str]:
    """Warnings of one kind are counted, with the first as an example."""
    peaks, lengths = (sorted(one[key] for one in episodes) for key in ("peak_force_n", "duration_s"))
    warnings = [(warning[:12], one["name"], warning) for one in episodes for warning in one["warnings"]]
    examples = {kind: f"{name}: {warning}" for kind, name, warning in reversed(warnings)}
    kinds = Counter(kind for kind, _ in dict.fromkeys(warning[:2] for warning in warnings))
    failures = [f"{one['name']} failed: {one['explanation']}." for one in episodes if "explanation" in one]
    return [
        f"{len(episodes)} episodes of {lengths[0]:.1f} to {lengths[-1]:.1f} s, with peak forces of {peaks[0]:.1f} to "
        f"{peaks[-1]:.1f} N. --json and --out list each.",
        *(f"  In the first: {note}" for note in episodes[0]["notes"]),
        *(f"Warning in {count}, such as {examples[kind]}" for kind, count in kinds.most_common()),
        *failures[:MAX_FAILURES],
    ]


def _run(run: dict[str, Any]) -> str:
    tallies = [
        f"{run[count]} of {run['trials']} {word} (95% interval {run[interval][0]:.0%} to {run[interval][1]:.0%})"
        for count, word, interval in (("successes", "succeeded", "ci95"), ("verified", "verified", "verified_ci95"))
        if count in run
    ]
    about = ", ".join(filter(None, [run["name"], run["task"], "simulated" * run["simulated"]]))
    return f"{about}: {'; '.join(tallies)}" + (f". Failures: {counted(run['failures'])}" if run["failures"] else "")
