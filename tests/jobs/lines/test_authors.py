"""Lines follow the outline that an MMD or VRM model's author set."""

import addons
import bpy
import browsers
import exports
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes
import toons

pytestmark = pytest.mark.slow

sakuga = bpy.ops.sakuga
WIDTH, SIZE = 6, (320, 120)
PLACES = (-4.5, -1.5, 1.5, 4.5)
METHODS = ("live", "generate", "hull", "svg")


def balls(*materials):
    """A row of balls on one rig, 50 pixels across."""
    parts = [
        pictures.ball(material, location=(x, 0, 0))
        for material, x in zip(materials, PLACES, strict=False)
    ]
    scenes.camera((0, -20, 0), size=SIZE, type="ORTHO", ortho_scale=12.8)
    toons.on_a_rig(*parts)
    return parts


def widths(method, folder):
    """(balls, 2): the pixels of ink at the top and at the bottom of each, over `WIDTH`."""
    if method == "svg":
        sakuga.export_svg(filepath=str(folder / "balls.svg"), width=WIDTH)
        ink = pictures.drawn(inks.svg_shapes(folder / "balls.svg"), SIZE, samples=8)[..., 3]
    else:
        inks.draw(method, width=WIDTH)
        shown = [obj for obj in bpy.data.objects if obj.name.startswith("Sphere")]
        hidden = [obj for obj in shown if obj.sakuga.lines.method == "NONE"]
        for obj in hidden:
            obj.is_holdout = True
        ink = pictures.render(samples=16)[..., 3]
    columns = [ink[:, round(SIZE[0] / 2 + 25 * x)] for x in PLACES]
    return np.array([(each[:60].sum(), each[60:].sum()) for each in columns]) / WIDTH


def said(name, width):
    material = pictures.material(name)[0]
    material["sakuga_outline_width"] = width
    return material


def weigh(obj, top, bottom):
    group = obj.vertex_groups.new(name="mmd_edge_scale")
    for vertex in obj.data.vertices:
        group.add([vertex.index], top if vertex.co.z > 0 else bottom, "REPLACE")


def left_out():
    return {each.material.name for obj in bpy.data.objects for each in obj.sakuga.lines.left_out}


def both(*values):
    return pytest.approx(np.array([np.broadcast_to(each, 2) for each in values]), abs=0.07)


@pytest.mark.parametrize("method", METHODS)
def test_mmd_edge_flags_sizes_and_weights_count_without_the_addon(tmp_path, method):
    parts = balls(
        toons.mmd("Off", enabled_toon_edge=False),
        toons.mmd("Thin", edge_weight=0.3),
        toons.mmd("Eye", edge_weight=0.6),
        toons.mmd("Weighted", edge_weight=0.6),
    )
    weigh(parts[3], 0.5, 0)
    toons.reopen(tmp_path, with_addons=False)
    sakuga.cel_add()
    assert widths(method, tmp_path) == both(0, 0.5, 1, (0.5, 0))


@pytest.mark.parametrize("method", METHODS)
def test_mtoon_outline_modes_widths_and_textures_count(tmp_path, method):
    masked, settings = toons.mtoon("Masked", outline=0.002)
    texture = settings.extensions.vrmc_materials_mtoon.outline_width_multiply_texture
    rows = np.repeat([[(1, 1, 0, 1)], [(1, 0.4, 0, 1)]], 4, 0)
    texture.index.source = toons.image(rows, is_data=True)
    mapping = masked.node_tree.nodes["Mtoon1OutlineWidthMultiplyTexture.Uv"].inputs
    mapping["UV Scale Y"].default_value, mapping["UV Offset Y"].default_value = 0.5, 0.25
    balls(
        toons.mtoon("Off")[0],
        toons.mtoon("Thin", outline=0.001)[0],
        masked,
        pictures.material("Not Said")[0],
    )
    sakuga.cel_add()
    assert widths(method, tmp_path) == both(0, 0.5, (0.4, 1), 1)


@pytest.mark.parametrize("method", ["live", "generate", "hull"])
def test_a_seam_with_a_material_that_has_no_edge_keeps_its_weight(tmp_path, method):
    (ball,) = balls(toons.mmd("On"))
    ball.data.materials.append(toons.mmd("Off", enabled_toon_edge=False))
    for face in ball.data.polygons:
        face.material_index = face.center.y < 0
    scenes.select(ball).modifiers.new("Split", "EDGE_SPLIT").split_angle = 0
    bpy.ops.object.convert(target="MESH")
    group = ball.vertex_groups.new(name="mmd_edge_scale")
    for face in ball.data.polygons:
        group.add(face.vertices[:], 1 if face.material_index else 0.5, "REPLACE")
    assert widths(method, tmp_path)[:1] == both(0.5)


