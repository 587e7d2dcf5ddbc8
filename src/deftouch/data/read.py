"""One way in for every recording."""

from pathlib import Path

from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.data.force_log import read_force_log
from deftouch.data.store import load_episode


def read(path: str | Path) -> Episode:
    """Read an episode's folder or a delimited force log. A log's `notes` label says what was understood or assumed."""
    path = Path(path)
    try:
        if path.is_dir():
            return load_episode(path)
        if not path.is_file():
            raise DeftouchError(f"There is no file or folder at {path}. Check the path.")
        try:
            return read_force_log(path)
        except DeftouchError as error:
            raise DeftouchError(f"Cannot read {path}. {error}") from None
    except OSError as error:
        raise DeftouchError(f"Cannot open {path}: {error.strerror}. Check the path and its permissions.") from error
