"""The terrain under walkers' feet, and where they put them."""

import flocks
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from sakuga.solvers.crowd import footholds, terrain_surface
from sakuga.solvers.crowd.grid import Lattice

REGION = (-4, -4, 0), (4, 4, 0)


def flight(tread, riser, turn=0.0):
    """Stairs of boxes on a wide slab, turned about Z."""
    boxes = [flocks.box((-1, n * tread, 0), (1, 2, (n + 1) * riser)) for n in range(int(2 / tread))]
    triangles = np.concatenate([*boxes, flocks.box((-50, -50, -1), (50, 50, 0))])
    level = (triangles[..., 0] + 1j * triangles[..., 1]) * np.exp(1j * turn)
    return np.dstack([level.real, level.imag, triangles[..., 2]])


@pytest.mark.parametrize("seed", range(4))
def test_heights_are_those_of_a_ray_from_above(seed):
    random = np.random.default_rng(seed)
    soup = random.uniform(-3, 3, (40, 1, 3)) + random.normal(0, 0.6, (40, 3, 3))
    triangles = np.concatenate([soup, flight(0.28, 0.17, random.uniform(0, 6))])
    lattice = Lattice.over(np.full(2, -4.0), np.full(2, 4.0), random.uniform(0.1, 1), 10_000)
    x, y = random.uniform(-4, 4, (2, 500))
    corners = np.arange(3 * len(triangles)).reshape(-1, 3).tolist()
    tree = BVHTree.FromPolygons(triangles.reshape(-1, 3).tolist(), corners)
    hits = [tree.ray_cast((*place, 20), (0, 0, -1))[0].z for place in zip(x, y, strict=True)]
    found = terrain_surface.TerrainSurface(triangles, lattice).heights(x, y)
    assert np.allclose(found, hits, atol=1e-3)


@pytest.mark.parametrize(("tread", "riser"), [(0.28, 0.17), (0.125, 0.06), (0.9, 0.2)])
def test_stairs_are_uneven_and_the_slab_round_them_is_not(tread, riser):
    triangles = flight(tread, riser)
    heights = flocks.surveyed(REGION, terrain=triangles).heights
    is_uneven = terrain_surface.uneven(heights, triangles, 0.4, 0.015)
    on_stairs, away = np.array([[0, 0, 0], [0.1, 0.8, 1.0]]), np.array([[0, 3, -3], [-2, 0, 3.0]])
    assert is_uneven[heights.lattice.nearest(on_stairs)].all()
    assert not is_uneven[heights.lattice.nearest(away)].any()


def test_walkers_slow_down_up_and_down_stairs_but_not_across_them():
    land = flocks.surveyed(REGION, terrain=flight(0.28, 0.17))
    places, ways = (
        np.array([[0, 0, 0, 0], [1, 1, 1, -2.0]]),
        np.array([[0, 0, 1, 0], [1, -1, 0, 1]]),
    )
    assert np.allclose(land.stride_shares(places, ways), (0.55, 0.55, 1, 1), atol=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_a_standing_foot_is_level_on_one_step_and_mostly_supported(seed):
    random = np.random.default_rng(seed)
    tread, riser, count = random.uniform(0.26, 0.4), random.uniform(0.1, 0.2), 200

    def ground(places, _):
        return np.floor(places.imag / tread) * riser

    centres, ahead = 1j * random.uniform(0, 5, count), np.exp(1j * random.uniform(0, 7, count))
    places = centres[:, None] + ahead[:, None] * np.array([-0.1, 0.1, -0.05, 0, 0.05])
    soles = footholds.Soles(
        places[None],
        np.zeros((1, count, 5)),
        ahead[None],
        ground(centres[None], None),
        np.zeros((1, count)),
        0.08,
    )
    _, (shift,), (height,), (slope,) = footholds.find(soles, ground, 24)
    gaps = height[:, None] - ground(places + shift[:, None], None)
    assert np.allclose(slope, 0)
    assert gaps.min() > -1e-6
    assert (gaps < 1e-6).mean(1).min() >= 0.6
    assert 0.05 < np.abs(shift).max() < 0.2