def test_the_user_can_restore_a_material_and_turn_the_widths_off(tmp_path):
    balls(said("Off", 0), said("Thin", 1), said("Usual", 2), said("Not a number", "wide"))
    assert widths("live", tmp_path) == both(0, 0.5, 1, 1)
    sakuga.lines_leave_out(material="Off", restore=True)
    assert widths("live", tmp_path) == both(1, 0.5, 1, 1)
    assert set(exports.data()["vertices"]["outline"]) == {0.5, 1}
    inks.lines("Rig").sakuga.lines.author_widths = False
    assert widths("live", tmp_path) == both(1, 1, 1, 1)
    assert set(exports.data()["vertices"]["outline"]) == {1}


@pytest.mark.parametrize("how", ["widths", "weights"])
def test_a_model_with_no_outline_anywhere_still_gets_lines(tmp_path, how):
    names = ("Skin", "Hair", "Eyes")
    parts = balls(*(said(name, 0) if how == "widths" else toons.mmd(name) for name in names))
    for part in parts:
        weigh(part, 0, 0)
    assert widths("live", tmp_path) == both(1, 1, 0, 0)
    assert left_out() == {"Eyes"}
    assert set(exports.data()["vertices"]["outline"]) == {0, 1}


def test_each_character_of_a_set_is_measured_by_itself(tmp_path):
    parts = balls(said("Metres", 0.001), said("Off", 0), said("Weight", 1), said("None", 0))
    rigs = parts[0].parent, toons.on_a_rig(parts[2]), toons.on_a_rig(parts[3])
    scenes.select(*rigs)
    assert widths("generate", tmp_path) == both(1, 0, 1, 1)


def test_the_web_pages_outline_has_the_authors_widths(tmp_path):
    balls(said("Off", 0), said("Thin", 1), said("Usual", 2))[0].parent.scale.z = 3
    sakuga.export_web(filepath=str(tmp_path / "page.html"), outline=12, outline_colour=(1, 0, 0))
    path = tmp_path / "page.html"
    with browsers.chromium() as browser, browsers.opened(browser, path, (900, 540)) as page:
        picture = browsers.picture(page)
    ink = picture[..., 3] * (picture[..., 0] - picture[..., 1] > 0.3)
    covered = np.flatnonzero(np.diff(picture[..., 3].max(0) > 0.5)).reshape(3, 2)
    off, thin, usual = (ink[:, column].sum() for column in covered.sum(1) // 2)
    assert off == 0
    assert usual == pytest.approx(2 * 12 * 540 / 1080, abs=1)  # Top and bottom.
    assert thin / usual == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(("name", "count"), [(addons.MIKU, 11), (addons.APPEARANCE_MIKU, 6)])
def test_mikus_materials_without_an_edge_are_left_out(name, count):
    (mesh,) = (obj for obj in addons.mmd_model(name).children if obj.type == "MESH")
    sakuga.lines_hull()
    off = {each.name for each in mesh.data.materials if not each.mmd_material.enabled_toon_edge}
    assert left_out() == off
    assert len(off) == count


def _surface_results(rig, folder):
    """The points of each kind of line, the SVG, the page's vertices and the size of a cut copy."""
    found = []
    for method in ("live", "generate", "hull"):
        scenes.select(rig)
        inks.draw(method, world_width=0.01)
        drawn = (obj for obj in bpy.data.objects if obj.sakuga.lines.method != "NONE")
        found += [measure.vertices(obj).round(4).tolist() for obj in drawn]
        instances = bpy.context.evaluated_depsgraph_get().object_instances
        assert not any(
            each.parent.sakuga.lines.method != "NONE" for each in instances if each.parent
        )
    sakuga.export_svg(filepath=str(folder / "surface.svg"), fills=True)
    found += [(folder / "surface.svg").read_text(), exports.data()["vertices"]["position"].tolist()]
    sakuga.cel_add(plain=True)  # A preview turns the modifier on, which splits shadows otherwise.
    sakuga.cel_bake()
    found += [len(obj.data.polygons) for obj in bpy.data.objects if obj.sakuga.cel.source]
    found += [sorted(each.name for each in bpy.data.materials if each.name.endswith(" Cel"))]
    sakuga.cel_clear()
    sakuga.lines_clear()
    return found


@pytest.mark.parametrize("kind", ["mmd", "vrm"])
def test_the_addons_own_outlines_are_no_part_of_the_surface(tmp_path, capfd, kind):
    rig = addons.mmd_model(addons.MIKU) if kind == "mmd" else addons.vrm_model("godette.vrm")
    scenes.camera((1, -3, 1), (0, 0, 0.8), size=(64, 64))
    meshes = [obj for obj in rig.children if obj.type == "MESH"]
    for obj in meshes:
        for modifier in [each for each in obj.modifiers if each.type == "NODES"]:
            obj.modifiers.remove(modifier)
    plain = _surface_results(rig, tmp_path)
    if kind == "mmd":
        bpy.ops.mmd_tools.edge_preview_setup()
    else:
        toons.add_mtoon_outlines()
    assert all(len(obj.modifiers) == 2 for obj in meshes)
    assert _surface_results(rig, tmp_path) == plain
    assert "without" not in capfd.readouterr().out
