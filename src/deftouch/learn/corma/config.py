"""CoRMA's sizes and schedules."""

from dataclasses import dataclass, field, replace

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
    teacher_context_noise: float = 0.15
    teacher: PPOConfig = field(default_factory=lambda: PPOConfig(iterations=120))
    adapter: AdapterConfig = field(default_factory=AdapterConfig)
    adaptation: AdaptationConfig = field(default_factory=AdaptationConfig)
    fine_tuning: PPOConfig = field(default_factory=lambda: PPOConfig(iterations=130, learning_rate=6e-4, entropy=0.0))
    readaptation: AdaptationConfig = field(default_factory=lambda: AdaptationConfig(rounds=1, learning_rate=1.5e-3))
    settling: PPOConfig = field(default_factory=lambda: SETTLING)


PRESETS = {
    "scratch": CormaConfig(),
    "adapt": CormaConfig(
        from_shipped=True,
        teacher=PPOConfig(iterations=30, learning_rate=8e-4),
        adaptation=AdaptationConfig(rounds=1, updates_per_round=400, learning_rate=2e-3),
        fine_tuning=PPOConfig(iterations=60, learning_rate=6e-4, entropy=0.0),
        readaptation=AdaptationConfig(rounds=1, updates_per_round=400, learning_rate=1.5e-3),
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
BUILT_IN_SCHEDULES = {"peg": (60, 70, 50, 500), "gear": (60, 80, 60, 600), "nut": (90, 90, 70, 600)}
"""Iterations of the three PPO stages, and the adapter's updates in a round. A part that is not known gets more."""
BUILT_IN_ROLLOUT_STEPS = {"peg": 192, "gear": 192, "nut": 256}


def preset_for(name: str, built_in_task: str | None) -> CormaConfig:
    config = PRESETS[name]
    if name != "scratch" or built_in_task is None:
        return config
    teacher, fine_tuning, settling, updates = BUILT_IN_SCHEDULES[built_in_task]
    steps = BUILT_IN_ROLLOUT_STEPS[built_in_task]
    return replace(
        config,
        teacher=replace(config.teacher, iterations=teacher),
        adaptation=replace(config.adaptation, rollout_steps=steps, updates_per_round=updates),
        fine_tuning=replace(config.fine_tuning, iterations=fine_tuning),
        readaptation=replace(config.readaptation, rollout_steps=steps, updates_per_round=updates),
        settling=replace(config.settling, iterations=settling),
    )
