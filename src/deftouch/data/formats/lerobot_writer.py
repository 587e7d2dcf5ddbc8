"""Writes LeRobot datasets of version 3.0 and 2.1, with a data file and a video for each episode."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.data.formats.lerobot import INFO, OURS
from deftouch.data.formats.lerobot_frames import IMAGES, Frames, frames_of, natural_fps
from deftouch.data.formats.lerobot_statistics import Statistics
from deftouch.data.versions import stamped
from deftouch.data.video import write_video

CHUNK_SIZE = 1000
KEY_FRAME_INTERVAL = 10
"""Training seeks a frame at a time."""
_PATHS = {
    "v3.0": (
        "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    ),
    "v2.1": (
        "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
    ),
}
# LeRobot looks a task up by a pandas index, which pandas rebuilds from this.
_TASK_INDEX = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype, "metadata": None}
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class LeRobotWriter:
    def __init__(self, folder: Path, version: str, fps: int | None) -> None:
        """Without `fps`, the first episode decides."""
        self._folder, self._version, self.fps = folder, version, fps
        self._features: dict[str, Any] = {}
        self._statistics: dict[str, Statistics] = {}
        self._tasks: dict[str, int] = {}
        self._episodes: list[dict[str, Any]] = []
        self._ours: dict[str, Any] = {"labels": {}}
        self._frames = 0

    def add(self, episode: Episode) -> list[str]:
        """Returns notes on what was made up or left out."""
        self.fps = fps = self.fps or natural_fps(episode)
        frames, number = frames_of(episode, fps), len(self._episodes)
        task = str(episode.labels.get("instruction") or episode.labels.get("task") or "work by feel")
        steps = np.arange(len(next(iter(frames.values.values()))))
        values: dict[str, Any] = frames.values | {
            "timestamp": (steps / fps).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full(len(steps), number),
            "index": self._frames + steps,
            "task_index": np.full(len(steps), self._tasks.setdefault(task, len(self._tasks))),
        }
        self._require_like_the_first({key: _feature(key, one, frames, fps) for key, one in values.items()}, frames)
        chunk, file = divmod(number, CHUNK_SIZE)
        place = {"chunk_index": chunk, "file_index": file, "episode_chunk": chunk, "episode_index": number}
        data_path, video_path = _PATHS[self._version]
        table = pa.table({key: _column(one) for key, one in values.items() if not key.startswith(IMAGES)})
        pq.write_table(table, self._new_file(data_path.format(**place)))
        about = {"episode_index": number, "tasks": [task], "length": len(steps), "data/chunk_index": chunk}
        about |= {
            "data/file_index": file,
            "dataset_from_index": self._frames,
            "dataset_to_index": self._frames + len(steps),
        }
        for key in self._videos():
            write_video(values[key], self._new_file(video_path.format(video_key=key, **place)), fps, KEY_FRAME_INTERVAL)
            where = {"chunk_index": chunk, "file_index": file, "from_timestamp": 0.0, "to_timestamp": len(steps) / fps}
            about |= {f"videos/{key}/{name}": value for name, value in where.items()}
        self._episodes.append(about | {"stats": {key: self._statistics[key].add(one) for key, one in values.items()}})
        self._ours["labels"][number] = {
            k: v for k, v in episode.labels.items() if k not in ("notes", "warnings", "shapes")
        }
        self._frames += len(steps)
        return frames.notes

    def finish(self) -> None:
        info = {
            "codebase_version": self._version,
            "robot_type": None,
            "total_episodes": (count := len(self._episodes)),
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "chunks_size": CHUNK_SIZE,
            "fps": self.fps,
            "splits": {"train": f"0:{count}"},
            "data_path": _PATHS[self._version][0],
            "video_path": _PATHS[self._version][1] if self._videos() else None,
            "features": self._features,
        }
        if self._version == "v3.0":
            info |= {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
            self._write_tables()
        else:
            info |= {"total_videos": count * len(self._videos()), "total_chunks": -(-count // CHUNK_SIZE)}
            self._write_lines()
        statistics = {key: one.overall() for key, one in self._statistics.items()}
        for name, content in ((INFO, info), ("meta/stats.json", statistics), (OURS, stamped("lerobot", self._ours))):
            self._new_file(name).write_text(json.dumps(content, indent=2), "utf-8")

    def _write_tables(self) -> None:
        tasks = pa.table({"task_index": list(self._tasks.values()), "task": list(self._tasks)})
        pq.write_table(
            tasks.replace_schema_metadata({"pandas": json.dumps(_TASK_INDEX)}), self._new_file("meta/tasks.parquet")
        )
        rows = [
            {key: value for key, value in one.items() if key != "stats"}
            | {f"stats/{key}/{name}": value for key, stats in one["stats"].items() for name, value in stats.items()}
            | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
            for one in self._episodes
        ]
        pq.write_table(pa.Table.from_pylist(rows), self._new_file("meta/episodes/chunk-000/file-000.parquet"))

    def _write_lines(self) -> None:
        files = {
            "tasks": [{"task_index": index, "task": task} for task, index in self._tasks.items()],
            "episodes": [{key: one[key] for key in ("episode_index", "tasks", "length")} for one in self._episodes],
            "episodes_stats": [{key: one[key] for key in ("episode_index", "stats")} for one in self._episodes],
        }
        for name, rows in files.items():
            self._new_file(f"meta/{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")

    def _require_like_the_first(self, features: dict[str, Any], frames: Frames) -> None:
        if not self._features:
            self._features, self._ours["mapping"] = features, frames.mapping
            self._statistics = {key: Statistics(of_images=key.startswith(IMAGES)) for key in features}
        if differing := [key for key in features | self._features if features.get(key) != self._features.get(key)]:
            raise DeftouchError(
                f"Its {', '.join(differing)} would differ from the first episode's, and all episodes of a LeRobot "
                "dataset have the same sensors. Convert them apart."
            )

    def _videos(self) -> list[str]:
        return [key for key in self._features if key.startswith(IMAGES)]

    def _new_file(self, name: str) -> Path:
        (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def _feature(key: str, values: Array, frames: Frames, fps: int) -> dict[str, Any]:
    shape = list(values.shape[1:]) or [1]
    if not key.startswith(IMAGES):
        return {"dtype": values.dtype.name, "shape": shape, "names": frames.names.get(key)}
    video = {"height": shape[0], "width": shape[1], "codec": "h264", "pix_fmt": "gbrp", "fps": fps, "channels": 3}
    info = {f"video.{name}": value for name, value in video.items()} | {"video.is_depth_map": False, "has_audio": False}
    return {"dtype": "video", "shape": shape, "names": ["height", "width", "channels"], "info": info}


def _column(values: Array) -> pa.Array:
    cells = pa.array(values.ravel())
    for width in reversed(values.shape[1:]):
        cells = pa.FixedSizeListArray.from_arrays(cells, width)
        cells = cells.cast(pa.list_(cells.type.value_type)) if values.ndim > 2 else cells
    return cells
