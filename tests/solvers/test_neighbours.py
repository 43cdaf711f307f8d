import numpy as np
import pytest
from sakuga.solvers.neighbours import pairs_within
from sakuga.solvers.topology import components, weld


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


def test_weld_joins_near_twins_wherever_they_lie():
    random = np.random.default_rng(0)
    points = random.uniform(-1, 1, (3000, 3))
    kept, place = weld(np.concatenate([points, points + random.uniform(-2e-6, 2e-6, points.shape)]))
    assert kept.tolist() == list(range(3000))
    assert place.tolist() == 2 * list(range(3000))


def test_a_shuffled_path_is_one_component():
    path = np.random.default_rng(0).permutation(500)
    assert components(502, path[:-1], path[1:]).tolist() == [0] * 500 + [500, 501]
