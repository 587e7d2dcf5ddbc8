"""One way in for every recording."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from deftouch.core.discovery import declared
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, NoForceError
from deftouch.core.progress import Progress, silent
from deftouch.data import formats
from deftouch.data.conventions import too_late, with_conventions
from deftouch.data.formats.delimited import read_delimited
from deftouch.data.log import episodes_of
from deftouch.data.mapping import Mapping, MappingSource, read_mapping
from deftouch.data.staging import unfinished
from deftouch.data.store import is_episode, load_episode
from deftouch.data.table import Table

type Sources = str | Path | Sequence[str | Path]
type Reader = Callable[[Path, Mapping], Iterator[Table]]
BY_SUFFIX: dict[str, Reader] = declared("SUFFIXES", formats)
"""A file with any other name is read as delimited text, if it is asked for by name."""
BY_MEMBER: dict[str, Reader] = declared("MEMBERS", formats)
"""Folders that are one recording, by a file that they hold."""
_NOTE_SUFFIXES = (".txt", ".log")
"""Beside recordings of another kind, such a file that cannot be read is somebody's notes."""


def read(
    path: str | Path,
    *,
    episode: int | None = None,
    rate: float | None = None,
    mapping: MappingSource = None,
    cameras: bool = True,
) -> Episode:
    """Read one recording. Its labels `notes` and `warnings` say what was understood, assumed and left out.

    Args:
        path: A log, bag, dataset or folder of any format in docs/data.md.
        episode: Which to read, from 0, where there are several.
        rate: In Hz, for a recording without a clock.
        mapping: A mapping file, or its keys as a dictionary.
        cameras: Whether to decode images.
    """
    episodes = read_all(path, rate=rate, mapping=mapping, cameras=cameras)
    if episode is not None:
        if episode < 0 or (chosen := next(islice(episodes, episode, None), None)) is None:
            raise DeftouchError(f"{path} has no episode {episode}. `deftouch inspect` lists them, from 0.")
        return chosen
    first, *others = islice(episodes, 2)
    if others:
        why = "".join(f" {warning}" for warning in first.labels.get("warnings", ()) if "restarts" in warning)
        raise DeftouchError(
            f"{path} holds more than one episode.{why} Choose one with --prompt-episode N, or in Python with "
            "read(path, episode=N), or take them all with read_all(path)."
        )
    return first


def read_all(
    sources: Sources, *, rate: float | None = None, mapping: MappingSource = None, cameras: bool = True
) -> Iterator[Episode]:
    """Every episode of these files and folders, one at a time."""
    return Recordings(sources, rate, mapping).each(cameras=cameras)


