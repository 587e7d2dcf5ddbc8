"""Output folders, which are never taken over from the user or from another job."""

import json
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError
from deftouch.data.versions import read_stamped, stamped


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DeftouchError(f"{folder} already holds something. Choose a new or empty folder.")


def claim_folder(folder: Path, marker: str, settings: dict[str, Any]) -> None:
    """Take an empty folder for a job that can resume, or take back one whose `marker` file holds the same settings."""
    path = folder / marker
    if not path.exists() or not path.stat().st_size:
        if folder.is_file() or any(one not in (path, path.parent) for one in folder.rglob("*")):
            require_empty(folder)  # Otherwise it holds at most the start of a claim whose job was killed.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(stamped("claim", settings), indent=2), "utf-8")
        return
    try:
        earlier = read_stamped("claim", path)
    except ValueError as error:
        raise DeftouchError(f"{path} is damaged ({error}). Choose a new folder.") from error
    if changed := [key for key in earlier | settings if earlier.get(key) != settings.get(key)]:
        raise DeftouchError(f"{folder} holds work made with another {' and '.join(changed)}. Choose a new folder.")
