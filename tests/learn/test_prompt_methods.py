from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import deftouch
from deftouch.core.episode import Stream
from deftouch.core.pose import Pose
from deftouch.learn.baselines.diffusion import DiffusionHead
from deftouch.learn.ctp.config import PRESETS
from deftouch.learn.ctp.dataset import Demonstrations
from deftouch.learn.ctp.methods import METHODS, with_method
from deftouch.learn.ctp.model import CtpModel
from deftouch.learn.ctp.survey import survey
from deftouch.learn.optimise import descend
from deftouch.learn.shelf import Shelf
from deftouch.sim.tasks.wipe import WipeTask
from deftouch.workflows import prepare


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    deftouch.collect("wipe", folder := tmp_path_factory.mktemp("wipe") / "data", episodes=4, levels_n=[5, 20])
    return folder


def model_and_batch(dataset, method, change=lambda episode: episode):
    torch.manual_seed(0)
    config = replace(with_method(PRESETS["smoke"], method), references_per_batch=2)
    episodes = [*map(change, deftouch.read_all(dataset))]
    data = Demonstrations(episodes, survey(episodes, None, 0.05), WipeTask.control, config, Shelf(dataset.parent))
    return CtpModel(config), data.batch(data.training, np.random.default_rng(1))


def test_levels_are_all_that_is_demonstrated(dataset):
    peaks = [np.percentile(one.streams["wrench"].values[:, 2], 85) for one in deftouch.read_all(dataset)]
    assert_allclose(sorted(peaks), [5, 5, 20, 20], rtol=0.25)


@pytest.mark.parametrize("method", ["dp-ft", "bpp", "raw-concatenation", "mean-pooling"])
def test_a_baseline_fits_a_batch_and_only_dp_ft_ignores_its_prompt(dataset, method):
    model, (references, windows, targets) = model_and_batch(dataset, method)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    losses = [descend(optimizer, model.losses(references, windows, targets), 1.0)["flow"] for _ in range(25)]
    assert losses[-1] < 0.5 * losses[0]
    harder = references._replace(wrist=2 * references.wrist)
    conditions = [model.planner.retrieval(model.encoder(*one), windows) for one in (references, harder)]
    assert torch.equal(*conditions) == (method == "dp-ft")


@torch.no_grad()
@pytest.mark.parametrize("method", ["ctp", "position-only", "no-online-contact"])
def test_an_ablation_learns_nothing_of_the_force_that_it_withholds(dataset, method):
    def harder(episode):
        felt = {name: episode.streams[name] for name in ("wrench", "fingertip_wrench", "tactile_mm")}
        return replace(
            episode, streams=episode.streams | {k: Stream(v.time, 1.001 * v.values) for k, v in felt.items()}
        )

    model, (references, windows, _) = model_and_batch(dataset, method)
    other_references, other_windows, _ = model_and_batch(dataset, method, harder)[1]
    prompt, other_prompt = (model.encoder(*one) for one in (references, other_references))
    assert torch.equal(prompt, other_prompt) == (method == "position-only")
    conditions = [model.planner.retrieval(prompt, one) for one in (windows, other_windows)]
    assert torch.equal(*conditions) == (method == "no-online-contact")


def test_every_method_trains_its_policy_for_as_many_steps():
    budgets = {(one.steps, one.references_per_batch) for one in (with_method(PRESETS["default"], m) for m in METHODS)}
    assert len(budgets) == 1


def test_ddim_turns_noise_into_the_distribution_that_the_denoiser_knows():
    class Ideal(DiffusionHead):
        """For actions with a mean of 3 and a spread of 0.5."""

        def clean(self, noisy, time, condition):
            angle = torch.pi / 2 * time[:, None, None]
            gain = 0.25 * angle.sin() / (0.25 * angle.sin() ** 2 + angle.cos() ** 2)
            return 3 + gain * (noisy - 3 * angle.sin())

    noise = torch.linspace(-2, 2, 5)[:, None, None]
    assert_allclose(Ideal((8,)).sample(noise, torch.zeros(5, 1), 200), 3 + 0.5 * noise, atol=0.02)


def test_dp_ft_is_tuned_afresh_on_each_prompt(dataset, tmp_path):
    deftouch.train_prompt(dataset, tmp_path, preset="smoke", method="dp-ft", trials=0)
    policy, (light, _, heavy, _) = deftouch.load(tmp_path), deftouch.read_all(dataset)

    def commands(*prompts):
        result = deftouch.evaluate(policy.prompted(prompts), episodes=2, rig="fast", time_limit_s=0.3, record=True)
        return result.recordings[1].streams["command"].values

    assert_allclose(commands(heavy, light), commands(light, light), atol=1e-7)
    assert not np.array_equal(commands(light, heavy), commands(light, light))


@pytest.mark.parametrize("offset_mm", [-20, 20])
def test_replay_keeps_the_prompts_force_on_a_surface_that_has_moved(offset_mm):
    result = deftouch.evaluate(
        "replay", "wipe", episodes=3, object="A", seed=7, height_offset_mm=offset_mm, in_hand=True
    )
    for trial in result.trials:
        assert trial["executed_force_n"] == pytest.approx(trial["prompt_force_n"], rel=0.2)


def test_replay_sinks_no_farther_than_its_limit_and_stops_at_an_obstacle(dataset):
    prompt = deftouch.read(dataset / "000000")
    policy, lowest = deftouch.load("replay-wipe").prompted(prompt), prompt.streams["command"].values[:, 2].min()

    def heights(start, force):
        policy.reset(1)
        action, seen = deftouch.Action(Pose.at([start]), np.zeros(1), np.zeros(1, bool)), []
        while not action.done[0]:
            wrench = np.array([[0, 0, force, 0, 0, 0.0]])
            action = policy.act(deftouch.Observation(action.setpoint, wrench, np.zeros(1), action))
            seen.append(action.setpoint.position[0, 2])
        return seen

    start = prompt.streams["pose"].values[0, :3]
    assert min(heights(start, 0.0)) >= lowest - 0.04
    assert min(heights(start, 1.5)) >= lowest - 0.04
    assert len(heights(start + 0.02, 10.0)) == 1


def test_scripted_prompts_keep_to_their_objects_when_some_cannot_be_followed(monkeypatch, force_log):
    every = [force_log(np.full(300, force)) for force in (60, 5, 6, 7, 8, 70, 10, 11, 12)]
    monkeypatch.setattr(prepare, "scripted_references", lambda _: every)
    chosen, outside = prepare.scripted_prompts(deftouch.load("wipe"), SimpleNamespace(objects="ABC"))
    assert ([one.streams["wrench"].values[0, 2] for one in chosen], outside) == ([7, 5, 6, 10, 8, 12, 7, 11, 6], 2)


def test_replay_needs_a_path_but_no_torch(force_log, run_without_torch):
    with pytest.raises(deftouch.DeftouchError, match=r"pose|position"):
        deftouch.evaluate("replay", "wipe", prompt=force_log(np.full(300, 12.0)))
    assert b"2 of 2 succeeded" in run_without_torch("eval", "replay-turn", "--episodes", "2", "--object", "A").stdout
