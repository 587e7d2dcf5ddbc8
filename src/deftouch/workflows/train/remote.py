"""A whole training run on one of a cluster's machines.

The worker gets copies of the inputs, and each checkpoint comes back as it is made. So if the worker dies another takes
over from there, and if this process dies the run resumes as any other does, with or without a cluster.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import ActorUnavailableError, OutOfMemoryError, RayActorError, RayError

from deftouch.core.errors import DeftouchError
from deftouch.core.progress import Progress
from deftouch.data.claim import require_empty
from deftouch.data.staging import replace_bytes
from deftouch.policy.bundle import TRAINING_SETTINGS, Contract
from deftouch.workflows.cluster import ATTEMPTS, Parcel, connected
from deftouch.workflows.train.worker import Files, Trainer, whole_path, with_paths

MAX_CORES = 16
"""More would hardly speed a run up, and are left for others."""
PATIENCE = 5.0
PIECE_BYTES = 32 * 2**20


def train_on_cluster(
    address: str, train: Callable[..., Contract], arguments: dict[str, Any], inputs: list[Path], progress: Progress
) -> Contract:
    """Each `Path` in `arguments` is led to its copy on the worker. `inputs` are what is copied, as whole paths."""
    arguments = with_paths(arguments, whole_path)
    if not (marker := arguments["out"] / TRAINING_SETTINGS).exists():
        require_empty(arguments["out"])
    with connected(address):
        for _ in range(ATTEMPTS):
            with suppress(RayActorError, ActorUnavailableError, OutOfMemoryError):
                return _attempt(Parcel(train), arguments, [*inputs, marker.parent], progress)
            progress("cluster", 0, 1, "a worker died, so another takes over from the last checkpoint")
    raise DeftouchError(f"{ATTEMPTS} workers died in turn, perhaps for want of memory. Run it again to resume.")


def _attempt(parcel: Parcel, arguments: dict[str, Any], inputs: list[Path], progress: Progress) -> Contract:
    trainer, cores = _hire(progress)
    try:
        for piece in _pieces(inputs):
            ray.get(trainer.receive.remote(piece))
        ray.get(trainer.start.remote(parcel, arguments, cores))
        progress("cluster", 1, 1)
        while True:
            news = ray.get(trainer.poll.remote())
            for name, data in news.files:
                (path := arguments["out"] / name).parent.mkdir(parents=True, exist_ok=True)
                replace_bytes(path, data)
            for step in news.progress:
                progress(*step)
            if news.contract is not None:
                return news.contract
    finally:
        with suppress(RayError):
            ray.get(trainer.tidy.remote(), timeout=PATIENCE)
        ray.kill(trainer)


def _hire(progress: Progress) -> tuple[Any, int]:
    """A trainer on the best machine. If that one goes while it is waited for, the next best is asked."""
    while True:
        gpus, cores = offer = _best_offer()
        progress("cluster", 0, 1, f"waiting for {cores} free cores on one machine, and sending it the inputs")
        trainer = ray.remote(num_cpus=cores, num_gpus=gpus)(Trainer).remote()
        ready = trainer.receive.remote([])
        while _best_offer() == offer:
            if ray.wait([ready], timeout=PATIENCE)[0]:
                return trainer, cores
        ray.kill(trainer)


def _best_offer() -> tuple[int, int]:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
    return max(((int(min(node.get("GPU", 0), 1)), int(min(node["CPU"], MAX_CORES))) for node in nodes), default=(0, 1))


def _pieces(inputs: Iterable[Path]) -> Iterator[Files]:
    """Small files go together, and a large one in parts."""
    piece: Files = []
    size = 0
    for path in dict.fromkeys(one for source in inputs for one in (source, *source.rglob("*")) if one.is_file()):
        with path.open("rb") as file:
            for _ in range(path.stat().st_size // PIECE_BYTES + 1):
                piece.append((path, data := file.read(PIECE_BYTES)))
                if (size := size + len(data)) >= PIECE_BYTES:
                    yield piece
                    piece, size = [], 0
    yield piece
