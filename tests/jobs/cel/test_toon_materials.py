"""MToon, MMD and glTF materials in tones, inks, fills, crowds and web pages."""

import json

import addons
import bpy
import exports
import extras
import inks
import numpy as np
import pictures
import pytest
import scenes
import toons
from pictures import node

sakuga = bpy.ops.sakuga
SIDE = 48
TEXELS = np.array([[(1, 0, 0, 1), (0, 1, 0, 0.6)], [(0, 0, 1, 0.2), (1, 1, 1, 1)]])
"""Top row first, as glTF counts them."""
WRAPS = {
    "REPEAT": lambda x: x % 1,
    "CLAMP_TO_EDGE": lambda x: x.clip(0, 0.99),
    "MIRRORED_REPEAT": lambda x: np.where(x % 2 < 1, x % 1, 1 - x % 1),
}
OFFSET, SCALE = (-1, -0.5), (3, 2)


def texture_on_a_card(across="REPEAT", up="REPEAT", offset=(0, 0), scale=(1, 1)):
    """RGBA (rows, columns, 4), by the glTF specification."""
    v, u = (np.indices((SIDE, SIDE)) + 0.5) / SIDE
    u, v = WRAPS[across](u * scale[0] + offset[0]), WRAPS[up](v * scale[1] + offset[1])
    return TEXELS[(2 * v).astype(int), (2 * u).astype(int)]


def facing_the_light(material):
    """A card that fills the picture and is all in the lit tone. Its rig is selected."""
    card = pictures.card(material, name="Card")
    pictures.light((0, -1, 0))
    scenes.camera(size=(SIDE, SIDE), type="ORTHO", ortho_scale=2)
    toons.on_a_rig(card)
    return card


def premultiplied(rgba):
    return np.dstack([rgba[..., :3] * rgba[..., 3:], rgba[..., 3]])


def cells(picture):
    """Means over squares inside the areas of one colour, which evens out a render's noise."""
    return picture.reshape(SIDE // 4, 4, SIDE // 4, 4, 4)[:, 1:3, :, 1:3].mean((1, 3))


def drawn_as_svg(folder):
    sakuga.export_svg(filepath=str(folder / "card.svg"), fills=True, width=0.01)
    return pictures.drawn(inks.svg_shapes(folder / "card.svg"), (SIDE, SIDE))


def drawn_from_web_data(folder):
    """The card by the rules of docs/web.md."""
    document = exports.data()
    vertices, (material,) = document["vertices"], document["materials"]
    texture = document["textures"][material["texture"]]
    (folder / "web.png").write_bytes(texture["file"].tobytes())
    image = bpy.data.images.load(str(folder / "web.png"))
    texels = np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[::-1]
    texels[..., :3] = np.where(texels < 0.04045, texels / 12.92, ((texels + 0.055) / 1.055) ** 2.4)[
        ..., :3
    ]
    down, right = (np.indices((SIDE, SIDE)) + 0.5) / SIDE * 2 - 1
    corners = np.c_[vertices["position"][:, ::2], np.ones(4)]
    uv = (
        np.dstack([right, -down, np.ones_like(down)])
        @ np.linalg.lstsq(corners, vertices["uv"], None)[0]
    )
    modes = dict(zip(("repeat", "clamp-to-edge", "mirror-repeat"), WRAPS.values(), strict=True))
    u, v = modes[texture["wrap"]](uv[..., 0]), modes[texture["wrapV"]](uv[..., 1])
    found = texels[(v * len(texels)).astype(int), (u * texels.shape[1]).astype(int)]
    return premultiplied(found * vertices["colour"][0])


def assert_shown_everywhere(expected, folder):
    """In fills, web data and ink without tones; and then in a render too, with them."""
    wanted = cells(premultiplied(expected))
    inks.use_plain_look()
    bpy.context.scene.sakuga.lines.from_material = True
    for has_tones in (False, True):
        scenes.select(bpy.data.objects["Rig"])
        if has_tones:
            sakuga.cel_add()
            assert cells(pictures.render(samples=64)) == pytest.approx(wanted, abs=0.06)
        assert cells(drawn_as_svg(folder)) == pytest.approx(wanted, abs=0.05)
        assert cells(drawn_from_web_data(folder)) == pytest.approx(wanted, abs=0.01)
        sakuga.lines_hull()
        shown = np.unique(expected[..., :3].reshape(-1, 3), axis=0)
        darkened = 0.15 * shown**2 / shown.max(1, keepdims=True)
        for ink in bpy.data.objects["Card Hull"].data.materials:
            assert np.abs(darkened - ink.diffuse_color[:3]).max(1).min() < 0.012
        sakuga.lines_clear()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "across", "up", "with_addon"),
    [
        ("OPAQUE", "REPEAT", "CLAMP_TO_EDGE", True),
        ("MASK", "MIRRORED_REPEAT", "REPEAT", False),
        ("BLEND", "CLAMP_TO_EDGE", "MIRRORED_REPEAT", True),
    ],
)
def test_mtoon_shows_its_lit_colour_texture_and_alpha(
    tmp_path, capfd, mode, across, up, with_addon
):
    factor = (0.9, 0.6, 0.3, 0.5)
    material, settings = toons.mtoon(colour=factor)
    texture = settings.pbr_metallic_roughness.base_color_texture
    texture.index.source = toons.image(TEXELS[::-1].repeat(8, 0).repeat(8, 1))
    scenes.change(texture.index.sampler, wrap_s=across, wrap_t=up, mag_filter="NEAREST")
    scenes.change(texture.extensions.khr_texture_transform, offset=OFFSET, scale=SCALE)
    scenes.change(settings, alpha_mode=mode, alpha_cutoff=0.25)
    colours = facing_the_light(material).data.color_attributes.new("Color", "FLOAT_COLOR", "POINT")
    colours.data.foreach_set("color", (0.1,) * 16)  # Which MToon ignores.
    toons.reopen(tmp_path, with_addon)

    expected = texture_on_a_card(across, up, OFFSET, SCALE) * factor
    alpha = expected[..., 3]
    expected[..., 3] = {"OPAQUE": 1, "MASK": alpha >= 0.25, "BLEND": alpha}[mode]
    assert_shown_everywhere(expected, tmp_path)
    assert not any(word in capfd.readouterr().out for word in ("not be read", "without"))


