"""Toned meshes in Blender's glTF and FBX exporters at their defaults, judged after importing."""

import json

import bpy
import numpy as np
import pictures
import pytest
import scenes
import toons
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from pictures import node
from sturdiness import format_1

sakuga = bpy.ops.sakuga
PIXELS = (
    np.dstack(
        [np.random.default_rng(0).uniform(0.2, 1, (4, 4, 3)), np.tile([1, 1, 0.2, 0.7], (4, 1))]
    )
    .repeat(32, 0)
    .repeat(32, 1)
)


def texture(tmp_path, is_opaque=False):
    image = toons.image(np.maximum(PIXELS, (0, 0, 0, is_opaque)))
    image.filepath_raw, image.file_format = str(tmp_path / "texture.png"), "PNG"
    image.save()
    return image


def principled(tmp_path, kind):
    made, shader = pictures.material(colour=(0.8, 0.2, 0.1))
    tree, inputs = made.node_tree, shader.inputs
    if kind == "half clear":
        inputs["Alpha"].default_value = 0.5
    if kind in ("plain", "half clear"):
        return made
    uv = node(tree, "ShaderNodeUVMap")
    if kind == "mapped":
        uv = node(tree, "ShaderNodeMapping", uv, (0.3, 0.1, 0), (0, 0, 0.5), (2, -1.5, 1))
    colour = node(tree, "ShaderNodeTexImage", uv, image=texture(tmp_path, kind == "veil"))
    alpha = colour.node.outputs["Alpha"]
    if kind == "veil":
        inputs["Alpha"].default_value = 0.5
    elif kind == "cut out":
        tree.links.new(node(tree, "ShaderNodeMath", alpha, operation="ROUND"), inputs["Alpha"])
    else:
        tree.links.new(alpha, inputs["Alpha"])
    if kind in ("tinted", "vertex colours"):
        other = (1, 0.5, 0.2, 1) if kind == "tinted" else node(tree, "ShaderNodeVertexColor")
        colour = node(tree, "ShaderNodeMixRGB", 1, colour, other, blend_type="MULTIPLY")
    tree.links.new(colour, inputs["Base Color"])
    return made


def paint(tmp_path, kind):
    if kind == "mmd":
        return toons.mmd(texture=texture(tmp_path).filepath, ambient_color=(0.4, 0.1, 0), alpha=0.9)
    if kind != "mtoon":
        return principled(tmp_path, kind)
    made, settings = toons.mtoon(colour=(1, 0.5, 0.3, 1))
    image = settings.pbr_metallic_roughness.base_color_texture
    image.index.source, image.extensions.khr_texture_transform.scale = texture(tmp_path), (2, 1)
    settings.alpha_mode = "MASK"
    return made


def toned_card(tmp_path, kind):
    scenes.camera(size=(32, 32), type="ORTHO", ortho_scale=2)
    pictures.light((0, -1, 0))
    card = pictures.card(paint(tmp_path, kind))
    if kind == "vertex colours":
        colours = card.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
        colours.data.foreach_set("color", [1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1])
        card.data.color_attributes.render_color_index = 0
    sakuga.cel_add()
    return card


def round_trip(tmp_path, kind="gltf"):
    """Replace the file's meshes with their export, and return those."""
    path = str(tmp_path / ("shot.glb" if kind == "gltf" else "shot.fbx"))
    getattr(bpy.ops.export_scene, kind)(filepath=path)
    bpy.data.batch_remove([each for each in bpy.data.objects if each.type == "MESH"])
    getattr(bpy.ops.import_scene, kind)(filepath=path)
    return [each for each in bpy.data.objects if each.type == "MESH"]


def assert_alike(picture, expected):
    assert expected[..., :3].std() > 0.1
    assert pictures.differing(picture, expected, by=0.03) < 0.02


KINDS = ["plain", "half clear", "textured", "veil", "cut out", "tinted", "mapped"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*KINDS, "vertex colours", "mtoon", "mmd"])
def test_gltf_has_the_colours_and_the_alpha_of_the_lit_tone(tmp_path, kind):
    toned_card(tmp_path, kind)
    expected = pictures.render()
    scenes.select(*round_trip(tmp_path))
    sakuga.cel_add()  # Which shows the imported base colour without shading.
    assert_alike(pictures.render(), expected)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "half clear", "textured", "mtoon", "mmd"])
def test_fbx_has_the_colour_the_alpha_and_the_image(tmp_path, kind):
    toned_card(tmp_path, kind)
    (card,) = round_trip(tmp_path, "fbx")
    read = PrincipledBSDFWrapper(card.active_material)
    colour = {"textured": (1, 1, 1), "mtoon": (1, 0.5, 0.3), "mmd": (1, 0.7, 0.6)}
    assert read.base_color[:] == pytest.approx(colour.get(kind, (0.8, 0.2, 0.1)), abs=1e-3)
    assert read.alpha == pytest.approx({"half clear": 0.5, "mmd": 0.9}.get(kind, 1))
    if kind in colour:
        for image in (read.base_color_texture.image, read.alpha_texture.image):
            assert np.allclose(image.pixels[:], PIXELS.ravel(), atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "cut out"])
def test_cut_tones_export_unlit_in_their_shades(tmp_path, kind):
    scenes.camera(size=(48, 48), type="ORTHO", ortho_scale=2)
    pictures.light((1, -0.3, 0))
    ball = pictures.ball(principled(tmp_path, kind))
    sakuga.cel_add(tones=3)
    pictures.set_tones(ball, Richness=0.5 * (kind == "plain"))
    sakuga.cel_bake()
    expected = pictures.render()
    bpy.data.objects.remove(ball)
    round_trip(tmp_path)
    assert_alike(pictures.render(), expected)


