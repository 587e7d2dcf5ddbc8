"""CTP's two stages, and the export of their result."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from deftouch.control.senses import Senses
from deftouch.control.trim import usual_length
from deftouch.core.control_spec import ControlSpec
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.machine import digest
from deftouch.core.pose import Pose
from deftouch.core.progress import Progress
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.dataset import Demonstrations
from deftouch.learn.ctp.model import CtpModel
from deftouch.learn.ctp.prompt_encoder import PromptDecoder, References
from deftouch.learn.ctp.survey import Survey
from deftouch.learn.export import export_graph, export_weights
from deftouch.learn.fitting import Fitter
from deftouch.learn.shelf import Shelf
from deftouch.learn.team import share_of
from deftouch.learn.vision.looks import Looks
from deftouch.learn.vision.train import GRAPH_FILE, copy_locator, train_locator
from deftouch.learn.workspace import Workspace
from deftouch.policy.backbone import Backbone
from deftouch.policy.bundle import WEIGHTS_FILE, Bundle, Contract

MASKED_SHARE = 0.5
HELD_OUT_BATCHES = 20
WORKSPACE_MARGIN = 0.01


@dataclass(frozen=True)
class Recipe:
    """All that decides the result, beside the data."""

    control: ControlSpec
    config: CtpConfig
    seed: int = 0
    start: Path | None = None
    """A bundle whose weights are the first ones."""
    sight: Backbone | Bundle | None = None
    """A backbone to train a locator on, or a bundle whose locator is taken as it is."""
    command: str = ""


def train_ctp(
    recordings: Iterable[Episode], survey: Survey, recipe: Recipe, out: Path, progress: Progress
) -> tuple[Contract, list[int]]:
    """Return the bundle's contract, and the place of one recording of each held-out behaviour."""
    config, seed, senses = replace(recipe.config, touch=survey.senses.touch), recipe.seed, survey.senses
    torch.manual_seed(seed)
    # Every process of a team must start with the same weights, and their seeds part at the first step.
    model, decoder = first_model(config, recipe.start), PromptDecoder(config)
    settings = {"task": survey.task, "dataset": survey.digest, "seed": seed, "settings": asdict(config)}
    settings |= {"gains": asdict(recipe.control.gains), "start": recipe.start and digest([recipe.start / WEIGHTS_FILE])}
    settings |= {"sight": digest([recipe.sight.folder / GRAPH_FILE])} if isinstance(recipe.sight, Bundle) else {}
    workspace = Workspace(out, settings)
    shelf = Shelf(out)
    looks = Looks(recipe.sight, shelf) if isinstance(recipe.sight, Backbone) else None
    data = Demonstrations(recordings, survey, recipe.control, config, shelf, looks)
    fitter = Fitter(workspace, config.weight_decay, progress)
    vision = None
    scores: dict[str, Any] = {}
    if looks is not None and looks.of(data.training):
        vision, scores = train_locator(looks, data.training, data.held_out, config.locator, fitter, out)
    elif isinstance(recipe.sight, Bundle):
        vision = copy_locator(recipe.sight, out)
    if config.runs_as != "replay":
        _fit(model, decoder, data, config, fitter)
        progress("export", 0, 1)
        export_weights(model.eval(), out)
        pools = {"flow_loss": data.held_out, "flow_loss_in_training": data.training}
        scores |= {name: _flow_loss(model, data, pool) for name, pool in pools.items()}
    if config.runs_as == "ctp":
        _export_graphs(model, data, out)
    stroke_length = usual_length(data.stroke_lengths) if survey.task == "wipe" else None
    account = _account(data, survey)
    if survey.task == "wipe" and stroke_length is None:
        account["notes"].append("The strokes have no usual length, so the policy's force is not trimmed.")
    contract = Contract(
        method=config.runs_as,
        task=survey.task,
        part=None,
        control=_covering(recipe.control, data),
        inputs=_inputs(senses) | ({} if vision is None else {"images": "RGB bytes; optional"}),
        history=config.history,
        execution={
            "sampling": data.sampling,
            "map_history": config.map_history,
            "executed_steps": config.executed_steps,
            "noise_scale": config.noise_scale,
            "stroke_m": stroke_length,
            "vision": vision,
            "senses": asdict(senses),
        },
        trained_on=data.demand_ranges() | account,
        made_by=workspace.provenance(recipe.command),
        held_out=scores,
    )
    contract.write(out)
    progress("export", 1, 1)
    return contract, data.held_out_places


