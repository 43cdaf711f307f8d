"""Fills for vector drawings, against Cycles."""

import bpy
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes
from sakuga.bridge.animation.temp_scene import TempScene
from sakuga.bridge.data import objects
from sakuga.bridge.nodes import crowd_nodes
from sakuga.bridge.scene import camera
from sakuga.jobs.lines import svg_fills

sakuga = bpy.ops.sakuga
SIZE = (320, 240)


def traced(*parts):
    scene = bpy.context.scene
    with TempScene(scene) as stage:
        paint, lens = svg_fills.painter(scene, stage, parts), stage.add_copy(scene.camera)
        stage.go_to(scene.frame_current)
        return paint(camera.view(scene, stage.evaluated(lens), stage.depsgraph))


def assert_like_the_render(*parts, by=0.02, share=0.002):
    rendered = pictures.render()
    assert rendered[..., 3].mean() > 0.1
    assert pictures.differing(pictures.drawn(traced(*parts), SIZE), rendered, by) <= share


def crossing():
    """A ball, a mirrored monkey and a floor that pass through each other."""
    pictures.light((2, -1, 2))
    red, green, blue = (pictures.material(colour=rgb)[0] for rgb in 0.1 + 0.7 * np.eye(3))
    bpy.ops.mesh.primitive_monkey_add()
    monkey = scenes.change(bpy.context.object, scale=(-1, 1, 1))
    monkey.modifiers.new("Flat", "TRIANGULATE")  # Cycles gives a bent quad two normals for its rim.
    monkey.data.materials.append(scenes.change(red, use_backface_culling=True))
    floor = pictures.card(
        blue, rotation_euler=(0, 0.2, 0), scale=(30, 30, 30), location=(0, 0, -0.5)
    )
    parts = monkey, pictures.ball(green, location=(0.8, 0.2, 0)), floor
    scenes.select(*parts)
    return parts


@pytest.mark.slow
@pytest.mark.parametrize(
    "lens",
    [{}, {"type": "ORTHO"}, {"shift_x": 0.2, "shift_y": -0.1}, {"clip_start": 4.6, "clip_end": 9}],
    ids=["perspective", "orthographic", "shifted", "clipped"],
)
def test_surfaces_that_cross_each_other_and_the_camera_match_the_render(lens):
    parts = crossing()
    scenes.camera((1, -5, 1), size=SIZE, **lens)
    sakuga.cel_add(tones=3)
    pictures.set_tones(parts[0], Rim=0.3)
    assert_like_the_render(*parts)


@pytest.mark.slow
def test_fills_follow_a_cut_copy():
    parts = crossing()
    scenes.camera((1, -5, 1), size=SIZE)
    sakuga.cel_bake(tones=4)
    assert_like_the_render(*parts)


@pytest.mark.slow
def test_no_background_shows_between_fills():
    parts = crossing()
    scenes.camera((1, -3, 3), size=SIZE)
    sakuga.cel_add(tones=5)
    assert pictures.drawn(traced(*parts), SIZE, samples=4)[..., 3].min() > 0.999


def test_an_untoned_square_is_one_small_loop_of_its_base_colour():
    scenes.camera(size=SIZE, type="ORTHO", ortho_scale=4)
    (fill,) = traced(pictures.card(pictures.material()[0], location=(0.5, 0, 0.25)))
    (loop,) = fill.loops
    assert fill.colour == pytest.approx((0.8, 0.6, 0.4))
    assert [*loop.min(0), *loop.max(0)] == pytest.approx([120, 20, 280, 180], abs=0.15)
    assert len(loop) <= 12


def test_what_is_behind_shows_through_a_hole_in_a_texture():
    paint, principled = pictures.material()
    image = pictures.stripes(paint.node_tree, (1, 0, 0, 1), (1, 1, 1, 0), (0, 0, 1, 1))
    paint.node_tree.links.new(image, principled.inputs["Base Color"])
    paint.node_tree.links.new(image.node.outputs["Alpha"], principled.inputs["Alpha"])
    parts = pictures.card(paint, rotation_euler=(1.3, 0.2, 0.7)), pictures.ball(location=(0, 2, 0))
    scenes.camera(size=SIZE)
    scenes.select(*parts)
    sakuga.cel_add()
    assert_like_the_render(*parts)


