"""Lines at default settings: pressure, inks from the surface, small figures and faces."""

import addons
import bmesh
import bpy
import inks
import numpy as np
import pictures
import portraits
import pytest
import scenes
import toons

sakuga = bpy.ops.sakuga
DEFAULT_LOOK = True
BOTH = pytest.mark.parametrize("method", ["live", "generate"])
BLACK = {"colour": (0, 0, 0)}
PRESSED = {"width": 6, "pressure": 1, **BLACK}


def front(side=200, scale=3):
    return scenes.camera(size=(side, side), type="ORTHO", ortho_scale=scale)


@pytest.mark.slow
@BOTH
def test_the_shadow_side_is_heavier_and_follows_the_light(method):
    front()
    light = pictures.light((1, 0, 0))
    inks.ball()
    inks.draw(method, **PRESSED)
    row = inks.rendered()[100]
    assert (row[:100].sum(), row[100:].sum()) == pytest.approx(
        (6 * 1.35 * 1.3, 6 * 1.35 * 0.7), abs=0.4
    )
    portraits.shine(light, (-1, 0, 0))
    sakuga.update_all()
    assert inks.rendered()[100, 100:].sum() == pytest.approx(row[:100].sum(), abs=0.3)


@pytest.mark.slow
@BOTH
def test_the_outer_contour_is_heavier_than_a_line_over_the_figure(method):
    front()
    pictures.light((0, 0, 1))
    inner = pictures.ball(segments=64, location=(0, -0.08, 0), scale=(0.4, 0.02, 0.4))
    scenes.select(inks.ball(scale=(1, 0.02, 1)), inner)
    inks.draw(method, **PRESSED | {"types": {"SILHOUETTE"}})
    row = inks.rendered()[100]
    assert (row[:50].sum(), row[50:100].sum()) == pytest.approx((6 * 1.35, 6 * 0.85), abs=0.4)


@pytest.mark.slow
@BOTH
def test_a_line_tapers_to_its_free_ends(method):
    front()
    bpy.ops.mesh.primitive_grid_add(
        size=4, x_subdivisions=20, y_subdivisions=20, rotation=(np.pi / 2, 0, 0)
    )
    mesh = bpy.context.object.data
    bpy.ops.object.mode_set(mode="EDIT")
    for edge in bmesh.from_edit_mesh(mesh).edges:
        edge.select = all(abs(each.co.y) < 1e-4 and abs(each.co.x) < 1.21 for each in edge.verts)
    bpy.ops.mesh.mark_freestyle_edge()
    bpy.ops.object.mode_set(mode="OBJECT")
    pictures.light((0, 0, 1))
    inks.draw(method, types={"MARKED"}, **PRESSED)
    widths = inks.rendered().sum(0)
    assert widths[100] == pytest.approx(6 * 0.65, abs=0.3)
    assert 0 < widths[23] < 0.35 * widths[100] and widths[23] < widths[35] < widths[55]


@pytest.mark.slow
@BOTH
def test_a_width_or_a_colour_that_is_passed_is_used_as_it_is(method):
    front()
    pictures.light((1, 0, 0))
    inks.ball()
    inks.draw(method, width=4, colour=(0.3, 0, 0.1))
    assert np.allclose(inks.ring_widths(inks.rendered()), 4, atol=0.25)
    assert pictures.colours(pictures.render())[0] == pytest.approx((0.3, 0, 0.1), abs=1e-3)


def test_a_colour_that_is_set_is_used(scene):
    front()
    scene.sakuga.lines.colour = 0.3, 0, 0.1
    inks.ball()
    sakuga.lines_hull()
    assert bpy.data.materials["Ink"].diffuse_color[:3] == pytest.approx((0.3, 0, 0.1))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate", "hull"])
def test_ink_is_a_dark_shade_of_the_texture_under_it(method):
    front(100)
    paint, shader = pictures.material()
    image = toons.image([[(1, 0, 0, 1)], [(0, 0, 1, 1)]])
    texture = pictures.node(
        paint.node_tree, "ShaderNodeTexImage", image=image, interpolation="Closest"
    )
    paint.node_tree.links.new(texture, shader.inputs["Base Color"])
    ball = inks.ball()
    ball.data.materials.append(paint)
    inks.draw(method, width=5)
    picture = pictures.render()
    assert picture[14, 50, :3] == pytest.approx((0, 0, 0.09), abs=1e-3)
    assert picture[85, 50, :3] == pytest.approx((0.09, 0, 0), abs=1e-3)
    sakuga.lines_clear()
    assert set(bpy.data.images.keys()) == {"Texture", "Render Result"}


@pytest.mark.slow
@BOTH
def test_eyes_and_blush_have_no_ink_and_the_jaw_has(method):
    portraits.sitter()
    sakuga.cel_add(plain=True)
    picture = portraits.flat_picture(portraits.part("Face"))
    features = np.any([portraits.shows(picture, name) for name in portraits.FEATURES], 0)
    sakuga.cel_clear()
    for material in bpy.data.materials:
        material.name = "Nameless"
    inks.draw(method, **BLACK)
    ink = inks.rendered()
    assert features.sum() > 500
    assert ink[inks.grown(features)].mean() < 0.002
    assert ink[portraits.row_at(1.345) : portraits.row_at(1.325), 45:75].sum() > 15


@pytest.mark.slow
@BOTH
def test_a_small_face_is_little_ink_and_a_near_one_keeps_its_closed_mouth(method):
    addons.mmd_model(addons.MIKU)
    chin, eyes, half_width = 1.335, 1.42, 0.068
    camera = scenes.camera(
        (0, -3, 1.39), (0, 0, 1.39), (40, 40), type="ORTHO", ortho_scale=4 * half_width
    )
    inks.draw(method, **BLACK)
    ink = inks.rendered(samples=32)
    rows = slice(*(round(20 - (height - 1.39) / half_width * 10) for height in (eyes + 0.03, chin)))
    assert 0.01 < ink[rows, 10:30].mean() < 0.15
    scenes.change(bpy.context.scene.render, resolution_x=120, resolution_y=120)
    camera.data.update_tag()
    sakuga.update_all()
    assert inks.rendered()[68:80, 54:66].sum() > 1.5


@pytest.mark.slow
@BOTH
def test_lines_thin_with_the_figure(method):
    camera, widths = front(100, 0.1), []
    ball = inks.ball()
    for scale in (0.1, 1.6):
        camera.data.ortho_scale, ball.scale = scale, (0.3 * scale,) * 3
        inks.draw(method, width=6, shrinks=True, **BLACK)
        widths.append(inks.ring_widths(inks.rendered()).mean())
    assert widths == pytest.approx([6, 6 * (100 / 900) ** 0.6], abs=0.2)