def _fit(model: CtpModel, decoder: PromptDecoder, data: Demonstrations, config: CtpConfig, fitter: Fitter) -> None:
    pretraining_steps, steps = _step_counts(config, data)
    autoencoder = nn.ModuleDict({"encoder": model.encoder, "decoder": decoder})

    def masked_references(rng: np.random.Generator) -> tuple[References, Tensor]:
        whole = data.references(rng.choice(data.training, share_of(config.pretraining_batch)).tolist(), rng)
        present = whole.present.clone()
        masked = np.flatnonzero(rng.random(len(present)) < MASKED_SHARE)
        present[masked.tolist(), rng.integers(1, 3, len(masked)).tolist()] = 0.0
        return whole, present

    def reconstruction_losses(whole: References, present: Tensor) -> dict[str, Tensor]:
        return decoder.losses(model.encoder(*whole._replace(present=present)), whole)

    rates: dict[nn.Module, float] = {autoencoder: config.pretraining_rate}
    fitter.fit("pretraining", autoencoder, rates, masked_references, reconstruction_losses, pretraining_steps)
    rates = {
        model.encoder: config.encoder_rate,
        model.planner: config.learning_rate,
        model.force_head: config.learning_rate,
    }
    fitter.fit("policy", model, rates, partial(data.batch, data.training), model.losses, steps, muon=config.muon)


def first_model(config: CtpConfig, start: Path | None) -> CtpModel:
    model = CtpModel(config)
    if start is not None:
        try:
            model.load_state_dict(load_file(start / WEIGHTS_FILE))
        except (OSError, SafetensorError) as error:
            raise DeftouchError(f"{start / WEIGHTS_FILE} is missing or damaged. Copy the bundle again.") from error
        except RuntimeError as error:
            raise DeftouchError(f"{start} has other sizes than these. Give its own --preset and --method.") from error
    return model


def _inputs(senses: Senses) -> dict[str, str]:
    optional = {
        "opening": "m",
        "fingertip_wrench": "N, N m; optional",
        "tactile": "m; optional" if senses.tactile_scale is None else "as recorded; optional",
    }
    return {"pose": "m, wxyz", "wrench": "N, N m"} | {k: unit for k, unit in optional.items() if getattr(senses, k)}


def _covering(control: ControlSpec, data: Demonstrations) -> ControlSpec:
    """The task's workspace, widened where the demonstrations left it."""
    limits, (low, high) = control.limits, data.reach
    low = np.where(low < limits.workspace_low, low - WORKSPACE_MARGIN, limits.workspace_low)
    high = np.where(high > limits.workspace_high, high + WORKSPACE_MARGIN, limits.workspace_high)
    widened: dict[str, Any] = {"workspace_low": tuple(low.tolist()), "workspace_high": tuple(high.tolist())}
    return replace(control, limits=replace(limits, **widened))


def _account(data: Demonstrations, survey: Survey) -> dict[str, Any]:
    pairing = "by behaviour label" if data.paired_by_label else "by the likeness of their contact, for want of labels"
    return {
        "episodes": len(data.training),
        "left_out": data.left_out,
        "start_m": np.median(data.starts, axis=0).tolist(),
        "target_in_logs": survey.target.as_vector().tolist(),
        "tool_in_logs": Pose(np.zeros(3), survey.tool).as_vector().tolist(),
        "notes": [*survey.notes, f"Episodes prompt each other {pairing}."],
    }


def _step_counts(config: CtpConfig, data: Demonstrations) -> tuple[int, int]:
    if config.epochs is None:
        enough = max(config.least_steps, config.steps_per_episode * (len(data.training) + len(data.held_out)))
        return config.pretraining_steps, min(config.steps, enough)
    windows = config.references_per_batch * config.windows_per_reference
    per_epoch = (len(data.training) / config.pretraining_batch, data.training_frames / windows)
    pretraining, policy = np.ceil(np.multiply(config.epochs, per_epoch))
    return int(pretraining), int(policy)


@torch.no_grad()
def _flow_loss(model: CtpModel, data: Demonstrations, pool: Sequence[int]) -> float | None:
    if not pool:
        return None
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    return float(np.mean([model.losses(*data.batch(pool, rng))["flow"] for _ in range(HELD_OUT_BATCHES)]))


@torch.no_grad()
def _export_graphs(model: CtpModel, data: Demonstrations, out: Path) -> None:
    references, windows, targets = data.batch(data.training, np.random.default_rng(0))
    planner_inputs = {"prompt": model.encoder(*references)} | windows._asdict() | {"noise": targets.actions}
    for name, module, inputs, outputs in (
        ("encoder", model.encoder, references._asdict(), ["prompt"]),
        ("planner", model.planner, planner_inputs, ["actions", "finished"]),
    ):
        export_graph(
            module,
            {key: (value[:2].float().contiguous(), 0) for key, value in inputs.items()},
            outputs,
            out / f"{name}.onnx",
        )
