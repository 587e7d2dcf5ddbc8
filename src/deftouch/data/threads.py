"""Work on a long log's arrays, a part at a time, so that each stays in the cache and the cores share them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from deftouch.core.arrays import Array
from deftouch.core.machine import core_count

THREADS = min(core_count(), 8)
PART_ROWS = 2**15


def in_parts(values: Array) -> list[Array]:
    return [values[first : first + PART_ROWS] for first in range(0, max(len(values), 1), PART_ROWS)]


def on_threads(job: Callable[..., Any], *parts: Sequence[Any]) -> list[Any]:
    """Like `map`."""
    if len(parts[0]) == 1:
        return list(map(job, *parts))
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(job, *parts))
