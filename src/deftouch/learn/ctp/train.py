"""CTP's two stages, and the export of their result."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deftouch.core.control_spec import ControlSpec
from deftouch.core.progress import Progress
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.dataset import Demonstrations
from deftouch.learn.ctp.model import CtpModel
from deftouch.learn.ctp.prompt_encoder import PromptDecoder
from deftouch.learn.export import export_graph, export_weights
from deftouch.learn.fitting import Fitter
from deftouch.learn.vision.looks import Looks
from deftouch.learn.vision.train import train_locator
from deftouch.learn.workspace import Workspace, digest
from deftouch.policy.backbone import Backbone
from deftouch.policy.bundle import Contract

MASKED_SHARE = 0.5
HELD_OUT_BATCHES = 20


def train_ctp(
    folders: Sequence[Path],
    task: str,
    control: ControlSpec,
    out: Path,
    seed: int,
    config: CtpConfig,
    backbone: Backbone | None,
    command: str,
    progress: Progress,
) -> tuple[Contract, list[Path]]:
    """Return the bundle's contract, and one episode of each held-out behaviour."""
    # By content, so that a moved dataset resumes, and so that no episode is prompted by a copy of itself.
    unique = {digest(sorted(folder.iterdir())): folder for folder in folders}
    folders, looks = list(unique.values()), None if backbone is None else Looks(backbone)
    data = Demonstrations(folders, task, control.period, config, looks, progress)
    workspace = Workspace(
        out,
        {
            "task": task,
            "dataset": hashlib.sha256("".join(unique).encode()).hexdigest(),
            "seed": seed,
            "settings": asdict(config),
        },
    )
    torch.manual_seed(seed)
    fitter = Fitter(workspace, seed, config.weight_decay, progress)
    vision = None
    vision_scores: dict[str, Any] = {}
    if looks is not None and looks.of(data.training):
        vision, vision_scores = train_locator(looks, data.training, data.held_out, config.locator, fitter, out)
    del looks
    model = CtpModel(config)
    pretraining_steps, steps = _step_counts(config, data)

    decoder = PromptDecoder(config)
    autoencoder = nn.ModuleDict({"encoder": model.encoder, "decoder": decoder})

    def reconstruction_losses(rng: np.random.Generator) -> dict[str, Tensor]:
        whole = data.references(rng.choice(data.training, config.pretraining_batch).tolist(), rng)
        present = whole.present.clone()
        masked = np.flatnonzero(rng.random(len(present)) < MASKED_SHARE)
        present[masked, rng.integers(1, 3, len(masked))] = 0.0
        return decoder.losses(model.encoder(*whole._replace(present=present)), whole)

    def policy_losses(rng: np.random.Generator) -> dict[str, Tensor]:
        return model.losses(*data.batch(data.training, rng))

    fitter.fit(
        "pretraining", autoencoder, {autoencoder: config.pretraining_rate}, reconstruction_losses, pretraining_steps
    )
    rates = {
        model.encoder: config.encoder_rate,
        model.planner: config.learning_rate,
        model.force_head: config.learning_rate,
    }
    fitter.fit("policy", model, rates, policy_losses, steps)

    progress("export", 0, 1)
    _export(model.eval(), data, out)
    contract = Contract(
        method="ctp",
        task=task,
        part=None,
        control=control,
        inputs={
            "pose": "m, wxyz",
            "wrench": "N, N m",
            "opening": "m",
            "fingertip_wrench": "N, N m; optional",
            "tactile": "m; optional",
        }
        | ({} if vision is None else {"images": "RGB bytes; optional"}),
        history=config.history,
        execution={
            "sampling": data.sampling,
            "map_history": config.map_history,
            "executed_steps": config.executed_steps,
            "noise_scale": config.noise_scale,
            "vision": vision,
        },
        trained_on=data.demand_ranges() | {"episodes": len(data.training), "unpaired_episodes": data.unpaired},
        made_by=workspace.provenance(command),
        held_out={
            "flow_loss": _flow_loss(model, data, data.held_out),
            "flow_loss_in_training": _flow_loss(model, data, data.training),
        }
        | vision_scores,
    )
    contract.write(out)
    progress("export", 1, 1)
    return contract, [folders[index] for index in data.held_out_prompts]


def _step_counts(config: CtpConfig, data: Demonstrations) -> tuple[int, int]:
    if config.epochs is None:
        return config.pretraining_steps, config.steps
    windows = config.references_per_batch * config.windows_per_reference
    per_epoch = (len(data.training) / config.pretraining_batch, data.training_frames / windows)
    pretraining, policy = np.ceil(np.multiply(config.epochs, per_epoch))
    return int(pretraining), int(policy)


@torch.no_grad()
def _flow_loss(model: CtpModel, data: Demonstrations, pool: Sequence[int]) -> float | None:
    if not pool:
        return None
    rng = np.random.default_rng(0)
    return float(np.mean([model.losses(*data.batch(pool, rng))["flow"] for _ in range(HELD_OUT_BATCHES)]))


@torch.no_grad()
def _export(model: CtpModel, data: Demonstrations, out: Path) -> None:
    export_weights(model, out)
    references, windows, targets = data.batch(data.training, np.random.default_rng(0))
    planner_inputs = {"prompt": model.encoder(*references)} | windows._asdict() | {"noise": targets.actions}
    for name, module, inputs, outputs in (
        ("encoder", model.encoder, references._asdict(), ["prompt"]),
        ("planner", model.planner, planner_inputs, ["actions", "finished"]),
    ):
        export_graph(module, {key: (value[:2], 0) for key, value in inputs.items()}, outputs, out / f"{name}.onnx")
