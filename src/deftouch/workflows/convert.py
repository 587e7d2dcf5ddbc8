"""Write any recordings as a dataset of ours or of LeRobot's."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.core.progress import Progress, silent
from deftouch.data.formats.lerobot_writer import LeRobotWriter
from deftouch.data.mapping import MappingSource
from deftouch.data.read import Recordings, Sources
from deftouch.data.staging import staged_folder
from deftouch.data.store import write_episode

LEROBOT_VERSIONS = {"lerobot-v3": "v3.0", "lerobot-v2.1": "v2.1"}
MAX_FPS = 10_000


def convert(
    sources: Sources,
    out: str | Path,
    *,
    to: str = "deftouch",
    rate: float | None = None,
    mapping: MappingSource = None,
    fps: int | None = None,
    cameras: bool = True,
    progress: Progress = silent,
) -> dict[str, Any]:
    """`out` appears whole or not at all. Our format keeps every stamp; LeRobot's is resampled to `fps`."""
    require_choice("format", to, ["deftouch", *LEROBOT_VERSIONS])
    if fps is not None:
        require_range("fps", fps, 1, MAX_FPS)
        if to not in LEROBOT_VERSIONS:
            raise DeftouchError("Our format keeps each signal at its own rate, so --fps is only for LeRobot's.")
    recordings, notes, count = Recordings(sources, rate, mapping), Counter[str](), 0
    warnings: dict[str, list[str]] = defaultdict(list)
    with staged_folder(Path(out)) as draft:
        writer = LeRobotWriter(draft, LEROBOT_VERSIONS[to], fps) if to in LEROBOT_VERSIONS else None
        for _, name, episode in recordings.named(progress, "converting", cameras=cameras):
            notes.update(episode.labels.get("notes", ()))
            for warning in episode.labels.get("warnings", ()):
                warnings[warning].append(name)
            try:
                if writer:
                    notes.update(writer.add(episode))
                else:
                    write_episode(episode, draft / f"{count:06d}")
            except DeftouchError as error:
                raise DeftouchError(f"Cannot convert {name}. {error}") from error
            count += 1
        if writer:
            writer.finish()
    return {
        "out": str(out),
        "format": to,
        "episodes": count,
        "fps": writer and writer.fps,
        "notes": [note for note, _ in notes.most_common()],
        "warnings": recordings.skipped + [f"{_few(names)}: {warning}" for warning, names in warnings.items()],
    }


def _few(names: list[str]) -> str:
    return names[0] + f" and {len(names) - 1} more" * (len(names) > 1)
