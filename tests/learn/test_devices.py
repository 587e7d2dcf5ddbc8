"""Training off the plain CPU path: on another device, in bf16, and as a team under torchrun."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import deftouch
from deftouch.control.assembly import FEATURE_COUNT
from deftouch.learn.corma.adaptation import AdaptationConfig, Rollouts, adapter_losses
from deftouch.learn.corma.adapter import AdapterConfig, TransformerAdapter
from deftouch.learn.ctp.config import PRESETS
from deftouch.learn.ctp.dataset import Demonstrations
from deftouch.learn.ctp.model import CtpModel
from deftouch.learn.ctp.prompt_encoder import PromptDecoder
from deftouch.learn.ctp.survey import survey
from deftouch.learn.device import moved
from deftouch.learn.shelf import Shelf
from deftouch.learn.vision.locator import Locator, LocatorConfig
from deftouch.sim.tasks.catalog import make_task

CONFIG = PRESETS["smoke"]
TEAM = """
import json, sys, torch
from pathlib import Path
from deftouch.cli.main import main
from deftouch.core.machine import team_rank
from deftouch.learn import fitting, team

def descend(optimizer, *rest, plain=fitting.descend):
    values = plain(optimizer, *rest)
    weight = torch.zeros(2, requires_grad=True)
    weight.grad = torch.tensor([1.0, 2.0]) + 2 * team_rank()
    team.average_gradients([weight])
    total = sum(one.double().sum().item() for group in optimizer.param_groups for one in group["params"])
    with open(f"steps-{team_rank()}", "a") as file:
        print(json.dumps([sum(values.values()), total, weight.grad.tolist()]), file=file)
    if attempt == 0 and len(Path(f"steps-{team_rank()}").read_text().splitlines()) == 7:
        sys.exit()
    return values

fitting.descend, fitting.CHECKPOINT_EVERY = descend, 2
for attempt in range(2):
    try:
        main(["train", "prompt", sys.argv[1], "--preset", "smoke", "--trials", "0", "--out", "policy", "--json"])
    except SystemExit:
        pass
"""


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    deftouch.collect("wipe", folder := tmp_path_factory.mktemp("wipes"), episodes=4)
    return folder


@pytest.fixture(scope="module")
def batch(dataset):
    recordings, control = list(deftouch.read_all(dataset)), make_task("wipe").control
    data = Demonstrations(recordings, survey(recordings, "wipe", control.period), control, CONFIG, Shelf(dataset))
    drawn = data.batch(data.training, np.random.default_rng(0))
    assert 0 < drawn[0].present[:, 1].sum() < len(drawn[0].present)
    return drawn


def test_no_loss_mixes_devices(batch):
    """Torch's meta device holds no numbers, but refuses a tensor that was left on the CPU, as a GPU does."""
    references, windows, targets = moved(batch, meta := torch.device("meta"))
    model, zeros = CtpModel(CONFIG).to(meta).eval(), lambda *shape: torch.zeros(shape, device=meta)
    rollouts = Rollouts(zeros(2, 9, FEATURE_COUNT), zeros(2, 9, 6), zeros(2, 9), zeros(2, 9), zeros(2, 9))
    losses = (
        model.losses(references, windows, targets)
        | PromptDecoder(CONFIG).to(meta).losses(model.encoder(*references), references)
        | adapter_losses(TransformerAdapter(AdapterConfig()).to(meta), rollouts, zeros(6), AdaptationConfig())
        | Locator(LocatorConfig()).to(meta).losses(zeros(2, 3, 65, 384), zeros(2, 9), zeros(2, 2))
    )
    assert {loss.device for loss in losses.values()} == {meta}


def test_bf16_and_skipping_hidden_maps_leave_the_gradient_as_it_was(batch):
    torch.manual_seed(0)
    model, gradients = CtpModel(CONFIG), []
    for training, halved in ((False, False), (True, False), (True, True)):
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, halved):
            loss = sum(model.train(training).losses(*batch).values())
        gradients.append(torch.cat([one.flatten() for one in torch.autograd.grad(loss, list(model.parameters()))]))
    torch.testing.assert_close(gradients[1], gradients[0])
    assert (gradients[2] - gradients[0]).norm() < 0.03 * gradients[0].norm()


def test_torch_loads_with_a_short_spin_when_a_training_imports_it():
    environment = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    words = [sys.executable, "-c", "import deftouch.learn.device"]
    shown = subprocess.run(words, env=environment | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True, text=True)
    assert "GOMP_SPINCOUNT = '10000'" in shown.stderr


def test_a_team_draws_its_own_batches_keeps_one_set_of_weights_in_every_stage_and_resumes(tmp_path):
    deftouch.collect("turn", dataset := tmp_path / "data", episodes=4, cameras=True)
    (script := tmp_path / "team.py").write_text(TEAM)
    launch = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    words = [sys.executable, *launch.split(), "--local-addr", "127.0.0.1", script, dataset]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout)["task"] == deftouch.load(tmp_path / "policy").contract.task == "turn"
    first, second = ([*map(json.loads, (tmp_path / f"steps-{rank}").read_text().splitlines())] for rank in (0, 1))
    assert len(first) == 9
    assert first[6] == first[7]
    for (loss, weights, gradient), (other_loss, other_weights, _) in zip(first, second, strict=True):
        assert loss != other_loss
        assert (weights, gradient) == (other_weights, [2.0, 3.0])
    assert load_file(tmp_path / "policy/training/policy.safetensors")["step"] == CONFIG.steps
