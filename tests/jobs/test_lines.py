from math import radians

import bpy
import measure
import numpy as np
import pytest
import scenes
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

sakuga = bpy.ops.sakuga


def sphere(**values):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=64, ring_count=32)
    return scenes.change(bpy.context.object, name="Ball", **values)


def lines(name="Ball"):
    return bpy.data.objects[f"{name} Lines"]


def ring_widths(ink):
    """The mean width of a drawn circle in each of twelve sectors."""
    y, x = np.indices(ink.shape)
    y, x = y - np.average(y, weights=ink), x - np.average(x, weights=ink)
    sector = ((np.arctan2(y, x) / (2 * np.pi) + 0.5) * 12).astype(int) % 12
    radius = np.average(np.hypot(x, y), weights=ink)
    return np.bincount(sector.ravel(), ink.ravel()) / (2 * np.pi * radius / 12)


def ink_at(ink, point):
    """The darkest pixel next to where a world point shows."""
    scene = bpy.context.scene
    x, y, _ = world_to_camera_view(scene, scene.camera, Vector(point))
    row, column = int(y * ink.shape[0]), int(x * ink.shape[1])
    return ink[row - 2 : row + 3, column - 2 : column + 3].max()


@pytest.mark.parametrize(
    ("distance", "scale", "lens"),
    [
        (3, 1, {"lens": 24}),
        (20, 1, {"lens": 200}),
        (6, 1, {"type": "ORTHO", "ortho_scale": 3}),
        (6, 1, {"shift_x": 0.1, "shift_y": -0.1}),
        (6, 1, {"size": (150, 240)}),
        (0.06, 0.01, {"clip_start": 0.001}),
        (600, 100, {}),
        (6, -1, {}),
    ],
)
def test_a_sphere_asked_for_four_pixels_shows_four_all_round(distance, scale, lens):
    sphere(scale=(scale,) * 3)
    scenes.camera(np.array([0.6, -0.64, 0.48]) * distance, **lens)
    sakuga.lines_generate(width=4)
    assert np.allclose(ring_widths(measure.ink()), 4, atol=0.25)


@pytest.mark.parametrize(
    ("arguments", "outline", "near_edge"),
    [
        ({}, 1, 1),
        ({"types": {"SILHOUETTE"}}, 1, 0),
        ({"crease_angle": radians(95)}, 1, 0),
        ({"types": {"BOUNDARY"}}, 0, 0),
    ],
)
def test_a_cube_shows_the_chosen_types_and_nothing_hidden(arguments, outline, near_edge):
    bpy.ops.mesh.primitive_cube_add()
    scenes.camera((5, -6, 3.5))
    sakuga.lines_generate(width=3, **arguments)
    ink = measure.ink()
    for corner in ((-1, -1, 1), (1, 1, -1), (-1, 1, 1), (1, 1, 0)):
        assert ink_at(ink, corner) == pytest.approx(outline, abs=0.05)
    assert ink_at(ink, (1, -1, 0)) == pytest.approx(near_edge, abs=0.05)
    assert ink_at(ink, (-1, 1, -0.6)) < 0.01
    assert ink_at(ink, (0, -1, 0)) < 0.01


def test_an_open_sheet_has_its_border_and_its_colour():
    bpy.ops.mesh.primitive_grid_add(rotation=(radians(90), 0, 0))
    scenes.camera(type="ORTHO", ortho_scale=4)
    sakuga.lines_generate(width=4, colour=(0, 0.5, 0))
    assert measure.ink().sum() == pytest.approx(0.5 * 4 * 400, rel=0.03)


def test_a_gltf_round_trip_draws_the_same_lines(tmp_path):
    bpy.ops.mesh.primitive_monkey_add()
    bpy.ops.object.modifier_add(type="TRIANGULATE")
    bpy.ops.object.modifier_apply(modifier="Triangulate")
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "monkey.glb"))
    scenes.camera((2, -5, 1))
    sakuga.lines_generate()
    whole = measure.ink()
    bpy.data.batch_remove([lines("Suzanne"), bpy.data.objects["Suzanne"]])
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "monkey.glb"))
    assert len(bpy.context.object.data.vertices) > 3 * 507
    sakuga.lines_generate()
    assert whole.sum() > 1000
    assert np.abs(measure.ink() - whole).sum() < 0.02 * whole.sum()


