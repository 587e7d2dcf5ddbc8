"""Policies at a ws:// address: our own server's, and any other that speaks openpi's protocol."""

import weakref
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from websockets.exceptions import WebSocketException
from websockets.protocol import State
from websockets.sync.client import connect

from deftouch.contact.prompt import Prompt
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, require_range
from deftouch.core.gate import key_or_default
from deftouch.core.protocols import Policy
from deftouch.core.signals import Action, Observation
from deftouch.policy import wire
from deftouch.policy.base import Assembling, Prompted
from deftouch.policy.bundle import Contract

OPEN_TIMEOUT, FIRST_TIMEOUT, TIMEOUT = 10.0, 120.0, 30.0
"""A large model compiles itself at its first call [s]."""
CHUNK_STEPS = 8


class Client:
    """One connection, which holds one trial or one batch of them."""

    def __init__(self, address: str) -> None:
        self.address, self._timeout, key = address, FIRST_TIMEOUT, key_or_default(None)
        headers = None if key is None else {"Authorization": f"Api-Key {key}"}
        try:
            options: dict[str, Any] = {"compression": None, "max_size": wire.MAX_MESSAGE_BYTES, "proxy": None}
            opening = connect(
                address,
                additional_headers=headers,
                open_timeout=OPEN_TIMEOUT,
                close_timeout=0.2,
                ping_interval=None,
                **options,
            )
            self._socket = opening.__enter__()
            weakref.finalize(self, self._socket.close)
            self.metadata = self._receive(OPEN_TIMEOUT)
        except (OSError, ValueError, WebSocketException) as error:
            raise DeftouchError(f"Cannot reach a policy at {public_name(address)}: {error}") from error

    @property
    def is_closed(self) -> bool:
        return self._socket.state is not State.OPEN

    def infer(self, message: dict[str, Any]) -> dict[str, Any]:
        try:
            self._socket.send(wire.pack(message))
            answer, self._timeout = self._receive(self._timeout), TIMEOUT
        except (OSError, WebSocketException) as error:
            raise DeftouchError(f"The policy at {public_name(self.address)} has stopped answering: {error}") from error
        return answer

    def _receive(self, timeout: float) -> dict[str, Any]:
        if isinstance(data := self._socket.recv(timeout), str):
            raise DeftouchError(f"The policy at {public_name(self.address)} failed: {data[-1000:]}")
        return wire.unpack(data)


class _Served:
    """A policy that `deftouch serve` holds. A whole batch shares one connection."""

    def __init__(self, address: str) -> None:
        self.address = address

    def reset(self, count: int) -> None:
        self._client, self._first = Client(self.address), self._opening() | {"reset": True}

    def act(self, observation: Observation) -> Action:
        answer, self._first = self._client.infer(wire.observation_fields(observation) | self._first), {}
        chunk = _chunk_of(answer, (len(observation.wrench),))
        notes = {name: np.array(values) for name, values in answer["notes"].items()}
        action = Action.from_vector(chunk[:, 0], np.array(answer["done"], bool))
        return replace(action, notes=notes, ahead=chunk[:, 1:] if chunk.shape[1] > 1 else None)

    def has_lost_server(self) -> bool:
        return self._client.is_closed

    def _opening(self) -> dict[str, Any]:
        return {}


class ServedAssembly(_Served, Assembling):
    def __init__(self, address: str, contract: Contract) -> None:
        _Served.__init__(self, address)
        Assembling.__init__(self, contract, None)

    def _opening(self) -> dict[str, Any]:
        return {"action_space": asdict(self.action_space)}


class ServedPrompted(_Served, Prompted):
    def __init__(self, address: str, contract: Contract, cameras: bool) -> None:
        _Served.__init__(self, address)
        Prompted.__init__(self, contract, None)
        self.uses_cameras = cameras

    def with_cameras(self, spare_cores: int = 0) -> ServedPrompted:
        if not self.uses_cameras:
            raise DeftouchError("The server does not use cameras. Start it with --cameras.")
        return self

    def _encode(self, recording: Episode, prompt: Prompt) -> dict[str, Any]:
        return wire.episode_fields(recording)

    def _opening(self) -> dict[str, Any]:
        return {"demonstration": self._require_encoded()}


