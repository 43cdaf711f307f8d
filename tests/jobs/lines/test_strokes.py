"""What only generated lines have: hidden parts, intersections, and strokes."""

from math import cos, radians, sin

import bpy
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes
from mathutils import Vector

sakuga = bpy.ops.sakuga


def arc_of_silhouette():
    """A bump whose outline fades out at both ends."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=60, y_subdivisions=60, size=4)
    for vertex in bpy.context.object.data.vertices:
        vertex.co.z = 1.2 * np.exp(-(vertex.co.x**2) - 4 * vertex.co.y**2)
    scenes.camera((0, -6, 4), (0, 0, 0.5), (300, 300))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_what_is_left_of_the_lines_is_what_rays_can_reach(seed, scene):
    random = np.random.default_rng(seed)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0.5, -1.2, 0), rotation=random.normal(size=3))
    monkey = scenes.change(inks.monkey(0), rotation_euler=random.normal(size=3) / 2)
    camera = scenes.camera(size=(2000, 2000), type="ORTHO" if seed % 2 else "PERSP")
    sakuga.lines_generate(
        types={"CREASE", "BOUNDARY"},
        crease_angle=0,
        **inks.PLAIN | {"hidden": "REMOVE", "width": 0.01},
    )
    drawn = inks.lines("Suzanne")

    def pictured(points):
        return points[..., ::2] * (1 if seed % 2 else 6 / (points[..., 1:2] + 6))

    rungs = pictured(measure.vertices(drawn))[[face.vertices[:2] for face in drawn.data.polygons]]
    bpy.data.objects.remove(drawn)

    depsgraph, outcomes = bpy.context.evaluated_depsgraph_get(), []
    for edge in monkey.data.edges:
        start, end = (monkey.matrix_world @ monkey.data.vertices[each].co for each in edge.vertices)
        point = start.lerp(end, random.uniform(0.1, 0.9))
        eye = Vector((point.x, -6, point.z)) if seed % 2 else camera.location
        reach = (point - eye).length - 1e-4
        is_seen = not scene.ray_cast(depsgraph, eye, (point - eye).normalized(), distance=reach)[0]
        point, span = pictured(np.array(point)), rungs[:, 1] - rungs[:, 0]
        along = np.clip(((point - rungs[:, 0]) * span).sum(1) / (1e-20 + (span**2).sum(1)), 0, 1)
        gap = measure.norm(rungs[:, 0] + span * along[:, None] - point).min()
        outcomes.append((is_seen, gap < 1e-4))
    seen, inked = np.array(outcomes).T
    assert 0.1 < seen.mean() < 0.7
    assert (seen != inked).mean() < 0.005


@pytest.mark.slow
def test_hidden_edges_can_be_dashed():
    bpy.ops.mesh.primitive_cube_add()
    scenes.camera((5, -6, 3.5), size=(400, 400))
    sakuga.lines_generate(width=4, hidden="DASH")
    ink = inks.rendered()
    along = np.array([inks.at(ink, (-1, 1, z), 0) > 0.5 for z in np.linspace(-0.9, 0.8, 200)])
    assert 0.4 < along.mean() < 0.8
    assert np.diff(along).sum() >= 4
    assert min(inks.at(ink, (1, -1, z), 0) for z in np.linspace(-0.9, 0.9, 50)) > 0.9


def test_glass_and_objects_that_do_not_render_hide_nothing():
    glass, principled = pictures.material()
    principled.inputs["Transmission Weight"].default_value = 1
    pictures.card(glass, location=(0, -3, 0))
    pictures.card(None, location=(0, -2, 0), hide_render=True)
    inks.ball()
    scenes.camera()
    sakuga.lines_generate()
    assert len(inks.islands(inks.lines())) == 1
    pictures.card(None, location=(0, -4, 0))
    scenes.select(inks.lines())
    sakuga.lines_generate()
    assert not len(measure.vertices(inks.lines()))


@pytest.mark.parametrize("joined", [False, True])
def test_two_spheres_meet_in_the_circle_that_geometry_gives(joined):
    first, second = (
        inks.ball(location=(-0.6, 0, 0)),
        inks.ball(location=(0.6, 0, 0), rotation_euler=(1, 2, 3)),
    )
    scenes.select(first, second)
    if joined:
        bpy.ops.object.join()
    scenes.camera((1, -6, 1), size=(2000, 2000))
    sakuga.lines_generate(types={"INTERSECTION"}, width=0.1, hidden="KEEP")
    x, y, z = measure.vertices(inks.lines()).T
    assert np.abs(x).max() < 0.003
    assert np.allclose(np.hypot(y, z), 0.8, atol=0.004)
    [(vertices, faces)] = inks.islands(inks.lines())
    assert vertices == 2 * faces


def test_a_tube_that_passes_through_itself_gets_a_line():
    bpy.ops.mesh.primitive_torus_add(major_segments=96, minor_radius=0.2)
    for vertex in bpy.context.object.data.vertices:
        x, y, z = vertex.co
        angle, out = np.arctan2(y, x), np.hypot(x, y) - 1
        side = np.array([np.cos(2 * angle), np.sin(angle)])
        vertex.co = (
            *(2 * np.array([np.cos(angle), np.sin(2 * angle) / 2]) + out * side / np.hypot(*side)),
            z + 0.05 * np.sin(angle),
        )
    scenes.camera((0, -1, 9), size=(1000, 1000))
    sakuga.lines_generate(types={"INTERSECTION"})
    assert 0.15 < measure.norm(measure.vertices(inks.lines("Torus"))).max() < 0.4


def test_smoothing_rounds_a_polygon_and_passes_through_its_corners():
    bpy.ops.mesh.primitive_circle_add(vertices=12, fill_type="NGON", rotation=(radians(90), 0, 0))
    scenes.camera(type="ORTHO", ortho_scale=4)

    def middles(smooth):
        sakuga.lines_generate(width=4, smooth=smooth)
        return measure.vertices(inks.lines("Circle")).reshape(-1, 2, 3).mean(1)[:, ::2]

    corners, curve = np.unique(middles(False).round(5), axis=0), middles(True)
    assert len(corners) == 12
    assert len(curve) > 36
    assert np.allclose(measure.norm(curve), 1, atol=0.002)
    assert measure.norm(corners[:, None] - curve).min(1).max() < 1e-4


def test_free_ends_taper():
    arc_of_silhouette()
    widths = {}
    for taper in (0, 8):
        sakuga.lines_generate(types={"SILHOUETTE"}, width=4, taper=taper)
        assert len(inks.islands(inks.lines("Grid"))) == 1
        rungs = measure.vertices(inks.lines("Grid")).reshape(-1, 2, 3)[2:-2]
        widths[taper] = measure.norm(rungs[:, 1] - rungs[:, 0])
    assert widths[0].min() > 0.85 * widths[0].max()
    assert widths[8][[0, -1]].max() < 0.15 * widths[8].max()
    assert widths[8].max() == pytest.approx(widths[0].max(), rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate"])
def test_specks_are_dropped(method):
    scenes.select(inks.ball(), inks.ball(location=(1.6, 0, 0), scale=(0.02,) * 3))
    scenes.camera()
    for specks, shown in ((0, True), (6, False)):
        inks.draw(method, width=3, specks=specks)
        assert (inks.at(inks.rendered(), (1.6, 0, 0)) > 0.5) == shown


@pytest.mark.slow
@pytest.mark.parametrize(("size", "degrees"), [((1920, 1080), 3), ((640, 480), 12)])
def test_the_count_of_strokes_is_steady_on_an_orbit(size, degrees):
    inks.monkey(2)
    pivot = scenes.add("Pivot")
    scenes.camera((0, -6, 1), size=size).parent = pivot
    scenes.key(pivot, "rotation_euler", {1: (0, 0, 0), 31: (0, 0, radians(30 * degrees))})
    sakuga.lines_generate(frame_end=30)
    counts = measure.over(range(1, 31), lambda: len(inks.islands(inks.lines("Suzanne"))))
    assert counts.mean() > 5
    assert np.abs(np.diff(counts)).mean() <= 2


def test_a_range_holds_the_drawings_of_its_frames_and_no_others():
    scenes.key(inks.ball(), "location", {1: (-1, 0, 0), 8: (1, 0, 1)})
    scenes.key(scenes.camera(), "location", {f: (sin(f / 9), -6 * cos(f / 9), 0) for f in (1, 8)})
    expected = {}
    for frame in (7, 1, 4):
        measure.at(frame)
        sakuga.lines_generate()
        expected[frame] = measure.vertices(inks.lines())
    sakuga.lines_generate(frame_end=8)
    for frame, vertices in expected.items():
        measure.at(frame - 0.25)
        assert np.allclose(measure.vertices(inks.lines()), vertices, atol=1e-5)
    measure.at(9)
    assert not len(measure.vertices(inks.lines()))


def test_on_twos_a_drawing_holds():
    scenes.key(inks.ball(), "location", {1: (-1, 0, 0), 8: (1, 0, 0)})
    scenes.camera()
    sakuga.lines_generate(animated=True, step=2, frame_end=6)
    centres = measure.over(range(1, 7), lambda: measure.vertices(inks.lines())[:, 0].mean())
    assert np.array_equal(centres[::2], centres[1::2])
    assert np.diff(centres[::2]).min() > 0.3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_any_heap_of_triangles_with_any_pen_gives_numbers(seed):
    random = np.random.default_rng(seed)
    points = (
        random.integers(-3, 4, (20, 3)) * (1, 3, 1) if seed % 2 else random.normal(size=(20, 3))
    )
    scenes.mesh("Heap", points, [random.choice(20, 3, replace=False).tolist() for _ in range(30)])
    scenes.camera(type="ORTHO" if seed % 3 == 0 else "PERSP")
    width, strokes = random.choice([0.05, 2, 40]), []
    for specks in (0, random.choice([1, 6])):
        sakuga.lines_generate(
            types={"SILHOUETTE", "BOUNDARY", "CREASE", "INTERSECTION"},
            hidden=("REMOVE", "DASH", "KEEP")[seed // 4],
            width=width,
            specks=specks,
        )
        assert np.isfinite(measure.vertices(inks.lines("Heap"))).all()
        strokes.append(len(inks.islands(inks.lines("Heap"))))
    assert strokes[0] >= 5
    assert strokes[1] or width == 40  # At that width, all of them may be specks.
