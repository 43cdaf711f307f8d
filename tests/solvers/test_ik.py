import numpy as np
import pytest
from sakuga.solvers import ik
from sakuga.solvers.ik.chain import ChainProblem
from sakuga.solvers.math import rotations

SOLVERS = ("TWO_BONE", "CCD", "FABRIK")
FORWARD = np.array([0.0, -1, 0])


def solved(solver, joints, targets, pole=None):
    """The joints that the solver's turns give, and the turns."""
    targets = np.atleast_2d(targets).astype(float)
    tiled = np.tile(np.array(joints, float), (len(targets), 1, 1))
    poles = None if pole is None else np.tile(pole, (len(targets), 1))
    turns = ik.SOLVERS[solver].on_chain(
        ChainProblem(tiled, targets, np.tile(FORWARD, (len(targets), 1)), poles)
    )
    bones = np.einsum("fbij,fbj->fbi", turns, np.diff(tiled, axis=1))
    return np.concatenate([tiled[:, :1], tiled[:, :1] + bones.cumsum(1)], 1), turns


def hanging(bones):
    return np.outer(np.linspace(0, -1, bones + 1), (0, 0, 1))


def test_two_bone_knee_has_the_angle_of_a_3_4_5_triangle():
    joints, _ = solved("TWO_BONE", [(0, 0, 0), (0, 0, -3), (0, 0, -7)], (5, 0, 0), pole=(0, 9, 0))
    assert np.allclose(joints[0], [(0, 0, 0), (1.8, 2.4, 0), (5, 0, 0)])


@pytest.mark.slow
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("bones", [2, 4, 10])
def test_reachable_targets_are_reached_by_pure_rotations(solver, bones):
    random = np.random.default_rng(bones)
    targets = random.normal(size=(400, 3))
    targets[:40] = np.outer(np.sign(targets[:40, 0]), (0, 0, 1))
    targets *= random.uniform(0.02, 0.9999, (400, 1)) / np.linalg.norm(
        targets, axis=1, keepdims=True
    )
    joints, turns = solved(solver, hanging(bones), targets)
    assert np.linalg.norm(joints[:, -1] - targets, axis=1).max() < 1e-5
    assert np.allclose(turns @ turns.swapaxes(-1, -2), np.eye(3))


@pytest.mark.parametrize("solver", SOLVERS)
def test_straight_leg_with_target_on_its_axis_bends_forward(solver):
    joints, _ = solved(solver, hanging(2), (0, 0, -0.6))
    assert np.allclose(joints[0, 1], (0, -0.4, -0.3), atol=1e-4)


@pytest.mark.parametrize(("solver", "bones"), [("TWO_BONE", 2), ("CCD", 5), ("FABRIK", 5)])
def test_unreachable_target_gives_a_straight_chain_pointing_at_it(solver, bones):
    bent = hanging(bones) + np.outer(np.arange(bones + 1) % 2, (0.1, 0, 0))
    reach = np.linalg.norm(np.diff(bent, axis=0), axis=1).sum()
    joints, _ = solved(solver, bent, (6, 8, 0))
    assert np.allclose(
        joints[0], np.outer(np.linspace(0, reach, bones + 1), (0.6, 0.8, 0)), atol=1e-6
    )


@pytest.mark.parametrize("solver", ["CCD", "FABRIK"])
def test_no_bone_twists_against_its_parent(solver):
    targets = np.random.default_rng(2).uniform(-0.5, 0.5, (50, 3))
    _, turns = solved(solver, hanging(6), targets)
    relative = rotations.to_quaternion(turns[:, :-1].swapaxes(-1, -2) @ turns[:, 1:])
    assert np.abs(relative[..., 3]).max() < 1e-6
    assert np.abs(relative[..., 1:3]).max() > 0.1


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("pole", [None, (0, -3, 0.5)])
def test_a_smoothly_moving_target_moves_the_joints_smoothly(solver, pole):
    time = np.linspace(0, 2 * np.pi, 600)
    targets = np.column_stack(
        [0.5 * np.sin(time), 0.4 * np.sin(2 * time), -0.6 + 0.25 * np.cos(time)]
    )
    joints, _ = solved(solver, hanging(4), targets, pole)
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() < 0.03


@pytest.mark.parametrize("solver", SOLVERS)
def test_target_on_the_root_or_a_bone_of_no_length_gives_no_nan(solver):
    joints, _ = solved(
        solver, [(0, 0, 0), (0, 0, -1), (0, 0, -1), (0, 0, -2)], [(0, 0, 0), (1, 0, 0)]
    )
    assert np.allclose(joints[:, -1], [(0, 0, 0), (1, 0, 0)], atol=1e-4)
