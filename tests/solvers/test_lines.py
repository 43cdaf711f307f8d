"""The feature edges of convex solids, and hidden parts, against their geometry."""

from dataclasses import replace

import numpy as np
import pytest
from mathutils import Quaternion
from mathutils.bvhtree import BVHTree
from sakuga.solvers.lines import cleanup, edges, pipeline, strokes, visibility
from sakuga.solvers.lines.box_grid import Boxes, BoxGrid
from sakuga.solvers.lines.line_frame import LineFrame
from sakuga.solvers.lines.line_mesh import CameraMesh, LineMesh, MeshBatch
from sakuga.solvers.lines.line_style import LineStyle
from sakuga.solvers.lines.pressure import Light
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
    points = (CORNERS @ rotation.T - (0, 0, 5)).T.astype(np.float32)
    traits = zeros, zeros, zeros == 0, zeros
    mesh = LineMesh(Surface.of(triangles, 8), *traits, np.zeros((0, 2), int), np.ones(8), points)
    return MeshBatch(mesh, points[:, None], ORTHOGRAPHIC), rotation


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
@pytest.mark.parametrize("finds_nearest", [False, True])
def test_a_line_is_hidden_exactly_where_a_ray_to_it_strikes_a_triangle(seed, view, finds_nearest):
    random = np.random.default_rng(seed)
    corners = random.uniform(-1.5, 1.5, (40, 1, 3)) + random.normal(0, 0.4, (40, 3, 3)) - (0, 0, 5)
    points = corners.reshape(-1, 3).astype(np.float32)
    ends = np.dstack([random.uniform(-1, 1, (20, 2, 3)) - (0, 0, 5), np.ones((20, 2))])
    no = np.zeros(20, bool)
    lines = Segments.seen(ends, no, np.arange(20), no, np.zeros(20, int), view, 1000)
    occluders = Occluders(points.T.copy(), np.arange(120).reshape(-1, 3).T, np.zeros(40, int))
    parts = visibility.split(lines, Screen([[occluders]], view, lines), False, finds_nearest)
    assert sum(each.lengths.sum() for each in parts) == pytest.approx(lines.lengths.sum())

    tree = BVHTree.FromPolygons(points.tolist(), occluders.corners.T.tolist())
    for segments, is_hidden in zip(parts, (False, True), strict=True):
        assert len(segments) > 5
        for segment, line in zip(segments.pixels, lines.ends[segments.inks], strict=True):
            along = np.linalg.norm(segment.mean(0) - line[0, :2])
            place = line[0] + (line[1] - line[0]) * along / np.linalg.norm(np.diff(line[:, :2].T))
            point = view.to_scene(place[:2], view.z_at(place[2]))
            assert (tree.ray_cast(point, -view.rays(point))[0] is not None) == is_hidden


def test_dashes_lie_on_a_small_triangle_in_front_of_the_large_ones_that_hide_the_line_too():
    sizes, depths = np.array([(9, 8, 7, 1), (-4, -4.1, -4.2, -2)])
    flat = sizes[:, None, None] * np.array([(-1, -1), (1, -1), (0, 1)])
    points = np.c_[flat.reshape(-1, 2), depths.repeat(3)].astype(np.float32)
    ends, no = np.array([[(-0.1, 0, -5, 1), (0.1, 0, -5, 1)]]), np.zeros(1, bool)
    lines = Segments.seen(ends, no, no * 0, no, no * 0, ORTHOGRAPHIC, 1000)
    occluders = Occluders(points.T.copy(), np.arange(12).reshape(-1, 3).T, np.zeros(4, int))
    seen, hidden = visibility.split(lines, Screen([[occluders]], ORTHOGRAPHIC, lines), False, True)
    assert not len(seen)
    assert ORTHOGRAPHIC.z_at(hidden.ends[0, :, 2]) == pytest.approx([-2, -2])


@pytest.mark.parametrize("seed", range(6))
def test_a_triangle_through_the_near_plane_hides_only_with_its_part_beyond_it(seed):
    random, view = np.random.default_rng(seed), replace(PERSPECTIVE, near=1)
    points = random.normal((0, 0, -1), (0.4, 0.4, 0.8), (18, 3)).astype(np.float32)
    ends = np.dstack([random.uniform(-4, 4, (20, 2, 2)), np.full((20, 2, 2), (-9, 1))])
    no = np.zeros(20, bool)
    lines = Segments.seen(ends, no, np.arange(20), no, np.zeros(20, int), view, 1000)
    occluders = Occluders(points.T.copy(), np.arange(18).reshape(-1, 3).T, np.zeros(6, int))
    parts = visibility.split(lines, Screen([[occluders]], view, lines), False, False)

    tree = BVHTree.FromPolygons(points.tolist(), occluders.corners.T.tolist())
    for segments, is_hidden in zip(parts, (False, True), strict=True):
        assert len(segments)
        for point in view.to_scene(segments.pixels.mean(1), np.full(len(segments), -9.0)):
            hit = tree.ray_cast(point, -point, np.linalg.norm(point) * 8 / 9)[0]
            assert (hit is not None) == is_hidden


