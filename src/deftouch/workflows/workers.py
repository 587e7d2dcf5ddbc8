"""Where a command's jobs run: here, or on the cluster at an address."""

from collections.abc import Iterator
from contextlib import contextmanager

from deftouch.core.errors import needing_extra
from deftouch.core.protocols import Workers


@contextmanager
def workers_at(cluster: str | None) -> Iterator[Workers]:
    if cluster is None:
        yield map
        return
    with needing_extra("cluster", "--cluster"):
        from deftouch.workflows.cluster import cluster_map, connected
    with connected(cluster):
        yield cluster_map
