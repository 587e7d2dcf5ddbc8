"""The trials that end prompted training, and what they say of a policy."""

from typing import Any, NamedTuple

type Report = dict[str, dict[str, Any]]
"""A summary of the same trials for each line."""


class Line(NamedTuple):
    wording: str
    ablate: str | None = None
    cameras: bool = False


class Question(NamedTuple):
    wording: str
    plain: str
    ablated: tuple[str, ...]
    """The answer is yes if one of these lines is clearly worse than the plain one."""


LINES = {
    "as_trained": Line("As trained"),
    "zero_force": Line("Force zeroed", "zero_force"),
    "shuffle_force": Line("Force of another trial", "shuffle_force"),
    "swap_prompt": Line("Prompt of another trial", "swap_prompt"),
    "cameras": Line("Object moved, cameras on", cameras=True),
    "shuffle_images": Line("Images of another trial", "shuffle_images", cameras=True),
}
QUESTIONS = {
    "uses_force": Question("Does it use force?", "as_trained", ("zero_force", "shuffle_force")),
    "follows_prompt": Question("Does it follow the prompt?", "as_trained", ("swap_prompt",)),
    "uses_images": Question("Does it use its cameras?", "cameras", ("shuffle_images",)),
}
ERROR_RATIO, ERROR_MARGIN = 1.5, 0.5


def verdicts(report: Report) -> dict[str, bool]:
    return {
        question: any(_is_worse(report[name], report[plain]) for name in ablated)
        for question, (_, plain, ablated) in QUESTIONS.items()
        if plain in report
    }


def _is_worse(ablated: dict[str, Any], plain: dict[str, Any]) -> bool:
    """A plug that is seated too hard is still seated, so the force's error counts as well as success."""
    fails_more = ablated["ci95"][1] < plain["ci95"][0]
    return fails_more or ablated["force_error_n"] > ERROR_RATIO * plain["force_error_n"] + ERROR_MARGIN
