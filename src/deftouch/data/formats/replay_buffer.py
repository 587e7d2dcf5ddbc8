"""Zarr stores, as Diffusion Policy and CTP keep their demonstrations."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, needing_extra, refusing_damage
from deftouch.data.formats.arrays import Arrays, tables_of
from deftouch.data.mapping import Mapping
from deftouch.data.table import Table

_METADATA = re.compile(r"(^|/)(\.za\w+|zarr\.json)$")


def read_zarr(path: Path, mapping: Mapping) -> Iterator[Table]:
    with needing_extra("formats", "A Zarr store"):
        import zarr
    with refusing_damage("Zarr store"):
        if path.is_dir():
            store: Any = zarr.storage.LocalStore(path, read_only=True)
            files = [one.relative_to(path).as_posix() for one in path.rglob("*") if one.is_file()]
        else:
            store, files = zarr.storage.ZipStore(path, mode="r"), zipfile.ZipFile(path).namelist()
        root = zarr.open_group(store, mode="r")
        arrays: Arrays = {}
        attributes, warnings = {"": dict(root.attrs)}, list[str]()
        # One by one, since listing a group fails as a whole on images in a codec that is not installed.
        for name in sorted({file.rpartition("/")[0] for file in files if _METADATA.search(file)} - {""}):
            try:
                attributes[name] = dict((member := root[name]).attrs)
            except ValueError, TypeError:
                warnings.append(f"The array {name!r} is left out, as its codec or type is not known.")
                continue
            if isinstance(member, zarr.Array):
                arrays[name] = member
                chunks = [file for file in files if file.startswith(f"{name}/") and not _METADATA.search(file)]
                warnings += _check_chunks(name, member, [path / chunk for chunk in chunks])
        for table in tables_of(arrays, attributes):
            yield replace(table, warnings=warnings)


def _check_chunks(name: str, array: Any, chunks: list[Path]) -> list[str]:
    """Zarr reads a missing chunk as zeros, and Blosc reads on past the end of one that was cut short."""
    if "blosc" in str(array.compressors).lower() and not array.shards:
        for chunk in filter(Path.is_file, chunks):
            with chunk.open("rb") as file:
                if int.from_bytes(file.read(16)[12:], "little") > chunk.stat().st_size:
                    raise DeftouchError(f"A chunk of {name!r} is cut short. Copy it again.")
    if 0 < len(chunks) < array.nchunks and not array.shards:
        return [f"The array {name!r} lacks {array.nchunks - len(chunks)} of its chunks, which read as zeros."]
    return []


SUFFIXES = {".zarr.zip": read_zarr}
MEMBERS = {".zgroup": read_zarr, "zarr.json": read_zarr}
