"""What cells are made with: the product's own jobs, each run once and named as the command that would repeat it."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from deftouch.core.machine import source_digest
from deftouch.core.progress import Progress
from deftouch.data.staging import staged_folder
from deftouch.evaluation.results import Result, tally
from deftouch.policy.bundle import CONTRACT_FILE, TRAINING_SETTINGS, Bundle
from deftouch.workflows.collect import collect
from deftouch.workflows.command_line import command_line
from deftouch.workflows.evaluate import evaluate
from deftouch.workflows.train import train_assembly, train_prompt

SEED = 2027
"""Of the trials. Nothing is trained or tuned on it."""
SCORES = (
    *("episodes", "successes", "failures", "timed_out", "median_peak_force_n", "median_time_s", "objects"),
    *("prompt_force_n", "executed_force_n", "force_error_n", "force_band", "angle_error_deg"),
)


class Cell(NamedTuple):
    name: str
    job: Callable[..., dict[str, Any]]
    """Takes a `Bench`, and the settings by name."""
    settings: dict[str, Any]


class Bench:
    def __init__(self, work: Path, quick: bool, progress: Progress) -> None:
        self.work, self.quick, self.progress = work, quick, progress
        self.steps: list[dict[str, Any]] = []
        """The commands that lie behind a cell."""
        self._training: dict[str, Any] = {"preset": "smoke" if quick else "default", "trials": 0}
        self.trial_options: dict[str, Any] = {"time_limit_s": 1.0} if quick else {}

    def assembly(self, task: str, method: str, seed: int) -> Path:
        with self.folder(f"{task}-{method}-{seed}") as out:
            if not (out / CONTRACT_FILE).exists():
                train_assembly(task, out, seed=seed, method=method, progress=self.progress, **self._training)
        return self._noted(out)

    def prompted(self, task: str, method: str, demonstrations: int, levels_n: Sequence[float] = ()) -> Path:
        """With the whole range of behaviours, it gets cameras too: the shipped locator, the same for every method."""
        kind = f"{task}-levels" if levels_n else task
        options: dict[str, Any] = {"episodes": demonstrations} | (
            {"levels_n": levels_n} if levels_n else {"cameras": True}
        )
        self.steps.append({"command": command_line("collect", task, out=f"{kind}-data", **options)})
        with self.folder(f"{kind}-{method}") as out:
            if not (out / CONTRACT_FILE).exists():
                data, sight = self._dataset(f"{kind}-data", task, options), None if levels_n else task
                train_prompt(data, out, method=method, sight_from=sight, progress=self.progress, **self._training)
        return self._noted(out)

    def evaluate(self, policy: Path, **options: Any) -> Result:
        options |= self.trial_options
        self.steps.append({"command": command_line("eval", policy.name, **options)})
        return evaluate(policy, progress=self.progress, **options)

    @contextmanager
    def folder(self, name: str) -> Iterator[Path]:
        """Held against other processes. A training that other code left unfinished cannot resume, and starts again."""
        from filelock import FileLock

        with FileLock(self.work / "locks" / name):
            out = self.work / name
            unfinished = (claim := out / TRAINING_SETTINGS).exists() and not (out / CONTRACT_FILE).exists()
            if unfinished and json.loads(claim.read_bytes() or "{}").get("version of deftouch") != source_digest():
                shutil.rmtree(out)
            yield out

    def _dataset(self, name: str, task: str, options: dict[str, Any]) -> Path:
        with self.folder(name) as data:
            if not data.exists():
                with staged_folder(data) as draft:
                    collect(task, draft / "episodes", progress=self.progress, **options)
        return data

    def _noted(self, policy: Path) -> Path:
        made_by = Bundle.open(policy).contract.made_by
        self.steps.append({"command": made_by["command"].replace("DIR", policy.name), "commit": made_by["commit"]})
        return policy


def condensed(result: Result) -> dict[str, Any]:
    """Its scores, and a digit for each trial's success, which is all that pairing needs."""
    summary = result.summary()
    scores = {
        name: round(one, 3) if isinstance(one := summary[name], float) else one for name in SCORES if name in summary
    }
    if "prompted_way" in summary:
        scores["ways"] = {
            way: tally([trial["success"] for trial in result.trials if sign * trial["prompt_angle_deg"] > 0])
            for way, sign in (("clockwise", -1), ("anticlockwise", 1))
        }
    return scores | {"outcomes": "".join(str(int(trial["success"])) for trial in result.trials)}
