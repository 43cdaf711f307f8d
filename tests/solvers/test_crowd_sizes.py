"""Bodies of different sizes in the crowd solver, against brute force."""

import flocks
import measure
import numpy as np
import pytest
from flocks import RADIUS
from sakuga.solvers.crowd import starts
from sakuga.solvers.math import neighbours


def least_spacing(position, radii):
    apart = measure.norm(position[:, None] - position) / (radii[:, None] + radii)
    return (apart + 9 * np.eye(len(radii))).min()


@pytest.mark.parametrize("seed", range(6))
def test_pairs_around_centres_equal_brute_force(seed):
    random = np.random.default_rng(seed)
    centres, points = (random.uniform(-3, 3, (2 + seed % 2, count)) for count in (20, 150))
    radius = random.uniform(0.3, 4)
    found = neighbours.pairs_around(centres, points, radius)
    expected = np.argwhere(measure.norm(centres.T[:, None] - points.T) < radius)
    assert sorted(np.column_stack(found[:2]).tolist()) == expected.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_two_crowds_of_any_sizes_on_one_spot_start_apart(seed):
    sizes = np.random.default_rng(seed).uniform(0.3, 1, (2, 40)) * [[3], [1]]
    places = flocks.scattered(40, (6, 6, 0), seed=seed)
    crowds = [flocks.flock(3 * places, sizes=sizes[0]), flocks.flock(places, sizes=sizes[1])]
    kept, moved = starts.separated(crowds, [False, True], [])
    assert (kept.position == 3 * places).all() and (moved.position != places).any()
    position = np.vstack([kept.position, moved.position])
    assert least_spacing(position, RADIUS * sizes.ravel()) >= 0.98


@pytest.mark.slow
def test_a_giant_wades_through_a_dense_crowd_and_none_overlap():
    small = flocks.flock(flocks.scattered(600, (18, 18, 0)), goal=(0, 300, 0), yaw=np.pi)
    giant = flocks.flock([(0, 15, 0)], goal=(0, -300, 0), sizes=12)
    paths = flocks.together(small, giant, seconds=12)
    radii = np.append(np.full(600, RADIUS), 12 * RADIUS)
    position = np.hstack([each.position[::12] for each in paths])
    assert min(least_spacing(frame, radii) for frame in position) > 0.95
    assert position[-1, -1, 1] < 15 - 0.7 * 12 * flocks.SPEED
