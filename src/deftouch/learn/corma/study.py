"""Stage 2 alone, as the paper's tables 2, 4 and 5 have it: every adapter is fitted to the same rollouts."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from filelock import FileLock
from safetensors.torch import load_file, save

from deftouch.core.arrays import principal_components
from deftouch.core.machine import digest
from deftouch.core.progress import Progress
from deftouch.data.staging import replace_bytes
from deftouch.learn.corma.adaptation import Rollouts, fit_adapter, joined
from deftouch.learn.corma.config import CormaConfig
from deftouch.learn.corma.context_sources import Oracle
from deftouch.learn.corma.export import export_policy
from deftouch.learn.corma.methods import METHODS, make_adapter
from deftouch.learn.corma.scores import estimate_all, fidelity, regime_accuracy
from deftouch.learn.corma.shared import Trained
from deftouch.learn.device import on_device
from deftouch.learn.workspace import Workspace
from deftouch.policy.bundle import SHIPPED, WEIGHTS_FILE, Bundle

DRIVERS = ("teacher", "deployed")
"""A shipped actor that is given the true context, as in the paper, and one as it ships, with its own adapter."""
TRAINING_SEED, VALIDATION_SEED = 1, 2027
DRAWN_POINTS = 300


class Size(NamedTuple):
    sequences: int
    """For each task and driver. A quarter as many more are for validation."""
    steps: int
    updates: int


FULL, QUICK = Size(384, 256, 1500), Size(4, 100, 3)


class AdapterStudy:
    def __init__(self, tasks: Sequence[str], method: str, seed: int, size: Size, out: Path, progress: Progress) -> None:
        """Fits the adapter, or takes it from `out`. Rollouts are kept beside that folder."""
        self._tasks, self._size, self._store, self._progress = tasks, size, out.parent / "rollouts", progress
        config = METHODS[method](CormaConfig())
        schedule = replace(config.adaptation, rounds=1, rollout_steps=size.steps, updates_per_round=size.updates)
        settings = {"tasks": tasks, "seed": seed, "size": size, "adapter": asdict(config.adapter)}
        workspace = Workspace(out, settings | {"schedule": asdict(schedule)})
        torch.manual_seed(seed)
        self._adapter = make_adapter(config.adapter)
        self.parameters = sum(weight.numel() for weight in self._adapter.parameters())

        def gather(_: int) -> list[Rollouts]:
            return [self._rollouts(task, by, TRAINING_SEED, size.sequences) for task in tasks for by in DRIVERS]

        with on_device(self._adapter):
            fit_adapter("adapter", self._adapter, gather, schedule, workspace, progress)

    def fidelity(self, tasks: Sequence[str]) -> dict[str, Any]:
        sets = {driver: self._validation(tasks, driver) for driver in DRIVERS}
        return {
            driver: fidelity(estimate_all(self._adapter, data).context, data.context.flatten(0, 1))
            for driver, data in sets.items()
        }

    def diagnostics(self) -> dict[str, Any]:
        """What appendix E draws, for a sample of the steps."""
        data = self._validation(self._tasks, "teacher")
        # In a random order of whole sequences, so that both halves of the probe hold both tasks and share no episode.
        generator = torch.Generator().manual_seed(0)
        order = torch.randperm(len(data.features), generator=generator)
        data = Rollouts(*(field[order] for field in data))
        estimate, truth, regime = estimate_all(self._adapter, data), data.context.flatten(0, 1), data.regime.flatten()
        spaces = {"truth": truth, "estimate": estimate.context}
        spaces["embedding"] = torch.nn.functional.normalize(estimate.embedding, dim=-1)
        drawn = torch.randperm(len(truth), generator=generator)[:DRAWN_POINTS]
        points = {name: spaces[name][drawn].numpy() for name in ("truth", "estimate")}
        points |= {
            f"{name}_pca": principal_components(spaces[name].numpy())[drawn] for name in ("estimate", "embedding")
        }
        return {
            "probe": {name: regime_accuracy(values, regime) for name, values in spaces.items()},
            "regime": regime[drawn].tolist(),
            "task": (order[drawn // self._size.steps] * len(self._tasks) // len(order)).tolist(),
        } | {name: values.astype(float).round(2).tolist() for name, values in points.items()}

    def export_with_actor(self, task: str, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        export_policy(deepcopy(self._adapter), Trained.open(SHIPPED / task, 1, 0).agent, out)
        replace(Bundle.open(SHIPPED / task).contract, held_out={}).write(out)

    def _validation(self, tasks: Sequence[str], driver: str) -> Rollouts:
        return joined(
            [self._rollouts(task, driver, VALIDATION_SEED, max(self._size.sequences // 4, 2)) for task in tasks]
        )

    def _rollouts(self, task: str, driver: str, seed: int, count: int) -> Rollouts:
        weights = digest([SHIPPED / task / WEIGHTS_FILE])[:8]
        path = self._store / f"{task}-{weights}-{driver}-{seed}-{count}.safetensors"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                self._progress("rollouts", 0, 1, f"{task}, {driver}")
                torch.manual_seed(seed)
                context = Oracle(CormaConfig.teacher_context_noise) if driver == "teacher" else None
                shipped = Trained.open(SHIPPED / task, count, 2 * seed + DRIVERS.index(driver))
                with on_device(shipped.adapter, shipped.agent):
                    replace_bytes(path, save(shipped.rollouts(self._size.steps, context)._asdict()))
        return Rollouts(**load_file(path))