@pytest.mark.parametrize("seed", range(6))
def test_the_grid_finds_each_overlap_once_among_boxes_of_any_size(seed):
    random = np.random.default_rng(seed)
    middles, halves = random.uniform(-50, 150, (2, 2, 300)), random.lognormal(0, 2, (2, 2, 300))
    (low, other_low), (high, other_high) = middles - halves, middles + halves
    frames, other_frames = random.integers(2, size=300), random.integers(3, size=300)
    grid = BoxGrid(Boxes(low, high, frames), np.array([(0.0, 0), (100, 10 ** (seed % 3))]))
    found = np.zeros((300, 300), int)
    for pairs in grid.overlapping(Boxes(other_low, other_high, other_frames)):
        np.add.at(found, pairs, 1)
    meet = (other_low[..., None] <= high[:, None]) & (other_high[..., None] >= low[:, None])
    is_same_frame = other_frames[:, None] == frames
    assert (found[meet.all(0) & is_same_frame] == 1).all()
    assert not found[~is_same_frame].any()
    assert found[is_same_frame].mean() < 0.3


@pytest.mark.parametrize("seed", range(6))
def test_shuffled_segments_are_chained_into_the_lines_and_rings_that_they_came_from(seed):
    random = np.random.default_rng(seed)
    shapes = [(int(count), bool(count % 2)) for count in random.integers(3, 70, 9)]
    blocks = []
    for count, is_ring in shapes:
        points = random.uniform(0, 500, (count + 1, 4))
        points[-1] = points[0 if is_ring else -1]
        blocks.append(np.stack([points[:-1], points[1:]], 1))
    ends = random.permutation(np.concatenate(blocks))
    zeros = np.zeros(len(ends), int)
    lines = Segments(ends, zeros > 0, zeros, np.zeros((len(ends), 2), bool), zeros > 0, zeros)
    found = strokes.chain(lines.turned(random.random(len(ends)) < 0.5))
    assert sorted(zip(found.counts, found.closed, strict=True)) == sorted(shapes)
    follows = (found.segments.ends[1:, 0] == found.segments.ends[:-1, 1]).all(1)
    assert (follows == (np.diff(found.owners) == 0)).all()


@pytest.mark.parametrize(
    "settings",
    [{}, {"hidden": "DASH"}, {"hidden": "KEEP"}, {"thinning": 1, "full_width_distance": 4}],
)
def test_a_frame_is_drawn_the_same_alone_and_among_others(settings):
    line_style = LineStyle(frozenset(edges.LINE_TYPES), pressure=1, **settings)
    line_frames, random = [], np.random.default_rng(0)
    corners = np.concatenate([cube(0)[0].line_mesh.surface.triangles + start for start in (0, 8)])
    traits = *np.zeros((2, 23), int), np.ones(23, bool), np.zeros(23, int), np.zeros((0, 2), int)
    for frame in range(6):
        points = np.hstack([cube(frame + each)[0].points[:, 0] + 0.3 * each for each in (0, 1)])
        if not frame:
            mesh = LineMesh(Surface.of(corners[1:], 16), *traits, np.ones(16), points)
        points[0] += 99 * (frame == 2)
        card = Occluders(np.float32(np.eye(3) - 0.2 - [[0], [0], [4]]), np.c_[:3], np.zeros(1, int))
        subject = CameraMesh(mesh, points, PERSPECTIVE if frame < 5 else ORTHOGRAPHIC)
        light = Light(random.normal(size=3))
        line_frames.append(LineFrame(subject, [card] * (frame == 1), line_style, light))
    together = pipeline.draw(line_frames)
    assert [len(each.counts) > 0 for each in together] == [True, True, False, True, True, True]
    for line_frame, ribbons in zip(line_frames, together, strict=True):
        (alone,), view = pipeline.draw([line_frame]), line_frame.subject.view
        assert all(map(np.array_equal, ribbons.mesh(view), alone.mesh(view)))


@pytest.mark.parametrize("backward", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_an_overshoot_is_cut_off_whichever_way_the_creases_run(backward):
    ends = np.array([[(0, 0, 1, 1), (110, 0, 1, 1)], [(100, 0, 1, 1), (100, 80, 1, 1.0)]])
    zeros = np.zeros(2, int)
    lines = Segments(ends, zeros > 0, zeros, np.zeros((2, 2), bool), zeros > 0, zeros)
    found = cleanup.clean(lines.turned(np.array(backward, bool)), 2, 6)
    assert found.segments.pixels[..., 0].max() == pytest.approx(100)
    assert sorted(found.lengths) == [pytest.approx(80, abs=2), pytest.approx(100)]
