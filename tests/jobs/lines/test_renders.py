"""Live and generated lines under the render settings, and over time."""

import bpy
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes

sakuga = bpy.ops.sakuga
both = pytest.mark.parametrize("method", ["live", "generate"])


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate", "hull"])
def test_lines_show_in_no_shadow_and_no_reflection(method, scene):
    ball = inks.ball(location=(0, 0, 2))
    mirror, principled = pictures.material()
    principled.inputs["Metallic"].default_value, principled.inputs["Roughness"].default_value = (
        0.5,
        0,
    )
    bpy.ops.mesh.primitive_plane_add(size=40)
    bpy.context.object.data.materials.append(mirror)
    pictures.light((0, 1, 1))
    scenes.camera((0, -10, 4), (0, 0, 0))
    before = pictures.render(samples=4)
    scenes.select(ball)
    inks.draw(method, width=8, colour=(0, 1, 0))
    changed = np.abs(pictures.render(samples=4) - before).max(-1) > 0.01
    assert changed[:95].sum() > 1000
    assert not changed[95:].any()


@pytest.mark.slow
@both
def test_a_tracking_camera_leaves_the_lines_sharp_and_on_time(method, scene):
    ball = inks.ball()
    scenes.key(ball, "location", {1: (0, 0, 0), 6: (8, 0, 0)})
    scenes.key(scenes.camera(), "location", {1: (0, -6, 0), 6: (8, -6, 0)})
    scene.render.use_motion_blur, scene.frame_end = True, 6
    inks.draw(method, width=4, **{"animated": True} if method == "generate" else {})
    measure.at(4)
    ink = inks.rendered()
    assert np.allclose(inks.ring_widths(ink), 4, atol=0.25)
    assert ink[100, :100].max() > 0.99


@pytest.mark.slow
@both
def test_each_frame_shows_its_own_lines_through_a_camera_cut(method, scene):
    scenes.key(inks.ball(), "location", {1: (-1, 0, 0), 8: (0, 0, 0.5)})
    for frame, place, lens in ((1, (0, -7, 0), 50), (5, (9, -1, 2), 70)):
        scene.timeline_markers.new("Cut", frame=frame).camera = scenes.camera(place, lens=lens)
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 0.01
    inks.draw(method, **{"frame_end": 8} if method == "generate" else {})
    for frame in (7, 1, 5, 4):
        measure.at(frame)
        assert np.allclose(inks.ring_widths(inks.rendered()), 2, atol=0.25)


@pytest.mark.slow
@both
def test_lines_go_when_their_mesh_is_keyed_out(method):
    scenes.key(inks.ball(), "hide_render", {1: False, 3: True}, "CONSTANT")
    measure.at(1)
    scenes.camera()
    inks.draw(method, **{"frame_end": 4} if method == "generate" else {})
    shown = measure.over(range(1, 5), lambda: len(measure.vertices(inks.lines())) > 0)
    assert shown.tolist() == [True, True, False, False]


@pytest.mark.slow
@both
@pytest.mark.parametrize("simplified", [False, True])
def test_lines_are_those_of_the_subdivision_that_renders(method, scene, simplified):
    bpy.ops.mesh.primitive_cube_add()
    scenes.change(bpy.context.object.modifiers.new("Smooth", "SUBSURF"), levels=1, render_levels=4)
    scenes.change(scene.render, use_simplify=simplified, simplify_subdivision_render=0)
    scenes.camera(type="ORTHO", ortho_scale=4)
    inks.draw(method, width=4)
    ink = inks.rendered()
    assert inks.at(ink, (1, 0, 1)) == pytest.approx(float(simplified), abs=0.05)
    assert simplified or np.allclose(inks.ring_widths(ink), 4, atol=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate", "hull"])
def test_eevee_shows_the_same_lines(method):
    inks.ball()
    scenes.camera((0, -24, 0), size=(100, 100), lens=200)
    inks.draw(method, width=4)
    assert np.allclose(inks.ring_widths(inks.rendered(4, "EEVEE")), 4, atol=0.3)
