"""Serves a policy by openpi's websocket protocol. Each connection has a trial and a prompt of its own."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.server import ServerConnection

from deftouch.control.assembly import ActionSpace
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.protocols import Policy
from deftouch.policy import wire
from deftouch.policy.base import Assembling, BundlePolicy

PROTOCOL_VERSION = 1
MAX_DEMONSTRATIONS = 64


class PolicyService:
    """`new_policy` gives each connection a policy that shares no trial with another."""

    def __init__(self, new_policy: Callable[[], Policy], demonstration: Episode | None, *, cameras: bool) -> None:
        self._new_policy, policy = new_policy, new_policy()
        self._greeting = wire.pack(
            {
                "deftouch": PROTOCOL_VERSION,
                "contract": asdict(policy.contract) | {"held_out": {}} if isinstance(policy, BundlePolicy) else None,
                "demonstration": None if demonstration is None else wire.episode_fields(demonstration),
                "cameras": cameras,
            }
        )

    def __call__(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            try:
                session = _Session(self._new_policy())
                connection.send(self._greeting)
                for data in connection:
                    connection.send(wire.pack(session.answer(wire.unpack(data))))
            except ConnectionClosed:
                raise
            except Exception as error:  # Whatever one client causes ends with that client.
                connection.send(str(error) if isinstance(error, DeftouchError) else f"{type(error).__name__}: {error}")
                connection.close(CloseCode.INTERNAL_ERROR)


class _Session:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._episode: Any = None
        self._command: Array | None = None

    def answer(self, message: dict[str, Any]) -> dict[str, Any]:
        began = time.perf_counter()
        episode = message.get("episode", self._episode)
        if self._adopt(message) or message.get("reset") or episode != self._episode:
            self._command, self._episode = None, episode
        observation, batched = wire.parse_observation(message, self._command)
        if self._command is None:
            self._policy.reset(len(observation.wrench))
        action = self._policy.act(observation)
        self._command = action.as_vector()
        chunk = (
            self._command[:, None]
            if action.ahead is None
            else np.concatenate([self._command[:, None], action.ahead], 1)
        )
        if not np.isfinite(chunk).all():
            raise DeftouchError(
                "The policy's action is not finite. Is the observation in SI units, in the target's frame?"
            )
        member = slice(None) if batched else 0
        # openpi's chunk broker slices every array of a reply, so the rest are plain values.
        return {
            "actions": chunk[member],
            "done": action.done[member].tolist(),
            "notes": {name: values[member].tolist() for name, values in action.notes.items()},
            "server_timing": {"infer_ms": (time.perf_counter() - began) * 1e3},
        }

    def _adopt(self, message: dict[str, Any]) -> bool:
        """Takes up a new prompt or part, and returns whether there was one."""
        shown, space = message.get("demonstration"), message.get("action_space")
        if space is not None and isinstance(self._policy, Assembling):
            self._policy = self._policy.for_part(ActionSpace(**space))
        if shown is not None:
            several = shown if isinstance(shown, list) else [shown]
            if not isinstance(self._policy, BundlePolicy) or not 1 <= len(several) <= MAX_DEMONSTRATIONS:
                raise DeftouchError(f"Only a bundle takes demonstrations, and from 1 to {MAX_DEMONSTRATIONS} of them.")
            self._policy = self._policy.prompted([wire.parse_episode(one) for one in several])
        return shown is not None or space is not None
