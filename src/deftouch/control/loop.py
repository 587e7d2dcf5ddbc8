"""The one control loop, for a thousand simulations or for one arm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deftouch.control.guard import Guard
from deftouch.core.arrays import Array
from deftouch.core.control_spec import ControlSpec
from deftouch.core.protocols import Policy, Recorder, Robot


@dataclass(frozen=True)
class Ending:
    """How each trial of a batch ended."""

    time: Array
    """[s]"""
    timed_out: Array
    guard_cause: Array
    """Why the guard tripped, or ''."""


def run_trials(
    robot: Robot,
    policy: Policy,
    control: ControlSpec,
    time_limit: float,
    recorders: Sequence[Recorder] = (),
    on_step: Callable[[int], None] | None = None,
    *,
    paced: bool = True,
) -> Ending:
    """Run until every trial is done, stopped or out of time. Each ends with one step that relieves the contact.

    `on_step` is told how many trials have ended. A real arm is not `paced`: it goes on while a policy is late, so only
    its own guard knows its speed.
    """
    observation = robot.observe()
    count = len(observation.wrench)
    guard = Guard(control, count, judges_speed=paced)
    policy.reset(count)
    active, timed_out, steps = np.ones(count, bool), np.zeros(count, bool), np.zeros(count, int)
    last_step = int(time_limit / control.period + 1e-9) - 1
    try:
        for step in range(last_step + 1):
            asked = policy.act(observation)
            if step == last_step:
                timed_out = active & ~asked.done
            sent = guard.limit(replace(asked, done=asked.done | timed_out | ~active), observation)
            for recorder in recorders:
                recorder.record(observation, asked, sent, active)
            robot.step(sent, active)
            steps += active
            active = active & ~sent.done
            if on_step is not None:
                on_step(int((~active).sum()))
            if not active.any():
                break
            observation = robot.observe()
    finally:
        # After an error or Ctrl-C, the last set-point would otherwise go on pressing.
        if active.any():
            robot.step(guard.stop(robot.observe()), active)
    return Ending(steps * control.period, timed_out, guard.cause)
