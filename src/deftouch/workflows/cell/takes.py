"""The folder of a person's demonstrations."""

from pathlib import Path

from deftouch.data.claim import require_empty
from deftouch.data.store import is_episode

REDONE = ".redone"


class Takes:
    """Those of this sitting are numbered on from any that the folder holds."""

    def __init__(self, folder: Path) -> None:
        if not (folder.is_dir() and all(is_episode(one) or one.name.startswith(".") for one in folder.iterdir())):
            require_empty(folder)
        self.folder = folder
        self.saved: dict[Path, bool] = {}
        """Whether each could serve as a prompt."""
        self.stopped = 0

    @property
    def usable(self) -> list[Path]:
        return [path for path, sound in self.saved.items() if sound]

    def next_path(self) -> Path:
        return _next_in(self.folder)

    def take_back(self) -> Path:
        """The last one. A slip of the finger must not cost a demonstration, so it is only moved out of sight."""
        path, _ = self.saved.popitem()
        path.rename(_next_in(self.folder / REDONE))
        return path


def _next_in(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{max((int(one.name) + 1 for one in folder.iterdir() if one.name.isdecimal()), default=0):06d}"