def test_the_foxs_unwelded_triangles_have_no_boundary():
    rig = scenes.load("fox.glb")
    scenes.camera((300, 0, 50), (0, 0, 30))
    sakuga.lines_generate(types={"BOUNDARY"})
    assert not lines(rig.name).data.polygons
    sakuga.lines_generate()
    assert len(lines(rig.name).data.polygons) > 50


def test_each_frame_of_a_range_shows_that_frames_drawing_through_a_camera_cut(scene):
    ball = sphere()
    scenes.key(ball, "location", {1: (-1, 0, 0), 8: (1, 0, 1)})
    for frame, place in ((1, (0, -6, 0)), (5, (7, -1, 2))):
        scene.timeline_markers.new("Cut", frame=frame).camera = scenes.camera(place)

    def single():
        sakuga.lines_generate()
        return measure.vertices(lines())

    frames, expected = [7, 1, 4, 5], {}
    for frame in frames:
        measure.at(frame)
        expected[frame] = single()
    sakuga.lines_generate(animated=True, frame_end=8)
    for frame in frames:
        measure.at(frame - 0.25)
        assert np.allclose(measure.vertices(lines()), expected[frame], atol=1e-5)
    measure.at(6)
    assert np.allclose(ring_widths(measure.ink()), 2, atol=0.25)
    measure.at(9)
    assert not len(measure.vertices(lines()))


def test_on_twos_a_drawing_holds():
    scenes.key(sphere(), "location", {1: (-1, 0, 0), 8: (1, 0, 0)})
    scenes.camera()
    sakuga.lines_generate(animated=True, step=2, frame_end=6)
    centres = measure.over(range(1, 7), lambda: measure.vertices(lines())[:, 0].mean())
    assert np.array_equal(centres[::2], centres[1::2])
    assert np.diff(centres[::2]).min() > 0.3


def test_lines_are_drawn_for_the_subdivision_that_renders():
    bpy.ops.mesh.primitive_cube_add()
    scenes.change(bpy.context.object.modifiers.new("Smooth", "SUBSURF"), levels=0, render_levels=3)
    scenes.camera()
    sakuga.lines_generate()
    assert measure.norm(measure.vertices(lines("Cube"))).max() < 1


@pytest.mark.parametrize("animated", [False, True])
def test_drawing_again_replaces_and_clear_leaves_no_trace(mannequin, animated):
    scenes.camera((0, -4, 1), (0, 0, 1))
    before = measure.inventory()
    sakuga.lines_generate(animated=animated, frame_end=3)
    drawn = measure.inventory()
    sakuga.lines_generate(animated=animated, frame_end=3, width=5)
    assert measure.inventory() == drawn != before
    sakuga.lines_clear()
    assert measure.inventory() == before


def test_edited_lines_are_kept():
    sphere()
    scenes.camera()
    sakuga.lines_generate()
    edited = lines()
    edited.data.vertices[0].co.x = 9
    sakuga.lines_generate()
    assert edited.data.vertices[0].co.x == 9
    assert "Ball Lines.001" in bpy.data.objects


def test_odd_meshes_and_geometry_behind_the_camera_are_drawn():
    points = [
        (-1, -20, -1),
        (1, -20, -1),
        (1, 9, -1),
        (-1, 9, -1),
        (1, 9, 1),
        (1, 9, -3),
        (1, 9, -1),
    ]
    road = scenes.mesh(
        "Road", points, [(0, 1, 2, 3), (2, 3, 4), (2, 3, 5), (2, 6, 3), (0, 1, 2, 3)]
    )
    scenes.select(road, scenes.mesh("Nothing", [], []))
    scenes.camera()
    sakuga.lines_generate(width=3)
    assert np.isfinite(measure.vertices(lines("Road"))).all()
    assert ink_at(measure.ink(), (1, -2, -1)) > 0.9


def test_no_camera_and_no_mesh_are_named():
    sphere()
    with pytest.raises(RuntimeError, match="has no camera"):
        sakuga.lines_generate()
    scenes.select(scenes.camera())
    with pytest.raises(RuntimeError, match="select a mesh"):
        sakuga.lines_generate()


def test_a_range_implies_animation_and_lines_go_when_their_mesh_is_keyed_out():
    scenes.key(sphere(), "hide_render", {1: False, 3: True}, "CONSTANT")
    measure.at(1)
    scenes.camera()
    sakuga.lines_generate(frame_end=4)
    shown = measure.over(range(1, 5), lambda: len(measure.vertices(lines())) > 0)
    assert shown.tolist() == [True, True, False, False]
