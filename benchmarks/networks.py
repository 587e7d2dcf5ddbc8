"""Training and running the networks, beside the same networks used the plain way. All of it is on the CPU."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from transformers import Dinov2Model

import deftouch
from benchmarks.timing import Row, medians
from benchmarks.trials import SEED, observations, replay, wiping_prompt
from deftouch.control.assembly import FEATURE_COUNT
from deftouch.core.arrays import Array
from deftouch.core.machine import core_count
from deftouch.core.protocols import Policy
from deftouch.core.signals import Observation
from deftouch.learn.corma.adaptation import SEQUENCE_STEPS, AdaptationConfig
from deftouch.learn.corma.adapter import AdapterConfig, TransformerAdapter
from deftouch.learn.corma.config import CormaConfig
from deftouch.learn.corma.context_sources import Inferred
from deftouch.learn.corma.export import DeployedStep
from deftouch.learn.corma.ppo import ActorCritic
from deftouch.learn.ctp.config import PAPER, CtpConfig
from deftouch.learn.ctp.dataset import Demonstrations
from deftouch.learn.ctp.model import CtpModel
from deftouch.learn.ctp.survey import survey
from deftouch.learn.device import mixed_precision
from deftouch.learn.optimise import descend
from deftouch.learn.shelf import Shelf
from deftouch.learn.vision.backbone import FromBytes
from deftouch.learn.vision.locator import Locator, LocatorConfig
from deftouch.policy.assembly import AssemblyPolicy
from deftouch.policy.bundle import SHIPPED, WEIGHTS_FILE, Bundle
from deftouch.policy.prompted import PromptedPolicy
from deftouch.sim.envs.assembly import AssemblyEnv
from deftouch.sim.tasks.assembly import AssemblyTask
from deftouch.sim.tasks.catalog import make_task

CPU = torch.device("cpu")
EAGER = "Eager torch"


def measure(quick: bool) -> Iterator[Row]:
    torch.manual_seed(SEED)
    rounds = 1 if quick else 7
    yield _adapter_training(rounds)
    for count in (8,) if quick else (256, 4096):
        yield _adapter_step(count, rounds if count < 1000 else 2)
    yield _assembly_step(rounds)
    yield from _chunks(rounds, cameras=not quick)
    yield _prompt_training(8 if quick else 60, rounds)


class Eager:
    """A torch module in a graph's place, so that a policy's own code runs around either."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module.eval()

    @torch.inference_mode()
    def run(self, _: None, inputs: dict[str, Array]) -> list[Array]:
        outputs = self._module(**{name: torch.from_numpy(values) for name, values in inputs.items()})
        return [one.numpy() for one in (outputs if isinstance(outputs, tuple) else [outputs])]


