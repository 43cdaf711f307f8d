"""Cutting a mesh along an outline, and the distance field that gives the outline."""

import numpy as np
import pytest
from sakuga.solvers.lines import cut_outs
from sakuga.solvers.math import distance_field
from sakuga.solvers.math.topology import Surface


@pytest.mark.parametrize("seed", range(4))
def test_a_disc_is_cut_from_a_square_with_its_area_and_one_closed_outline(seed):
    random = np.random.default_rng(seed)
    centre, radius = random.uniform(100, 150, 2), random.uniform(10, 90)
    points, triangles = (
        np.array([(0, 0), (256, 0), (256, 256), (0, 256.0)]),
        np.array([(0, 1, 2), (0, 2, 3)]),
    )
    mesh = cut_outs.cut(
        triangles, 4, points[triangles], lambda _, at: radius - np.hypot(*(at - centre).T)
    )
    points = mesh.extended(points.T).T
    (ax, ay), (bx, by) = (points[mesh.triangles[:, 1:]] - points[mesh.triangles[:, :1]]).transpose(
        1, 2, 0
    )
    areas = (ax * by - ay * bx) / 2
    assert areas.min() > 0
    assert areas.sum() == pytest.approx(np.pi * radius**2, rel=0.02)
    outline = Surface.of(mesh.triangles, len(points)).boundary
    assert np.hypot(*(points[outline] - centre).T) == pytest.approx(radius, abs=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_distances_have_the_shapes_sign_and_never_overstate(seed):
    inside = np.random.default_rng(seed).random((6, 6)).repeat(6, 0).repeat(6, 1) > 0.5
    found = distance_field.signed(inside - 0.5, 8)
    places = np.indices(inside.shape).reshape(2, -1).T
    gaps = np.linalg.norm(places[:, None] - places, axis=-1)
    nearest = np.where(inside.ravel()[:, None] != inside.ravel(), gaps, np.inf).min(1)
    assert ((found > 0) == inside).all()
    assert (np.abs(found).ravel() <= nearest).all()
    assert (np.abs(found).ravel() >= np.minimum(nearest / 2**0.5 - 0.51, 8)).all()


def test_a_straight_outline_takes_few_triangles_and_a_dot_beside_it_is_kept():
    points, triangles = np.array([(0, 0), (512, 0), (0, 512.0)]), np.array([(0, 1, 2)])

    def distances(_, at):
        return np.maximum(100.3 - at[:, 0], 2 - np.hypot(*(at - (108, 77)).T))

    mesh = cut_outs.cut(triangles, 3, points[triangles], distances)
    assert len(mesh.triangles) < 200
    assert len(set(Surface.of(mesh.triangles, mesh.vertex_count).shells)) == 2
