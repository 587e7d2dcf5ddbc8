"""The version of each kind of file that is written and later read back. tests/stored/ keeps a sample of each."""

import json
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError

VERSION_KEY = "format_version"
VERSIONS = {
    "bundle": 1,
    "calibration": 1,
    "cell": 1,
    "claim": 1,
    "episode": 1,
    "journal": 1,
    "lerobot": 1,
    "summary": 1,
    "target": 1,
}
"""Raise one when an older deftouch would misread what is now written. Its reader must still take the older files."""


def stamped(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {VERSION_KEY: VERSIONS[kind]} | fields


def unstamped(kind: str, fields: dict[str, Any], path: Path) -> dict[str, Any]:
    """What `path` holds beside its version, which is 1 if it gives none. Nothing else is looked at in a newer file."""
    if not isinstance(fields, dict):
        raise ValueError("it holds no named fields")
    if type(version := fields.get(VERSION_KEY, 1)) is not int or version < 1:
        raise ValueError(f"its {VERSION_KEY} is {version!r:.40}, and not a whole number from 1")
    if version > VERSIONS[kind]:
        raise DeftouchError(
            f"{path} was written by a newer deftouch: it has format version {version}, and this one reads up to "
            f"{VERSIONS[kind]}. Upgrade deftouch."
        )
    return {key: value for key, value in fields.items() if key != VERSION_KEY}


def read_stamped(kind: str, path: Path) -> dict[str, Any]:
    """A JSON file's fields. Damage is a ValueError, for the caller to name a remedy."""
    return unstamped(kind, json.loads(path.read_bytes()), path)
