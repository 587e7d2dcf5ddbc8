"""NumPy archives."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from deftouch.core.errors import refusing_damage
from deftouch.data.blocks import require_loadable
from deftouch.data.formats.arrays import tables_of
from deftouch.data.mapping import Mapping
from deftouch.data.table import Table

MOST_AXES = 12


def read_npz(path: Path, mapping: Mapping) -> Iterator[Table]:
    with refusing_damage("NumPy archive"), path.open("rb") as file:
        require_loadable("It", sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        file.seek(0)
        archive, arrays = np.load(file), {}
        for name in archive:
            with suppress(ValueError):  # It holds a pickle, which is never loaded.
                values = np.asarray(archive[name])
                is_by_rows = values.ndim == 2 and values.shape[0] <= MOST_AXES and values.shape[1] > 10 * MOST_AXES
                arrays[name] = values.T if is_by_rows else values
    yield from tables_of(arrays, {})


SUFFIXES = {".npz": read_npz}
