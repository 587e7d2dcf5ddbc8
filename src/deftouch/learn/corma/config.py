"""CoRMA's sizes and schedules."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

from deftouch.learn.corma.adaptation import AdaptationConfig
from deftouch.learn.corma.adapter import AdapterConfig
from deftouch.learn.corma.ppo import PPOConfig

SETTLING = PPOConfig(iterations=90, learning_rate=4e-4, entropy=0.0, least_noise=0.06)


@dataclass(frozen=True)
class CormaConfig:
    from_shipped: bool = False
    """Start from the shared adapter, and from the actor and critic of the shipped policy for this kind of part."""
    environments: int = 512
    physics: str = "cpu"
    closing_trials: int = 50
    """On each of `fine` and `arm`."""
    hidden: tuple[int, ...] = (128, 128)
    memory: int = 0
    """The width of the actor's LSTM, if it has one."""
    context: Literal["inferred", "true", "none"] = "inferred"
    """What the actor is given after stage 1, and with 'none' during it too. The adapter always says when to stop."""
    teacher_context_noise: float = 0.15
    teacher: PPOConfig = field(default_factory=lambda: PPOConfig(iterations=120))
    adapter: AdapterConfig = field(default_factory=AdapterConfig)
    adaptation: AdaptationConfig = field(default_factory=AdaptationConfig)
    fine_tuning: PPOConfig = field(default_factory=lambda: PPOConfig(iterations=130, learning_rate=6e-4, entropy=0.0))
    readaptation: AdaptationConfig = field(default_factory=lambda: AdaptationConfig(rounds=1, learning_rate=4e-3))
    settling: PPOConfig = field(default_factory=lambda: SETTLING)


PRESETS = {
    "scratch": CormaConfig(),
    "adapt": CormaConfig(
        from_shipped=True,
        teacher=PPOConfig(iterations=30, learning_rate=8e-4),
        adaptation=AdaptationConfig(rounds=1, updates_per_round=400, learning_rate=5e-3),
        fine_tuning=PPOConfig(iterations=60, learning_rate=6e-4, entropy=0.0),
        readaptation=AdaptationConfig(rounds=1, updates_per_round=400, learning_rate=4e-3),
        settling=replace(SETTLING, iterations=50),
    ),
    "smoke": CormaConfig(
        environments=16,
        closing_trials=2,
        teacher=PPOConfig(iterations=2),
        adaptation=AdaptationConfig(rounds=2, rollout_steps=100, updates_per_round=3),
        fine_tuning=PPOConfig(iterations=2),
        readaptation=AdaptationConfig(rounds=1, rollout_steps=100, updates_per_round=3),
        settling=replace(SETTLING, iterations=2),
    ),
}


class Schedule(NamedTuple):
    environments: int
    teacher: int
    fine_tuning: int
    settling: int
    rollout_steps: int
    updates_per_round: int


BUILT_IN = {
    "peg": Schedule(384, 60, 70, 50, 192, 500),
    "gear": Schedule(512, 60, 80, 60, 192, 600),
    "nut": Schedule(512, 90, 90, 70, 256, 600),
}
"""As much of `scratch` as each is known to need. Any other part gets all of it."""


def preset_for(name: str, built_in_task: str | None) -> CormaConfig:
    config = PRESETS[name]
    if name != "scratch" or built_in_task is None:
        return config
    short = BUILT_IN[built_in_task]
    adaptation = partial(replace, rollout_steps=short.rollout_steps, updates_per_round=short.updates_per_round)
    return replace(
        config,
        environments=short.environments,
        teacher=replace(config.teacher, iterations=short.teacher),
        adaptation=adaptation(config.adaptation),
        fine_tuning=replace(config.fine_tuning, iterations=short.fine_tuning),
        readaptation=adaptation(config.readaptation),
        settling=replace(config.settling, iterations=short.settling),
    )
