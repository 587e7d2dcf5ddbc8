"""Episodes on disk: a folder with a JSON manifest and one Parquet file per stream, and an MP4 per camera."""

import json
import math
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode, Stream
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CAMERA_PREFIX
from deftouch.data.journal import JOURNAL, cut_short, read_journal, remove_journal
from deftouch.data.staging import replace_text, staged_folder
from deftouch.data.versions import read_stamped, stamped
from deftouch.data.video import is_video, read_video, write_video

MANIFEST = "episode.json"
_STREAM_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


def save_episode(episode: Episode, folder: Path) -> None:
    """Write a new episode folder, which appears whole or not at all."""
    if folder.exists():
        raise DeftouchError(f"{folder} already exists, and an episode is never overwritten. Choose another folder.")
    with staged_folder(folder, tidy=False) as draft:
        write_episode(episode, draft)


def encode_episode(episode: Episode) -> dict[str, bytes]:
    """The contents of an episode's files, for `save_encoded` to write on another machine."""
    with TemporaryDirectory() as scratch:
        write_episode(episode, Path(scratch))
        return {path.name: path.read_bytes() for path in Path(scratch).iterdir()}


def save_encoded(files: dict[str, bytes], folder: Path) -> None:
    with staged_folder(folder, tidy=False) as draft:
        for name, data in files.items():
            (draft / name).write_bytes(data)


def write_episode(episode: Episode, folder: Path) -> None:
    """The manifest comes last, and by a rename, so a folder with one is whole."""
    manifest = _manifest_text(episode)
    folder.mkdir(exist_ok=True)
    for name, stream in episode.streams.items():
        if _is_camera(name, stream):
            write_video(stream.values, folder / f"{name}.mp4")
            stream = Stream(stream.time, _checksums(stream.values))
        _write_stream(stream, folder / f"{name}.parquet")
    replace_text(folder / MANIFEST, manifest)


def finish_journal(folder: Path, labels: dict[str, Any]) -> None:
    """Make an episode, with these further labels, of a journal that nobody writes to any more."""
    recorded = read_journal(folder)
    write_episode(Episode(recorded.streams, recorded.labels | labels), folder)
    remove_journal(folder)


def is_episode(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() or (folder / JOURNAL).is_file()


def load_episode(folder: Path, *, cameras: bool = True) -> Episode:
    """Read back exactly what `save_episode` wrote or, without `cameras`, all but its videos."""
    file = folder / MANIFEST
    try:
        if not is_episode(folder):
            raise DeftouchError(f"{folder} is not an episode: it has no {MANIFEST}. Give one episode's folder.")
        if not file.is_file():
            file = folder / JOURNAL
            recovered = read_journal(folder)
            recovered.labels.update(cut_short(folder))
            recovered.labels["warnings"] = ["Its recording was not finished. This is all that had reached the disk."]
            return recovered
        manifest = read_stamped("episode", file)
        labels = dict(manifest["labels"])
        layouts = {name: (tuple(s["shape"]), np.dtype(s["dtype"])) for name, s in manifest["streams"].items()}
        check_stream_names(layouts)
        streams = {}
        for name, (shape, dtype) in layouts.items():
            file = folder / f"{name}.parquet"
            if not manifest["streams"][name].get("video"):
                streams[name] = _read_stream(file, shape, dtype)
            elif cameras:
                checksums, file = _read_stream(file, shape[:1], np.dtype(np.uint32)), folder / f"{name}.mp4"
                streams[name] = Stream(checksums.time, read_video(file))
                if not np.array_equal(_checksums(streams[name].values), checksums.values):
                    raise ValueError("its frames are not those that were saved")
    except (OSError, ValueError, LookupError, TypeError, AttributeError, pa.ArrowException) as error:
        raise DeftouchError(
            f"{file} is missing or damaged ({type(error).__name__}: {error}). Copy the episode again, or remove it."
        ) from error
    return Episode(streams, labels)


def list_episodes(dataset: Path) -> list[Path]:
    """The episode folders of a dataset, sorted by name. An episode is a dataset of one."""
    try:
        if is_episode(dataset):
            return [dataset]
        folders = sorted(f for f in dataset.iterdir() if not f.name.startswith(".") and is_episode(f))
    except OSError as error:
        raise DeftouchError(f"Cannot list {dataset}: {error.strerror}. Give a folder of episodes.") from error
    if not folders:
        raise DeftouchError(f"{dataset} holds no episodes. Give a folder whose subfolders each have an {MANIFEST}.")
    return folders


def check_stream_names(names: Collection[str]) -> None:
    for name in names:
        if not _STREAM_NAME.fullmatch(name):
            raise DeftouchError(
                f"The stream name {name!r} cannot be a file's name. Use up to 100 letters, digits, '_', '-' and '.', "
                "starting with a letter or digit."
            )
    if len({name.lower() for name in names}) < len(names):  # They would share a file on macOS and Windows.
        raise DeftouchError(f"Stream names must differ by more than letter case; got {', '.join(names)}.")


def _manifest_text(episode: Episode) -> str:
    check_stream_names(episode.streams)
    streams: dict[str, Any] = {}
    for name, stream in episode.streams.items():
        if stream.values.dtype.kind not in "biuf" or stream.values.itemsize > 8 or not stream.values.size:
            raise DeftouchError(
                f"The stream {name!r} holds {stream.values.dtype} of shape {stream.values.shape}. Each sample needs "
                "at least one boolean, integer or float, of up to 64 bits."
            )
        streams[name] = {"shape": stream.values.shape, "dtype": stream.values.dtype.name}
        streams[name] |= {"video": True} if _is_camera(name, stream) else {}
    try:
        return json.dumps(stamped("episode", {"labels": episode.labels, "streams": streams}), indent=2)
    except (TypeError, ValueError) as error:
        raise DeftouchError(f"Labels must be plain text, numbers, lists or dictionaries: {error}.") from error


def _is_camera(name: str, stream: Stream) -> bool:
    return name.startswith(CAMERA_PREFIX) and is_video(stream.values)


def _checksums(images: Array) -> Array:
    """A video decoder hides damage, so each frame's time is stored with a checksum."""
    return np.array([zlib.crc32(image.tobytes()) for image in images], np.uint32)


def _write_stream(stream: Stream, file: Path) -> None:
    width = math.prod(stream.values.shape[1:])
    flat = np.ascontiguousarray(stream.values, stream.values.dtype.name).reshape(-1)
    table = pa.table({"time": stream.time, "values": pa.FixedSizeListArray.from_arrays(pa.array(flat), width)})
    pq.write_table(
        table, file, compression="zstd", use_dictionary=False, write_statistics=False, write_page_checksum=True
    )


def _read_stream(file: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Stream:
    with pq.ParquetFile(file, page_checksum_verification=True) as parquet:
        table = parquet.read(use_threads=False)
    values = table["values"].combine_chunks().flatten().to_numpy(zero_copy_only=False, writable=True)
    if values.dtype != dtype or len(table) != shape[0]:
        raise ValueError(f"{len(table)} samples of {values.dtype}, where the manifest says {shape[0]} of {dtype}")
    return Stream(table["time"].to_numpy().copy(), values.reshape(shape))
