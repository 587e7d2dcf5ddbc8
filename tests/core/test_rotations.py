import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.rotations import matrix_of, quaternion_of, quaternion_of_vector, vector_of_quaternion


@pytest.mark.parametrize("angle", [0.0, 1e-200, 1e-9, 0.3, 2.0, np.pi - 1e-7, 4.0, 9.0])
def test_conversions_agree_with_scipy_at_any_angle(angle):
    axes = np.r_[np.eye(3), np.random.default_rng(0).normal(size=(47, 3))].reshape(5, 10, 3)
    vectors = angle * axes / np.linalg.norm(axes, axis=-1, keepdims=True)
    peer = Rotation.from_rotvec(vectors)
    matrices, quaternions = peer.as_matrix(), peer.as_quat(scalar_first=True)
    assert_allclose(quaternion_of_vector(vectors), quaternions, atol=1e-14)
    assert_allclose(matrix_of(-3 * quaternions), matrices, atol=1e-14)
    assert_allclose(quaternion_of(matrices), Rotation.from_matrix(matrices).as_quat(scalar_first=True), atol=1e-14)
    for sign in (1, -1):
        assert_allclose(vector_of_quaternion(sign * quaternions), peer.as_rotvec(), atol=1e-14)
    angles = Pose(vectors, matrices).yaw_pitch_roll()
    assert_allclose(Rotation.from_euler("ZYX", angles).as_matrix(), matrices, atol=1e-13)


def test_a_quarter_turn_by_hand():
    matrix = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
    assert_allclose(matrix_of(np.array([1.0, 0.0, 0.0, 1.0])), matrix, atol=1e-15)
    assert_allclose(vector_of_quaternion(quaternion_of(matrix)), [0.0, 0.0, np.pi / 2])


@pytest.mark.parametrize("part", [0.0, np.nan])
def test_a_quaternion_that_is_no_orientation_is_refused(part):
    with pytest.raises(DeftouchError, match="no orientation"):
        Pose.from_vector(np.array([[0, 0, 0, 1, 0, 0, 0], [0, 0, 0, part, 0, 0, 0]]))