@pytest.mark.slow
@pytest.mark.parametrize("is_toned", [False, True])
def test_a_tinted_agent_that_is_made_real_exports_in_its_characters_colour(tmp_path, is_toned):
    ball = pictures.ball(pictures.material(colour=(0.1, 0.2, 0.8))[0], segments=8)
    if is_toned:
        sakuga.cel_add()
    sakuga.crowd_add(character=ball.name, count=2, mode="AIR")
    bpy.context.object.sakuga.crowd.colour_variety = 0.5
    sakuga.crowd_agent_promote(agent=0)
    (agent,) = (each for each in round_trip(tmp_path) if "Agent" in each.name)
    read = PrincipledBSDFWrapper(agent.active_material)
    assert read.base_color[:] == pytest.approx((0.1, 0.2, 0.8), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("across", "mode"), [(0.4, "MASK"), (1, "BLEND")])
def test_an_mmd_material_is_blended_only_if_its_part_of_the_image_needs_it(tmp_path, across, mode):
    card = pictures.card(toons.mmd(texture=texture(tmp_path).filepath))
    for corner in card.data.uv_layers[0].uv:
        corner.vector.x = 0.05 + corner.vector.x * across
    sakuga.cel_add()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "card"), export_format="GLTF_SEPARATE")
    (material,) = json.loads((tmp_path / "card.gltf").read_text())["materials"]
    assert material["alphaMode"] == mode


@pytest.mark.slow
def test_a_file_of_format_1_exports_its_colours_and_no_clip_of_its_sway_layer(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(format_1.PATH))
    hero = bpy.data.objects["Hero"]
    scenes.select(hero, *hero.children)
    path = tmp_path / "hero.gltf"
    bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLTF_SEPARATE", use_selection=True)
    written = json.loads(path.read_text())
    clips = [each["name"] for each in written["animations"]]
    assert hero.animation_data.action.name in clips
    assert hero.sakuga.sway.layer.animation_data.action.name not in clips
    cels = [each for each in written["materials"] if each["name"].endswith("Cel")]
    assert len(cels) > 5
    for each in cels:
        original = PrincipledBSDFWrapper(bpy.data.materials[each["name"]].sakuga.original)
        colour = each["pbrMetallicRoughness"].get("baseColorFactor", [1] * 4)[:3]
        assert colour == pytest.approx(original.base_color[:], abs=1e-4)


def smiling_ball():
    """On a rig, with a shape key that moves one vertex."""
    scenes.camera(size=(96, 96))
    pictures.light()
    ball = pictures.ball(pictures.material()[0])
    ball.shape_key_add()
    ball.shape_key_add(name="Smile").data[0].co.z += 0.25
    ball.data.shape_keys.key_blocks["Smile"].value = 0
    toons.on_a_rig(ball)
    return ball


@pytest.mark.parametrize("kind", ["gltf", "fbx"])
def test_a_toned_mesh_keeps_its_shape_keys(tmp_path, kind):
    smiling_ball()
    sakuga.cel_add()
    (ball,) = (each for each in round_trip(tmp_path, kind) if each.data.materials)
    basis, smile = ball.data.shape_keys.key_blocks
    moves = [(one.co - other.co).length for one, other in zip(basis.data, smile.data, strict=True)]
    assert (smile.name, max(moves)) == ("Smile", pytest.approx(0.25))


@pytest.mark.parametrize("has_bias", [False, True])
def test_a_mesh_with_shape_keys_has_the_tones_of_one_without(has_bias):
    ball = smiling_ball()
    ball.vertex_groups.new(name="Face").add(range(200), 1, "REPLACE")
    sakuga.cel_add(tones=3)
    if has_bias:
        ball.sakuga.cel.bias_group = "Face"
    picture = pictures.render()
    ball.shape_key_clear()
    sakuga.cel_add(bias_group="Face" * has_bias)
    assert ball.modifiers["Tones"].show_render
    assert len(pictures.colours(picture)) == 3
    assert pictures.differing(picture, pictures.render()) < 0.001


@pytest.mark.parametrize("kind", ["gltf", "fbx"])
def test_a_baked_prop_gives_a_clip_to_no_other_object(tmp_path, kind):
    bpy.context.scene.frame_end = 6
    scenes.key(
        scenes.rig([("bone", (0, 0, 0), (0, 0, 1), None)]).pose.bones[0], "scale", {1: [1] * 3}
    )
    props = [pictures.ball(segments=8, location=(x, 0, 9), name=f"Ball{x}") for x in (3, 6)]
    scenes.select(*props)
    sakuga.rigid_setup()
    sakuga.physics_bake()
    bpy.context.scene.frame_set(6)
    fallen = props[0].location.z
    before = set(bpy.data.actions)
    balls = [each for each in round_trip(tmp_path, kind) if each.name.startswith("Ball")]
    assert len(set(bpy.data.actions) - before) == 3
    for ball, x in zip(balls, (3, 6), strict=True):
        for track in ball.animation_data.nla_tracks:  # The glTF importer stashes its clips.
            track.mute = False
        bpy.context.scene.frame_set(10)
        assert fallen < 8.9
        assert ball.matrix_world.translation[:] == pytest.approx((x, 0, fallen), abs=1e-3)
