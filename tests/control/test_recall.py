import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deftouch.control.recall import Recall
from deftouch.core.pose import Pose


def recall_of(steps):
    """Each step is a height, a yaw, a force and a grip."""
    recall = Recall(1, 0.05)
    for height, yaw, force, grip in steps:
        pose = Pose.upright(np.array([[0.0, 0.0, height]]), np.array([yaw]))
        recall.update(pose, force * np.eye(6)[2:3], np.array([grip]))
    return recall


@given(st.floats(-10, 10), st.floats(-3, 3))
def test_a_turn_counts_whole_turns_but_only_while_the_hand_is_closed(angle, first):
    before = [(0, yaw, 0, 0) for yaw in np.linspace(0, first, 5)]
    turning = [(0, first + yaw, 0, 1) for yaw in np.linspace(0, angle, 20)]
    assert_allclose(recall_of([*before, *turning, (0, first + angle + 1, 0, 0)]).turned, angle, atol=1e-9)


def test_a_jolt_is_no_touch_and_the_drop_counts_from_the_touch():
    approach = [(0.02, 0, 3, 1), (0.01, 0, 0, 1), (0.002, 0, 3, 1)]
    assert not recall_of(approach).touched
    recall = recall_of([*approach, (0.002, 0, 3, 1), (0.001, 0, 0, 1), (-0.001, 0, 0, 1)])
    assert_allclose([recall.touched, recall.drop, recall.touch_time], [[1], [0.003], [0.1]])


def test_a_hand_that_starts_closed_has_not_grasped():
    assert not recall_of([(0, 0, 0, 1)] * 3).engaged
    assert recall_of([(0, 0, 0, 0), (0, 0, 0, 1)]).engaged


def test_a_still_hand_that_starts_closed_can_tell_when_to_begin_turning():
    first, later = (recall_of([(0, 0, 0, 1)] * steps) for steps in (1, 6))
    assert_allclose([first.grip_time, later.grip_time], [[0.05], [0.3]])
    assert not np.array_equal(first.features("turn"), later.features("turn"))
