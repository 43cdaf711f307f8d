"""What live tones look like, on rendered pixels."""

import subprocess
import sys

import bpy
import measure
import numpy as np
import pictures
import pytest
import scenes
from lit_balls import assert_lit, biased_ball
from pictures import differing, render, set_tones

sakuga = bpy.ops.sakuga


@pytest.mark.slow
@pytest.mark.parametrize("tones", [2, 3, 4, 5])
def test_a_ball_shows_that_many_flat_tones_and_its_shades_are_not_grey(front, tones):
    pictures.light((1, -0.3, 0.3))
    pictures.ball()
    sakuga.cel_add(tones=tones)
    *shades, lit = pictures.colours(render())
    assert (len(shades), lit) == (tones - 1, pytest.approx([0.8] * 3, abs=1e-3))
    assert all(green < 0.95 * min(red, blue) for red, green, blue in shades)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (0.01, 0.01, 0.01), (100, 50, -20)])
def test_the_border_is_where_the_sun_puts_it_at_any_scale(front, scale):
    pictures.light((1, -1, 1))
    ball = pictures.ball(segments=64, scale=scale)
    ball.data.transform(ball.matrix_world.inverted())
    if np.prod(scale) < 0:
        ball.data.flip_normals()
    sakuga.cel_add()
    assert_lit(render(), (1, -1, 1))


@pytest.mark.slow
def test_tones_follow_a_keyed_lamp_and_the_panels_settings(front):
    lamp, other = pictures.light((2, -2, 0), "POINT"), pictures.light((0, -1, 2))
    scenes.key(lamp, "location", {1: (2, -2, 0), 5: (-2, -1, 1)})
    ball = pictures.ball(segments=64)
    sakuga.cel_add(light=lamp.name)
    measure.at(5)
    assert_lit(render(), (-2, -1, 1), is_lamp=True)
    set_tones(ball, Light=other, Threshold_1=0.8, Shade_1=(0.5, 0.25, 1, 1))
    assert_lit(picture := render(), (0, -1, 2), 0.8)
    assert pictures.colours(picture)[0] == pytest.approx([0.4, 0.2, 0.8], abs=1e-3)
    set_tones(ball, Light=None, Direction=(1, 0, 0))
    assert_lit(render(), (1, 0, 0), 0.8)


def test_with_no_light_the_side_toward_the_camera_is_mostly_lit():
    scenes.camera((3, 4, 0), size=(64, 64))
    pictures.ball()
    sakuga.cel_add()
    picture = render()
    assert 0.6 < (picture[picture[..., 3] > 0][:, 0] > 0.79).mean() < 0.9


def test_texture_and_alpha_are_kept(front):
    paint, principled = pictures.material()
    image = pictures.stripes(paint.node_tree, (1, 0, 0, 1), (1, 1, 1, 0), (0, 0, 1, 1))
    paint.node_tree.links.new(image, principled.inputs["Base Color"])
    paint.node_tree.links.new(image.node.outputs["Alpha"], principled.inputs["Alpha"])
    pictures.card(paint)
    sakuga.cel_add()
    expected = np.array([(1, 0, 0, 1), (0, 0, 0, 0), (0, 0, 1, 1)])
    assert render()[80, [20, 80, 140]] == pytest.approx(expected, abs=1e-3)


def test_custom_normals_decide_the_tone(front):
    pictures.light((1, 0, 0))
    ball = pictures.ball()
    ball.data.normals_split_custom_set_from_vertices([(0.6, -0.8, 0)] * len(ball.data.vertices))
    sakuga.cel_add()
    assert (render()[40:120, 40:120, 0] > 0.79).all()


def test_a_vertex_group_keeps_shade_away(front):
    biased_ball()
    picture = render()
    top = picture[:60][picture[:60, :, 3] > 0]
    assert top[:, 0] == pytest.approx(0.8, abs=1e-3)
    assert picture[110, 30, 0] < 0.7


@pytest.mark.slow
def test_eevee_shows_what_cycles_does(front):
    set_tones(biased_ball(), Rim=0.4)
    assert differing(render("EEVEE"), render()) < 0.002


def test_a_turned_instance_is_lit_where_it_stands(front):
    pictures.light((1, -1, 1))
    ball = pictures.ball(segments=64, location=(0, 0, 9))
    sakuga.cel_add()
    cast = bpy.data.collections.new("Cast")
    cast.objects.link(ball)
    place = {"location": (0, 0, -9), "rotation_euler": (0, 0, 2)}
    scenes.add("Extra", instance_type="COLLECTION", instance_collection=cast, **place)
    assert_lit(render(), (1, -1, 1))


@pytest.mark.slow
def test_a_saved_file_follows_its_light_without_sakuga(front, tmp_path):
    scenes.key(pictures.light((0, 0, 1)), "rotation_euler", {1: (0, 0, 0), 5: (0, np.pi / 2, 0)})
    pictures.ball(segments=64)
    sakuga.cel_add()
    blend, taken, script = (tmp_path / name for name in ("ball.blend", "taken.npy", "play.py"))
    bpy.ops.wm.save_as_mainfile(filepath=str(blend), copy=True)
    script.write_text(
        f"import sys\nsys.path += {sys.path!r}\nimport bpy, numpy, pictures\n"
        f"bpy.ops.wm.open_mainfile(filepath={str(blend)!r}, use_scripts=False)\n"
        "assert not dir(bpy.ops.sakuga)\nbpy.context.scene.frame_set(5)\n"
        f"numpy.save({str(taken)!r}, pictures.render())\n"
    )
    blender = [bpy.app.binary_path, "--background", "--factory-startup", "--python"]
    command = [*(blender if bpy.app.binary_path else [sys.executable]), script]
    subprocess.run(command, check=True, timeout=120)
    assert_lit(np.load(taken), (1, 0, 0))
