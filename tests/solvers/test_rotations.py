import numpy as np
import pytest
from mathutils import Euler, Quaternion, Vector
from sakuga.solvers.math import rotations
from sakuga.solvers.math.arrays import times

RANDOM = np.random.default_rng(1)
QUATERNIONS = np.concatenate([RANDOM.normal(size=(200, 4)), np.eye(4)])
QUATERNIONS /= np.linalg.norm(QUATERNIONS, axis=1, keepdims=True)
MATRICES = np.array([Quaternion(each).to_matrix() for each in QUATERNIONS], float)


def test_matrices_are_those_of_mathutils():
    assert np.allclose(rotations.from_quaternion(QUATERNIONS), MATRICES, atol=1e-6)


def test_quaternions_come_back_from_matrices_half_turns_included():
    agreement = np.sum(rotations.to_quaternion(MATRICES) * QUATERNIONS, 1)
    assert np.allclose(np.abs(agreement), 1, atol=1e-6)


def test_swing_is_the_shortest_rotation():
    starts, ends = RANDOM.normal(size=(2, 100, 3))
    expected = [
        Vector(a).rotation_difference(b).to_matrix() for a, b in zip(starts, ends, strict=True)
    ]
    assert np.allclose(rotations.between(starts, ends), np.array(expected), atol=1e-4)


def test_swing_between_opposite_directions_turns_right_round():
    for axis in np.eye(3):
        assert np.allclose(rotations.between(axis, -axis) @ axis, -axis)


def test_swing_from_or_to_nothing_is_no_rotation():
    some, none = np.array([1.0, 2, 3]), np.zeros(3)
    for pair in ((some, none), (none, some), (none, none)):
        assert np.allclose(rotations.between(*pair), np.eye(3))


def test_two_half_rotations_make_the_whole():
    half = rotations.partly(MATRICES, 0.5)
    assert np.allclose(half @ half, MATRICES, atol=1e-5)


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_euler_angles_come_back_as_they_were_through_gimbal_lock_and_whole_turns(order):
    angles = np.outer(np.linspace(0, 1, 400), (9, -7, 8)) + (0.3, 7, -1)
    matrices = np.array([Euler(each, order).to_matrix() for each in angles.tolist()], float)
    assert np.allclose(rotations.from_euler(angles, order), matrices, atol=1e-5)
    assert np.allclose(rotations.to_euler(matrices, order, angles[0]), angles, atol=1e-3)
    locked = np.full((1, 3), 0.4)
    locked[0, "XYZ".index(order[1])] = np.pi / 2
    assert np.allclose(
        rotations.to_euler(rotations.from_euler(locked, order), order, locked[0]), locked
    )


@pytest.mark.parametrize("size", [3, 4])
def test_the_quick_product_is_the_matrix_product(size):
    many = np.random.default_rng(size).normal(size=(2, 5, size, size))
    for left, right in ((many, many[0, 0]), (many[0, 0], many), (many[0], many[1])):
        assert np.allclose(times(left, right), left @ right)
