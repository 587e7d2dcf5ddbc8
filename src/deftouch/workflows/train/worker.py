"""A cluster's side of a training run: copies of its inputs, the run itself, and news of it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from deftouch.core.errors import DeftouchError
from deftouch.data.parts import Part
from deftouch.policy.bundle import CONTRACT_FILE, TRAINING_SETTINGS, Contract

POLL_TIME = 1.0
type Files = list[tuple[Path, bytes]]


class News(NamedTuple):
    progress: list[tuple[Any, ...]]
    files: Files
    contract: Contract | None


class Trainer:
    """Keeps each copy at its own whole path, below a temporary root."""

    def __init__(self) -> None:
        _tidy_after_the_dead()
        self._root = Path(tempfile.mkdtemp(prefix=f"deftouch-trainer-{os.getpid()}-"))
        self._steps: dict[str, tuple[Any, ...]] = {}
        self._sent: dict[Path, tuple[int, int]] = {}

    def receive(self, files: Files) -> None:
        for path, data in files:
            (copy := self._copy_of(path)).parent.mkdir(parents=True, exist_ok=True)
            with copy.open("ab") as file:
                file.write(data)

    def start(self, parcel: Any, arguments: dict[str, Any], cores: int) -> None:
        arguments = with_paths(arguments, self._copy_of)
        self._out = arguments["out"]
        self._run = ThreadPoolExecutor(1).submit(parcel.open(cores), **arguments, progress=self._note)

    def poll(self) -> News:
        finished = bool(wait([self._run], POLL_TIME).done)
        if finished and isinstance(error := self._run.exception(), DeftouchError):
            raise DeftouchError(str(error).replace(str(self._root), ""), error.details)
        steps = [self._steps.pop(stage) for stage in list(self._steps)]
        return News(steps, list(self._changed_files()), self._run.result() if finished else None)

    def tidy(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)

    def _note(self, stage: str, *step: Any) -> None:
        self._steps[stage] = (stage, *step)

    def _copy_of(self, path: Path) -> Path:
        return self._root.joinpath(*path.parts[1:])

    def _changed_files(self) -> Iterator[tuple[Path, bytes]]:
        # The settings claim a folder, and go first. The contract makes it a bundle, so is seen first and goes last.
        contract = [path for path in [self._out / CONTRACT_FILE] if path.exists()]
        others = [path for path in self._out.rglob("[!.]*") if path.name != CONTRACT_FILE and path.is_file()]
        for path in sorted(others, key=lambda one: not one.match(TRAINING_SETTINGS)) + contract:
            if (state := (path.stat().st_mtime_ns, path.stat().st_size)) != self._sent.get(path):
                self._sent[path] = state
                yield path.relative_to(self._out), path.read_bytes()


def whole_path(path: Path) -> Path:
    """A link to a file keeps its own name, which says what format it is."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def with_paths(value: Any, change: Callable[[Path], Path]) -> Any:
    if isinstance(value, Part):
        return replace(value, **with_paths(vars(value), change))
    if isinstance(value, dict):
        return {name: with_paths(one, change) for name, one in value.items()}
    if isinstance(value, list):
        return [with_paths(one, change) for one in value]
    return change(value) if isinstance(value, Path) else value


def _tidy_after_the_dead() -> None:
    for root in Path(tempfile.gettempdir()).glob("deftouch-trainer-[0-9]*-*"):
        try:
            os.kill(int(root.name.split("-")[2]), 0)
        except ProcessLookupError:
            shutil.rmtree(root, ignore_errors=True)
        except PermissionError:
            continue
