"""Mesh colliders against brute force."""

import numpy as np
import pytest
from sakuga.solvers.particles.bounding_spheres import BoundingSpheres
from sakuga.solvers.particles.mesh_collider import MeshCollider, nearest_shares

STEPS = 40
SHARES = np.array([(a, b, STEPS - a - b) for a in range(STEPS + 1) for b in range(STEPS + 1 - a)])
SHARES = SHARES / STEPS


def soup(random, count=30):
    """Corners (triangles, 3, 3), among them a needle and a dot."""
    corners = random.normal(size=(count, 1, 3)) + random.normal(0, 0.4, (count, 3, 3))
    corners[0, 2], corners[1] = corners[0, :2].mean(0), corners[1, 0]
    return corners


def placed(corners, matrix):
    triangles = np.arange(3 * len(corners)).reshape(-1, 3)
    return MeshCollider.placed(triangles, corners.reshape(1, -1, 3), matrix[None])


@pytest.mark.parametrize("seed", range(4))
def test_the_nearest_spot_is_that_of_brute_force_under_any_matrix(seed):
    random = np.random.default_rng(seed)
    corners, matrix, points = soup(random), np.eye(4), random.normal(size=(60, 3))
    matrix[:3] = random.normal(0, 0.6, (3, 4))
    spots = (SHARES @ corners).reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]
    brute = np.linalg.norm(points[:, None] - spots, axis=2).min(1)

    obstacle = placed(corners, matrix)
    own = np.linalg.solve(obstacle.matrices[0], np.vstack([points.T, np.ones(60)]))[:3]
    found = obstacle.corners(0, obstacle.nearest(0, own, 99))
    distances = np.linalg.norm((found * nearest_shares(found, own)).sum(1) - own, axis=0)
    assert (distances <= brute + 1e-4).all()
    assert np.allclose(distances, brute, atol=0.03)
    assert np.array_equal(obstacle.nearest(0, own, 0.5) < 0, distances > 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_a_move_strikes_the_first_triangle_in_its_way(seed):
    random = np.random.default_rng(seed)
    corners, (points, moves) = soup(random, 80)[2:], random.normal(size=(2, 200, 1, 3))
    a, b, c = corners.swapaxes(0, 1)
    system = np.stack(np.broadcast_arrays(b - a, c - a, -moves), -1)
    u, v, time = np.linalg.solve(system, (points - a)[..., None])[..., 0].transpose(2, 0, 1)
    time[(np.min([u, v, 1 - u - v, time, 1 - time], 0) < 0)] = np.inf
    expected = np.where(np.isfinite(time.min(1)), time.argmin(1), -1)
    assert (expected >= 0).sum() > 20
    assert np.array_equal(
        placed(corners, np.eye(4)).struck(0, points[:, 0].T, moves[:, 0].T), expected
    )


@pytest.mark.parametrize("seed", range(4))
def test_bounds_never_promise_more_room_than_a_deforming_mesh_leaves(seed):
    random = np.random.default_rng(seed)
    first = (random.normal(size=(400, 1, 3)) + random.normal(0, 0.05, (400, 3, 3))).reshape(-1, 3).T
    second, points = first + 0.5 * np.sin(first[::-1]), random.normal(0, 1.5, (3, 100))
    bounds = BoundingSpheres(np.arange(1200).reshape(-1, 3), np.array([first, second]))
    bounds.begin(first, second)
    room, _ = bounds.clearance(points, 0.2, 0.5)
    passed = np.hstack([first + (second - first) * time for time in np.linspace(0.2, 0.5, 7)])
    brute = np.linalg.norm(points[..., None] - passed[:, None], axis=0).min(1)
    assert (room <= brute + 1e-5).all()
    assert (room > 0).mean() > 0.5
