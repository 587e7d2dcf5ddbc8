"""A whole training run on one of a cluster's machines.

The worker gets copies of the inputs, and each checkpoint comes back as it is made. So if the worker dies another takes
over from there, and if this process dies the run resumes as any other does, with or without a cluster.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import ray
from ray.exceptions import ActorUnavailableError, OutOfMemoryError, RayActorError

from deftouch.core.errors import DeftouchError
from deftouch.core.progress import Progress
from deftouch.data.claim import require_empty
from deftouch.data.staging import replace_bytes
from deftouch.policy.bundle import CONTRACT_FILE, TRAINING_SETTINGS, Contract
from deftouch.workflows.cluster import ATTEMPTS, Parcel, connected

MAX_CORES = 16
"""More would hardly speed a run up, and are left for others."""
POLL_TIME, NODE_DEATH_TIME = 1.0, 2.0
PIECE_BYTES = 32 * 2**20
Files = list[tuple[Path, bytes]]


class News(NamedTuple):
    progress: list[tuple[Any, ...]]
    files: Files
    contract: Contract | None


def train_on_cluster(
    address: str, train: Callable[..., Contract], arguments: dict[str, Any], inputs: list[Path], progress: Progress
) -> Contract:
    """`inputs` are all the files and folders that it reads. Each `Path` among `arguments` is led to its copy."""
    out = arguments["out"]
    if not (out / TRAINING_SETTINGS).exists():
        require_empty(out)
    arguments = _with_paths(arguments, lambda path: Path(os.path.abspath(path)))  # noqa: PTH100
    with connected(address):
        for _ in range(ATTEMPTS):
            try:
                return _attempt(Parcel(train), arguments, [*inputs, (out / TRAINING_SETTINGS).parent], progress)
            except (RayActorError, ActorUnavailableError, OutOfMemoryError):
                progress("cluster", 0, 1, "a worker died, so another takes over from the last checkpoint")
                time.sleep(NODE_DEATH_TIME)
    raise DeftouchError(f"{ATTEMPTS} workers died in turn, perhaps for want of memory. Run it again to resume.")


def _attempt(parcel: Parcel, arguments: dict[str, Any], inputs: list[Path], progress: Progress) -> Contract:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus, cores = max((min(node.get("GPU", 0), 1), int(min(node.get("CPU", 0), MAX_CORES))) for node in nodes)
    trainer: Any = ray.remote(num_cpus=max(cores, 1), num_gpus=gpus)(_Trainer).remote()
    try:
        progress("cluster", 0, 1, f"waiting for {cores} free cores on one machine, and sending it the inputs")
        for piece in _pieces(inputs):
            ray.get(trainer.receive.remote(piece))
        ray.get(trainer.start.remote(parcel, arguments, max(cores, 1)))
        progress("cluster", 1, 1)
        while True:
            news = ray.get(trainer.poll.remote())
            _write(news.files, arguments["out"])
            for step in news.progress:
                progress(*step)
            if news.contract is not None:
                return news.contract
    finally:
        ray.kill(trainer)


class _Trainer:
    """Keeps each copy at its own whole path below a temporary root, so that files still find each other."""

    def __init__(self) -> None:
        self._root = TemporaryDirectory(prefix="deftouch-")
        self._steps: dict[str, tuple[Any, ...]] = {}
        self._sent: dict[Path, tuple[int, int]] = {}

    def receive(self, files: Files) -> None:
        for path, data in files:
            (copy := self._copy_of(path)).parent.mkdir(parents=True, exist_ok=True)
            with copy.open("ab") as file:
                file.write(data)

    def start(self, parcel: Parcel, arguments: dict[str, Any], cores: int) -> None:
        arguments = _with_paths(arguments, self._copy_of)
        self._out = arguments["out"]
        self._run = ThreadPoolExecutor(1).submit(parcel.open(cores), **arguments, progress=self._note)

    def poll(self) -> News:
        finished = bool(wait([self._run], POLL_TIME).done)
        steps = [self._steps.pop(stage) for stage in list(self._steps)]
        files = list(self._changed_files())
        if not finished:
            return News(steps, files, None)
        self._root.cleanup()
        if isinstance(error := self._run.exception(), DeftouchError):
            raise DeftouchError(str(error).replace(self._root.name, ""), error.details)
        return News(steps, files, self._run.result())

    def _note(self, stage: str, *step: Any) -> None:
        self._steps[stage] = (stage, *step)

    def _copy_of(self, path: Path) -> Path:
        return Path(self._root.name, *path.parts[1:])

    def _changed_files(self) -> Iterator[tuple[Path, bytes]]:
        # A folder is a bundle once it has its contract, so that is looked for first and sent last.
        contract = [path for path in [self._out / CONTRACT_FILE] if path.exists()]
        others = [path for path in self._out.rglob("[!.]*") if path.name != CONTRACT_FILE and path.is_file()]
        for path in sorted(others, key=lambda one: not one.match(TRAINING_SETTINGS)) + contract:
            if (state := (path.stat().st_mtime_ns, path.stat().st_size)) != self._sent.get(path):
                self._sent[path] = state
                yield path.relative_to(self._out), path.read_bytes()


def _with_paths(value: Any, change: Callable[[Path], Path]) -> Any:
    if isinstance(value, dict):
        return {name: _with_paths(one, change) for name, one in value.items()}
    if isinstance(value, list):
        return [_with_paths(one, change) for one in value]
    return change(value) if isinstance(value, Path) else value


def _pieces(inputs: Iterable[Path]) -> Iterator[Files]:
    """Small files go together, and a large one in parts."""
    piece: Files = []
    size = 0
    for path in dict.fromkeys(Path(os.path.abspath(one)) for source in inputs for one in _files_in(source)):  # noqa: PTH100
        with path.open("rb") as file:
            for _ in range(path.stat().st_size // PIECE_BYTES + 1):
                piece.append((path, data := file.read(PIECE_BYTES)))
                if (size := size + len(data)) >= PIECE_BYTES:
                    yield piece
                    piece, size = [], 0
    yield piece


def _files_in(source: Path) -> Iterator[Path]:
    if source.is_file():
        yield source
    for folder, _, names in os.walk(source, followlinks=True):
        yield from (Path(folder, name) for name in names)


def _write(files: Files, out: Path) -> None:
    for name, data in files:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        replace_bytes(out / name, data)
