import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file

import deftouch
from deftouch.core.progress import silent
from deftouch.data.store import list_episodes
from deftouch.learn.ctp.config import PAPER, PRESETS
from deftouch.learn.ctp.dataset import Demonstrations
from deftouch.learn.ctp.flow_heads import FlowHead
from deftouch.learn.ctp.model import CtpModel
from deftouch.learn.ctp.survey import survey
from deftouch.learn.ctp.train import Recipe, train_ctp
from deftouch.learn.optimise import descend
from deftouch.learn.shelf import Shelf
from deftouch.policy.bundle import WEIGHTS_FILE, Bundle
from deftouch.sim.tasks.wipe import WipeTask

SMOKE = PRESETS["smoke"]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wipe") / "data"
    deftouch.collect("wipe", folder, episodes=8)
    return folder


def demonstrations(dataset, config):
    episodes = list(deftouch.read_all(dataset))
    return Demonstrations(episodes, survey(episodes, None, 0.05), WipeTask.control, config, Shelf(dataset.parent))


def batch_of(dataset, config):
    torch.manual_seed(0)
    data = demonstrations(dataset, config)
    return data.batch(data.training, np.random.default_rng(0))


def test_euler_steps_run_from_noise_at_zero_to_the_action_at_one():
    class Ideal(FlowHead):
        def forward(self, noisy, time, condition):
            return (7.0 - noisy) / (1 - time[:, None, None])

    assert_allclose(Ideal().sample(torch.randn(2, 32, 10), torch.zeros(2, 1), 16), 7.0, rtol=1e-5)


def test_a_prompt_comes_from_the_other_episode_of_the_same_behaviour(dataset, monkeypatch):
    folders = list_episodes(dataset)
    data, asked = demonstrations(dataset, SMOKE), []
    references = data.references
    monkeypatch.setattr(data, "references", lambda episodes, rng: asked.extend(episodes) or references(episodes, rng))
    data.batch([2], np.random.default_rng(0))
    assert set(asked) == {3}
    behaviours = [deftouch.read(folder).labels["behaviour"] for folder in folders]
    assert behaviours[1] != behaviours[2] == behaviours[3]


@torch.no_grad()
def test_what_is_marked_absent_has_no_effect_and_sharing_a_prompt_changes_nothing(dataset):
    references, windows, _ = batch_of(dataset, SMOKE)
    model, references = CtpModel(SMOKE).eval(), references._replace(present=torch.zeros_like(references.present))
    prompt = model.encoder(*references)
    scrambled = {name: torch.randn_like(getattr(references, name)) for name in ("motion", "fingertips", "maps")}
    assert prompt.shape == (4, 16, SMOKE.width)
    assert_allclose(model.encoder(*references._replace(**scrambled)), prompt)
    each_its_own = prompt.repeat_interleave(SMOKE.windows_per_reference, dim=0)
    assert_allclose(model.planner.retrieval(prompt, windows), model.planner.retrieval(each_its_own, windows), atol=1e-5)


@torch.no_grad()
def test_a_token_holds_the_same_stretch_of_time_however_the_frames_crowd(dataset):
    references, encoder = batch_of(dataset, SMOKE)[0], CtpModel(SMOKE).encoder
    encoder.tcn = torch.nn.Identity()
    time = torch.cat([torch.linspace(0, 0.5, 16), torch.linspace(0.51, 1, 48)]).expand(4, -1)
    plain = references._replace(time=time)
    changed = (encoder(*plain._replace(wrist=plain.wrist + (time > 0.5)[..., None])) - encoder(*plain)).norm(dim=-1)
    assert changed[:, :7].max() < 0.01 * changed[:, 9:].min()


def test_one_batch_can_be_fitted(dataset):
    batch, model = batch_of(dataset, SMOKE), CtpModel(SMOKE)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    losses = [descend(optimizer, model.losses(*batch), 1.0) for _ in range(80)]
    assert losses[-1]["flow"] < 0.05 * losses[0]["flow"]
    assert losses[-1]["force"] < 0.5 * losses[0]["force"]


def test_the_paper_preset_has_the_papers_sizes_and_every_weight_learns(dataset):
    config = replace(PAPER, references_per_batch=2)
    (references, windows, targets), model = batch_of(dataset, config), CtpModel(config)
    references.present[:] = torch.tensor([[1.0], [0.0]])
    windows.has_touch[:] = 1.0
    for optional in (references.motion, references.fingertips, references.maps):
        optional.normal_()
    assert (references.time.shape, model.encoder(*references).shape) == ((2, 128), (2, 16, 128))
    assert (windows.maps.shape, targets.actions.shape) == ((2, 8, 2, 35, 20, 3), (2, 32, 10))
    sum(model.losses(references, windows, targets).values()).backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None or not weight.grad.any()] == []


NARROWED = replace(PAPER, head_widths=(8, 16), encoder_width=16, layers=1, references_per_batch=2, pretraining_batch=2,
                   epochs=None, steps=1, pretraining_steps=1, euler_steps=2)  # fmt: skip


@pytest.mark.parametrize("config", [SMOKE, pytest.param(NARROWED, marks=pytest.mark.slow)], ids=["default", "paper"])
def test_the_exported_graphs_match_torch_and_run_in_the_loop(dataset, tmp_path, config):
    folders = list_episodes(dataset)
    episodes = list(deftouch.read_all(dataset))
    train_ctp(episodes, survey(episodes, None, 0.05), Recipe(WipeTask.control, config), tmp_path, silent)
    bundle, model = Bundle.open(tmp_path), CtpModel(config).eval()
    model.load_state_dict(load_file(tmp_path / WEIGHTS_FILE))
    references, windows, targets = batch_of(dataset, replace(config, references_per_batch=3, windows_per_reference=1))
    with torch.no_grad():
        prompt = model.encoder(*references)
        inputs = {"prompt": prompt} | windows._asdict() | {"noise": torch.randn_like(targets.actions)}
        for name, given, expected in (
            ("encoder", references._asdict(), prompt),
            ("planner", inputs, model.planner(**inputs)[0]),
        ):
            found = bundle.graph(name).run(None, {key: value.float().numpy() for key, value in given.items()})[0]
            assert_allclose(found, expected, atol=2e-3)
    assert len(deftouch.evaluate(tmp_path, prompt=folders[0], episodes=1, rig="fast").trials) == 1


def test_copies_of_an_episode_count_once(dataset, tmp_path):
    for copy in ("a", "b"):
        shutil.copytree(dataset / "000000", tmp_path / "data" / copy)
    with pytest.raises(deftouch.DeftouchError, match="two or more episodes"):
        deftouch.train_prompt(tmp_path / "data", tmp_path / "run", preset="smoke")


def test_training_never_resumes_on_another_dataset(dataset, tmp_path):
    def stop(stage, *_):
        if stage == "policy":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        deftouch.train_prompt(dataset, tmp_path / "run", preset="smoke", progress=stop)
    shutil.copytree(dataset, tmp_path / "fewer", ignore=shutil.ignore_patterns("000007"))
    with pytest.raises(deftouch.DeftouchError, match="another dataset"):
        deftouch.train_prompt(tmp_path / "fewer", tmp_path / "run", preset="smoke")
