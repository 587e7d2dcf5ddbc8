"""An episode while it is being recorded: Arrow streams that grow, and can be read wherever they were cut off."""

import json
import math
import os
import threading
from collections import defaultdict, deque
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import NoForceError
from deftouch.data.staging import replace_text
from deftouch.data.versions import read_stamped, stamped

JOURNAL = "journal.json"
SUFFIX = ".arrows"
FLUSH_PERIOD = 0.2
APPROACH = "approach_"
"""Starts the names of the streams on the way to the work. If the episode got no further, they are its own."""


class Journal:
    """Appending never waits for the disk. Several journals may share a folder, each with streams of its own."""

    def __init__(self, folder: Path, origin: float) -> None:
        """`origin` is the moment that is stored as time 0."""
        self.folder, self.origin = folder, origin
        self.error: Exception | None = None
        """Why it has stopped writing."""
        self._samples: deque[tuple[str, Any, Array]] = deque()
        self._labels: deque[dict[str, Any]] = deque()
        pa.array(np.zeros(1))  # The first call imports pandas, if it is there, which must not happen in mid-motion.
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._write, name="journal", daemon=True)
        self._thread.start()

    def append(self, name: str, time: Array | float, values: Array) -> None:
        """`values` (samples, ...) must not be changed afterwards."""
        if self.error is None:
            self._samples.append((name, time, values))

    def label(self, labels: dict[str, Any]) -> None:
        self._labels.append(labels)

    def close(self, timeout: float | None = None) -> bool:
        """Returns whether the last of it has been written."""
        self._closing.set()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _write(self) -> None:
        writers: dict[str, tuple[Any, Any]] = {}
        try:
            with ExitStack() as files:
                closing = False
                while not closing:
                    closing = self._closing.wait(FLUSH_PERIOD)
                    for name, batch in self._batches().items():
                        if name not in writers:
                            file = files.enter_context((self.folder / f"{name}{SUFFIX}").open("xb"))
                            writers[name] = file, pa.ipc.new_stream(file, batch.schema)
                        file, writer = writers[name]
                        writer.write_batch(batch)
                        file.flush()
                        os.fsync(file.fileno())
                    while self._labels:
                        write_labels(self.folder, read_labels(self.folder) | self._labels.popleft())
        except (OSError, ValueError, pa.ArrowException) as error:
            self.error = error

    def _batches(self) -> dict[str, pa.RecordBatch]:
        pending = defaultdict(list)
        for _ in range(len(self._samples)):
            name, *sample = self._samples.popleft()
            pending[name].append(sample)
        batches = {}
        for name, samples in pending.items():
            time, values = np.hstack([one[0] for one in samples]), np.concatenate([one[1] for one in samples])
            rows = pa.FixedSizeListArray.from_arrays(pa.array(values.reshape(-1)), math.prod(values.shape[1:]))
            batch = pa.record_batch({"time": time - self.origin, "values": rows})
            batches[name] = batch.replace_schema_metadata({"shape": json.dumps(values.shape[1:])})
        return batches


def write_labels(folder: Path, labels: dict[str, Any]) -> None:
    replace_text(folder / JOURNAL, json.dumps(stamped("journal", labels)))


def read_labels(folder: Path) -> dict[str, Any]:
    return read_stamped("journal", folder / JOURNAL)


def read_journal(folder: Path) -> Episode:
    """All that reached the disk."""
    labels = read_labels(folder)
    streams = {path.stem: stream for path in sorted(folder.glob(f"*{SUFFIX}")) if (stream := _read_stream(path))}
    if "wrench" not in streams:
        streams |= {
            name.removeprefix(APPROACH): streams.pop(name) for name in list(streams) if name.startswith(APPROACH)
        }
    if "wrench" not in streams:
        raise NoForceError(f"{folder} was cut off before any force was recorded.")
    return Episode(streams, labels)


def cut_short(folder: Path) -> dict[str, Any]:
    """The label for a journal whose writer never said how its trial ended."""
    return {"result": {"success": False, "cause": read_labels(folder).get("stop", {}).get("cause", "killed")}}


def remove_journal(folder: Path) -> None:
    for path in (folder / JOURNAL, *folder.glob(f"*{SUFFIX}")):
        path.unlink(missing_ok=True)


def _read_stream(path: Path) -> Stream | None:
    batches = []
    with suppress(pa.ArrowInvalid, OSError), pa.ipc.open_stream(path.read_bytes()) as reader:  # The last may be cut.
        for batch in reader:
            batches.append(batch)
    if not batches:
        return None
    table = pa.Table.from_batches(batches)
    values = table["values"].combine_chunks().flatten().to_numpy(zero_copy_only=False, writable=True)
    return Stream(table["time"].to_numpy().copy(), values.reshape(-1, *json.loads(table.schema.metadata[b"shape"])))
