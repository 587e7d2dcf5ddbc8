import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deftouch.control.timeline import BLEND_TIME, Chunk, Timeline
from deftouch.core.pose import Pose

PERIOD = 0.1


def chunk(stamp, *xs):
    return Chunk(stamp, Pose.at(np.outer(xs, [1, 0, 0]), np.outer(xs, [0, 0, 0.1])), np.array(xs, float))


def fresh():
    return Timeline(PERIOD, Pose.at(np.zeros((1, 3))), 0.0, 0.0)


def test_a_chunk_is_blended_in_then_interpolated_between_the_middles_of_its_periods_then_held():
    timeline = fresh()
    assert timeline.add(chunk(1.0, 2, 4, 8), 1.0) == 0
    found = [timeline.at(time) for time in (1.0, 1.0 + BLEND_TIME / 2, 1.05, 1.11, 1.225, 5.0)]
    assert [pose.position[0, 0] for pose, _ in found] == pytest.approx([0, 1, 2, 3.2, 7, 8])
    assert [pose.yaw()[0] for pose, _ in found] == pytest.approx([0, 0.1, 0.2, 0.32, 0.7, 0.8])
    assert [grip for _, grip in found] == [2, 2, 2, 4, 8, 8]


def test_late_actions_are_never_followed_and_a_chunk_of_them_is_no_sign_of_life():
    timeline = fresh()
    assert timeline.add(chunk(1.0, -9, -9, 3), 1.21) == 2
    assert [timeline.at(time)[0].position[0, 0] for time in (1.22, 1.24)] == pytest.approx([1.5, 3])
    assert timeline.add(chunk(1.0, -9, -9), 1.3) == 2
    assert (timeline.at(1.4)[0].position[0, 0], timeline.heard) == (3, 1.21)


@given(
    st.lists(
        st.tuples(st.integers(1, 40), st.floats(0, 0.3), st.lists(st.floats(-1, 1), min_size=1, max_size=5)), max_size=6
    )
)
def test_the_set_point_never_jumps_at_a_splice(arrivals):
    timeline, now, last = fresh(), 0.0, 0.0
    for ticks, age, xs in arrivals:
        timeline.add(chunk(now - age, *xs), now)
        for _ in range(ticks):
            now += 0.001
            here = timeline.at(now)[0].position[0, 0]
            assert abs(here - last) <= 2 * 0.001 * (1 / BLEND_TIME + 1 / PERIOD) + 1e-9
            last = here
