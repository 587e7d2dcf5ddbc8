"""Turns a batch of trials into episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode, Stream
from deftouch.core.signals import Action, Observation

NOTABLE_TRIM = 1e-4
"""Of a set-point by the guard [m or rad]."""


def decisions(asked: Action, sent: Action) -> dict[str, Array]:
    """What the policy and the guard made of one step, as streams."""
    moved = np.abs(asked.setpoint.as_nine() - sent.setpoint.as_nine()).max(axis=1)
    return {"command": sent.as_vector(), "trimmed": (moved > NOTABLE_TRIM) & ~sent.done} | asked.notes


class EpisodeRecorder:
    """Keeps every step in memory. `extra` gives further (batch, ...) streams, such as a simulator's truth."""

    def __init__(self, period: float, extra: Callable[[], dict[str, Array]] = dict) -> None:
        self._period = period
        self._extra = extra
        self._steps: list[tuple[Array, dict[str, Array]]] = []

    def record(self, observation: Observation, asked: Action, sent: Action, active: Array) -> None:
        values = observation.streams() | decisions(asked, sent) | self._extra()
        self._steps.append((np.flatnonzero(active), {name: value[active] for name, value in values.items()}))

    def episode(self, index: int, labels: dict[str, Any]) -> Episode:
        rows = [(np.searchsorted(ids, index), values) for ids, values in self._steps if index in ids]
        streams = {}
        for name in rows[0][1]:
            taken = {step: values[name][row] for step, (row, values) in enumerate(rows) if name in values}
            streams[name] = Stream(np.array(list(taken)) * self._period, np.stack(list(taken.values())))
        return Episode(streams, labels | {"wrench_frame": "tool"})
