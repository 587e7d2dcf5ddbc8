"""Which columns belong together, as the axes of one quantity."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from deftouch.data.names import TOOL_WORDS, Column

type Columns = list[Column]
_AXES = {"force": "xyz", "torque": "xyz", "position": "xyz", "quaternion": "wxyz", "rotvec": "xyz", "rpy": "xyz"}
FORMS = {"quaternion": "wxyz", "rotvec": "rotvec", "rpy": "rpy"}
# How a whole run of numbered columns divides, by its quantity and length. Numbers do not give an orientation's order.
_NUMBERED = {
    **{(quantity, 3): ((quantity, 3),) for quantity in ("force", "torque", "position", "rotvec", "rpy")},
    **{(quantity, 6): (("force", 3), ("torque", 3)) for quantity in ("force", "wrench")},
    **{(quantity, 12): (("fingertips", 12),) for quantity in ("force", "wrench")},
    **{("pose", 3 + width): (("position", 3), ("unordered", width)) for width in (3, 4, 6)},
    **{("quaternion", width): (("unordered", width),) for width in (3, 4, 6, 9)},
    ("wrench", 3): (("force", 3),),
}


def whole_sets(columns: Columns) -> dict[str, list[Columns]]:
    """Each quantity's complete sets of axes. Names that differ only by case make two sets."""
    groups: dict[tuple[str, tuple[str, ...], bool], Columns] = defaultdict(list)
    for column in columns:
        groups[column.quantity, column.owner, column.axis.isdigit()].append(column)
    sets: dict[str, list[Columns]] = defaultdict(list)
    for (quantity, owner, numbered), members in groups.items():
        if numbered:
            is_pose = quantity == "position" and len(members) > 3 and bool(TOOL_WORDS.intersection(owner))
            members.sort(key=lambda column: int(column.axis))
            if [int(c.axis) - int(members[0].axis) for c in members] == list(range(len(members))):
                for part, width in _NUMBERED.get(("pose" if is_pose else quantity, len(members)), ()):
                    sets[part].append([replace(column, quantity=part) for column in members[:width]])
                    members = members[width:]
        elif quantity == "opening":
            sets[quantity] += [[column] for column in members]
        elif quantity in _AXES:
            by_axis = [[column for column in members if column.axis == axis] for axis in _AXES[quantity]]
            if len({len(alike) for alike in by_axis}) > 1:  # `X` and `x`, but one `y`: keep those written alike.
                cases = {is_capitalised(one) for one in min(by_axis, key=len)}
                by_axis = [[one for one in alike if is_capitalised(one) in cases] or alike for alike in by_axis]
            longest = max(map(len, by_axis)) * all(by_axis)
            sets[quantity] += [[alike[min(at, len(alike) - 1)] for alike in by_axis] for at in range(longest)]
    return sets


def least[T](items: list[T], key: Callable[[T], Any]) -> list[T]:
    """All that tie for the lowest key."""
    lowest = min(map(key, items), default=None)
    return [item for item in items if key(item) == lowest]


def is_capitalised(column: Column) -> bool:
    return column.name[:1].isupper()


def quoted(columns: Columns) -> str:
    return ", ".join(repr(column.name) for column in columns)