@pytest.mark.slow
def test_an_unlit_vrm_material_shows_its_emission(tmp_path):
    material, settings = toons.unlit((1, 0.5, 1))
    image = toons.image(TEXELS[::-1].repeat(8, 0).repeat(8, 1))
    for texture in (settings.pbr_metallic_roughness.base_color_texture, settings.emissive_texture):
        texture.index.source, texture.index.sampler.mag_filter = image, "NEAREST"
    settings.alpha_mode = "BLEND"
    facing_the_light(material)
    assert_shown_everywhere(texture_on_a_card() * (1, 0.5, 1, 1), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("with_addon", [True, False])
def test_mmd_shows_ambient_plus_most_of_diffuse_times_its_texture(tmp_path, with_addon):
    toons.image(TEXELS[::-1].repeat(32, 0).repeat(32, 1)).save(filepath=str(tmp_path / "skin.png"))
    colours = {"ambient_color": (0.7, 0.1, 0.2), "diffuse_color": (0.9, 0.5, 0.0)}
    material = toons.mmd(texture=tmp_path / "skin.png", alpha=0.5, **colours)
    material.mmd_material.toon_texture = str(tmp_path / "absent.bmp")
    facing_the_light(material)
    toons.reopen(tmp_path, with_addon)
    assert_shown_everywhere(texture_on_a_card() * (1, 0.4, 0.2, 0.5), tmp_path)


def _imported_with_wraps(folder, across, up):
    """A material as Blender's glTF importer makes it for those wrap modes."""
    material, principled = pictures.material()
    image = toons.image(TEXELS[::-1].repeat(8, 0).repeat(8, 1))
    colour = node(material.node_tree, "ShaderNodeTexImage", image=image)
    material.node_tree.links.new(colour, principled.inputs["Base Color"])
    card, path = pictures.card(material), folder / "card.gltf"
    bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLTF_SEPARATE")
    bpy.data.objects.remove(card)
    document, codes = (
        json.loads(path.read_text()),
        dict(zip(WRAPS, (10497, 33071, 33648), strict=True)),
    )
    document["samplers"] = [{"wrapS": codes[across], "wrapT": codes[up], "magFilter": 9728}]
    document["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"] = {
        "KHR_texture_transform": {"offset": OFFSET, "scale": SCALE}
    }
    path.write_text(json.dumps(document))
    bpy.ops.import_scene.gltf(filepath=str(path))
    imported = bpy.context.object.active_material
    bpy.data.objects.remove(bpy.context.object)
    return imported


@pytest.mark.slow
@pytest.mark.parametrize(
    "wraps", [("REPEAT", "MIRRORED_REPEAT"), ("CLAMP_TO_EDGE", "REPEAT"), ("MIRRORED_REPEAT",) * 2]
)
def test_a_gltf_texture_keeps_its_wrap_modes(tmp_path, wraps):
    facing_the_light(_imported_with_wraps(tmp_path, *wraps))
    expected = texture_on_a_card(*wraps, OFFSET, SCALE)
    expected[..., 3] = 1
    assert_shown_everywhere(expected, tmp_path)


def test_an_output_inside_any_group_is_found_and_replaced():
    material = pictures.material()[0]
    material.node_tree.nodes.clear()
    inner = bpy.data.node_groups.new("Whole", "ShaderNodeTree")
    paint = node(inner, "ShaderNodeBsdfDiffuse", pictures.stripes(inner, (0, 1, 0, 1)))
    node(inner, "ShaderNodeOutputMaterial", paint)
    node(material.node_tree, "ShaderNodeGroup", node_tree=inner)
    facing_the_light(material)
    sakuga.cel_add()
    assert pictures.render()[20, 20] == pytest.approx((0, 1, 0, 1), abs=1e-3)
    sakuga.cel_clear()
    assert bpy.data.node_groups.keys() == ["Whole"]
    assert inner.get_output_node("ALL")


@pytest.mark.slow
def test_tones_follow_the_colour_of_a_vrm_expression():
    material, _ = toons.mtoon(colour=(1, 0.2, 0.2, 1))
    facing_the_light(material)
    sakuga.cel_add()
    bind = material.node_tree.nodes["Mtoon1Material.Mtoon1Output"].inputs["Expression Color Bind"]
    bind.default_value = (-0.5, 0.6, 0)
    assert pictures.render()[20, 20] == pytest.approx((0.5, 0.8, 0.2, 1), abs=1e-3)


def _contents():
    """All that tones could leave changed on a character of the VRM add-on."""
    made_by_others = ("Render Result", "MToon")
    blocks = (bpy.data.materials, bpy.data.node_groups, bpy.data.images)
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    settings = (each.vrm_addon_extension.mtoon1 for each in bpy.data.materials)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    return (
        [
            [(each.name, each.users) for each in kind if each.name not in made_by_others]
            for kind in blocks
        ],
        [[slot.name for slot in obj.material_slots] for obj in meshes],
        [
            [(each.name, getattr(each, "node_group", obj).name) for each in obj.modifiers]
            for obj in meshes
        ],
        [
            (each.enabled, each.extensions.vrmc_materials_mtoon.outline_width_mode)
            for each in settings
        ],
        [len(each.object.data.vertices) for each in instances if each.is_instance],
    )


@pytest.mark.slow
def test_godettes_tones_survive_the_addons_saving_and_clear_gives_all_back(tmp_path, capfd):
    rig = addons.vrm_model("godette.vrm").name
    scenes.camera((0, -2.6, 0.75), (0, 0, 0.75), size=(96, 96))
    toons.reopen(tmp_path)
    before, untoned = _contents(), pictures.render()
    assert len(before[-1]) == 2
    sakuga.cel_add(tones=3)
    toned = pictures.render()
    assert pictures.differing(toned, untoned) > 0.1
    bpy.ops.vrm.refresh_mtoon1_outline()
    for with_addon in (True, False):
        toons.reopen(tmp_path, with_addon)
        assert pictures.differing(pictures.render(), toned) == 0
    scenes.select(bpy.data.objects[rig])
    sakuga.cel_bake()
    assert pictures.differing(pictures.render(), toned) < 0.003
    sakuga.cel_clear()
    addons.enable("vrm")
    bpy.ops.vrm.refresh_mtoon1_outline()
    assert _contents() == before
    assert pictures.differing(pictures.render(), untoned) == 0
    assert "edited" not in capfd.readouterr().out


@pytest.mark.slow
def test_appearance_mikus_missing_toon_and_sphere_images_turn_nothing_magenta(capfd):
    rig = addons.mmd_model(addons.APPEARANCE_MIKU)
    bodies = [obj for obj in bpy.data.objects if obj.mmd_type == "RIGID_BODY"]
    scenes.change(rig.parent.mmd_root, show_rigid_bodies=True)
    scenes.select(rig, *bodies)
    scenes.camera((0, -2.6, 0.9), (0, 0, 0.9), size=(96, 96))
    sakuga.cel_add()
    assert "2 tones on 1 mesh object" in capfd.readouterr().out
    picture = pictures.render()
    red, green, blue = picture[picture[..., 3] > 0.5, :3].T
    assert (np.minimum(red, blue) > 4 * green + 0.3).mean() < 0.002
    assert (green > red + 0.2).mean() > 0.2  # Her hair.


@pytest.mark.slow
def test_tones_stay_when_mmd_tools_switches_the_toon_and_sphere_textures():
    rig = addons.mmd_model(addons.APPEARANCE_MIKU)
    scenes.camera((0, -3, 0.8), (0, 0, 0.8), size=(SIDE, SIDE))
    sakuga.cel_add()
    before = pictures.render()
    scenes.change(rig.parent.mmd_root, use_toon_texture=False, use_sphere_texture=False)
    assert (before[..., 1] > 0.2).sum() > 50
    assert pictures.differing(before, pictures.render()) == 0


def test_a_missing_mmd_texture_is_left_out_and_named(tmp_path, capfd):
    toons.image(TEXELS).save(filepath=str(tmp_path / "Skin.png"))
    material = toons.mmd(texture=tmp_path / "Skin.png", diffuse_color=(1, 0.5, 0))
    material.node_tree.nodes["mmd_base_tex"].image.filepath = str(tmp_path / "gone.png")
    facing_the_light(material)
    sakuga.cel_add()
    assert pictures.render()[20, 20] == pytest.approx((1, 0.7, 0.4, 1), abs=1e-3)
    assert drawn_as_svg(tmp_path)[20, 20] == pytest.approx((1, 0.7, 0.4, 1), abs=0.01)
    assert np.allclose(exports.data()["vertices"]["colour"], (1, 0.7, 0.4, 1))
    told = capfd.readouterr().out
    assert told.count("the image file of 'Skin.png") == 2
    assert "missing images ('Skin.png" in told


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["shader", "node"])
def test_a_material_that_cannot_be_read_is_named(tmp_path, capfd, kind):
    material, principled = pictures.material('Odd "one"')
    tree = material.node_tree
    if kind == "shader":
        pictures.surface(material, node(tree, "ShaderNodeHoldout"))
    else:
        tree.links.new(node(tree, "ShaderNodeBlackbody"), principled.inputs["Base Color"])
    facing_the_light(material)

    def is_named(operator, **arguments):
        operator(**arguments)
        return """'Odd "one"'""" in capfd.readouterr().out

    assert is_named(sakuga.cel_add) == is_named(sakuga.cel_bake) == (kind == "shader")
    assert is_named(sakuga.export_svg, filepath=str(tmp_path / "odd.svg"), fills=True)
    assert is_named(exports.data)
    assert not is_named(sakuga.lines_live, colour=(0, 0, 0))
    inks.lines("Rig").sakuga.lines.from_material = True
    assert all(map(is_named, (sakuga.lines_live, sakuga.lines_generate, sakuga.lines_hull)))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mtoon", "unlit", "mmd"])
