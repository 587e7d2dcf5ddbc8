import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deftouch.core.episode import Stream
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.wrench import transform_wrench

vectors = st.tuples(*[st.floats(-0.8, 0.8)] * 3).map(np.array)
poses = st.builds(Pose.at, vectors, vectors)
QUARTER_TURN = Pose.at([1.0, 0.0, 0.0], [0.0, 0.0, np.pi / 2])


def test_quaternions_are_wxyz():
    assert_allclose(QUARTER_TURN.as_vector(), [1, 0, 0, 0.5**0.5, 0, 0, 0.5**0.5], atol=1e-12)
    assert_allclose(Pose.from_vector(np.array([0, 0, 0, 0, 1, 0, 0])).apply(np.array([1, 2, 3])), [1, -2, -3])


def test_a_relative_pose_is_a_composition():
    assert_allclose((QUARTER_TURN.inverse() @ Pose.at([1.0, 2.0, 0.0])).position, [2, 0, 0], atol=1e-12)


@given(poses, poses)
def test_inverse_and_error_undo_each_other(a, b):
    assert_allclose((a @ (a.inverse() @ b)).as_nine(), b.as_nine(), atol=1e-9)
    assert_allclose(a.moved(a.error_to(b)).as_nine(), b.as_nine(), atol=1e-9)
    assert_allclose(Pose.from_nine(a.as_nine()).rotation, a.rotation, atol=1e-9)


def test_a_wrench_gains_the_moment_of_its_force():
    assert_allclose(transform_wrench(QUARTER_TURN, np.array([2.0, 0, 0, 0, 0, 0])), [0, 2, 0, 0, 0, 2], atol=1e-12)


@given(poses, poses, vectors, vectors)
def test_wrench_transforms_compose(a, b, force, torque):
    wrench = np.r_[force, torque]
    assert_allclose(transform_wrench(a, transform_wrench(b, wrench)), transform_wrench(a @ b, wrench), atol=1e-9)


def test_a_stream_holds_its_latest_sample():
    assert Stream(np.array([0.0, 1.0, 1.0]), np.array([5, 6, 7])).held_at(np.array([-1, 0.5, 1.0])).tolist() == [
        5,
        5,
        7,
    ]


@pytest.mark.parametrize("time", [[1.0, 0.0], [0.0, np.nan], [0.0]])
def test_a_stream_refuses_a_bad_clock(time):
    with pytest.raises(DeftouchError):
        Stream(np.array(time), np.zeros(2))
