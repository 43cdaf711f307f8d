"""Sheets with a face on each side in one place, as models made for back-face culling have."""

import bpy
import browsers
import inks
import numpy as np
import pictures
import pytest
import scenes
import toons

sakuga = bpy.ops.sakuga
SIZE = (96, 96)


def side(is_lining, is_culled):
    """A red skirt with an outline, or its blue lining, which has none."""
    bpy.ops.mesh.primitive_cone_add(radius1=0.8, radius2=0.4, depth=1, end_fill_type="NOTHING")
    obj = bpy.context.object
    material = pictures.material(colour=(0, 0, 1) if is_lining else (1, 0, 0))[0]
    material.use_backface_culling, material["sakuga_outline_width"] = is_culled, int(not is_lining)
    obj.data.materials.append(material)
    if is_lining:
        obj.data.flip_normals()
    return obj


def skirt(is_culled=False, lining_first=False, is_joined=True, has_lining=True, distance=4):
    """On a rig, which is selected."""
    kinds = [lining_first, not lining_first] if has_lining else [False]
    parts = [side(each, is_culled) for each in kinds]
    if is_joined and has_lining:
        scenes.select(parts[0])
        parts.pop().select_set(True)
        bpy.ops.object.join()
    scenes.camera((0.1, -distance, distance / 2), size=SIZE, lens=18 * distance, clip_end=5000)
    toons.on_a_rig(*parts)
    return parts


def anew():
    bpy.ops.wm.read_homefile(use_empty=True)


def shows_the_side_that_faces_the_camera(picture, **view):
    """Against a lone sheet, whose front is red and whose back is blue."""
    anew()
    tree = skirt(has_lining=False, **view)[0].active_material.node_tree
    back = pictures.node(tree, "ShaderNodeNewGeometry").node.outputs["Backfacing"]
    colour = pictures.node(tree, "ShaderNodeMixRGB", back, (1, 0, 0, 1), (0, 0, 1, 1))
    pictures.surface(bpy.data.materials[0], pictures.node(tree, "ShaderNodeEmission", colour))
    expected = pictures.render() > 0.1
    assert expected[..., 0].sum() > 2000
    assert expected[..., 2].sum() > 200
    return ((picture > 0.1) != expected).any(-1).sum() < 15


@pytest.mark.slow
@pytest.mark.parametrize("is_culled", [False, True])
@pytest.mark.parametrize(("is_joined", "distance"), [(True, 4), (True, 1000), (False, 4)])
def test_tones_show_the_side_that_faces_the_camera(is_culled, is_joined, distance):
    skirt(is_culled, is_joined=is_joined, distance=distance)
    sakuga.cel_add(tones=2)
    sakuga.cel_add(tones=3)
    assert shows_the_side_that_faces_the_camera(pictures.render(), distance=distance)


@pytest.mark.slow
def test_eevee_shows_the_side_that_faces_the_camera():
    skirt()
    sakuga.cel_add()
    assert shows_the_side_that_faces_the_camera(pictures.render("EEVEE"))


@pytest.mark.parametrize("distance", [4, 1000])
def test_cut_tones_show_the_side_that_faces_the_camera(distance):
    skirt(distance=distance)
    sakuga.cel_bake()
    assert shows_the_side_that_faces_the_camera(pictures.render(), distance=distance)


@pytest.mark.slow
@pytest.mark.parametrize(("lining_first", "distance"), [(False, 4), (True, 4), (True, 1000)])
def test_fills_show_the_side_that_faces_the_camera(tmp_path, lining_first, distance):
    skirt(lining_first=lining_first, distance=distance)
    sakuga.cel_add()
    sakuga.export_svg(filepath=str(tmp_path / "a.svg"), fills=True)
    shapes = [each for each in inks.svg_shapes(tmp_path / "a.svg") if each.colour.max() > 0.1]
    assert shows_the_side_that_faces_the_camera(pictures.drawn(shapes, SIZE), distance=distance)


@pytest.mark.slow
def test_the_web_page_shows_the_side_that_faces_the_camera(tmp_path):
    shown = []
    with browsers.chromium() as browser:
        for is_culled in (False, True):
            anew()
            skirt(is_culled)
            sakuga.export_web(filepath=str(tmp_path / "page.html"))
            with browsers.opened(browser, tmp_path / "page.html", (400, 300)) as page:
                shown.append(browsers.picture(page))
    assert (shown[1][..., 0] > 0.3).sum() > 2000
    assert pictures.differing(*shown, by=0.2) < 0.002


def test_tones_move_no_vertex_of_a_mesh_without_doubled_faces():
    (obj,) = skirt(has_lining=False)
    sakuga.cel_add()
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert [each.co[:] for each in shown.vertices] == [each.co[:] for each in obj.data.vertices]


@pytest.mark.slow
@pytest.mark.parametrize("is_joined", [True, False])
@pytest.mark.parametrize("lining_first", [False, True])
@pytest.mark.parametrize("method", ["live", "generate"])
def test_a_lining_without_an_outline_leaves_the_skirts_lines(method, lining_first, is_joined):
    drawn = []
    for has_lining in (False, True):
        anew()
        skirt(False, lining_first, is_joined, has_lining)
        sakuga.cel_add()
        inks.draw(method, width=3)
        picture = pictures.render(samples=4)
        drawn.append(picture[..., 3] * (picture[..., :3].max(-1) < 0.1))
    assert inks.agreement(*drawn) > 0.97


@pytest.mark.slow
def test_live_lines_weld_the_seams_of_a_distant_mesh_with_doubled_faces():
    drawn = []
    for is_toned in (False, True):
        anew()
        (obj,) = skirt(distance=300)
        scenes.change(obj.modifiers.new("Seams", "EDGE_SPLIT"), split_angle=0)
        if is_toned:
            sakuga.cel_add()
        obj.visible_camera = False
        inks.draw("live", width=3)
        drawn.append(pictures.render()[..., 3])
    assert inks.agreement(*drawn) > 0.97


def test_clearing_tones_removes_the_modifier_for_doubled_faces():
    (obj,) = skirt()
    before = obj.modifiers.keys()
    sakuga.cel_add()
    sakuga.cel_bake()
    sakuga.cel_clear()
    assert obj.modifiers.keys() == before
    assert not bpy.data.node_groups


def test_a_culled_sheet_with_a_lining_hides_lines_from_both_sides(tmp_path):
    drawn = []
    for has_lining in (False, True):
        anew()
        skirt(is_culled=has_lining, has_lining=has_lining)
        sakuga.export_svg(filepath=str(tmp_path / "a.svg"), width=3)
        drawn.append(pictures.drawn(inks.svg_shapes(tmp_path / "a.svg"), SIZE)[..., 3])
    assert np.abs(drawn[0] - drawn[1]).sum() < 0.03 * drawn[0].sum()
