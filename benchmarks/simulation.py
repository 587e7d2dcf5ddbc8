"""The Gymnasium environments beside bare physics, and beside single copies in worker processes."""

import time
from collections.abc import Iterator
from functools import partial

import gymnasium
import numpy as np
from mujoco.batch import MODEL_FIELDS, Batch

from benchmarks.timing import Report, Row, timed
from deftouch.core.arrays import Array
from deftouch.policy.attention_cache import AttentionCache
from deftouch.policy.bundle import SHIPPED, Bundle
from deftouch.sim.tasks.assembly import PARTS

SEED, EXPLORATION = 7, 0.12
STEPS, LARGE_REPLAY_EVERY = 180, 9
WORKER_COUNTS = (1, 2, 4, 8, 16)


def measure(quick: bool) -> Iterator[Row | Report]:
    small, large, steps = (4, 8, 8) if quick else (256, 4096, STEPS)
    for task in ["peg"] if quick else PARTS:
        rates = {count: _rate_in_workers(task, count, steps) for count in WORKER_COUNTS[: 1 if quick else None]}
        workers, seconds = max(rates, key=rates.__getitem__), []
        for count, every in ((small, 1), (large, LARGE_REPLAY_EVERY)):
            own, bare = _beside_bare_physics(task, count, steps, every)
            name, replayed = f"`{task}`, {count:,} copies", own[::every]
            rate, limit = count / replayed.mean(), count / bare.mean()
            yield Row(f"{name}, beside bare physics", rate, limit, "steps/s", 0.75, "`mujoco.batch`")
            against = f"`AsyncVectorEnv`, {workers} workers"
            yield Row(f"{name}, beside single copies", count / own.mean(), rates[workers], "steps/s", 5, against)
            seconds.append(own.sum() / count)
        yield Report(f"Ten times the copies of `{task}`", 10 * seconds[1] / seconds[0], "times the time", 11)


def make(task: str, count: int, mode: str = "vector_entry_point") -> gymnasium.vector.VectorEnv:
    return gymnasium.make_vec(f"deftouch/{task.title()}-v0", count, mode)


def step_times(env: gymnasium.vector.VectorEnv, task: str, steps: int) -> Iterator[float]:
    """The shipped policy explores, so that contacts and restarts are as many as in training. Its time is left out."""
    bundle, rng = Bundle.open(SHIPPED / task), np.random.default_rng(SEED)
    graph, cache = bundle.graph("step"), AttentionCache(env.num_envs, *bundle.contract.execution["cache_shape"])
    features, ended = env.reset(seed=SEED)[0], np.zeros(env.num_envs, bool)
    yield 0.0  # A caller may look at the first state.
    for _ in range(steps):
        action, _, _, entry = graph.run(None, {"features": features, "cache": cache.entries, "ages": cache.ages})
        cache.push(entry)
        cache.forget(ended)
        action = (action + EXPLORATION * rng.standard_normal(action.shape, np.float32)).clip(-1, 1)
        start = time.perf_counter()
        features, _, terminated, truncated, _ = env.step(action)
        seconds = time.perf_counter() - start
        ended = terminated | truncated
        yield seconds


def _rate_in_workers(task: str, count: int, steps: int) -> float:
    env = make(task, count, "async")
    seconds = sum(step_times(env, task, steps))
    env.close()
    return count * steps / seconds


def _beside_bare_physics(task: str, count: int, steps: int, every: int) -> tuple[Array, Array]:
    """Each step's time, and that of every few replayed from the same state, with nothing recorded."""
    env = make(task, count)
    own, calls = env.unwrapped.rig.batch, []
    bare, rollout = Batch(own.model, count), own.rollout

    def noted(*arguments: object, **options: object) -> dict[str, Array]:
        calls[:] = [arguments, options["ids"]]
        return rollout(*arguments, **options)

    own.rollout = noted
    stepping, times, bare_times = step_times(env, task, steps), [], []
    next(stepping)
    for step in range(steps):
        bare.state[:] = own.state
        for name in MODEL_FIELDS if step % every == 0 else ():
            if (values := own.expanded(name)) is not None:
                bare.expand(name)[:] = values
        times.append(next(stepping))
        if step % every == 0:
            arguments, ids = calls
            bare_times.append(timed(partial(bare.rollout, *arguments, record=(), ids=ids)))
            assert np.array_equal(bare.qpos[ids], own.qpos[ids]), "The replay did other work."
    return np.array(times), np.array(bare_times)