def _adapter_training(rounds: int) -> Row:
    """Both have the same precision and as many tokens in a batch. A window is shorter than the network's memory."""
    adapter = TransformerAdapter(AdapterConfig())
    optimizer, window = torch.optim.AdamW(adapter.parameters(), fused=True), adapter.config.window
    tokens = AdaptationConfig().batch_sequences * SEQUENCE_STEPS

    def update(steps: int, labelled: slice) -> None:
        features = torch.randn(tokens // steps, steps, FEATURE_COUNT)
        with mixed_precision(CPU):
            estimate = adapter(features, torch.zeros(features.shape[:2])).context[:, labelled]
        descend(optimizer, {"semantic": (estimate - features[:, labelled, :6]).square().mean()}, 1.0)

    jobs = partial(update, SEQUENCE_STEPS, slice(None)), partial(update, window, slice(-1, None))
    ours, plain = medians(*jobs, rounds=rounds, repeats=5)
    return Row("Adapter training", tokens / ours, tokens / window / plain, "labels/s", 20, "One window per label")


def _adapter_step(count: int, rounds: int) -> Row:
    adapter, step = TransformerAdapter(AdapterConfig()), AssemblyEnv(AssemblyTask(), count, SEED).reset()
    inferred, going = Inferred(adapter, count), np.zeros(count, bool)
    window = torch.randn(count, adapter.config.window, FEATURE_COUNT)
    recompute = torch.inference_mode()(partial(adapter, window, torch.zeros(window.shape[:2])))
    ours, plain = medians(partial(inferred, step, going), recompute, rounds=rounds, repeats=5)
    return Row(f"Adapter step, {count:,} copies", ours * 1e3, plain * 1e3, "ms", 10, "Recomputing the window")


def _assembly_step(rounds: int) -> Row:
    adapter = TransformerAdapter(AdapterConfig())
    agent = ActorCritic(AssemblyEnv(AssemblyTask(), 1, SEED).reset(), CormaConfig().hidden)
    nn.ModuleDict({"adapter": adapter, "agent": agent}).load_state_dict(load_file(SHIPPED / "peg" / WEIGHTS_FILE))
    with _graphs_replaced(step=DeployedStep(adapter, agent)):
        eager = AssemblyPolicy(Bundle.open(SHIPPED / "peg"))
    ours = deftouch.load("peg")
    times = _beside_eager(ours, eager, observations(ours, "peg"), 1, rounds, repeats=100)
    return Row("One assembly step", *times, "ms", 3, EAGER)


def _chunks(rounds: int, *, cameras: bool) -> Iterator[Row]:
    prompt = wiping_prompt()
    ours = deftouch.load("wipe").prompted(prompt)
    followed = ours.contract.execution["executed_steps"]

    def eager_policy(config: CtpConfig) -> Any:
        (model := CtpModel(config)).load_state_dict(load_file(SHIPPED / "wipe" / WEIGHTS_FILE))
        with _graphs_replaced(encoder=model.encoder, planner=model.planner):
            return PromptedPolicy(Bundle.open(SHIPPED / "wipe")).prompted(prompt)

    eager = eager_policy(CtpConfig(euler_steps=PAPER.euler_steps))
    times = _beside_eager(ours, eager, observations(ours, "wipe"), followed, rounds, repeats=30)
    yield Row("One action chunk", *times, "ms", 4, f"{EAGER}, {PAPER.euler_steps} Euler steps")
    if not cameras:
        return
    try:
        deftouch.backbone(ours)
        model = Dinov2Model.from_pretrained(LocatorConfig.model, num_hidden_layers=LocatorConfig.layers)
    except (deftouch.DeftouchError, OSError) as error:
        print(f"The chunk with cameras is left out. {error}")
        return
    ours = ours.with_cameras()
    (locator := Locator(LocatorConfig())).load_state_dict(load_file(SHIPPED / "wipe/locator.safetensors"))
    backbone = Eager(FromBytes(model))
    with _graphs_replaced(locator=locator), mock.patch("deftouch.policy.backbone.open_graph", return_value=backbone):
        eager = eager_policy(CtpConfig()).with_cameras()
    # A trial's first chunk is one that looks.
    first = observations(ours, "wipe", cameras=True)[:followed]
    yield Row(
        "One chunk with cameras", *_beside_eager(ours, eager, first, followed, rounds, repeats=10), "ms", 2, EAGER
    )


def _graphs_replaced(**modules: nn.Module) -> Any:
    return mock.patch.object(Bundle, "graph", lambda _, name: Eager(modules[name]))


def _beside_eager(
    ours: Policy, eager: Policy, seen: list[Observation], steps: int, rounds: int, repeats: int
) -> tuple[float, float]:
    """Of `steps` whole calls to `act` [ms]. Torch has one thread or all, whichever is quicker."""

    def job(policy: Policy, threads: int) -> Callable[[], None]:
        def act() -> None:
            if policy is eager and torch.get_num_threads() != threads:
                torch.set_num_threads(threads)
            for _ in range(steps):
                policy.act(next(shown[policy]))

        return act

    shown = {policy: replay(policy, seen) for policy in (ours, eager)}
    own, *others = medians(job(ours, 1), job(eager, 1), job(eager, core_count()), rounds=rounds, repeats=repeats)
    return own * 1e3, min(others) * 1e3


def _prompt_training(episodes: int, rounds: int) -> Row:
    """Whole steps, with their batches drawn from the disk, on scripted wipes with tactile maps."""
    ours, control = CtpConfig(), make_task("wipe").control
    samples = ours.references_per_batch * ours.windows_per_reference
    plain = replace(ours, references_per_batch=samples, windows_per_reference=1)
    with tempfile.TemporaryDirectory() as folder:
        deftouch.collect("wipe", folder, episodes=episodes, seed=SEED)
        recordings, rng = list(deftouch.read_all(folder)), np.random.default_rng(SEED)
        found, model = survey(recordings, "wipe", control.period), CtpModel(ours)
        optimizer = torch.optim.AdamW(model.parameters(), fused=True)

        def update(data: Demonstrations, precision: Any) -> None:
            batch = data.batch(data.training, rng)
            with precision:
                losses = model.losses(*batch)
            descend(optimizer, losses, 1.0)

        jobs = [
            partial(update, Demonstrations(recordings, found, control, config, Shelf(Path(folder))), precision)
            for config, precision in ((ours, mixed_precision(CPU)), (plain, nullcontext()))
        ]
        rates = [samples / seconds for seconds in medians(*jobs, rounds=rounds, repeats=3 if rounds > 1 else 1)]
    return Row("Prompt training", *rates, "samples/s", 4, "fp32, and a reference for each sample")
