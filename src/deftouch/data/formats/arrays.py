"""Named arrays as tables, and how a collection of them parts into episodes. Every format of arrays comes here."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError, refusing_damage
from deftouch.data.blocks import TOUCH_WORDS, require_loadable
from deftouch.data.names import words_of
from deftouch.data.table import Block, Rows, Table, listing, rows_of
from deftouch.data.units import looks_like_unit

MAX_COLUMNS = 256
"""A wider array is a block."""
type Arrays = dict[str, Any]
"""Each has a shape and a dtype, and gives a NumPy array when it is sliced."""


def array_table(arrays: Arrays, span: slice = slice(None), names: dict[str, list[str]] | None = None) -> Table:
    """A column for each entry of a vector, by its name in `names` or by its number. Arrays of one length are a part."""
    take = cache(lambda name: _taken(arrays, name, span))
    columns: list[tuple[str, str, int]] = []
    blocks = {}
    for name, array in arrays.items():
        shape, numeric = tuple(array.shape[1:]), array.dtype.kind in "biuf"
        width, is_touch = math.prod(shape), bool(TOUCH_WORDS.intersection(words_of(name)))
        if not shape or (width == 1 and numeric):
            columns.append((name + _unit_of(array), name, 0))
        elif numeric and ((is_touch and width > 12) or width > MAX_COLUMNS or len(shape) > 2):
            is_image = array.dtype == np.uint8 and len(shape) == 3 and 3 in (shape[0], shape[2])
            blocks[name] = Block(shape, is_image, partial(take, name), array.shape[0])
        elif numeric:
            titles = (names or {}).get(name) or _titles(name, shape, take)
            columns += [(f"{name}{title}{_unit_of(array)}", name, at) for at, title in enumerate(titles)]

    def load(numeric: Sequence[int], others: Sequence[int]) -> Rows:
        wanted = {index: columns[index] for index in (*numeric, *others)}
        values = {index: take(name).reshape(len(take(name)), -1)[:, at] for index, (_, name, at) in wanted.items()}
        if texts := [wanted[index][0] for index in numeric if values[index].dtype.kind not in "biuf"]:
            raise DeftouchError(f"{texts[0]!r} does not hold numbers.")
        return rows_of({at: one.astype(str) if one.dtype.kind in "SO" else one for at, one in values.items()}, numeric)

    def found() -> str:
        sizes = [(len(range(array.shape[0])[span]), *array.shape[1:]) for array in arrays.values()]
        return listing([f"{name} ({' x '.join(map(str, size))})" for name, size in zip(arrays, sizes, strict=True)])

    parts = [arrays[name].shape[0] for _, name, _ in columns]
    return Table([title for title, _, _ in columns], load, lambda: found() or "no arrays", parts, blocks)


def _taken(arrays: Arrays, name: str, span: slice) -> Array:
    array = arrays[name]
    require_loadable(name, len(range(array.shape[0])[span]) * math.prod(array.shape[1:]) * array.dtype.itemsize)
    with refusing_damage("sound array"):
        return np.asarray(array[span])


def _unit_of(array: Any) -> str:
    units = [value for key, value in getattr(array, "attrs", {}).items() if key.lower() in ("unit", "units")]
    texts = [value.decode(errors="replace") if isinstance(value, bytes) else value for value in units]
    return "".join(f" [{text}]" for text in texts[:1] if isinstance(text, str) and looks_like_unit(text))


def _titles(name: str, shape: tuple[int, ...], take: Any) -> list[str]:
    """A state whose middle six values are two axes of a rotation is a pose, and then a gripper's opening."""
    if (width := math.prod(shape)) in (9, 10) and words_of(name)[-1:] in (["state"], ["states"]):
        axes = take(name)[:, 3:9].reshape(-1, 2, 3)
        if np.allclose(axes @ axes.swapaxes(1, 2), np.eye(2), atol=0.01):
            return [*(f".pose[{at}]" for at in range(9)), ".opening"][:width]
    return ["".join(f"[{at}]" for at in place) for place in np.ndindex(*(size for size in shape if size > 1))]