class OpenpiPolicy:
    """Any other server's. Each member of a batch has a connection, and follows `steps` of each chunk."""

    def __init__(self, address: str, instruction: str = "", steps: int = CHUNK_STEPS) -> None:
        require_range("chunk_steps", steps, 1, 1000)
        self.address, self.instruction, self.steps = address, instruction, steps

    def reset(self, count: int) -> None:
        self._clients = [Client(self.address) for _ in range(count)]
        self._chunks, self._done = [np.zeros((0, 8))] * count, np.zeros(count, bool)
        self._images: dict[str, Array] = {}
        self._due, self._step = np.zeros(count, int), 0

    def act(self, observation: Observation) -> Action:
        self._images |= observation.images
        fields = wire.observation_fields(replace(observation, images=self._images))
        for index in np.flatnonzero((self._due <= self._step) & ~self._done).tolist():
            answer = self._clients[index].infer(self._message(fields, index))
            self._chunks[index], self._done[index] = _chunk_of(answer, ()), bool(np.any(answer.get("done", False)))
            self._due[index] = self._step + min(self.steps, len(self._chunks[index]))
        action = Action.from_vector(np.array([chunk[0] for chunk in self._chunks]), self._done.copy())
        ahead = self._chunks[0][None, 1:] if len(self._chunks) == 1 else None
        self._chunks, self._step = [chunk[len(chunk) > 1 :] for chunk in self._chunks], self._step + 1
        return replace(action, ahead=ahead)

    def has_lost_server(self) -> bool:
        return any(client.is_closed for client in self._clients)

    def _message(self, fields: dict[str, Any], index: int) -> dict[str, Any]:
        """Our keys, and the state as our LeRobot export has it, under the names that openpi's examples use."""
        own = {name: values[index] for name, values in fields.items() if name != "images"}
        state = [np.ravel(own[name]) for name in ("pose", "opening", "wrench", "fingertip_wrench") if name in own]
        images = {f"observation/{name}": image[index] for name, image in fields["images"].items()}
        return own | images | {"observation/state": np.concatenate(state, dtype=np.float32), "prompt": self.instruction}


def connect_policy(address: str) -> Policy:
    metadata = Client(address).metadata
    if "deftouch" not in metadata:
        return OpenpiPolicy(address)
    if metadata["contract"] is None:
        return _Served(address)
    contract = Contract.from_dict(metadata["contract"])
    if contract.method == "corma":
        return ServedAssembly(address, contract)
    policy, shown = ServedPrompted(address, contract, metadata["cameras"]), metadata["demonstration"]
    return policy if shown is None else policy.prompted(wire.parse_episode(shown))


def public_name(address: str) -> str:
    """Without any password or key."""
    scheme, _, rest = address.partition("://")
    return f"{scheme}://{rest.partition('?')[0].rpartition('@')[2]}"


def _chunk_of(answer: dict[str, Any], batch: Sequence[int]) -> Array:
    """Columns past the eighth are padding, as pi0's are."""
    chunk = answer.get("actions")
    shape = np.shape(chunk) if isinstance(chunk, np.ndarray) and chunk.dtype.kind in "fiu" else ()
    if len(shape) == len(batch) + 1:
        shape = (*shape[:-1], 1, shape[-1])
    if len(shape) != len(batch) + 2 or shape[:-2] != tuple(batch) or not shape[-2] or shape[-1] < 8:
        raise DeftouchError(
            f"The server's actions must be an array (steps, 8) of position, wxyz quaternion and grip, not {shape}."
        )
    return np.reshape(chunk, shape)[..., :8].astype(float)  # type: ignore[arg-type]
