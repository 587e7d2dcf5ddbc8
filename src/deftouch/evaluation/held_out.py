"""The trials that end prompted training, and what they say of a policy."""

from typing import Any

Report = dict[str, dict[str, Any]]
"""A summary of the same trials for each line."""

LINES: Report = {"as_trained": {}} | {name: {"ablate": name} for name in ("zero_force", "shuffle_force", "swap_prompt")}
CAMERA_LINES: Report = {"cameras": {"cameras": True}, "shuffle_images": {"cameras": True, "ablate": "shuffle_images"}}
QUESTIONS = {
    "uses_force": ("as_trained", ("zero_force", "shuffle_force")),
    "follows_prompt": ("as_trained", ("swap_prompt",)),
    "uses_images": ("cameras", ("shuffle_images",)),
}
"""The plain line, and the lines of which one must be clearly worse."""
ERROR_RATIO, ERROR_MARGIN = 1.5, 0.5


def verdicts(report: Report) -> dict[str, bool]:
    return {
        question: any(_is_worse(report[name], report[plain]) for name in ablated)
        for question, (plain, ablated) in QUESTIONS.items()
        if plain in report
    }


def _is_worse(ablated: dict[str, Any], plain: dict[str, Any]) -> bool:
    """A plug that is seated too hard is still seated, so the force's error counts as well as success."""
    fails_more = ablated["ci95"][1] < plain["ci95"][0]
    return fails_more or ablated["force_error_n"] > ERROR_RATIO * plain["force_error_n"] + ERROR_MARGIN
