"""The width and continuity of live and generated lines, on rendered pixels."""

from math import radians

import bpy
import inks
import numpy as np
import pictures
import pytest
import scenes

sakuga = bpy.ops.sakuga
both = pytest.mark.parametrize("method", ["live", "generate"])


@pytest.mark.slow
@both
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
def test_a_sphere_asked_for_four_pixels_shows_four_all_round(method, distance, scale, lens):
    inks.ball(scale=(scale,) * 3)
    scenes.camera(np.array([0.6, -0.64, 0.48]) * distance, **lens).scale = (2, 3, 4)
    inks.draw(method, width=4)
    assert np.allclose(inks.ring_widths(inks.rendered()), 4, atol=0.25)
    if method == "generate":
        [(vertices, faces)] = inks.islands(inks.lines())
        assert vertices == 2 * faces  # A ladder whose ends meet.


@pytest.mark.slow
@both
def test_a_coarse_sphere_filling_a_large_picture_keeps_its_width(method):
    pictures.ball()
    scenes.camera((2, -2, 1.3), size=(640, 640))
    inks.draw(method, width=4)
    assert np.allclose(inks.ring_widths(inks.rendered(4)), 4, atol=0.25)


@pytest.mark.slow
@both
def test_lines_scale_with_the_resolution_percentage(method, scene):
    inks.ball()
    scenes.camera(size=(400, 400))
    scene.render.resolution_percentage = 50
    inks.draw(method, width=6)
    assert np.allclose(inks.ring_widths(inks.rendered()), 3, atol=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("subject", ["monkey", "smooth", "mannequin", "godette.vrm", "fox.glb"])
def test_with_extras_off_generated_lines_are_the_live_ones(subject):
    if subject in ("monkey", "smooth"):
        inks.monkey(2 * (subject == "smooth"))
        scenes.camera((2, -4, 1), size=(400, 400))
    elif subject == "mannequin":
        sakuga.mannequin_add()
        scenes.play(bpy.context.object, "Run")
        scenes.camera((1.2, -2, 1.2), (0, 0, 0.85), (400, 600))
    else:
        scenes.load(subject)
        size = 100 if subject == "fox.glb" else 1
        scenes.camera(size * np.array([1.5, 1.8, 1]), (0, 0, 0.6 * size), (400, 500))
    sakuga.lines_live(width=3, specks=0)
    live = inks.rendered(4)
    sakuga.lines_generate(**inks.PLAIN)
    assert inks.agreement(live, inks.rendered(4)) >= 0.99


@pytest.mark.slow
@both
@pytest.mark.parametrize(
    ("levels", "ratio", "most"), [(1, 0.5, 0.005), (1, 1, 0.005), (2, 0.5, 0.001), (3, 1, 0.001)]
)
def test_the_outer_outline_has_next_to_no_gaps(method, levels, ratio, most):
    monkey = inks.monkey(levels)
    monkey.modifiers.new("Fewer", "DECIMATE").ratio = ratio
    edge = bare = 0
    for place in ((2, -4, 1), (-4, -1, -1), (1, 4, 2)):
        scenes.camera(place, size=(500, 400))
        body = pictures.render()[..., 3] > 0.5
        inks.draw(method, width=3)
        outline = inks.grown(body) & ~body
        edge += outline.sum()
        bare += (outline & ~inks.grown(inks.rendered(1) > 0.5)).sum()
        sakuga.lines_clear()
    assert edge > 3000
    assert bare / edge <= most


@pytest.mark.slow
@both
@pytest.mark.parametrize(
    ("style", "widths"),
    [
        ({"unit": "WORLD", "world_width": 0.12}, (6.67, 3.33)),
        ({"width": 6, "thinning": 1, "full_width_distance": 7.5}, (6, 4.5)),
        ({"width": 6, "thinning": 0.5, "full_width_distance": 2.5}, (4.24, 3)),
    ],
)
def test_width_follows_distance_as_it_is_set_to(method, scene, style, widths):
    scenes.change(scene.sakuga.lines, **style)
    bpy.ops.mesh.primitive_circle_add(vertices=64, fill_type="NGON", rotation=(radians(90), 0, 0))
    for distance, width in zip((5, 10), widths, strict=True):
        scenes.camera((0, -distance, 0))
        inks.draw(method)
        assert np.allclose(inks.ring_widths(inks.rendered()), width, atol=0.2)


@pytest.mark.slow
@both
def test_a_vertex_group_paints_the_width(method, scene):
    ball = inks.ball()
    group = ball.vertex_groups.new(name='Ink "weight"')
    for vertex in ball.data.vertices:
        group.add([vertex.index], 1 if vertex.co.z > 0 else 0.25, "REPLACE")
    scenes.camera()
    scene.sakuga.lines.vertex_group = group.name
    inks.draw(method, width=8)
    column = inks.rendered()[:, 100]
    assert (column[:100].sum(), column[100:].sum()) == pytest.approx((8, 2), abs=0.25)
