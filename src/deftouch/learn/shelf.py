"""Arrays kept in a temporary file, so that a dataset need not fit in memory."""

import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from deftouch.core.arrays import Array


@dataclass(frozen=True)
class Shelved:
    """Only the rows that are asked for are read. The system keeps as much of the file in memory as it can spare."""

    file: IO[bytes]
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, row: int) -> Array:
        return self.stretches([row], 1).reshape(self.shape[1:])

    def stretches(self, starts: Sequence[int] | Array, length: int) -> Array:
        """(starts, length, ...)"""
        values = np.empty((len(starts), length, *self.shape[1:]), self.dtype)
        for start, into in zip(starts, values.reshape(len(starts), -1), strict=True):
            self.file.seek(self.offset + start * (into.nbytes // length))
            self.file.readinto(into.view(np.uint8))  # type: ignore[attr-defined]
        return values


class Shelf:
    def __init__(self, folder: Path) -> None:
        """The file has no name, so it goes when the process does, however that ends."""
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, values: Array) -> Shelved:
        offset = self._file.seek(0, 2)
        self._file.write(values.tobytes())
        return Shelved(self._file, offset, values.shape, values.dtype)

    def put_rows(self, fields: dict[str, Array]) -> Shelved:
        """Arrays of one length as records, so that a row of them all takes one read."""
        layout = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
        records = np.empty(len(next(iter(fields.values()))), layout)
        for name, values in fields.items():
            records[name] = values
        return self.put(records)
