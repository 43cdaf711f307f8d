"""Solvers on chains with limits, and on targets that move."""

import chains
import numpy as np
import pytest
from mathutils import Matrix
from sakuga.solvers.ik import SOLVERS, limits

ITERATIVE = ["JACOBIAN", "PARTICLE", "CCD", "FABRIK"]


def swings_and_twists(pose):
    """Each bone's own rotation, split by mathutils: (frames, bones, 3)."""
    above = np.concatenate([np.tile(np.eye(3), (len(pose), 1, 1, 1)), pose[:, :-1, :3, :3]], 1)
    angles = []
    for own in (above.swapaxes(-1, -2) @ pose[..., :3, :3]).reshape(-1, 3, 3).tolist():
        swing, twist = Matrix(own).to_quaternion().to_swing_twist("Y")
        x, _, z = (swing if swing.w >= 0 else -swing).to_exponential_map()
        angles.append((x, twist, z))
    return np.reshape(angles, (*pose.shape[:2], 3))


def assert_within(joint, pose):
    x, twist, z = np.moveaxis(swings_and_twists(pose), -1, 0)
    if joint == "cone":
        assert np.hypot(x, z).max() < 0.7 + 1e-4
        assert np.abs(np.sin(twist / 2)).max() < 1e-4
    elif joint == "hinged":
        assert x[:, 1:].min() > -1e-4
        assert x[:, 1:].max() < 2 + 1e-4
        assert np.abs([np.sin(twist[:, 1:] / 2), z[:, 1:]]).max() < 1e-4


def test_angles_are_blenders_swing_and_twist():
    angles = np.random.default_rng(0).uniform(-2, 2, (200, 3))
    own = limits.from_angles(angles)
    assert np.allclose(limits.to_angles(own), angles)
    for matrix, (x, y, z) in zip(own.tolist(), angles, strict=True):
        swing, twist = Matrix(matrix).to_quaternion().to_swing_twist("Y")
        assert np.cos(twist - y) == pytest.approx(1, abs=1e-5)
        assert np.allclose(
            (swing if swing.w > 0 else -swing).to_exponential_map(), (x, 0, z), atol=1e-4
        )


@pytest.mark.slow
@pytest.mark.parametrize("joint", chains.JOINTS)
@pytest.mark.parametrize("bones", [2, 5, 10])
@pytest.mark.parametrize("solver", ITERATIVE)
def test_reachable_targets_are_reached_within_the_limits(solver, bones, joint):
    targets = chains.reachable(
        bones, joint, 1000 if solver == "JACOBIAN" or joint == "free" else 200
    )
    pose, misses = chains.solved(solver, bones, joint, targets)
    if solver == "JACOBIAN":
        assert (misses <= 1e-4).mean() >= 0.999
    else:
        assert (misses <= 1e-3).mean() >= 0.99
    assert_within(joint, pose[:200])


@pytest.mark.slow
@pytest.mark.parametrize("joint", ["cone", "hinged"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_no_limit_gives_way_to_a_target_out_of_reach(solver, joint):
    targets = np.random.default_rng(1).normal(size=(60, 3))
    pose, misses = chains.solved(solver, 3, joint, targets, pole=np.tile([1.0, 0, 0], (60, 1)))
    assert (misses > 0.1).sum() > 20
    assert_within(joint, pose)


def circuit(frames=240):
    """Round the root and through the line behind it, from near to nearly full reach."""
    time = np.linspace(0, 2 * np.pi, frames)
    way = np.column_stack([np.sin(time), np.cos(time), 0.02 * np.sin(3 * time + 1)])
    return way * (0.75 + 0.18 * np.cos(2 * time))[:, None]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bones", "joint"), [(2, "free"), (2, "hinged"), (5, "free"), (5, "hinged")]
)
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_target_that_circles_the_root_switches_no_solution(solver, bones, joint):
    targets = circuit()
    pose, misses = chains.solved(solver, bones, joint, targets)
    steps = np.linalg.norm(np.diff(pose[..., :3, 3], axis=0), axis=-1)
    assert misses.max() < 1e-4
    assert steps.max() < 4 * np.linalg.norm(np.diff(targets, axis=0), axis=1).max()


def test_a_target_that_passes_the_pole_does_not_whip_the_knee_round():
    targets = np.column_stack([np.linspace(-0.4, 0.4, 81), np.full(81, 0.7), np.full(81, 0.002)])
    pose, _ = chains.solved("TWO_BONE", 2, "free", targets, pole=np.tile([0.0, 3, 0], (81, 1)))
    knee = pose[:, 1, :3, 3]
    assert np.linalg.norm(np.diff(knee, axis=0), axis=1).max() < 0.03
    assert knee[0, 0] > targets[0, 0] / 2


def test_soft_reach_takes_the_pop_out_of_a_straightening_knee():
    targets = np.outer(np.linspace(0.7, 1.2, 101), (0, 1, 0))
    motion = chains.straight(2, "free", 101)
    bend = np.array(Matrix.Rotation(1.5, 4, "X"))
    motion.pose[:, 1] @= bend
    motion.basis[:, 1] = bend

    def jolt(softness):
        pose, _ = chains.solved("TWO_BONE", 2, "free", targets, motion, softness=softness)
        return np.abs(np.diff(pose[:, 1, 2, 3], 2)).max()

    assert jolt(0.1) < 0.05 * jolt(0)
