"""Which columns to read: those that the mapping names and, for the rest, those whose names say what they are."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from deftouch.core.errors import DeftouchError, NoForceError
from deftouch.data.axis_sets import FORMS, Columns, is_capitalised, least, quoted, whole_sets
from deftouch.data.mapping import ORIENTATION_WIDTHS, Mapping, Selection, advice, line
from deftouch.data.names import TOOL_WORDS, Column, parse_name, words_of
from deftouch.data.selection import selected_columns

_FINGER_WORDS = {"finger", "fingers", "fingertip", "tip", "pad"}
_ANGLE_NAME = re.compile(r"\b(r ?[xyz]|[abc]|[wpr]|q \d|(euler|rot|angle) [xyz\d])( (deg|rad))?$")
_ANGLE_OWNERS = TOOL_WORDS | {"actual", "euler", "angle", "orientation", "rotation", "rot", "pose"}
_BY_WORDS = {
    "sensor": r"(field )?(header )?(sensor|topic|frame id)( (id|name))?",
    "episode": r"(episode|trial|demo)( (id|index|idx|number|no))?|run (id|index|idx|number|no)",
    "behaviour": r"(behaviou?r|label)( (id|label|name))?",
    "verified": r"(insertion )?verified",
    "counter": r"(\w+ )*(seq|sequence)( (id|number|no))?",
}


@dataclass
class Choice:
    """Each quantity's columns, in axis order."""

    columns: dict[str, Columns] = field(default_factory=dict)
    form: str = ""
    """How the orientation is written."""
    clocks: Columns = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def choose_columns(
    names: Sequence[str], mapping: Mapping, are_equal: Callable[[Columns, Columns], bool] = lambda *_: False
) -> Choice:
    """`are_equal` compares two sets' values, since a file may hold one measurement twice."""
    parsed = [parse_name(name, index) for index, name in enumerate(names)]
    choice = Choice(clocks=[column for column in parsed if column.quantity == "time" and not column.decoy])
    stated = {key: getattr(mapping, key) for key in vars(mapping) if Mapping.__annotations__[key] == Selection}
    for key, selection in stated.items():
        if selection not in (None, False) and key not in ("time", "tactile"):
            choice.columns[key] = selected_columns(key, selection, parsed, mapping)
    if len(choice.columns.get("force", ())) == 6:
        choice.columns["force"], choice.columns["torque"] = choice.columns["force"][:3], choice.columns["force"][3:]
    taken = {column.index for columns in choice.columns.values() for column in columns}
    free = [column for column in parsed if column.index not in taken and not column.decoy]
    wanted = {key for key, selection in stated.items() if selection is None} - choice.columns.keys()
    sets = whole_sets(free)
    _find_translation(sets)

    if "fingertips" in wanted:
        _choose_fingertips(choice, sets, are_equal)
    if "force" not in choice.columns:
        _choose_force(choice, sets["force"], free, are_equal)
    if "torque" in wanted and "force" in choice.columns:
        _choose_torque(choice, sets["torque"], free)
    for key in ("position", "opening"):
        own = [one for one in sets[key] if not any(_other_arm(one[0], f) for f in choice.columns.get("force", ()))]
        if key in wanted and (best := _distinct(least(own, _doubt), are_equal)):
            if len(best) == 1:
                choice.columns[key] = best[0]
            else:
                choice.warnings.append(f"The {key} is left out, as there are {len(best)}. {_which(key, best)}")
    if "position" in choice.columns and mapping.orientation is not False:
        _choose_orientation(choice, sets, free, mapping)
    elif choice.columns.pop("orientation", None):
        choice.warnings.append("The orientation is left out, as there is no position to go with it.")
    for key, pattern in _BY_WORDS.items():
        if key in wanted or key not in stated:
            named = [column for column in free if re.fullmatch(pattern, " ".join(words_of(column.name)))]
            choice.columns |= {key: named[:1]} if named else {}
    return choice


def _choose_fingertips(choice: Choice, sets: dict[str, list[Columns]], are_equal: Callable[..., bool]) -> None:
    if len(sets["fingertips"]) == 1:
        choice.columns["fingertips"] = sets["fingertips"][0]
        return
    at_fingers = [one for one in sets["force"] if _FINGER_WORDS.intersection(one[0].owner)]
    torques = {one[0].owner: one for one in sets["torque"]}
    pair = sorted(at_fingers[:2], key=lambda one: one[0].owner)  # Left comes before right.
    others_are_copies = all(any(are_equal(one, copy) for one in pair) for copy in at_fingers[2:])
    if len(pair) == 2 and others_are_copies and all(one[0].owner in torques for one in pair):
        choice.columns["fingertips"] = [column for one in pair for column in one + torques[one[0].owner]]
        for quantity in ("force", "torque"):
            sets[quantity] = [one for one in sets[quantity] if not _FINGER_WORDS.intersection(one[0].owner)]


