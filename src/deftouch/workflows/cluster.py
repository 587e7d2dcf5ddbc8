"""Jobs on a Ray cluster. All that a job needs travels with it, so the machines need no shared disk."""

import logging
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from deftouch.core.errors import DeftouchError
from deftouch.core.machine import CORES_VARIABLE, source_digest

CONNECT_TIMEOUT = 5.0
ATTEMPTS = 6
"""For a job whose workers keep dying."""


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A program that is already connected to Ray keeps its connection."""
    own = not ray.is_initialized()
    if own:
        _connect(address)
    try:
        if not ray.cluster_resources().get("CPU"):
            raise DeftouchError(f"The cluster at {address} has no cores to work on. Add a node with `ray start`.")
        yield
    except RayTaskError as error:
        raise error.cause from (None if isinstance(error.cause, DeftouchError) else error)
    except RayError as error:
        raise DeftouchError(f"The cluster at {address} could not finish a job: {error}") from error
    finally:
        if own:
            ray.shutdown()


def cluster_map(job: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """One item for each core. Ray runs an item again if its worker dies."""
    run, parcel, rest = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_run), ray.put(Parcel(job)), iter(items)
    waiting: deque[Any] = deque()
    try:
        while True:
            room = 2 * int(ray.cluster_resources().get("CPU", 1)) - len(waiting)
            waiting.extend(run.remote(parcel, item) for item in islice(rest, max(room, 0)))
            if not waiting:
                return
            yield cloudpickle.loads(ray.get(waiting[0]))
            waiting.popleft()
    finally:
        for unwanted in waiting if ray.is_initialized() else ():
            ray.cancel(unwanted)


class Parcel:
    """A job on its way to a worker, which must have the same code to give the same result."""

    def __init__(self, job: Callable[..., Any]) -> None:
        try:
            self._job, self._source = cloudpickle.dumps(job), source_digest()
        except Exception as error:  # A user's object may refuse in any way.
            raise DeftouchError(f"The job cannot be sent to a cluster ({error}). Run it without one.") from error

    def open(self, cores: int) -> Callable[..., Any]:
        if self._source != source_digest():
            raise DeftouchError(f"{socket.gethostname()} has another version of deftouch. Install the same on all.")
        os.environ[CORES_VARIABLE] = str(cores)
        try:
            return cloudpickle.loads(self._job)
        except ModuleNotFoundError as error:
            raise DeftouchError(f"{socket.gethostname()} lacks {error.name}. Install it on every machine.") from error


def _run(parcel: Parcel, item: Any) -> bytes:
    """As bytes, since Ray would hand arrays over as views of memory that it takes back."""
    return cloudpickle.dumps(parcel.open(cores=1)(item))


def _connect(address: str) -> None:
    try:
        if address != "auto":  # Ray would try a wrong address for minutes.
            place = urlsplit(address if "://" in address else f"//{address}")
            if not place.hostname or not place.port:
                raise ValueError("it is not of the form HOST:PORT")
            socket.create_connection((place.hostname, place.port), CONNECT_TIMEOUT).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise DeftouchError(
            f"Cannot join a Ray cluster at {address}: {error}. Give the address that `ray start --head` printed, on a "
            "machine that has joined it with `ray start --address`."
        ) from error
