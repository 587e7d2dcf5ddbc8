import pytest
import scipy.stats
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file
from tensordict import TensorDict
from torch import nn

import deftouch
from deftouch.control.assembly import FEATURE_COUNT, AssemblyInterface
from deftouch.learn.corma.config import CormaConfig
from deftouch.learn.corma.methods import METHODS, make_adapter
from deftouch.learn.corma.ppo import ActorCritic
from deftouch.learn.corma.scores import fidelity, regime_accuracy
from deftouch.learn.muon import Muon
from deftouch.policy.attention_cache import AttentionCache
from deftouch.policy.bundle import WEIGHTS_FILE
from deftouch.sim.envs.assembly import AssemblyEnv
from deftouch.sim.tasks.assembly import AssemblyTask


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def adapter_of(method):
    return make_adapter(METHODS[method](CormaConfig()).adapter).eval()


def spy(monkeypatch, name, keep):
    original, seen = getattr(AssemblyInterface, name), []
    monkeypatch.setattr(
        AssemblyInterface, name, lambda *given: (found := original(*given), seen.append(keep(given, found)))[0]
    )
    return seen


@torch.no_grad()
@pytest.mark.parametrize("method", ["corma", "rma", "memoryless", "actions-only"])
def test_cached_steps_match_the_training_pass_across_episodes(method):
    adapter, features = adapter_of(method), torch.randn(3, 110, FEATURE_COUNT)
    restarts = torch.rand(3, 110) < torch.tensor([[0.0], [0.02], [0.1]])
    whole, cache = adapter(features, restarts.cumsum(dim=1)), AttentionCache(3, *adapter.cache_shape)
    for step in range(110):
        cache.forget(restarts[:, step].numpy())
        estimate, entry = adapter.step(features[:, step], torch.from_numpy(cache.entries), torch.from_numpy(cache.ages))
        cache.push(entry.numpy())
        assert_allclose(estimate.context, whole.context[:, step], atol=1e-4)
        assert_allclose(estimate.seated_logit, whole.seated_logit[:, step], atol=1e-4)


@pytest.mark.parametrize(
    ("method", "steps", "values"),
    [("rma", 48, FEATURE_COUNT), ("memoryless", 1, FEATURE_COUNT), ("actions-only", 60, 4)],
)
def test_an_adapter_reads_what_its_name_says(method, steps, values):
    features = torch.randn(1, 60, FEATURE_COUNT, requires_grad=True)
    adapter_of(method)(features, torch.zeros(1, 60, dtype=torch.long)).context[0, -1].sum().backward()
    read = features.grad[0] != 0
    assert read[-steps:, -values:].all()
    assert read.sum() == steps * values


def test_every_method_has_the_same_budget_and_the_matched_one_the_same_size():
    def budget(config):
        fits = [(one.rounds, one.updates_per_round) for one in (config.adaptation, config.readaptation)]
        return config.environments, config.teacher, config.fine_tuning, config.settling, fits

    assert all(budget(method(CormaConfig())) == budget(CormaConfig()) for method in METHODS.values())
    ours, matched = (sum(map(torch.numel, adapter_of(name).parameters())) for name in ("corma", "rma-matched"))
    assert matched == pytest.approx(ours, rel=0.03)


def test_muon_moves_as_torchs_own_does_and_leaves_the_rest_to_adamw():
    ours, theirs = (nn.Sequential(nn.Linear(12, 20), nn.Linear(20, 12), nn.Linear(12, 20)) for _ in range(2))
    theirs.load_state_dict(ours.state_dict())
    first = [weight.clone() for weight in ours.parameters()]
    optimizers = [
        Muon(ours.parameters(), [layer.weight for layer in ours], lr=0.01, weight_decay=0.1),
        torch.optim.Muon([layer.weight for layer in theirs], 0.01, 0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([layer.bias for layer in theirs], 0.01, weight_decay=0.1),
    ]
    for _ in range(5):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for start, one, other in zip(first, ours.parameters(), theirs.parameters(), strict=True):
        assert (one - other).norm() < 0.03 * (other - start).norm()


def test_the_scores_are_the_textbooks():
    truth = torch.randn(500, 6) * torch.arange(1, 7) + 3
    estimate = 0.8 * truth + torch.randn(500, 6)
    scores = fidelity(estimate, truth)
    r2 = 1 - (estimate - truth).square().sum(0) / (truth - truth.mean(0)).square().sum(0)
    assert_allclose(list(scores["r2_by_value"].values()), r2, atol=1e-3)
    assert_allclose(scores["pearson"], scipy.stats.pearsonr(estimate, truth).statistic.mean(), atol=1e-3)
    assert_allclose([scores["r2"], scores["r2"] + scores["mse"]], [r2.mean(), 1], atol=1e-3)


def test_the_probe_scores_chance_on_noise_however_uneven_the_regimes():
    regime = torch.multinomial(torch.tensor([0.7, 0.1, 0.1, 0.1]), 4000, replacement=True)
    assert regime_accuracy(torch.randn(4000, 6), regime) == pytest.approx(0.25, abs=0.05)
    assert regime_accuracy(torch.eye(4)[regime], regime) == 1


def test_forges_bundle_remembers_as_its_torch_actor_does(tmp_path, monkeypatch):
    contract = deftouch.train_assembly("peg", tmp_path, preset="smoke", method="forge", trials=0)
    agent = ActorCritic(AssemblyEnv(AssemblyTask(), 1, 0).reset(), CormaConfig().hidden, contract.execution["memory"])
    weights = load_file(tmp_path / WEIGHTS_FILE)
    agent.load_state_dict({name: weights[f"agent.{name}"] for name in agent.state_dict()})
    features = spy(monkeypatch, "features", lambda _, found: found)
    actions = spy(monkeypatch, "decode", lambda given, _: given[1])
    deftouch.evaluate(tmp_path, episodes=2, rig="fast", time_limit_s=1.5)
    assert len(actions) > 20
    for seen, action in zip(features, actions, strict=True):
        observation = TensorDict({"features": torch.from_numpy(seen), "context": torch.zeros(2, 6)}, [2])
        assert_allclose(action, agent.actor(observation).detach(), atol=1e-5)
    with pytest.raises(deftouch.DeftouchError, match="takes no context"):
        deftouch.evaluate(tmp_path, ablate="zero_context")


def test_an_actor_is_given_the_context_that_the_ablation_names():
    def contexts(ablate):
        result = deftouch.evaluate("peg", episodes=1, seed=7, ablate=ablate, record=True)
        return result.recordings[0].streams["context"].values

    assert not contexts("zero_context").any()
    true = contexts("true_context")
    assert not true[0].any(), "Nothing has been touched yet."
    assert (true[:, 1].max(), true[:, 1].min()) == (1, 0)
