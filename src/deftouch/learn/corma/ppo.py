"""Stages 1 and 3: rsl-rl's PPO, with a critic that sees the simulator's truth."""

from collections import deque
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict
from torch import nn

from deftouch.control.assembly import ACTION_COUNT
from deftouch.core.arrays import Array
from deftouch.core.progress import Progress
from deftouch.learn.baselines.forge import RecurrentActor
from deftouch.learn.corma.context_sources import ContextSource
from deftouch.learn.device import beside_physics, device_of, moved
from deftouch.learn.workspace import Workspace
from deftouch.sim.envs.assembly import AssemblyEnv, Step

GROUPS = {"actor": ["features", "context"], "critic": ["features", "context", "privileged"]}
CHECKPOINT_EVERY = 10


@dataclass(frozen=True)
class PPOConfig:
    iterations: int
    rollout_steps: int = 24
    epochs: int = 4
    minibatches: int = 6
    gamma: float = 0.99
    entropy: float = 0.003
    learning_rate: float = 1e-3
    """It falls linearly to a tenth of this."""
    least_noise: float = 0.12
    """The cost of jerk would drive exploration to nothing, and a push that stalls in a dead zone would then stay."""


def observe(step: Step, context: Array, device: torch.device | None = None) -> TensorDict:
    groups = {"features": step.features, "context": context, "privileged": step.privileged}
    return TensorDict({name: torch.from_numpy(values) for name, values in groups.items()}, [len(context)], device)


class ActorCritic(nn.Module):
    def __init__(self, example: Step, hidden: tuple[int, ...], memory: int = 0) -> None:
        """With `memory`, the actor has an LSTM of that width."""
        super().__init__()
        observation = observe(example, example.context)
        distribution = {"class_name": "GaussianDistribution", "init_std": 0.3}
        actor = partial(RecurrentActor, rnn_hidden_dim=memory) if memory else MLPModel
        self.actor = actor(observation, GROUPS, "actor", ACTION_COUNT, hidden, distribution_cfg=distribution)
        self.critic = MLPModel(observation, GROUPS, "critic", 1, hidden)
        # Start by pressing gently, turning and sweeping. A mean inside the dead zone would get no gradient.
        output = self.actor.mlp[-1]
        output.weight.data *= 0.1
        output.bias.data = torch.tensor([0.0, 0.0, -0.6, -0.4, 0.9])

    @property
    def noise(self) -> torch.Tensor:
        """Each action's standard deviation while exploring. Writing to it changes it."""
        return self.actor.distribution.std_param.data


def run_ppo(
    stage: str,
    agent: ActorCritic,
    env: AssemblyEnv,
    context: ContextSource,
    config: PPOConfig,
    workspace: Workspace,
    progress: Progress,
) -> None:
    """With the true `context` it trains the teacher of section 3.2, and with the adapter's it fine-tunes.

    It runs on the device that `agent` is on. A run that resumes starts new episodes.
    """
    device = device_of(agent)
    example = env.reset()
    ppo = PPO(
        agent.actor,
        agent.critic,
        RolloutStorage(
            "rl", env.count, config.rollout_steps, observe(example, example.context), [ACTION_COUNT], device
        ),
        num_learning_epochs=config.epochs,
        num_mini_batches=config.minibatches,
        gamma=config.gamma,
        entropy_coef=config.entropy,
        use_clipped_value_loss=False,
        schedule="fixed",
        device=device,
    )
    ppo.optimizer = torch.optim.Adam(agent.parameters(), fused=True)
    if (start := workspace.restore(stage, agent, ppo.optimizer)) == config.iterations:
        return
    step = env.reset(workspace.reseed(stage, start))
    agent.actor.reset()
    observation = observe(step, context(step, np.ones(env.count, bool)), device)
    recent: deque[bool] = deque(maxlen=2 * env.count)
    for iteration in range(start, config.iterations):
        ppo.optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - 0.9 * iteration / config.iterations)
        agent.noise.clamp_(min=config.least_noise)
        rewards, episodes = [], 0
        with beside_physics():
            for _ in range(config.rollout_steps):
                step, outcome = env.step(ppo.act(observation).cpu().numpy())
                observation = observe(step, context(step, outcome.ended), device)
                signals = (outcome.reward.astype(np.float32), outcome.ended, outcome.timed_out)
                reward, ended, timed_out = moved(map(torch.from_numpy, signals), device)
                ppo.process_env_step(observation, reward, ended, {"time_outs": timed_out})
                recent.extend(outcome.succeeded[outcome.ended])
                rewards.append(outcome.reward.mean())
                episodes += outcome.ended.sum()
            ppo.compute_returns(observation)
        losses, _ = ppo.update()
        success, done = sum(recent) / max(len(recent), 1), iteration + 1
        seconds = config.rollout_steps * env.count * env.task.control.period / max(episodes, 1)
        workspace.plot(
            stage, done, losses | {"success": success, "reward": float(np.mean(rewards)), "episode_s": seconds}
        )
        if done % CHECKPOINT_EVERY == 0 or done == config.iterations:
            workspace.save(stage, done, agent, ppo.optimizer)
        seated = f"{success:.0%} seated while exploring, {min(seconds, 99):.1f} s each"
        progress(stage, done, config.iterations, seated if recent else "no episode has ended yet")
