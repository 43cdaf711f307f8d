"""The shade colours, toon ramps and sphere maps of MToon and MMD materials."""

import bpy
import inks
import numpy as np
import pictures
import pytest
import rigs
import scenes
import toons
import vrm_files

sakuga = bpy.ops.sakuga
SIDE = 48
LIT, SHADED = (24, 40), (24, 8)


def half_lit_ball(material):
    scenes.camera(size=(SIDE, SIDE), type="ORTHO", ortho_scale=2)
    pictures.light((1, 0, 0))
    ball = pictures.ball(material)
    sakuga.cel_add()
    return ball


def assert_everywhere(expected, folder):
    """In a render, an SVG and a cut copy. `expected` has colours by pixel."""
    path = folder / "ball.svg"
    sakuga.export_svg(filepath=str(path), fills=True, width=0.01)
    shown = [pictures.render(), pictures.drawn(inks.svg_shapes(path), (SIDE, SIDE))]
    sakuga.cel_bake()
    for picture in (*shown, pictures.render()):
        for pixel, colour in expected.items():
            assert picture[pixel][:3] == pytest.approx(colour, abs=0.012)


def saved(folder, name, rows):
    """An image of rows of colours, from the bottom."""
    pixels = np.array([[(*colour, 1)] * 16 for colour in rows]).repeat(8, 0)
    toons.image(pixels).save(filepath=str(folder / name))
    return str(folder / name)


@pytest.mark.slow
@pytest.mark.parametrize("has_texture", [False, True])
def test_the_shade_is_mtoons_shade_colour_times_its_texture(tmp_path, has_texture):
    material, settings = toons.mtoon(colour=(0.8, 0.6, 0.4, 1))
    mtoon = settings.extensions.vrmc_materials_mtoon
    mtoon.shade_color_factor = 0.2, 0.5, 0.3
    if has_texture:
        mtoon.shade_multiply_texture.index.source = toons.image(np.full((2, 2, 4), (1, 0, 1, 1)))
    half_lit_ball(material)
    assert_everywhere({LIT: (0.8, 0.6, 0.4), SHADED: (0.2, 0.5 * (not has_texture), 0.3)}, tmp_path)


@pytest.mark.slow
def test_the_shade_is_the_foot_of_the_mmd_ramp_until_the_authors_shades_are_off(tmp_path):
    material = toons.mmd()
    ramp = saved(tmp_path, "ramp.png", [(1, 0, 1), (1, 1, 1)])
    scenes.change(material.mmd_material, is_shared_toon_texture=False, toon_texture=ramp)
    ball = half_lit_ball(material)
    assert_everywhere({LIT: (1, 1, 1), SHADED: (1, 0, 1)}, tmp_path)
    sakuga.cel_add()
    pictures.set_tones(ball, Author=0, Shade_1=(0.1, 0.2, 0.3, 1))
    assert pictures.render()[SHADED][:3] == pytest.approx((0.1, 0.2, 0.3), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "top", "bottom"),
    [("1", (0.4, 0, 0), (0, 0, 0.4)), ("2", (1.4, 0.4, 0.4), (0.4, 0.4, 1.4))],
)
def test_a_sphere_map_multiplies_or_adds_by_the_normal(tmp_path, mode, top, bottom):
    material = toons.mmd(diffuse_color=(0, 0, 0))
    card = pictures.card(material)
    bpy.ops.mmd_tools.material_open_sphere_texture(
        filepath=saved(tmp_path, "sphere.png", [(0, 0, 1), (1, 0, 0)])
    )
    bpy.data.objects.remove(card)
    material.mmd_material.sphere_texture_type = mode
    pictures.set_tones(half_lit_ball(material), Lit=(0.5, 0.5, 0.5, 1))
    assert_everywhere({(12, 36): np.divide(top, 2), (36, 36): np.divide(bottom, 2)}, tmp_path)


@pytest.mark.slow
def test_an_imported_vrm_has_the_shade_colour_that_the_addon_shows():
    sakuga.character_import(filepath=scenes.asset("godette.vrm"))
    body = bpy.data.materials["Body"]
    bpy.data.batch_remove(list(bpy.data.objects))
    half_lit_ball(body)
    pictures.set_tones(bpy.context.object, Threshold_1=0)
    lit = pictures.render()[24, 24, :3]
    pictures.set_tones(bpy.context.object, Threshold_1=1)
    assert pictures.render()[24, 24, :3] / lit == pytest.approx((0.22, 0.59, 1), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("version", [0, 1])
def test_an_imported_vrm_has_its_own_shade_texture(tmp_path, version):
    vrm_files.skinned(rigs.body())
    for name, colour in (("Paint", (1, 1, 0.5, 1)), ("Spare", (0.5, 0, 0.5, 1))):
        material, principled = pictures.material(name)
        image = toons.image(np.full((2, 2, 4), colour), name)
        texture = pictures.node(material.node_tree, "ShaderNodeTexImage", image=image)
        material.node_tree.links.new(texture, principled.inputs["Base Color"])
        pictures.card(material)
    file = vrm_files.File(tmp_path / "a.vrm")
    paint, spare = file.json["materials"]
    shade = spare["pbrMetallicRoughness"].pop("baseColorTexture")
    if version == 0:
        mtoon = {"shader": "VRM/MToon", "textureProperties": {"_ShadeTexture": shade["index"]}}
        path = file.as_version_0(materialProperties=[mtoon])
    else:
        mtoon = {"shadeColorFactor": [1, 1, 1], "shadeMultiplyTexture": shade}
        paint["extensions"] = {"VRMC_materials_mtoon": mtoon}
        path = file.as_version_1()
    sakuga.character_import(filepath=path)
    bpy.data.batch_remove(list(bpy.data.objects))
    toons.reopen(tmp_path)
    half_lit_ball(bpy.data.materials["Paint"])
    assert_everywhere({LIT: (1, 1, 0.214), SHADED: (0.214, 0, 0.214)}, tmp_path)
