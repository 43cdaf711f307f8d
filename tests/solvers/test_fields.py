import flocks
import measure
import numpy as np
import pytest
from sakuga.solvers.crowd.flow_field import Route
from sakuga.solvers.crowd.grid import Field, Lattice, distance_to


@pytest.mark.parametrize("axes", [2, 3])
def test_a_field_gives_back_a_plane_and_its_slope(axes):
    random = np.random.default_rng(axes)
    lattice, slope = (
        Lattice.over(np.full(axes, -2.0), np.full(axes, 3.0), 0.4, 9999),
        random.normal(size=axes),
    )
    nodes = np.moveaxis(np.indices(lattice.shape), 0, -1) * 0.4 - 2
    points = random.uniform(-2, 3, (axes, 50))
    values, gradient = Field(lattice, nodes @ slope).with_slope(points)
    assert np.allclose(values, slope @ points, atol=1e-5)
    assert np.allclose(gradient.T, slope, atol=1e-5)


@pytest.mark.parametrize("shape", [(30, 21), (9, 14, 11)])
def test_distances_are_those_of_brute_force(shape):
    marked = np.random.default_rng(0).random(shape) < 0.01
    nodes = np.moveaxis(np.indices(shape), 0, -1)
    exact = measure.norm(nodes[..., None, :] - nodes[marked]).min(-1)
    assert np.allclose(distance_to(marked, 6), np.minimum(exact, 6))


def test_a_route_in_the_open_goes_straight_and_behind_a_wall_makes_for_its_end():
    land = flocks.surveyed([(-20, -20, 0), (20, 20, 2)], flocks.box((-5, 10, 0), (9, 10.01, 2)))
    route = Route(land.clearance, flocks.RADIUS, np.zeros(2))
    points = np.random.default_rng(0).uniform((-18, -18), (18, -6), (200, 2))
    way = np.pad(route.way(points.T).T, ((0, 0), (0, 1)))
    assert measure.degrees(way, np.pad(-points, ((0, 0), (0, 1)))).max() < 4
    x, y = route.way(np.array([[0.0], [13]]))
    assert x < 2 * y < 0
