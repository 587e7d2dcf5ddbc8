"""HDF5 files, such as robomimic writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deftouch.core.errors import needing_extra, refusing_damage
from deftouch.data.formats.arrays import tables_of
from deftouch.data.mapping import Mapping
from deftouch.data.table import Table


def read_hdf5(path: Path, mapping: Mapping) -> Iterator[Table]:
    with needing_extra("formats", "An HDF5 file"):
        import h5py
    with refusing_damage("HDF5 file"), h5py.File(path, "r") as file:
        members: dict[str, Any] = {"": file}
        file.visititems(members.__setitem__)
        arrays = {name: member for name, member in members.items() if isinstance(member, h5py.Dataset) and member.size}
        yield from tables_of(arrays, {name: dict(one.attrs) for name, one in members.items() if one.attrs})


SUFFIXES = {".h5": read_hdf5, ".hdf5": read_hdf5}
