import numpy as np
import pytest
from sakuga.solvers.math.neighbours import close_pairs, nearest_around, pairs_within
from sakuga.solvers.math.topology import components, weld


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("extent", [(5, 5, 5), (9, 9, 0), (30, 0, 0), (4, 0, 4)])
def test_pairs_are_those_of_brute_force(seed, extent):
    random = np.random.default_rng(seed)
    points, radius = random.uniform(-1, 1, (150, 3)) * extent, random.uniform(0.5, 3)
    points[0] = 1e9 * (seed % 2)  # A stray.
    near = np.linalg.norm(points[:, None] - points, axis=-1) < radius
    found = np.sort(np.column_stack(pairs_within(points, radius)), 1)
    assert sorted(found.tolist()) == np.argwhere(np.triu(near, 1)).tolist()


def test_cap_bounds_the_pairs_of_a_clump():
    first, _ = pairs_within(np.zeros((2000, 3)), 1, cap=10)
    assert 2000 <= len(first) <= 2000 * 10


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("axes", [2, 3])
def test_the_nearest_in_each_direction_is_that_of_brute_force(seed, axes):
    points = np.random.default_rng(seed).uniform(0, 9, (axes, 120)).astype(np.float32)
    pairs = close_pairs(points, 2.5, 0.1, 6)
    table = nearest_around(pairs, 120, (pairs.second % 5 > 0, pairs.first % 5 > 0))
    for own, found in enumerate(table.T):
        nearest = {}
        for other in np.argsort(-np.linalg.norm(points.T - points[:, own], axis=1)):
            offset = points[:, other] - points[:, own]
            if other % 5 and 0 < np.linalg.norm(offset) < 2.5:
                eighth = np.arctan2(offset[1], offset[0]) // (np.pi / 4)
                nearest[eighth if axes == 2 else tuple(offset > 0)] = other
        assert sorted(found[found != own]) == sorted(nearest.values())


@pytest.mark.slow
@pytest.mark.parametrize("axes", [2, 3])
def test_a_dense_clump_keeps_its_close_pairs_and_strays_keep_their_far_ones(axes):
    points = np.random.default_rng(0).uniform(0, 4, (1500, axes))
    points[:2] = np.array([[30], [31]])
    first, second, offset = close_pairs(points.T.copy(), 3, 0.1, 6)
    found = {tuple(sorted(pair)) for pair in zip(first.tolist(), second.tolist(), strict=True)}
    close = np.triu(np.linalg.norm(points[:, None] - points, axis=-1) < 0.1, 1)
    assert found >= {(0, 1), *map(tuple, np.argwhere(close).tolist())}
    assert len(found) == len(first) < 10 * len(points)
    assert np.allclose(offset.T, points[second] - points[first])


def test_weld_joins_near_twins_wherever_they_lie():
    random = np.random.default_rng(0)
    points = random.uniform(-1, 1, (3000, 3))
    kept, place = weld(np.concatenate([points, points + random.uniform(-2e-6, 2e-6, points.shape)]))
    assert kept.tolist() == list(range(3000))
    assert place.tolist() == 2 * list(range(3000))


def test_a_shuffled_path_is_one_component():
    path = np.random.default_rng(0).permutation(500)
    assert components(502, path[:-1], path[1:]).tolist() == [0] * 500 + [500, 501]
