"""Faces, the authors' shades, the rim and the ink on the page, against Cycles."""

import addons
import bpy
import browsers
import exports
import measure
import numpy as np
import pictures
import pytest
import scenes
import snapshots
import toons
from mathutils import Vector

sakuga = bpy.ops.sakuga


def without_shadows():
    """Add tones that have no cast shadows, as on a page, and return a mesh that has them."""
    sakuga.cel_add()
    toned = next(obj for obj in bpy.data.objects if obj.sakuga.cel.shader)
    pictures.set_tones(toned, Cast_Shadows=False)
    return toned


def agreement(shown, rendered, without):
    """Of the pixels that a setting changes in Cycles, the share that the page has nearer to it."""
    inside = (shown[..., 3] == 1) & (rendered[..., 3] == 1)
    changed = inside & (np.abs(rendered - without).max(-1) > 0.08)
    assert changed.sum() > 30
    right, wrong = (measure.norm((shown - each)[changed]) for each in (rendered, without))
    return (right < wrong).mean()


@pytest.mark.slow
def test_a_turned_head_without_tones_has_the_face_ring_and_rim_of_new_ones(visit):
    rig = addons.mmd_model(addons.MIKU)
    head = rig.pose.bones["頭"]
    turns = {1: (1, 0, 0, 0), 3: (1, 0.05, 0.12, 0.1)}
    scenes.key(head, "rotation_quaternion", turns)
    rig.animation_data.action.name = "Turn"
    measure.at(2)
    with visit((240, 240), outline=0) as page:
        browsers.show(page, "Turn", 3)
        measure.at(3)
        browsers.look_at(page, rig.matrix_world @ head.center, 6)
        shown = browsers.picture(page)
        browsers.match_camera(page)
    bpy.context.view_layer.update()
    scenes.select(rig)
    toned = without_shadows()
    rendered = pictures.render(samples=4)
    inside = (shown[..., 3] == 1) & (rendered[..., 3] == 1)
    assert pictures.differing(shown[inside], rendered[inside], by=0.1) < 0.1
    # The rim is three pixels wide, and Blender draws it on polygons.
    for setting, least in (("Clean_Face", 0.9), ("Ring", 0.9), ("Rim", 0.8)):
        pictures.set_tones(toned, **{setting: False})
        rendered, having = pictures.render(samples=4), rendered
        assert agreement(shown, having, rendered) > least


@pytest.mark.slow
def test_finding_the_face_leaves_no_trace_and_the_tones_helpers_are_not_exported(mannequin, capfd):
    before = snapshots.take()
    untoned = exports.data(clips=exports.named("Kick"))
    assert not snapshots.since(before)
    sakuga.cel_add()
    document = exports.data(clips=exports.named("Kick"))
    assert "without" not in capfd.readouterr().out
    assert exports.names(document["meshes"]) == exports.names(untoned["meshes"])
    assert document["joints"] == untoned["joints"]
    assert (document["vertices"]["region"] == untoned["vertices"]["region"]).all()
    assert untoned["vertices"]["region"].any()


def mtoon(lit, shade):
    """With stripes of those colours in the light and in the shade, where any are given."""
    material, settings = toons.mtoon(colour=(0.9, 0.7, 0.8, 1))
    extension = settings.extensions.vrmc_materials_mtoon
    extension.shade_color_factor = 0.3, 0.6, 0.9
    slots = settings.pbr_metallic_roughness.base_color_texture, extension.shade_multiply_texture
    for slot, colours in zip(slots, (lit, shade), strict=True):
        if colours:
            slot.index.source = toons.image(np.repeat(colours, 32, 0)[:, None])
    return material


def sphere_mapped(folder, mode):
    """An MMD material whose sphere map is redder to the right, and greener to the top."""
    rows, columns = np.indices((16, 16)) / 20
    path = str(folder / "sphere.png")
    toons.image(np.dstack([columns, rows, 0 * rows, 0 * rows + 1])).save(filepath=path)
    material = toons.mmd(ambient_color=(0.1,) * 3, diffuse_color=(0.6,) * 3)
    card = scenes.select(pictures.card(material))
    bpy.ops.mmd_tools.material_open_sphere_texture(filepath=path)
    bpy.data.objects.remove(card)
    material.mmd_material.sphere_texture_type = mode
    return material


