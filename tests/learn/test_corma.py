import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file

import deftouch
from deftouch.control.assembly import FEATURE_COUNT, AssemblyInterface
from deftouch.core.pose import Pose
from deftouch.core.signals import Observation
from deftouch.learn.corma.adaptation import AdaptationConfig, collect_rollouts
from deftouch.learn.corma.adapter import AdapterConfig, TransformerAdapter, regime_info_nce
from deftouch.learn.corma.context_sources import Inferred, Oracle
from deftouch.learn.corma.ppo import ActorCritic, PPOConfig, run_ppo
from deftouch.learn.corma.scores import context_r2
from deftouch.learn.corma.shared import SHARED_ADAPTER, start_from_shipped, train_shared_adapter
from deftouch.learn.workspace import Workspace
from deftouch.policy.bundle import SHIPPED, WEIGHTS_FILE
from deftouch.sim.envs.assembly import AssemblyEnv
from deftouch.sim.tasks.assembly import AssemblyTask

SMALL = AdapterConfig(width=16, window=5)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_adapter_sees_the_past_of_its_own_episode_and_nothing_else():
    features = torch.randn(1, 20, FEATURE_COUNT, requires_grad=True)
    TransformerAdapter(SMALL)(features, (torch.arange(20) >= 8)[None]).context[0, 14].sum().backward()
    assert features.grad[0].abs().sum(dim=1).nonzero()[:, 0].tolist() == list(range(8, 15))


def test_info_nce_by_hand():
    embedding = torch.tensor([[1.0, 0.0], [2.0, 0.0], [0.0, 1.0]])
    assert_allclose(
        regime_info_nce(embedding, torch.tensor([0, 0, 1]), 0.5), -np.log(np.e**2 / (np.e**2 + 1)), rtol=1e-6
    )


@torch.no_grad()
def test_the_shipped_graph_matches_the_training_pass_step_for_step(monkeypatch):
    recording = deftouch.evaluate("peg", episodes=1, record=True).recordings[0].streams
    policy, features, compute = deftouch.load("peg"), [], AssemblyInterface.features
    monkeypatch.setattr(AssemblyInterface, "features", lambda *given: features.append(compute(*given)) or features[-1])
    policy.reset(1)
    adapter = TransformerAdapter(AdapterConfig(**policy.contract.made_by["settings"]["adapter"]))
    weights = load_file(SHIPPED / "peg" / WEIGHTS_FILE)
    adapter.load_state_dict({name: weights[f"adapter.{name}"] for name in adapter.state_dict()})
    contexts = []
    for pose, wrench in zip(recording["pose"].values, recording["wrench"].values, strict=True):
        observation = Observation(Pose.from_vector(pose[None]), wrench[None], np.zeros(1), None)
        contexts.append(policy.act(observation).notes["context"][0])
    whole = adapter(torch.from_numpy(np.stack(features, axis=1)), torch.zeros(1, len(features)))
    assert len(contexts) > adapter.config.window
    assert_allclose(contexts, whole.context[0], atol=1e-3)


@pytest.mark.slow
def test_the_teacher_learns_and_every_context_value_varies(tmp_path):
    env, rates = AssemblyEnv(AssemblyTask(), 160, seed=0), []
    agent = ActorCritic(env.reset(), (64, 64))

    def rollout():
        step, rows = env.reset(), []
        for _ in range(200):
            features = torch.from_numpy(np.c_[step.features, step.context])
            step, outcome = env.step(agent.actor.mlp(features).detach().numpy())
            rows.append(np.c_[outcome.succeeded, step.context])
        rates.append(np.sum(rows, axis=(0, 1))[0])
        return np.std(rows, axis=(0, 1))[1:]

    rollout()
    oracle = Oracle(0.15)
    run_ppo("teacher", agent, env, oracle, PPOConfig(35), Workspace(tmp_path, {}), lambda *_: None)
    assert (rollout() > 0.1).all()
    assert rates[1] > 1.3 * rates[0]


@pytest.mark.parametrize("name", ["peg", "gear", "nut"])
def test_the_shared_adapter_reads_every_task_and_drives_its_shipped_actor(name):
    env = AssemblyEnv(AssemblyTask(name), 32, seed=5)
    adapter, agent = TransformerAdapter(AdapterConfig()), ActorCritic(env.reset(), (128, 128))
    start_from_shipped(env.task, adapter, agent)
    scores = context_r2(adapter, collect_rollouts(agent, env, Inferred(adapter, env.count), 120))
    assert min(scores[value] for value in ("onset", "lateral", "guided", "jam")) > 0.7


def test_a_shared_adapter_is_trained_from_several_bundles(tmp_path):
    config = AdaptationConfig(rounds=1, rollout_steps=100, updates_per_round=60, batch_sequences=8)
    scores = train_shared_adapter([SHIPPED / "peg", SHIPPED / "gear"], tmp_path, lambda *_: None, config, count=16)
    assert min(scores[name]["lateral"] for name in ("peg", "gear")) > 0.3
    assert load_file(tmp_path / WEIGHTS_FILE).keys() == load_file(SHARED_ADAPTER).keys()


@pytest.mark.slow
def test_training_resumes_exports_and_never_mixes_runs(tmp_path):
    part = tmp_path / "pin.toml"
    part.write_text('kind = "insert"\ndiameter_mm = 6\ndepth_mm = 12\nclearance_mm = 0.4\n')
    out, stages = tmp_path / "pin", []

    def interrupt(stage, done, total, detail=""):
        if stage == "fine-tuning":
            raise KeyboardInterrupt

    (calibration := tmp_path / "calibration.toml").write_text("[ranges]\nfriction = [0.2, 0.3]\nlatency_ms = [40, 90]")
    with pytest.raises(KeyboardInterrupt):
        deftouch.train_assembly(part, out, preset="smoke", calibration=calibration, progress=interrupt)
    with pytest.raises(deftouch.DeftouchError, match="has not finished"):
        deftouch.load(out)
    contract = deftouch.train_assembly(
        part, out, preset="smoke", calibration=calibration, progress=lambda stage, *_: stages.append(stage)
    )
    assert (contract.trained_on["friction"], contract.trained_on["latency_s"]) == ((0.2, 0.3), (0.04, 0.09))
    assert "as the policy was calibrated" in contract.held_out["arm"]["notes"][-1]
    assert set(stages) == {
        "check",
        "fine-tuning",
        "adapter again",
        "settling",
        "export",
        "trials: fine",
        "trials: arm",
    }
    assert [contract.held_out[rig]["rig"] for rig in ("fine", "arm")] == ["fine", "arm"]
    assert deftouch.load(out).contract.held_out["arm"]["episodes"] == 2
    assert deftouch.evaluate(out, episodes=2, rig="fast").settings["task"] == "pin"

    with pytest.raises(deftouch.DeftouchError, match="another calibration"):
        deftouch.train_assembly(part, out, preset="smoke")
    with pytest.raises(deftouch.DeftouchError, match="another seed"):
        deftouch.train_assembly(part, out, preset="smoke", seed=1)
    part.write_text(part.read_text().replace("0.4", "0.3"))
    with pytest.raises(deftouch.DeftouchError, match="another part"):
        deftouch.train_assembly(part, out, preset="smoke")
    with pytest.raises(deftouch.DeftouchError, match="already holds"):
        deftouch.train_assembly("peg", tmp_path, preset="smoke")
