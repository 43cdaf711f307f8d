"""Lines and tones among the other things that a real scene has."""

import bpy
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes
from sakuga.jobs.update import auto_update

sakuga = bpy.ops.sakuga
every = pytest.mark.parametrize("method", ["live", "generate", "hull"])


@pytest.mark.slow
@every
def test_a_prop_that_is_keyed_into_sight_gets_lines_and_tones(method):
    rig = scenes.rig(scenes.chain("b", [(0, 0, 0), (0, 0, 1)]))
    prop = inks.ball(parent=rig)
    scenes.key(prop, "hide_render", {1: True, 3: False}, "CONSTANT")
    scenes.camera(type="ORTHO")
    measure.at(1)
    scenes.select(rig)
    sakuga.cel_add()
    inks.draw(method, width=4, **{"frame_end": 3} if method == "generate" else {})
    assert prop.active_material.name.endswith("Cel")
    assert inks.rendered(1).max() == 0
    measure.at(3)
    assert np.allclose(inks.ring_widths(inks.rendered()), 4, atol=0.25)


def falling_ball(scene):
    ball = inks.ball(location=(0, 0, 1))
    bpy.ops.rigidbody.object_add()
    scene.rigidbody_world.point_cache.frame_end = 14
    scenes.camera(type="ORTHO")
    return ball


def test_blenders_own_physics_is_drawn_once_it_is_baked(scene):
    ball = falling_ball(scene)
    for operator in (sakuga.lines_generate, sakuga.cel_bake):
        with pytest.raises(RuntimeError, match="'Ball' has physics that is not baked"):
            operator()
    with pytest.raises(RuntimeError, match="a hull cannot share"):
        sakuga.lines_hull()
    bpy.ops.ptcache.bake_all()
    measure.at(13)
    sakuga.lines_generate()
    sakuga.cel_bake()
    height = ball.matrix_world.translation.z
    assert height < 0
    for made in (inks.lines(), bpy.data.objects["Ball Tones"]):
        z = measure.vertices(made)[:, 2]
        assert (z.min() + z.max()) / 2 == pytest.approx(height, abs=0.01)
    assert list(scene.rigidbody_world.collection.objects) == [ball]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate"])
@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, 1.3, 0.8)])
def test_a_camera_under_a_mirrored_or_stretched_parent_sees_the_lines(method, scale):
    inks.ball(location=(0.5, 0, 0))
    scenes.camera((3, -6, 2)).parent = scenes.add("Crane", scale=scale)
    body = pictures.render()[..., 3] > 0.5
    inks.draw(method, width=4)
    outline = inks.grown(body) & ~body
    assert outline.sum() > 200
    assert inks.rendered(1)[outline].mean() > 0.98


@pytest.mark.parametrize(("turn", "mirror", "strokes"), [(1, 1, 0), (-1, 1, 1), (1, -1, 0)])
def test_only_the_front_of_a_culled_face_hides_lines(turn, mirror, strokes):
    paint = scenes.change(pictures.material()[0], use_backface_culling=True)
    pictures.card(
        paint, location=(0, -3, 0), rotation_euler=(turn * np.pi / 2, 0, 0), scale=(mirror, 1, 1)
    )
    inks.ball()
    scenes.camera()
    sakuga.lines_generate()
    assert len(inks.islands(inks.lines())) == strokes


@pytest.mark.slow
@every
def test_an_edited_ink_stays_in_use_and_is_never_deleted(method):
    ball = inks.ball()
    scenes.camera()
    inks.draw(method)
    ink = bpy.data.materials["Ink"]
    next(node for node in ink.node_tree.nodes if node.type == "EMISSION").inputs[
        0
    ].default_value = (0, 0.5, 0, 1)
    ball.name = "Renamed"
    inks.draw(method, width=8)
    assert inks.rendered().max() == pytest.approx(0.5, abs=0.01)
    sakuga.lines_clear()
    assert ink.use_fake_user


@pytest.mark.slow
def test_a_hull_sits_on_a_mesh_with_deltas_cut_tones_and_a_shell():
    ball = inks.ball(delta_location=(0.3, 0, 0), delta_rotation_euler=(0, 0, 0.8))
    scenes.change(ball.modifiers.new("Shell", "SOLIDIFY"), thickness=0.2, offset=1)
    scenes.camera(type="ORTHO")
    before = measure.inventory()
    sakuga.cel_add()
    sakuga.cel_bake()
    sakuga.lines_hull(width=4)
    sakuga.cel_clear()
    bpy.context.view_layer.update()
    auto_update.catch_up()
    assert not bpy.data.objects["Ball Hull"].sakuga.lines.problem
    sakuga.lines_clear()
    assert measure.inventory()["node_groups"] == before["node_groups"]
    sakuga.cel_bake()
    sakuga.lines_hull(width=4)
    assert np.allclose(inks.ring_widths(inks.rendered()), 4, atol=0.25)


def test_keyed_colour_and_alpha_go_on_moving_under_tones():
    paint, principled = pictures.material()
    scenes.key(principled.inputs["Base Color"], "default_value", {1: (1, 0, 0, 1), 2: (0, 0, 1, 1)})
    scenes.key(principled.inputs["Alpha"], "default_value", {2: 1, 3: 0})
    pictures.card(paint)
    scenes.camera()
    measure.at(1)
    sakuga.cel_add()
    shown = measure.over((1, 2, 3), lambda: pictures.render()[100, 100])
    assert np.allclose(shown, [(1, 0, 0, 1), (0, 0, 1, 1), (0, 0, 0, 0)], atol=0.01)


def test_an_svg_shows_a_cut_copy_as_it_was_redrawn(tmp_path):
    pictures.ball(pictures.material()[0])
    scenes.camera(size=(100, 100))
    sakuga.cel_bake()
    for face in bpy.data.objects["Sphere Tones"].data.polygons:
        face.material_index = face.center.z < 0
    sakuga.lines_generate()
    sakuga.export_svg(filepath=str(tmp_path / "cut.svg"), fills=True)
    drawn = pictures.drawn(inks.svg_shapes(tmp_path / "cut.svg"), (100, 100), 4)
    assert pictures.differing(drawn, pictures.render(samples=16), by=0.2) < 0.01


def test_clearing_a_linked_duplicate_leaves_the_original_its_tones():
    paint = pictures.material()[0]
    first = inks.ball(paint=paint)
    sakuga.cel_add()
    bpy.ops.object.duplicate(linked=True)
    sakuga.cel_clear()
    assert bpy.context.object.active_material == paint
    assert first.active_material.name == "Paint Cel"
