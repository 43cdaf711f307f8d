"""Cast shadows and the rim, against where geometry puts them."""

import bpy
import inks
import measure
import numpy as np
import pictures
import portraits
import pytest
import scenes
from pictures import differing, render, set_tones
from sakuga.bridge.nodes import builder
from sakuga.jobs.update import auto_update
from shadow_scenes import NOWHERE, SIDE, X, Y, assert_shadow, disc, ground, roof, square, tone

sakuga = bpy.ops.sakuga


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "is_toned"), [("CYCLES", True), ("CYCLES", False), ("EEVEE", True)]
)
def test_a_roof_shades_exactly_its_square_of_one_large_quad(engine, is_toned):
    tone(ground()[0], *[roof()][:is_toned])
    assert_shadow(square(), render(engine))


@pytest.mark.slow
def test_a_lamps_shadow_spreads_and_what_is_beyond_the_lamp_casts_none():
    floor, _ = ground(5)
    lamp = pictures.light((6, 0, 6), "POINT")
    roof(), roof(location=(7, 0, 7), scale=(9, 9, 9))
    tone(floor, light=lamp.name)
    assert_shadow(square(X / 2, Y / 2))


@pytest.mark.slow
def test_a_shadow_bends_over_uneven_ground():
    floor, _ = ground()
    bpy.data.objects.remove(floor)
    bpy.ops.mesh.primitive_grid_add(size=6, x_subdivisions=60, y_subdivisions=60)
    hills = bpy.context.object
    for vertex in hills.data.vertices:
        vertex.co.z = 0.2 * np.sin(3 * vertex.co.y)
    hills.data.shade_smooth()
    roof(scale=(1, 3, 1))
    tone(hills)
    assert_shadow(square(X - 0.2 * np.sin(3 * Y), Y / 3))


@pytest.mark.slow
def test_a_thin_moving_shadow_never_drops_out():
    tone(ground()[0])
    rod = roof(scale=(0.08, 2, 1))
    scenes.key(rod, "location", {1: (2.5, 0, 3), 9: (3.53, 0.1, 3)})
    for frame in range(1, 10):
        measure.at(frame)
        rows = (render()[..., 1] < 0.7).sum(1)
        assert rows[30:70] == pytest.approx(2, abs=1)


@pytest.mark.slow
def test_a_cut_out_casts_its_outline_and_a_veil_casts_nothing():
    floor, _ = ground()
    roof(scale=(3, 3, 3)).data.materials.append(disc())
    veil, shader = pictures.material()
    shader.inputs["Alpha"].default_value = 0.3
    roof(location=(4, 0, 4), scale=(9, 9, 9)).data.materials.append(veil)
    before = measure.inventory(), bpy.data.images.keys()
    tone(floor)
    assert_shadow(1.2 - np.hypot(X, Y), margin=0.08)
    sakuga.cel_clear()
    bpy.data.images.remove(bpy.data.images["Render Result"])
    assert (measure.inventory(), bpy.data.images.keys()) == before


@pytest.mark.slow
@pytest.mark.parametrize("coordinates", ["Generated", "Object", "UV"])
def test_a_texture_goes_on_under_the_shadow_of_a_linked_duplicate(coordinates):
    paint, shader = pictures.material()
    places = pictures.node(paint.node_tree, "ShaderNodeTexCoord").node.outputs[coordinates]
    checks = pictures.node(
        paint.node_tree, "ShaderNodeTexChecker", places, (1, 0, 0, 1), (0, 0, 1, 1), 3
    )
    paint.node_tree.links.new(checks, shader.inputs["Base Color"])
    floor, _ = ground(5, paint)
    for name in "abcd":
        floor.data.uv_layers.new(name=name).active_render = name == "c"
    for layer in (each for each in floor.data.uv_layers if not each.active_render):
        layer.uv.foreach_set("vector", [0] * 8)
    scenes.change(floor, location=(0.1, 0.2, 0), rotation_euler=(0, 0, 0.3))
    scenes.add("Twin", floor.data, location=(0, 0, -9))
    roof(scale=(2, 2, 2))
    tone(floor)
    shadowed = render()
    set_tones(floor, Cast_Shadows=False)
    lit = render()
    assert 0.2 < differing(shadowed, lit) < 0.3
    assert 0.3 < (lit[..., 0] > 0).mean() < 0.7
    assert ((shadowed[..., 0] > 0) != (lit[..., 0] > 0)).mean() < 0.005


@pytest.mark.slow
def test_shadows_follow_meshes_that_are_added_hidden_instanced_and_deleted():
    floor, _ = ground()
    tone(floor)
    assert_shadow(NOWHERE)
    cover = roof()
    assert_shadow(square())
    cover.visible_shadow = False
    assert_shadow(NOWHERE)
    cover.visible_shadow = True
    scenes.key(cover, "hide_render", {1: True, 2: False})
    for frame, expected in ((1, NOWHERE), (2, square())):
        measure.at(frame)
        assert_shadow(expected)
    roofs = bpy.data.collections.new("Roofs")
    roofs.objects.link(cover)
    scenes.add("More", instance_type="COLLECTION", instance_collection=roofs, location=(0, 1.3, 0))
    assert_shadow(np.maximum(square(), square(X, Y - 1.3)))
    bpy.data.objects.remove(cover)
    assert_shadow(NOWHERE)


