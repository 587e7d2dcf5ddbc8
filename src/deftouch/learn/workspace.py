"""A training run's folder: its settings, checkpoints and curves."""

import json
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from deftouch.core.machine import commit, source_digest, team_rank
from deftouch.data.claim import claim_folder
from deftouch.learn.team import from_leader, require_agreement
from deftouch.policy.bundle import TRAINING_SETTINGS


class Workspace:
    """Resumes only work that was made with the same `settings`, and refuses any other folder that holds files."""

    def __init__(self, out: Path, settings: dict[str, Any]) -> None:
        self._settings = json.loads(json.dumps(settings))
        self._commit = commit()
        self._folder = (out / TRAINING_SETTINGS).parent
        claim_folder(out, TRAINING_SETTINGS, claimed := self._settings | {"version of deftouch": source_digest()})
        require_agreement(claimed)
        self._curves = SummaryWriter(self._folder / "curves")

    def restore(self, stage: str, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
        """Load a stage's checkpoint, if it has one, and return how many of its steps are done."""
        path = self._folder / f"{stage}.safetensors"
        if (tensors := from_leader(load_file(path) if path.exists() else None)) is None:
            return 0
        model.load_state_dict({name: tensors[f"model/{name}"] for name in model.state_dict()})
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in tensors.items():
            if key.startswith("optimizer/"):
                _, index, name = key.split("/")
                state.setdefault(int(index), {})[name] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return int(tensors["step"])

    def reseed(self, stage: str, step: int) -> int:
        """Seed torch, and return the seed. It owes nothing to earlier steps, so a resumed run draws as a whole one."""
        entropy = [self._settings.get("seed", 0), zlib.crc32(stage.encode()), step, team_rank()]
        torch.default_generator.manual_seed(seed := int(np.random.SeedSequence(entropy).generate_state(1)[0]))
        if torch.cuda.is_available():
            torch.cuda.manual_seed(seed)
        return seed

    def save(self, stage: str, step: int, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
        draft = self._folder / f".{stage}.safetensors"
        save_file(
            {name: tensor.cpu().contiguous() for name, tensor in tensors.items()} | {"step": torch.tensor(step)}, draft
        )
        draft.replace(self._folder / f"{stage}.safetensors")
        self._curves.flush()

    def plot(self, stage: str, step: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            self._curves.add_scalar(f"{stage}/{name}", value, step)

    def provenance(self, command: str) -> dict[str, Any]:
        self._curves.close()
        return {"command": command, "version": version("deftouch"), "commit": self._commit} | self._settings