@pytest.mark.slow
@pytest.mark.parametrize("alpha", [0.3, 0.7])
def test_a_veil_is_blended_over_what_is_behind_it_and_over_nothing(alpha):
    paint, principled = pictures.material(colour=(1, 0, 0))
    principled.inputs["Alpha"].default_value = alpha
    behind = pictures.card(pictures.material(colour=(0, 0, 1))[0], location=(1, 1, 0))
    scenes.camera(size=SIZE, type="ORTHO", ortho_scale=4)
    row = pictures.drawn(traced(pictures.card(paint), behind), SIZE)[120]
    expected = [(0, 0, 0, 0), (alpha, 0, 0, alpha), (alpha, 0, 1 - alpha, 1), (0, 0, 1, 1)]
    assert row[[40, 120, 200, 280]] == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_veils_that_overlap_and_cross_are_all_blended_in_their_order(seed):
    """Tilted cards of a known depth and colour, composited pixel by pixel."""
    random = np.random.default_rng(seed)
    x, z = np.meshgrid((np.arange(320) - 159.5) / 80, (119.5 - np.arange(240)) / 80)
    parts, depths, layers = [], [], []
    for alpha in (1, *random.integers(2, 9, 4) / 10):
        colour, place, angle = random.random(3), random.uniform(-0.5, 0.5, 3), random.uniform(-1, 1)
        paint, principled = pictures.material(colour=colour)
        principled.inputs["Alpha"].default_value = alpha
        parts.append(pictures.card(paint, location=place, rotation_euler=(np.pi / 2, 0, angle)))
        covers = (np.abs(x - place[0]) < np.cos(angle)) & (np.abs(z - place[2]) < 1)
        depths.append(place[1] + (x - place[0]) * np.tan(angle))
        layers.append(covers[..., None] * alpha * np.append(colour, 1))
    expected = np.zeros((240, 320, 4))
    for layer in np.take_along_axis(np.array(layers), np.argsort(depths, 0)[::-1, ..., None], 0):
        expected = layer + (1 - layer[..., 3:]) * expected
    scenes.camera(size=SIZE, type="ORTHO", ortho_scale=4)
    assert pictures.differing(pictures.drawn(traced(*parts), SIZE), expected) < 0.01


def test_keyed_colours_and_thresholds_are_those_of_the_frame_that_is_drawn(scene):
    paint, principled = pictures.material()
    scenes.key(principled.inputs["Base Color"], "default_value", {1: (1, 0, 0, 1), 9: (0, 0, 1, 1)})
    pictures.light((2, -1, 2))
    ball = pictures.ball(paint)
    scenes.camera(size=SIZE)
    scenes.select(ball)
    sakuga.cel_add(tones=2)
    settings = ball.sakuga.cel.shader.nodes["Settings"].inputs
    scenes.key(settings["Threshold 1"], "default_value", {1: 0.4, 9: 0.8})
    scenes.key(settings["Lit"], "default_value", {1: (1, 1, 1, 1), 9: (0.5, 0.5, 0.8, 1)})
    measure.at(1)
    with TempScene(scene) as stage:
        paint, lens = svg_fills.painter(scene, stage, [ball]), stage.add_copy(scene.camera)
        drawings = {}
        for frame in (5, 9):
            stage.go_to(frame)
            drawings[frame] = paint(camera.view(scene, stage.evaluated(lens), stage.depsgraph))
    for frame, drawing in drawings.items():
        measure.at(frame)
        assert pictures.differing(pictures.drawn(drawing, SIZE), pictures.render()) <= 0.002


