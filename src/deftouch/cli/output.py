"""What every command prints: progress on standard error, and one result on standard output."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from deftouch.core.progress import Progress

LONGEST_SILENCE_S = 30.0


@contextmanager
def showing_progress(*, asking: bool = False, now: Callable[[], float] = time.monotonic) -> Iterator[Progress]:
    """Bars on a terminal. A log file, or a job that is `asking` questions, gets a line for each tenth of a stage.

    Where a tenth is slow it gets more, which also say how long the stage has left.
    """
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True, force_terminal=False if asking else None)
    columns = (
        bars.TextColumn("{task.description:15}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        bars.TextColumn("{task.fields[detail]}", markup=False),
    )
    display = bars.Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False)
    stages: dict[str, bars.TaskID] = {}
    printed: dict[str, tuple[int, float]] = {}  # The count and the time of each stage's last line.

    def show(stage: str, done: int, total: int, detail: str = "") -> None:
        if stage not in stages:
            stages[stage] = display.add_task(stage, detail="")
        display.update(stages[stage], completed=done, total=total, detail=detail)
        if console.is_terminal:
            return
        line, moment = f"{stage} {done}/{total} {detail}".rstrip(), now()
        if stage in printed:
            before, then = printed[stage]
            if moment - then < LONGEST_SILENCE_S:
                if 10 * before // total == 10 * done // total:
                    return
            elif before < done < total:
                line += f" (about {(moment - then) * (total - done) / (done - before) / 60:.1f} minutes left)"
        printed[stage] = done, moment
        print(line, file=sys.stderr, flush=True)

    with display, redirect_stdout(sys.stderr):  # A user's policy may print, and standard output is for the result.
        yield show


def counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def first_few(kind: str, lines: list[str], most: int = 10) -> list[str]:
    rest = [f"{kind}: {len(lines) - most} more are in --json."] * (len(lines) > most)
    return [f"{kind}: {line}" for line in lines[:most]] + rest


def print_result(fields: dict[str, Any], text: str, *, as_json: bool) -> None:
    print(json.dumps(fields) if as_json else text)