def _choose_force(choice: Choice, sets: list[Columns], free: Columns, are_equal: Callable[..., bool]) -> None:
    best = _distinct(least(sets, lambda one: "raw" in one[0].owner), are_equal)
    if len(best) > 1:
        raise DeftouchError(f"There is more than one force. {_which('force', best)}")
    partial = [column for column in free if column.quantity == "force" and not column.axis.isdigit()]
    if best:
        choice.columns["force"] = best[0]
    elif len(partial) == 1 and (partial[0].axis == "z" or not (partial[0].axis or partial[0].owner)):
        choice.columns["force"] = partial
    elif "fingertips" not in choice.columns:
        missing = " or ".join(sorted(set("xyz") - {column.axis for column in partial}))
        if any(column.axis for column in partial) and missing:  # Filling in the rest would invent a measurement.
            raise DeftouchError(
                f"The force in {quoted(partial[:6])} has no {missing} axis. Name its columns "
                f"{advice(line('force', ['a', 'b', 'c']), line('force', partial[-1].name))}."
            )
        raise NoForceError("It has no force columns.")


def _choose_torque(choice: Choice, sets: list[Columns], free: Columns) -> None:
    force = choice.columns["force"][0]
    partial = [one for one in free if one.quantity == "torque" and one.owner == force.owner and one.axis.isalpha()]
    # Three numbered torques beside a force that is not numbered are more likely the joints'.
    if sets := _beside(force, [one for one in sets if one[0].axis.isalpha() or not force.axis.isalpha()]):
        choice.columns["torque"] = sets[0]
    elif 0 < len(partial) < 3:
        choice.columns["torque"] = list({column.axis: column for column in partial}.values())
        choice.warnings.append(f"The torque has only {quoted(partial)}. Its other axes are taken as zero.")


def _choose_orientation(choice: Choice, sets: dict[str, list[Columns]], free: Columns, mapping: Mapping) -> None:
    position, form = choice.columns["position"], mapping.orientation_form
    if stated := choice.columns.pop("orientation", None):
        sets = whole_sets(stated) if form is None else defaultdict(list)
    else:
        sets["rpy"] = [one for one in sets["rpy"] if set(one[0].owner) <= {*position[0].owner, *_ANGLE_OWNERS}]
    for kind in FORMS:
        if named := _beside(position[0], sets[kind]):
            choice.columns["orientation"], choice.form = named[0], FORMS[kind]
            return
    angles = [column for column in free if _ANGLE_NAME.search(" ".join(words_of(column.name)))]
    if len(angles) > 4:
        angles = [column for column in angles if 0 < column.index - max(one.index for one in position) <= 4]
    if {column.name.lower() for column in angles} != set("wpr"):  # Fanuc's are not in the alphabet's order.
        angles.sort(key=lambda column: column.name.lower())
    unordered = stated or next(iter(_beside(position[0], sets["unordered"])), angles)
    forms = [name for name, width in ORIENTATION_WIDTHS.items() if width == len(unordered)]
    if form in forms:
        choice.columns["orientation"], choice.form = unordered, form or ""
    elif forms:
        choice.warnings.append(
            f"The orientation in {quoted(unordered)} is left out, since its order is not known. Say how it is written "
            f"{advice(*(line('orientation_form', name) for name in forms))}."
            + " UR's is rotvec, and KUKA's A, B, C are ypr."
            * (len(unordered) == 3)
        )
    elif form:
        raise DeftouchError(f"No columns are known to hold an orientation. Name them {advice('orientation = [...]')}.")


def _beside(leader: Column, sets: list[Columns]) -> list[Columns]:
    """The sets that belong with `leader`, best first: named and written alike, then next in the file."""
    return sorted(
        [one for one in sets if not _other_arm(one[0], leader)],
        key=lambda one: (
            len(set(one[0].owner) ^ set(leader.owner)),
            is_capitalised(one[0]) != is_capitalised(leader),
            one[0].index < leader.index,
            abs(one[0].index - leader.index),
        ),
    )


def _other_arm(first: Column, second: Column) -> bool:
    return {"left", "right"} <= {*first.owner, *second.owner}


def _find_translation(sets: dict[str, list[Columns]]) -> None:
    """In `tx ty tz qx qy qz qw`, t is a translation, unless it follows a force."""
    follows_force = {max(column.index for column in one) + 1 for one in sets["force"]}
    leads_turn = {min(column.index for column in one) - 3 for one in sets["quaternion"]}
    for one in list(sets["torque"]):
        if not sets["position"] and one[0].index in leads_turn - follows_force and "t" in words_of(one[0].name):
            sets["torque"].remove(one)
            sets["position"].append(one)


def _doubt(columns: Columns) -> tuple[bool, bool]:
    owner = columns[0].owner
    return bool(owner) and not TOOL_WORDS.intersection(owner), "raw" in owner


def _distinct(sets: list[Columns], are_equal: Callable[[Columns, Columns], bool]) -> list[Columns]:
    return sets[:1] if all(are_equal(sets[0], other) for other in sets[1:]) else sets


def _which(key: str, sets: list[Columns]) -> str:
    return f"Say which {advice(*(line(key, [column.name for column in one]) for one in sets[:4]))}."