def test_nothing_in_view_gives_no_fills():
    scenes.camera(size=SIZE)
    assert traced(scenes.mesh("Empty", [], [])) == []
    assert traced(pictures.ball(location=(0, -20, 0))) == []
    assert traced(pictures.ball(hide_render=True), pictures.ball(scale=(0, 0, 0))) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "place", "height"),
    [("godette.vrm", 1.2, 0.8), ("m2m_sintel.glb", -0.6, 0.92), ("kaykit_mage.glb", -3, 0.6)],
)
def test_a_textured_face_matches_the_render(scene, name, place, height):
    parts = objects.meshes_of(scenes.load(name), scene)
    bpy.data.objects["Icosphere"].hide_render = True
    height *= max(measure.vertices(part)[:, 2].max() for part in parts)
    scenes.camera((0, place, height), (0, 0, height), SIZE)
    sakuga.cel_add()
    assert_like_the_render(*parts, by=0.15, share=0.01)


def exported(tmp_path):
    """The fills of the SVG of a ball that is out of view."""
    scenes.select(pictures.ball(location=(0, -50, 0), segments=4))
    sakuga.export_svg(filepath=str(tmp_path / "a.svg"), fills=True)
    return pictures.drawn(inks.svg_shapes(tmp_path / "a.svg"), SIZE)


def glowing(colour):
    made, _ = pictures.material()
    return pictures.surface(made, pictures.node(made.node_tree, "ShaderNodeEmission", (*colour, 1)))


@pytest.mark.slow
def test_text_curves_and_toned_instances_match_the_render(tmp_path):
    scenes.camera(size=SIZE)
    pictures.light((2, -1, 2), "POINT")
    bpy.ops.object.text_add(radius=2, location=(-2, -1, -1), rotation=(np.pi / 2, 0, 0))
    bpy.context.object.data.materials.append(glowing((1, 0.2, 0)))
    bpy.ops.curve.primitive_bezier_circle_add(rotation=(1, 0, 0))
    scenes.change(bpy.context.object.data, bevel_depth=0.2).materials.append(glowing((0, 0.5, 1)))
    group = bpy.data.collections.new("Set")
    group.objects.link(pictures.ball(pictures.material()[0], location=(0, 0, 20)))
    sakuga.cel_add(tones=3)
    group.objects.link(pictures.ball(location=(0, -1, 20), segments=8, hide_render=True))
    for location, turn in (((1, 1, -20), 2), ((-1, 2, -19.5), 0)):
        scenes.add("Set", location=location, instance_type="COLLECTION", instance_collection=group)
        bpy.data.objects["Set"].rotation_euler.z = turn
    rendered = pictures.render()
    assert len(pictures.colours(rendered)) == 5
    assert pictures.differing(exported(tmp_path), rendered) < 0.004


@pytest.mark.slow
@pytest.mark.parametrize("is_one_real", [False, True])
def test_a_crowd_has_its_tones_and_tints(tmp_path, is_one_real):
    made, shader = pictures.material()
    stripes = pictures.stripes(made.node_tree, (0.2, 0.4, 0.9, 1), (0.3, 0.8, 0.2, 1))
    made.node_tree.links.new(stripes, shader.inputs["Base Color"])
    pictures.light((2, -1, 2))
    ball = pictures.ball(made, location=(0, 0, 50))
    sakuga.cel_add()
    bpy.context.scene.frame_end = 2
    sakuga.crowd_add(character=ball.name, count=4, mode="AIR", size=(4, 4, 4))
    crowd = bpy.context.object
    crowd.sakuga.crowd.colour_variety = 0.8
    sakuga.crowd_bake()
    if is_one_real:
        sakuga.crowd_agent_promote(agent=0)
    crowd_nodes.stand_in_switch(crowd.modifiers[0].node_group).boolean = True
    scenes.camera((0, -20, 0), size=SIZE)
    rendered = pictures.render()
    assert len(pictures.colours(rendered)) > 9
    assert pictures.differing(exported(tmp_path), rendered) < 0.002
