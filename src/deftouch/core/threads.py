"""Work that NumPy or Arrow does without Python's lock, shared among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from deftouch.core.arrays import Array
from deftouch.core.machine import core_count

MAX_THREADS = 8
PART_ROWS = 2**15


def thread_count() -> int:
    return min(core_count(), MAX_THREADS)


def in_parts(values: Array) -> list[Array]:
    """Views, each small enough to stay in the cache."""
    return [values[first : first + PART_ROWS] for first in range(0, max(len(values), 1), PART_ROWS)]


def on_threads(job: Callable[..., Any], *parts: Sequence[Any]) -> list[Any]:
    """Like `map`."""
    if len(parts[0]) == 1:
        return list(map(job, *parts, strict=True))
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(job, *parts))