@pytest.mark.slow
def test_a_sky_dome_shades_nothing():
    floor, _ = ground()
    pictures.ball(scale=(50, 50, 50))
    roof()
    tone(floor)
    assert_shadow(square())


@pytest.mark.slow
def test_the_viewport_has_shadows_only_when_they_are_switched_on():
    tone(ground()[0], roof())
    overlay = bpy.data.objects["Cast Shadows"]

    def drawn():
        auto_update.catch_up()
        shown = bpy.context.evaluated_depsgraph_get().object_instances
        return sum(len(each.object.data.polygons) for each in shown if each.is_instance)

    assert not drawn()
    overlay.modifiers[0].show_viewport = True
    roof(location=(3, 1.2, 3))
    assert drawn() and overlay.modifiers[0].show_viewport


@pytest.mark.slow
def test_an_appended_mesh_with_tones_gets_its_shadows(tmp_path):
    floor, _ = ground()
    tone(floor)
    bpy.data.libraries.write(str(tmp_path / "set.blend"), {floor})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "set.blend")) as (_, wanted):
        wanted.objects = ["Plane"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    scenes.camera((0, -1e-4, 2), size=(SIDE, SIDE), type="ORTHO", ortho_scale=4)
    roof()
    assert_shadow(square())


@pytest.mark.slow
def test_the_cut_and_the_svg_have_the_shadow_and_the_cut_is_outdated_when_it_moves(tmp_path):
    floor, _ = ground()
    cover, path = roof(), tmp_path / "ground.svg"
    tone(floor)
    sakuga.export_svg(filepath=str(path), fills=True, width=0.01)
    assert_shadow(square(), pictures.drawn(inks.svg_shapes(path), (SIDE, SIDE)))
    sakuga.cel_bake()
    assert "Cast Shadows" not in bpy.data.objects
    assert_shadow(square())
    cover.location.y += 1
    sakuga.update_all()
    assert_shadow(square(X, Y - 1))


def test_plain_tones_have_no_overlay():
    tone(ground()[0], roof(), plain=True)
    assert "Cast Shadows" not in bpy.data.objects
    assert_shadow(NOWHERE)


@pytest.mark.slow
def test_a_fringe_shades_the_forehead_a_chin_the_neck_and_a_roof_all_of_the_face():
    portraits.sitter(with_hair=True)
    pictures.light((0.3, -1, 0.8))
    sakuga.cel_add()
    face = portraits.part("Face")

    def lit_skin():
        picture = render()
        return portraits.shows(picture, "Skin") | portraits.shows(picture, "Neck")

    shadowed = lit_skin()
    set_tones(face, Cast_Shadows=False)
    lost = lit_skin() & ~shadowed
    brow, nose, chin = map(portraits.row_at, (1.43, 1.39, 1.335))
    assert lost[:brow].sum() > 30 and lost[chin:].sum() > 30
    assert not lost[nose : chin - 4, 45:75].any()
    set_tones(face, Cast_Shadows=True)
    roof(location=(0.6, -2, 3))
    assert not lit_skin().any()


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["ball", "egg", "cube"])
def test_the_rim_is_even_on_the_lit_side_and_floods_no_flat_face(shape):
    scenes.camera(size=(300, 300), type="ORTHO", ortho_scale=2.2)
    pictures.light((1, -0.3, 0))
    if shape == "cube":
        bpy.ops.mesh.primitive_cube_add(size=1.6, rotation=(0, 0, -0.15))
    else:
        pictures.ball(segments=64, scale=(1 if shape == "ball" else 0.3, 1, 1))
    obj = bpy.context.object
    sakuga.cel_add()
    plain = render()
    set_tones(obj, Rim=1)
    is_rim = render()[..., 0] > plain[..., 0] + 0.01
    assert not is_rim[:, :150].any()
    assert is_rim[110:190].sum(1) == pytest.approx(1.6 / 80 / 2.2 * 300, abs=1.01)


@pytest.mark.slow
def test_the_rim_of_a_cut_out_follows_its_outline():
    scenes.camera(size=(300, 300), type="ORTHO", ortho_scale=2.2)
    pictures.light((1, -1, 0))
    card = pictures.card(disc())
    sakuga.cel_add()
    plain = render()
    set_tones(card, Rim=1)
    is_rim = render()[..., 0] > plain[..., 0] + 0.01
    assert not is_rim[110:190, 52:240].any()
    assert is_rim[130:170, 240:].sum(1) == pytest.approx(1.6 / 80 / 2.2 * 300, abs=1.8)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["fog", "emitter", "bulb"])
