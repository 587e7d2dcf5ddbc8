"""The servo and its relief, on an arm that is a delay and a spring."""

from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deftouch.control.ringing import Ringing
from deftouch.control.servo import Job, Servo
from deftouch.control.timeline import Chunk
from deftouch.core.pose import Pose
from deftouch.sim.tasks.wipe import WipeTask

TICK = 0.005
WAYS = [sign * axis for sign in (1, -1) for axis in np.eye(3)]


@given(st.sampled_from(WAYS), st.integers(1, 12), st.sampled_from([1e4, 3e4]), st.booleans())
def test_whichever_way_a_late_arm_runs_into_a_wall_it_ends_off_it(way, delay, stiffness, compliant):
    start = Pose.at(np.zeros((1, 3)))
    servo = Servo(Job(start[0], WipeTask.control, np.eye(3), compliant=compliant), TICK, start, start, 1.0, 0.0)
    on_the_way, relief, forces = deque([start], delay), None, []
    for now in np.arange(1, 1000) * TICK:
        forces.append(stiffness * max(on_the_way[0].position[0] @ way - 0.03, 0.0))
        wrench = np.r_[-forces[-1] * way, np.zeros(3)]
        if relief is None and forces[-1] < 10:
            servo.follow(Chunk(now, Pose.at(on_the_way[0].position + 0.012 * way), np.ones(1)), now - TICK)
            servo.advance(now, on_the_way[0], wrench, forces[-1])
            on_the_way.append(servo.goal)
        elif (goal := (relief := relief or servo.relief(wrench)).advance(wrench)) is None:
            break
        else:
            on_the_way.append(goal)
    assert max(forces) >= 10
    assert stiffness * (on_the_way[-1].position[0] @ way - 0.03) < 1.5


def test_only_the_axis_that_rings_is_made_heavier_and_only_while_it_does():
    ringing, rng = Ringing(TICK), np.random.default_rng(0)

    def after(seconds, swing):
        for time in np.arange(0, seconds, TICK):
            heaviness = ringing.heaviness(
                rng.normal(0, [0.2] * 3 + [0.03] * 3) + np.eye(6)[2] * (20 + swing * np.sin(150 * time))
            )
        return heaviness

    assert after(1, 0).tolist() == [1] * 6
    assert after(0.3, 10) == pytest.approx([1, 1, 4, 1, 1, 1], rel=0.3)
    assert after(2, 0).tolist() == [1] * 6