class Recordings:
    """The episodes of some files and folders, which can be gone through more than once."""

    def __init__(
        self, sources: Sources, rate: float | None = None, mapping: MappingSource = None, *, past_damage: bool = False
    ) -> None:
        """With `past_damage`, any file in a folder that cannot be read is skipped, and not only one without force."""
        self._past_damage = past_damage
        self.sources = [Path(one) for one in ([sources] if isinstance(sources, str | Path) else sources)]
        if not self.sources:
            raise DeftouchError("Give at least one file or folder.")
        self._mapping = read_mapping(mapping, rate)
        self.found = {path.resolve(): (source, path) for source in self.sources for path in _recordings_in(source)}
        """Each recording's file or folder, with the source that it was found in."""
        self._has_surer_logs = any(path.suffix.lower() not in _NOTE_SUFFIXES for path in self.found)
        self.skipped: list[str] = []
        """Why each file that was found in a folder was passed over."""
        self._path_of: list[Path] = []

    def each(self, progress: Progress = silent, stage: str = "", *, cameras: bool = True) -> Iterator[Episode]:
        return (episode for _, _, episode in self.named(progress, stage, cameras=cameras))

    def named(
        self, progress: Progress = silent, stage: str = "", *, cameras: bool = True
    ) -> Iterator[tuple[Path, str, Episode]]:
        """Each episode with the source that it was found in, and a name that tells it from the others."""
        self.skipped, self._path_of = [], []
        for done, (source, path) in enumerate(self.found.values()):
            progress(stage, done, len(self.found))
            try:
                for part, episode in self._episodes_in(path, cameras):
                    self._path_of.append(path)
                    progress(stage, done, len(self.found), part)
                    yield source, f"{path}{part and f' ({part})'}", with_conventions(episode, self._mapping)
            except DeftouchError as error:
                is_aside = path.suffix.lower() in _NOTE_SUFFIXES and self._has_surer_logs
                if path == source or not (isinstance(error, NoForceError) or is_aside or self._past_damage):
                    raise
                self.skipped.append(str(error))
        if not self._path_of:
            raise NoForceError(" ".join(["No file with a force could be read.", *self.skipped[:3]]))
        progress(stage, len(self.found), len(self.found))

    def at(self, places: Collection[int]) -> Iterator[tuple[int, Episode]]:
        """The episodes that came at these places in the last pass, without images. Other files are not read."""
        for path in dict.fromkeys(self._path_of[place] for place in sorted(places)):
            within = [place for place, one in enumerate(self._path_of) if one is path]
            for place, (_, episode) in zip(within, self._episodes_in(path, cameras=False), strict=False):
                if place in places:
                    yield place, with_conventions(episode, self._mapping)

    def _episodes_in(self, path: Path, cameras: bool) -> Iterator[tuple[str, Episode]]:
        if is_episode(path):
            episode = load_episode(path, cameras=cameras)
            if late := too_late(self._mapping):
                episode.labels["warnings"] = [*late, *episode.labels.get("warnings", ())]
            yield "", episode
            return
        try:
            for table in (_reader_of(path) or read_delimited)(path, self._mapping):
                episodes = episodes_of(table, self._mapping, cameras=cameras)
                ahead = list(islice(episodes, 2))
                for number, episode in enumerate(chain(ahead, episodes)):
                    within = [episode.labels.pop("part", ""), f"episode {number}" * (len(ahead) > 1)]
                    part = ", ".join(filter(None, within))
                    episode.labels.setdefault(
                        "source", f"{path.resolve().name if path.is_dir() else path.name} {part}".strip()
                    )
                    yield part, episode
        except DeftouchError as error:
            raise type(error)(f"Cannot read {path}. {error}") from None
        except OSError as error:
            raise DeftouchError(f"Cannot open {path}: {error.strerror}. Check the path and its permissions.") from error


def _reader_of(path: Path) -> Reader | None:
    """The longest name that fits decides, so that `.ft.csv` can have another reader than `.csv`."""
    if path.is_dir():
        fitting = {member: reader for member, reader in BY_MEMBER.items() if (path / member).is_file()}
    else:
        name = path.name.lower()
        fitting = {suffix: reader for suffix, reader in BY_SUFFIX.items() if name.endswith(suffix.lower())}
    return fitting[max(fitting, key=len)] if fitting else None


def _recordings_in(source: Path) -> list[Path]:
    if not source.is_file() and not source.is_dir():
        killed = " A `convert` to it did not finish: run it again." if unfinished(source) else " Check the path."
        raise DeftouchError(f"There is no file or folder at {source}.{killed}")
    if not (found := [source] if source.is_file() else list(_walk(source, set()))):
        raise NoForceError(f"{source} holds no episodes, and no files that end in {', '.join(BY_SUFFIX)}.")
    return found


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    if is_episode(path) or _reader_of(path):
        yield path
    elif path.is_dir() and (real := path.resolve()) not in seen:
        seen.add(real)
        is_our_run = (path / "summary.json").is_file() and (path / "episodes").is_dir()
        members = [path / "episodes"] if is_our_run else path.iterdir()
        for member in sorted(members, key=lambda one: re.sub(r"\d+", lambda digits: digits[0].zfill(20), one.name)):
            if not member.name.startswith((".", "~$", "__MACOSX")):
                yield from _walk(member, seen)