def tables_of(members: Arrays, attributes: dict[str, dict[str, Any]]) -> Iterator[Table]:
    """Episodes are numbered groups, or stretches between the ends that an array lists, or else the whole.

    `attributes` are by the path of what they belong to.
    """
    remarks: dict[str, dict[str, str]] = defaultdict(dict)
    lone = [(name, {name: one[()]}) for name, one in members.items() if not one.shape]
    for owner, values in (*attributes.items(), *lone):
        if not (owner in members and _unit_of(members[owner])):
            remarks[_group_of(owner + "/_")[1]] |= {
                f"The attribute {key!r} of /{owner}": text for key, text in _remarks(values)
            }
    arrays = {name: one for name, one in members.items() if one.shape and one.shape[0]}
    for name, record in list(arrays.items()):
        arrays |= {f"{name}/{field}": np.asarray(record[:])[field] for field in record.dtype.names or ()}
    if ends := next((name for name in sorted(arrays, key=len) if words_of(name)[-2:] == ["episode", "ends"]), None):
        yield from (replace(table, remarks=remarks[""]) for table in _between_ends(arrays, ends))
        return
    groups: dict[tuple[int, str], Arrays] = defaultdict(dict)
    for name, array in arrays.items():
        groups[group := _group_of(name)][name.removeprefix(f"{group[1]}/")] = array
    for group in sorted(groups.keys() - {(0, "")}) or [(0, "")]:
        yield replace(array_table(groups[group]), labels={"part": group[1]}, remarks=remarks[""] | remarks[group[1]])


def _group_of(name: str) -> tuple[int, str]:
    match = re.match(r"((?:.*/)?(?:demo|episode|ep|trial|traj\w*?|run)[_-]?(\d+))/.", name, re.IGNORECASE)
    return (int(match[2]), match[1]) if match else (0, "")


def _between_ends(arrays: Arrays, name_of_ends: str) -> Iterator[Table]:
    ends = [0, *np.asarray(arrays[name_of_ends][:]).ravel().astype(int).tolist()]
    length = Counter(one.shape[0] for name, one in arrays.items() if not name.startswith("meta/")).most_common(1)[0][0]
    if ends[-1] != length or (np.diff(ends) < 0).any():
        raise DeftouchError(f"Its episodes end at {ends[-1]}, but its arrays have {length} rows. Copy it again.")
    steps = {name.removeprefix("data/"): one for name, one in arrays.items() if one.shape[0] == length}
    behaviours = [one[:] for name, one in arrays.items() if "behavio" in name.lower() and one.shape == (len(ends) - 1,)]
    others = [name for name, one in arrays.items() if name.startswith("data/") and one.shape[0] != length]
    if any("force" in name or "wrench" in name for name in others):
        raise DeftouchError(f"{listing(others)} must have a row for each of its {length} steps. Resample them.")
    for number, (start, stop) in enumerate(pairwise(ends)):
        if stop > start:
            labels = {"behaviour": str(np.asarray(behaviours[0]).astype(str)[number])} if behaviours else {}
            yield replace(array_table(steps, slice(start, stop)), labels=labels | {"part": f"episode {number}"})


def _remarks(attributes: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """As `key: value`, from any depth of an attribute that holds JSON."""
    for key, value in attributes.items():
        value = value.decode(errors="replace") if isinstance(value, bytes) else value
        with suppress(ValueError):
            value = json.loads(value) if isinstance(value, str) else value
        if isinstance(value, dict):
            yield from _remarks(value)
        elif np.isscalar(value) and re.search("unit|rate|freq|fps|count", key, re.IGNORECASE):
            yield key, f"{key.rpartition('/')[2]}: {value!s}"