@pytest.mark.parametrize("variety", [0, 1])
def test_a_crowd_varies_a_toon_colour_and_leaves_the_original_alone(tmp_path, kind, variety):
    if kind == "mtoon":
        material, settings = toons.mtoon(colour=(0.1, 0.1, 0.7, 1), outline=0.01)
        settings.extensions.vrmc_materials_mtoon.shade_color_factor = 0.1, 0.1, 0.7
    elif kind == "unlit":
        material = toons.unlit((0.1, 0.1, 0.7))[0]
    else:
        material = toons.mmd(ambient_color=(0.1,) * 3, diffuse_color=(0, 0, 1))
    ball = pictures.ball(material, segments=8, name="Ball", scale=(0.4,) * 3)
    if kind == "mtoon":
        toons.add_mtoon_outlines()
    extras.add(character="Ball", count=12, size=(6, 6, 0))[1].colour_variety = variety
    sakuga.crowd_bake(frame_end=2)
    ball.hide_render = True
    pictures.light((0, 0, 1))
    scenes.camera((0, 0, 30), size=(64, 64), type="ORTHO", ortho_scale=9)
    toons.reopen(tmp_path)
    if kind == "mtoon":
        bpy.ops.vrm.refresh_mtoon1_outline()
        extension = bpy.data.materials["Toon"].vrm_addon_extension.mtoon1.extensions
        assert extension.vrmc_materials_mtoon.outline_width_mode == "worldCoordinates"
    outlined = [
        obj for obj in bpy.data.objects if any("Outline" in name for name in obj.modifiers.keys())
    ]
    assert [obj.name for obj in outlined] == ["Ball"] * (kind == "mtoon")
    picture = pictures.render()
    colours = picture[picture[..., :3].max(-1) > 0.05, :3]
    shares = colours / colours.sum(1, keepdims=True)
    assert len(colours) > 100
    if variety:
        assert shares[:, :2].std(0).min() > 0.05
    else:
        assert np.median(shares, 0) == pytest.approx((1 / 9, 1 / 9, 7 / 9), abs=0.03)
