"""A trained policy on disk: ONNX graphs, weights for fine-tuning, and the contract that says how to run them."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import onnxruntime

from deftouch.core.control_spec import ControlSpec
from deftouch.core.errors import DeftouchError
from deftouch.core.machine import core_count
from deftouch.data.staging import replace_text
from deftouch.data.versions import read_stamped, stamped

CONTRACT_FILE = "contract.json"
WEIGHTS_FILE = "weights.safetensors"
PART_FOLDER = "part"
"""Holds copies of the CAD files that a bundle was trained for."""
TRAINING_SETTINGS = "training/settings.json"
"""Marks a folder as a training run's. Its checkpoints and curves lie beside it."""
SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True)
class Contract:
    method: str
    task: str
    part: dict[str, Any] | None
    """An assembly task's part, as its part file gives it."""
    control: ControlSpec
    inputs: dict[str, str]
    """Each sensor reading that the policy uses, with its unit."""
    history: int
    """How many periods the policy looks back."""
    execution: dict[str, Any]
    """The method's own run-time settings."""
    trained_on: dict[str, Any]
    """The ranges seen in training."""
    made_by: dict[str, Any]
    """The command, seed, commit and settings."""
    held_out: dict[str, Any]
    """Scores on data that training did not see."""

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Contract:
        return replace(cls(**fields), control=ControlSpec.from_dict(fields["control"]))

    def write(self, folder: Path) -> None:
        """Write this last: a folder is a bundle once it has its contract."""
        replace_text(folder / CONTRACT_FILE, json.dumps(stamped("bundle", asdict(self)), indent=2) + "\n")


@dataclass(frozen=True)
class Bundle:
    folder: Path
    contract: Contract

    @classmethod
    def open(cls, folder: Path) -> Bundle:
        try:
            return cls(folder, Contract.from_dict(read_stamped("bundle", folder / CONTRACT_FILE)))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise DeftouchError(f"{folder / CONTRACT_FILE} is not a readable contract: {error!r}") from error

    def graph(self, name: str) -> Graph:
        return open_graph(self.folder / f"{name}.onnx", "Copy the whole bundle again.")


class Graph(onnxruntime.InferenceSession):
    """A session that can be sent to another machine."""

    def __init__(self, model: bytes, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(threads, core_count())
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Between runs the cores are for others.
        super().__init__(model, options, providers=["CPUExecutionProvider"])
        self._made_from = model, threads

    def __reduce__(self) -> tuple[type[Graph], tuple[bytes, int]]:
        return Graph, self._made_from


def open_graph(path: Path, remedy: str, threads: int = 1) -> Graph:
    try:
        return Graph(path.read_bytes(), threads)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise DeftouchError(f"{path} is missing or damaged. {remedy}") from error


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONTRACT_FILE}"))
