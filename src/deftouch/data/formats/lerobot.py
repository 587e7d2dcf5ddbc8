"""Reads LeRobot datasets of versions 2 and 3, and Parquet tables."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError, refusing_damage
from deftouch.data.blocks import require_loadable
from deftouch.data.formats.arrays import array_table
from deftouch.data.mapping import Mapping
from deftouch.data.table import Block, Table
from deftouch.data.versions import read_stamped
from deftouch.data.video import decode_images, read_frames

INFO, OURS = "meta/info.json", "meta/deftouch.json"
_BOOKKEEPING = ("frame_index", "episode_index", "index", "task_index")
_LFS_POINTER = b"version https://git-lfs"


def read_parquet(path: Path, mapping: Mapping) -> Iterator[Table]:
    """A LeRobot dataset's own data file is read as that much of the dataset."""
    if root := next((folder for folder in path.resolve().parents[1:3] if (folder / INFO).is_file()), None):
        with refusing_damage("LeRobot dataset"):
            yield from _Dataset(root).tables([path])
    else:
        with refusing_damage("Parquet file"):
            yield array_table(_arrays(_parquet(path)))


def read_lerobot(root: Path, mapping: Mapping) -> Iterator[Table]:
    with refusing_damage("LeRobot dataset"):
        files = sorted(root.glob("data/**/*.parquet"))
        if not files:
            raise DeftouchError("It is a LeRobot dataset without data/**/*.parquet. Download it whole.")
        yield from _Dataset(root).tables(files)


class _Dataset:
    def __init__(self, root: Path) -> None:
        self._root, self._info = root, json.loads((root / INFO).read_bytes())
        version = str(self._info["codebase_version"])
        if not re.match(r"v[23]\.", version):
            raise DeftouchError(f"It is a LeRobot dataset of version {version}, and versions 2 and 3 can be read.")
        self._features, self._fps = self._info["features"], float(self._info["fps"])
        self._ours = read_stamped("lerobot", root / OURS) if (root / OURS).is_file() else {}
        self._names = {key: names for key, one in self._features.items() if (names := _entry_names(one))}

    def tables(self, files: list[Path]) -> Iterator[Table]:
        episodes, warnings = None, []
        if len(files) > 1 and len(files) < self._info["total_episodes"] and self._info["codebase_version"] < "v3":
            warnings.append(f"Only {len(files)} of the dataset's {self._info['total_episodes']} episodes are present.")
        for file in files:
            data = _parquet(file)
            episodes = self._episodes() if episodes is None else episodes
            for number in pc.unique(data["episode_index"]).to_pylist():
                frames = data.filter(pc.equal(data["episode_index"], number)).sort_by("frame_index")
                table = self._table(frames, number, episodes.get(number, {}))
                yield replace(table, warnings=warnings + table.warnings)

    def _episodes(self) -> dict[int, dict[str, Any]]:
        if (listed := self._root / "meta/episodes.jsonl").is_file():
            rows = [json.loads(line) for line in listed.read_bytes().splitlines() if line.strip()]
        else:
            tables = [_parquet(file) for file in sorted(self._root.glob("meta/episodes/**/*.parquet"))]
            rows = [
                row
                for one in tables
                for row in one.select([n for n in one.column_names if "stats/" not in n]).to_pylist()
            ]
        return {row["episode_index"]: row for row in rows}

    def _table(self, frames: pa.Table, number: int, about: dict[str, Any]) -> Table:
        arrays = _arrays(frames)
        stamps, nominal = arrays.pop("timestamp").ravel(), arrays["frame_index"].ravel() / self._fps
        is_nominal = np.allclose(stamps, nominal, rtol=1e-6, atol=1e-4)
        arrays = {key: one for key, one in arrays.items() if key not in _BOOKKEEPING}
        names = {key: one for key, one in self._names.items() if key in arrays and arrays[key][0].size == len(one)}
        table = array_table({"timestamp [s]": nominal if is_nominal else stamps} | arrays, names=names)
        if about.get("length", len(frames)) != len(frames):
            table.warnings.append(f"It has {len(frames)} frames, where the dataset lists {about['length']}.")
        for key, feature in self._features.items():
            if feature["dtype"] == "image" and key in frames.column_names:
                table.blocks[key] = Block((), True, partial(_embedded_images, frames[key]), len(frames))
            elif feature["dtype"] == "video" and (file := self._video(key, number, about)):
                require = partial(require_loadable, key, len(frames) * np.prod(feature["shape"], dtype=float))
                times = about.get(f"videos/{key}/from_timestamp", 0.0) + stamps.astype(float)
                table.blocks[key] = Block((), True, partial(_video_frames, file, times, require), len(frames))
            elif feature["dtype"] == "video":
                table.warnings.append(f"The video of {key} is missing, or is a Git LFS pointer.")
        labels = {"instruction": "; ".join(about["tasks"])} if about.get("tasks") else {}
        labels |= self._ours.get("labels", {}).get(str(number), {}) | {"part": f"episode {number}"}
        notes = [f"Its time is the frame's number over {self._fps:g} Hz, and was not measured."] * is_nominal
        found = f"{len(frames)} frames at {self._fps:g} Hz in episode {number}, with "
        stated = self._ours.get("mapping", {})
        return replace(table, labels=labels, notes=notes, mapping=stated, found=lambda: found + table.found())

    def _video(self, key: str, number: int, about: dict[str, Any]) -> Path | None:
        chunk = about.get(f"videos/{key}/chunk_index", number // self._info.get("chunks_size", 1000))
        index = about.get(f"videos/{key}/file_index", 0)

        def fill(field: re.Match[str]) -> str:
            """By what a field's name speaks of, since writers name them in their own ways."""
            value = (
                key if "key" in field[1] else chunk if "chunk" in field[1] else index if "file" in field[1] else number
            )
            return str(value).zfill(int(field[2] or 0))

        file = self._root / re.sub(r"{(\w+)(?::0(\d)d)?}", fill, self._info.get("video_path") or "")
        inside = ".." not in file.parts[len(self._root.parts) :] and file.is_relative_to(self._root)
        return file if inside and file.is_file() and not _is_pointer(file) else None


def _parquet(file: Path) -> pa.Table:
    if _is_pointer(file):
        raise DeftouchError(
            f"{file.name} is a Git LFS pointer of {file.stat().st_size} bytes, so the data itself is missing. Run "
            "`git lfs pull` in the clone, or download the dataset again."
        )
    with pq.ParquetFile(file) as parquet:
        return parquet.read(use_threads=False)


def _is_pointer(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_LFS_POINTER)) == _LFS_POINTER


