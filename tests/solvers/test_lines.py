"""The feature edges of convex solids, and hidden parts, against their geometry."""

import numpy as np
import pytest
from mathutils import Quaternion
from mathutils.bvhtree import BVHTree
from sakuga.solvers.lines import edges, visibility
from sakuga.solvers.lines.line_mesh import CameraMesh, LineMesh
from sakuga.solvers.lines.line_style import LineStyle
from sakuga.solvers.lines.segments import Segments
from sakuga.solvers.lines.view import View
from sakuga.solvers.lines.visibility import Occluders, Screen
from sakuga.solvers.math.topology import Surface

CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
ORTHOGRAPHIC = View(np.eye(4), np.diag([0.5, 0.5, -0.1, 1]), 400, 0.1, 20)
PERSPECTIVE = View(
    np.eye(4), np.array([(2, 0, 0, 0), (0, 2, 0, 0), (0, 0, -1, -0.2), (0, 0, -1, 0)]), 400, 0.1, 20
)


def cube(seed, quads=QUADS):
    """A unit cube at a random rotation, and that rotation."""
    rotation = np.array(
        Quaternion(np.random.default_rng(seed).normal(size=4)).normalized().to_matrix()
    )
    triangles = np.array([each for a, b, c, d in quads for each in ((a, b, c), (a, c, d))])
    zeros = np.zeros(len(triangles), int)
    mesh = LineMesh(
        Surface.of(triangles, 8), zeros, zeros, zeros == 0, zeros, np.zeros((0, 2), int), np.ones(8)
    )
    points = (CORNERS @ rotation.T - (0, 0, 5)).T.astype(np.float32)
    return CameraMesh(mesh, points, ORTHOGRAPHIC), rotation


def vectors(found):
    ends = np.concatenate([each.ends for each in found])
    return ends[:, 1, :3] - ends[:, 0, :3]


@pytest.mark.parametrize("seed", range(8))
def test_a_cubes_silhouette_is_a_hexagon_with_two_edges_along_each_axis(seed):
    subject, rotation = cube(seed)
    along = vectors(edges.silhouettes(subject, LineStyle())) @ rotation
    assert np.allclose(np.abs(along).sum(0), 2, atol=1e-5)
    assert np.allclose(along.sum(0), 0, atol=1e-5)  # They run one way round, and so close.


@pytest.mark.parametrize(("degrees", "count"), [(89, 12), (91, 0)])
def test_a_cubes_edges_are_creases_below_a_right_angle(degrees, count):
    found = vectors(edges.creases(cube(0)[0], LineStyle(crease_angle=np.radians(degrees))))
    assert np.linalg.norm(found, axis=1) == pytest.approx([1] * count, abs=1e-5)


def test_only_the_rim_of_an_open_box_is_a_boundary():
    assert len(vectors(edges.boundaries(cube(0)[0], LineStyle()))) == 0
    subject, rotation = cube(0, QUADS[:-1])
    along = vectors(edges.boundaries(subject, LineStyle())) @ rotation
    assert np.abs(along).sum(0) == pytest.approx([2, 2, 0], abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("view", [ORTHOGRAPHIC, PERSPECTIVE])
def test_a_line_is_hidden_exactly_where_a_ray_to_it_strikes_a_triangle(seed, view):
    random = np.random.default_rng(seed)
    corners = random.uniform(-1.5, 1.5, (40, 1, 3)) + random.normal(0, 0.4, (40, 3, 3)) - (0, 0, 5)
    points = corners.reshape(-1, 3).astype(np.float32)
    ends = np.dstack([random.uniform(-1, 1, (20, 2, 3)) - (0, 0, 5), np.ones((20, 2))])
    no = np.zeros(20, bool)
    lines = Segments.seen(ends, no, np.arange(20), no, view, 1000)
    occluders = Occluders(points.T.copy(), np.arange(120).reshape(-1, 3).T, np.zeros(40, int))
    parts = visibility.split(lines, [Screen(occluders, view)], cut=False)
    assert sum(each.lengths.sum() for each in parts) == pytest.approx(lines.lengths.sum())

    tree = BVHTree.FromPolygons(points.tolist(), occluders.corners.T.tolist())
    for segments, is_hidden in zip(parts, (False, True), strict=True):
        assert len(segments) > 5
        for segment, line in zip(segments.pixels, lines.ends[segments.inks], strict=True):
            along = np.linalg.norm(segment.mean(0) - line[0, :2])
            place = line[0] + (line[1] - line[0]) * along / np.linalg.norm(np.diff(line[:, :2].T))
            point = view.to_scene(place[:2], view.z_at(place[2]))
            assert (tree.ray_cast(point, -view.rays(point))[0] is not None) == is_hidden
