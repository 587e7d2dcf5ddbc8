"""ROS 1 bags, and ROS 2 bags in sqlite3 or MCAP. Each topic's fields are columns, as in `/ft/wrench/force/x`."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deftouch.core.errors import needing_extra, refusing_damage
from deftouch.data.mapping import Mapping, advice, line
from deftouch.data.table import Rows, Table, listing, rows_of

MAX_ARRAY = 64
_KIND = "indexed ROS bag"
NOTABLE_LAG = 0.1
"""Between a message's own stamp and the time at which it was received [s]."""


class _Field(NamedTuple):
    topic: str
    name: str
    take: Callable[[Any], Any] | None
    """From a message. None stands for the time at which it was received."""


def read_bag(path: Path, mapping: Mapping) -> Iterator[Table]:
    with needing_extra("formats", "A ROS bag"):
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    with refusing_damage(_KIND), AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as reader:
        yield _Bag(reader, mapping).table()


class _Bag:
    def __init__(self, reader: Any, mapping: Mapping) -> None:
        self._reader, self._topics = reader, {name: one for name, one in reader.topics.items() if one.msgcount}
        self._on_header_stamps, self._warnings = mapping.time is not None, list[str]()
        self._fields: list[_Field] = []
        for topic, about in self._topics.items():
            if about.msgtype in reader.typestore.types:
                _, _, data = next(reader.messages(about.connections))
                self._fields.append(_Field(topic, "receive_time [ns]", None))
                self._fields += [_Field(topic, *one) for one in _flattened(reader.deserialize(data, about.msgtype))]

    def table(self) -> Table:
        names, topics = [f"{field.topic}/{field.name}" for field in self._fields], list(self._topics)
        parts = [topics.index(field.topic) for field in self._fields]
        return Table(names, self._load, self._found, parts, warnings=self._warnings)

    def _found(self) -> str:
        topics = [f"{name} ({one.msgtype}, {one.msgcount} messages)" for name, one in self._topics.items()]
        return f"{self._reader.message_count} messages over {self._reader.duration / 1e9:.3g} s: {listing(topics)}"

    def _load(self, numeric: Sequence[int], others: Sequence[int]) -> Rows:
        topics = {self._fields[index].topic for index in (*numeric, *others)}
        stamps = [at for at, one in enumerate(self._fields) if one.topic in topics and one.name.endswith("[ns]")]
        values = {at: array("q" if at in stamps else "d") for at in (*numeric, *others, *stamps)}
        takers = defaultdict(list)
        for index, into in values.items():
            takers[self._fields[index].topic].append((into.append, self._fields[index].take))
        wanted = [connection for topic in topics for connection in self._topics[topic].connections]
        with refusing_damage(_KIND):
            for connection, received, data in self._reader.messages(wanted):
                message = self._reader.deserialize(data, connection.msgtype)
                for append, take in takers[connection.topic]:
                    append(take(message) if take else received)
        columns = {index: np.asarray(one) for index, one in values.items()}
        for at in stamps:
            if self._fields[at].take is None and at + 1 in stamps and not self._on_header_stamps:
                self._compare_clocks(self._fields[at].topic, columns[at], columns[at + 1])
        return rows_of(columns, numeric)

    def _compare_clocks(self, topic: str, received: np.ndarray, stamped: np.ndarray) -> None:
        if stamped.any() and (lag := np.abs(received - stamped).max() / 1e9) > NOTABLE_LAG:
            self._warnings.append(
                f"The header stamps of {topic} are up to {lag:.3g} s from the times of receipt, which are used. Choose "
                f"the stamps {advice(line('time', 'header/stamp'))}."
            )


def _flattened(message: Any, path: str = "") -> Iterator[tuple[str, Callable[[Any], Any]]]:
    """Each number's name, and how to take it. Lists of messages, as in /tf, hold other things from one to the next."""
    for field in fields(message):
        value, place = getattr(message, field.name), path + field.name
        name, take = place.replace(".", "/"), attrgetter(place)
        if place == "header.stamp":
            yield f"{name} [ns]", lambda whole: whole.header.stamp.sec * 10**9 + whole.header.stamp.nanosec
        elif is_dataclass(value):
            yield from _flattened(value, f"{place}.")
        elif isinstance(value, np.ndarray) and len(value) <= MAX_ARRAY:
            yield from ((f"{name}[{at}]", _entry(take, at)) for at in range(len(value)))
        elif isinstance(value, float | int) and not field.name.isupper() and not path.startswith("header."):
            yield name, take


def _entry(take: Callable[[Any], Any], at: int) -> Callable[[Any], float]:
    return lambda message: values[at] if len(values := take(message)) > at else np.nan


SUFFIXES = dict.fromkeys((".bag", ".db3", ".mcap"), read_bag)
MEMBERS = {"metadata.yaml": read_bag}
