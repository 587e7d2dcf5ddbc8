"""Outputs that appear whole or not at all."""

import glob
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deftouch.core.errors import DeftouchError
from deftouch.data.claim import require_empty

_MARKER = ".unfinished"


@contextmanager
def staged_folder(out: Path, *, tidy: bool = True) -> Iterator[Path]:
    """A hidden folder that becomes `out` once the block has ended well. `tidy` clears away what a killed job left."""
    require_empty(out)
    out = out.resolve()
    if out == Path.cwd() or out.is_mount():
        raise DeftouchError(f"{out} cannot be replaced as a whole. Choose a new folder inside it.")
    for stale in unfinished(out) if tidy else ():
        shutil.rmtree(stale, ignore_errors=True)
    draft = out.with_name(f".{out.name}.{uuid.uuid4().hex}{_MARKER}")
    try:
        draft.mkdir(parents=True)
        (draft / _MARKER).touch()
        yield draft
        (draft / _MARKER).unlink()  # Fails if a later job for the same folder has cleared this one's work away.
        if out.exists():
            out.rmdir()  # Fails if another writer got there first.
        draft.rename(out)
    except OSError as error:
        raise DeftouchError(
            f"Cannot write {out}: {error.strerror or error}. Nothing was written or changed."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def replace_text(path: Path, text: str) -> None:
    replace_bytes(path, text.encode("utf-8", "replace"))


def replace_bytes(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def unfinished(out: Path) -> list[Path]:
    return list(out.parent.glob(f".{glob.escape(out.name)}.{'?' * 32}{_MARKER}"))