def test_fog_a_hidden_emitter_and_the_lamps_bulb_cast_nothing(kind):
    floor, _ = ground(5)
    lamp = pictures.light((6, 0, 6), "POINT")
    cover = pictures.ball(location=(6, 0, 6) if kind == "bulb" else (4.5, 0, 4.5), segments=8)
    if kind == "fog":
        cover.data.materials.append(fog := pictures.material()[0])
        fog.node_tree.nodes.clear()
        volume = pictures.node(fog.node_tree, "ShaderNodeVolumeScatter")
        pictures.node(fog.node_tree, "ShaderNodeOutputMaterial", None, volume)
    elif kind == "emitter":
        cover.modifiers.new("Rain", "PARTICLE_SYSTEM").particle_system.settings.count = 0
        cover.show_instancer_for_render = False
    tone(floor, light=lamp.name)
    assert_shadow(NOWHERE)


@pytest.mark.slow
def test_a_view_layer_shows_shadows_only_on_the_meshes_that_it_shows(scene):
    floor, _ = ground()
    tone(floor, roof())
    backgrounds = bpy.data.collections.new("Backgrounds")
    scene.collection.children.link(backgrounds)
    floor.users_collection[0].objects.unlink(floor)
    backgrounds.objects.link(floor)
    first, second = scene.view_layers[0], scene.view_layers.new("Characters")
    second.layer_collection.children["Backgrounds"].exclude = True
    first.use, second.use = True, False
    assert_shadow(square())
    first.use, second.use = False, True
    assert not render()[..., 3].any()
    first.use, second.use, floor.is_holdout = True, False, True
    assert not render()[..., 3].any()


@pytest.mark.slow
def test_the_overlay_survives_deleting_duplicating_and_a_linked_scene(scene):
    tone(ground()[0], cover := roof())
    auto_update.catch_up()
    before = measure.inventory()
    bpy.data.objects.remove(bpy.data.objects["Cast Shadows"])
    auto_update.catch_up()
    scene.collection.objects.link(bpy.data.objects["Cast Shadows"].copy())
    auto_update.catch_up()
    assert measure.inventory() == before
    other, shared = scene.copy(), bpy.data.objects["Cast Shadows"]
    tree = shared.modifiers[0].node_group
    scene.collection.objects.unlink(cover)
    assert_shadow(NOWHERE)
    assert shared.users_scene == (other,) and shared.modifiers[0].node_group == tree


@pytest.mark.slow
def test_a_cut_outs_shadow_follows_its_uvs_and_edit_mode_raises_nothing():
    tone(ground()[0])
    cover = roof(scale=(3, 3, 3))
    cover.data.materials.append(disc())
    auto_update.catch_up()
    for corner in cover.data.uv_layers[0].data:
        corner.uv.x += 1
    bpy.ops.object.mode_set(mode="EDIT")
    auto_update.catch_up()
    assert not auto_update.notices()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_shadow(1.2 - np.hypot(X, Y), margin=0.08)


@pytest.mark.slow
def test_a_filled_curve_casts_its_shadow():
    tone(ground()[0])
    bpy.ops.curve.primitive_bezier_circle_add(location=(3, 0, 3))
    scenes.change(bpy.context.object.data, dimensions="2D", fill_mode="BOTH")
    assert_shadow(1 - np.hypot(X, Y))


@pytest.mark.slow
@pytest.mark.parametrize("is_cut_out", [False, True])
def test_what_geometry_nodes_instance_casts_its_shadow(is_cut_out):
    tone(ground()[0])
    tile = roof(location=(0, 0, -9))
    if is_cut_out:
        tile.data.materials.append(disc())
    graph = builder.GeometryGroup("Tiles")
    row = graph.node("GeometryNodeMeshLine", 2, (0, -1, 0), (0, 2, 0))
    tiles = graph.node("GeometryNodeInstanceOnPoints", row, Instance=graph.geometry_of(tile))
    del graph.finish(tiles)["sakuga_group"]
    roof().modifiers.new("Tiles", "NODES").node_group = graph.tree
    across = np.abs(Y) - 1
    assert_shadow(0.4 - np.hypot(X, across) if is_cut_out else square(X, across), margin=0.08)


@pytest.mark.slow
def test_instances_within_an_instance_cast_and_receive_in_renders_and_in_the_svg(tmp_path):
    floor, _ = ground(2)
    cover, inner, outer = roof(), *map(bpy.data.collections.new, ("Hut", "Street"))
    tone(floor, cover)
    for obj in (floor, cover):
        obj.users_collection[0].objects.unlink(obj)
        inner.objects.link(obj)
    for y in (-1, 1):
        outer.objects.link(hut := bpy.data.objects.new("Hut", None))
        scenes.change(
            hut, instance_type="COLLECTION", instance_collection=inner, location=(0, y + 5, 0)
        )
    outer.instance_offset.y = 5
    scenes.add("Street", instance_type="COLLECTION", instance_collection=outer)
    inside = np.where(np.abs(X) < 0.9, square(X, np.abs(Y) - 1), 0)
    assert_shadow(inside)
    scenes.select(pictures.ball(location=(0, 0, -9)))
    sakuga.export_svg(filepath=str(path := tmp_path / "street.svg"), fills=True, width=0.01)
    assert_shadow(inside, pictures.drawn(inks.svg_shapes(path), (SIDE, SIDE)))