@pytest.mark.slow
def test_the_authors_shades_and_sphere_maps_are_those_of_the_render(visit, tmp_path):
    red, green, white = (1, 0.3, 0.3, 1), (0.3, 1, 0.3, 1), (1, 1, 1, 1)
    paints = [mtoon((), ()), mtoon((red, white), (white, green)), mtoon((), (green, red))]
    paints += [sphere_mapped(tmp_path, mode) for mode in "12"]
    balls = [pictures.ball(each, 16, location=(2.2 * n, 0, 0)) for n, each in enumerate(paints)]
    toons.on_a_rig(*balls)
    scenes.camera()
    pictures.light((1, -0.2, 0))
    untoned = exports.data()["materials"]
    assert [bool(each["sphere"]) for each in untoned] == [False] * 3 + [True] * 2
    without_shadows()
    assert exports.data()["materials"][1]["shade"] == untoned[1]["shade"]
    with visit((300, 160), outline=0) as page:
        browsers.look_at(page, (4.4, 0, 0), 1)
        shown = browsers.picture(page)
        browsers.match_camera(page)
    rendered = pictures.render().clip(0, 1)
    for own, wanted in zip(np.split(shown, 5, 1), np.split(rendered, 5, 1), strict=True):
        inside = (own[..., 3] == 1) & (wanted[..., 3] == 1)
        assert pictures.differing(own[inside], wanted[inside], by=0.03) < 0.1


@pytest.mark.slow
def test_ink_has_the_lines_colour_and_is_heavier_on_the_shadow_side(visit):
    ball = pictures.ball(pictures.material(colour=(0.9, 0.5, 0.1))[0])
    rig = toons.on_a_rig(ball)
    scenes.camera()
    pictures.light((1, 0, 0))
    without_shadows()
    sakuga.lines_live(width=8)
    darkest = pictures.render()[100]
    darkest = min(darkest[darkest[:, 3] == 1], key=sum)
    scenes.select(rig)
    lines = next(obj.sakuga.lines for obj in bpy.data.objects if obj.sakuga.lines.sources)
    lines.pressure, rig.sakuga.web.outline = 1, 12
    with visit((540, 540)) as page:
        browsers.look_at(page, (0, 0, 0), 1)
        row = browsers.picture(page)[270]
    is_ink = (row[:, 3] > 0.5) & (np.abs(row - darkest)[:, :3].max(1) < 0.01)
    # Half of 12 pixels, times 1.35 for the outer contour, and 30% more or less by the light.
    assert (is_ink[:270].sum(), is_ink[270:].sum()) == pytest.approx((10.5, 5.7), abs=1.2)


@pytest.mark.slow
def test_closed_lips_have_a_line_where_blenders_lines_do(visit):
    rig = addons.mmd_model(addons.MIKU)
    place = rig.matrix_world @ rig.pose.bones["頭"].head + Vector((0, -0.1, 0))
    with visit(
        (160, 160), sway=False, texture_size=16, outline=6, outline_colour=(0, 0, 1)
    ) as page:
        browsers.look_at(page, place, 12)
        shown = browsers.picture(page)
        browsers.match_camera(page)
    scenes.select(rig)
    sakuga.lines_live(width=1, colour=(0, 0, 1))
    without_shadows()
    rendered = pictures.render()
    mouths = (each[50:70, 65:95] for each in (shown, rendered))
    own, wanted = (each[..., 2] > each[..., 0] for each in mouths)
    assert wanted.sum() > 5
    assert np.argwhere(own).mean(0) == pytest.approx(np.argwhere(wanted).mean(0), abs=1.5)


def test_a_given_width_is_even_and_a_given_or_stored_colour_is_the_ink():
    rig, _ = exports.worm()

    def ink(**arguments):
        own = exports.data(**arguments)["meshes"][0]["ink"]
        return own["pressure"], own["colour"] if own["brightness"] is None else "surface"

    assert ink(outline=3) == (0, "surface")
    assert ink(outline_colour=(1, 0, 0)) == (1, [1, 0, 0])
    # As the file browser and a repeat pass them.
    passed = {"outline": 3, "outline_colour": (1, 0, 0), "even_width": False, "one_colour": False}
    assert ink(**passed) == ink() == (1, "surface")
    bpy.context.scene.sakuga.lines.colour = 0, 0, 1
    assert ink() == (1, [0, 0, 1])
    rig.sakuga.web.outline_colour = 0, 1, 0
    assert ink() == (1, [0, 1, 0])
    rig.sakuga.web.one_colour = False
    assert ink() == (1, [0, 0, 1])