def _arrays(table: pa.Table) -> dict[str, Array]:
    """Each column that is evenly nested lists of plain values."""
    arrays = {}
    for name in table.column_names:
        cells, shape = table[name].combine_chunks(), [len(table)]
        cells = getattr(cells, "storage", cells)
        while hasattr(cells.type, "value_field") and len(cells) and not cells.null_count:
            shape.append(len(cells[0]))
            cells = cells.flatten()
        if not pa.types.is_nested(cells.type) and len(cells) == np.prod(shape):
            arrays[name] = cells.to_numpy(zero_copy_only=False).reshape(shape)
    return arrays


def _entry_names(feature: dict[str, Any]) -> list[str]:
    """Writers give them as a list, a list in a list, or a list in a table."""
    names = feature.get("names")
    while isinstance(names, dict | list) and len(names) == 1 and not isinstance(inner := _only(names), str):
        names = inner
    return [f".{name}" for name in names] if isinstance(names, dict | list) and len(feature["shape"]) == 1 else []


def _only(names: dict[str, Any] | list[Any]) -> Any:
    return next(iter(names.values() if isinstance(names, dict) else names))


def _video_frames(file: Path, times: Array, require: Any) -> Array:
    require()
    with refusing_damage(f"dataset with a sound {file.name}"):
        return read_frames(file, times)


def _embedded_images(cells: pa.ChunkedArray) -> Array:
    with refusing_damage("dataset with sound images"):
        return decode_images(cell["bytes"] for cell in cells.to_pylist())


SUFFIXES = {".parquet": read_parquet}
MEMBERS = {INFO: read_lerobot}
