"""A result updates with the user's settings in effect, and what Blender does is no edit."""

import bpy
import measure
import numpy as np
import pytest
import scenes
from sturdiness import edits, studio
from sturdiness.studio import obj
from sturdiness.test_edits import RESULTS, baked

sakuga = bpy.ops.sakuga
SHOWN_BY = {
    "still": "Hero Lines",
    "flip book": "Hero Lines",
    "live lines": "Hero Lines",
    "hull": "Body Hull",
    "cut tones": "Body Tones",
    "cloth": "Flag",
    "rope": "Rope",
    "crowd": "Hero Crowd",
}


def census():
    kinds = ("objects", "meshes", "materials", "node_groups", "collections", "shape_keys")
    return {kind: len(getattr(bpy.data, kind)) for kind in kinds}


def update():
    sakuga.update_all()
    assert not studio.stale_afresh()


@pytest.mark.slow
@pytest.mark.parametrize("name", SHOWN_BY)
def test_a_result_whose_object_was_set_up_by_hand_updates_like_an_untouched_one(name):
    result, played = RESULTS[name], []
    path = baked(result)
    for is_edited in (False, True):
        studio.load(path)
        shown = obj(SHOWN_BY[name])
        if is_edited:
            for edit in (edits.rename, edits.custom_property, edits.move_to_collection):
                edit(shown)
            scenes.change(shown, pass_index=3, show_wire=True)
            shown.modifiers.new("Mine", "DISPLACE").strength = 0
            shown.modifiers[0].name = "Renamed"
        before = census()
        result.change()
        update()
        assert census() == before
        played.append(studio.played(shown.name))
    assert np.array_equal(*played)
    assert (shown.pass_index, shown.modifiers[0].name) == (3, "Renamed")


@pytest.mark.slow
@pytest.mark.parametrize("name", SHOWN_BY)
def test_update_all_leaves_and_lists_a_result_whose_mesh_or_group_was_edited(name):
    result = RESULTS[name]
    baked(result)
    shown = obj(SHOWN_BY[name])
    groups = [each.node_group for each in shown.modifiers if each.type == "NODES"]
    edits.add_node(groups[0]) if groups else edits.second_material(shown.data)
    before, played = census(), studio.played(shown.name)
    result.change()
    studio.stale()
    sakuga.update_all()
    assert studio.stale_afresh()
    assert census() == before
    assert np.array_equal(studio.played(shown.name), played)


def look_around():
    """Select, scrub, enter Edit Mode, undo, and rename all that is no result."""
    for each in [each for each in bpy.context.scene.objects if each.type == "MESH"]:
        scenes.select(each)
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="INVERT")
        bpy.ops.object.mode_set(mode="OBJECT")
    for tree in bpy.data.node_groups:
        tree.nodes.active = tree.nodes[-1]
        tree.nodes[0].select ^= True
    bpy.ops.ed.undo_push()
    obj("Target").empty_display_size = 2
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    bpy.context.scene.frame_set(4)
    obj("Hero").data.bones["hair1"].name = "tip"
    for name in ("Hero", "Body", "Camera"):
        obj(name).name = f"My {name}"
    scenes.add("Body", bpy.data.meshes.new("Another"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "clear"),
    [
        *((name, "lines_clear") for name in ("still", "flip book", "live lines", "hull")),
        ("cut tones", "cel_clear"),
        ("cloth", "cloth_clear"),
    ],
)
def test_what_blender_does_by_itself_is_no_edit(name, clear):
    studio.load(studio.file_after())
    before = census()
    baked(RESULTS[name])
    look_around()
    scenes.select(obj("Flag" if name == "cloth" else "My Hero"))
    getattr(sakuga, clear)()
    assert census() == before | {kind: before[kind] + 1 for kind in ("objects", "meshes")}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["still", "flip book", "live lines", "hull"])
def test_lines_that_are_appended_beside_their_namesakes_are_unedited(name):
    path = baked(RESULTS[name])
    with bpy.data.libraries.load(str(path)) as (_, wanted):
        wanted.scenes = ["Scene"]
    (scene,) = wanted.scenes
    hero = next(each for each in scene.objects if each.name == "Hero.001")
    layer = scene.view_layers[0]
    with bpy.context.temp_override(
        scene=scene, view_layer=layer, active_object=hero, object=hero, selected_objects=[hero]
    ):
        sakuga.lines_clear()
    assert not [each.name for each in scene.objects if each.sakuga.lines.method != "NONE"]


def test_a_hull_follows_its_mesh_s_modifiers_but_for_what_was_changed_on_it():
    baked(RESULTS["hull"])
    body, hull = obj("Body"), obj("Body Hull")
    hull.modifiers["Armature"].use_deform_preserve_volume = True
    hull.modifiers.new("Mine", "DISPLACE").strength = 0
    scenes.change(body.modifiers.new("Smooth", "SUBSURF"), levels=1, render_levels=1).name = "Fine"
    body.modifiers["Armature"].use_bone_envelopes = True
    update()
    assert hull.modifiers.keys() == ["Armature", "Fine", "Mine"]
    assert hull.modifiers[0].use_deform_preserve_volume
    assert hull.modifiers[0].use_bone_envelopes
    scenes.change(body.modifiers["Fine"], levels=2, render_levels=2)
    update()
    assert len(measure.vertices(hull)) == len(measure.vertices(body))
    body.modifiers.remove(body.modifiers["Fine"])
    update()
    assert hull.modifiers.keys() == ["Armature", "Mine"]


def test_a_hull_keeps_its_own_ink_and_hides_with_its_mesh():
    baked(RESULTS["hull"])
    ink = obj("Cape Hull").data.materials[0] = bpy.data.materials.new("Mine")
    RESULTS["hull"].change()
    update()
    assert [obj(f"{name} Hull").data.materials[0] == ink for name in ("Cape", "Body")] == [1, 0]
    obj("Cape").hide_render = True
    bpy.context.view_layer.update()
    assert not obj("Cape Hull").visible_camera
    assert obj("Body Hull").visible_camera


@pytest.mark.slow
@pytest.mark.parametrize("name", ["still", "cut tones"])
def test_a_result_that_was_parented_to_the_character_is_not_carried_twice(name):
    result = RESULTS[name]
    baked(result)
    obj("Hero").location.x = 0.25
    update()
    wanted = measure.vertices(obj(SHOWN_BY[name]))
    baked(result)
    obj(SHOWN_BY[name]).parent = obj("Hero")
    scenes.key(obj("Hero"), "location", {2: (0.25, 0, 0), 4: (1, 0, 0)})
    bpy.context.scene.frame_set(4)
    update()
    bpy.context.scene.frame_set(2)
    assert np.allclose(measure.vertices(obj(SHOWN_BY[name])), wanted, atol=1e-5)


def test_a_cloth_bake_keeps_its_place_but_goes_after_a_new_armature():
    result = RESULTS["cloth"]
    baked(result)
    stack = obj("Flag").modifiers
    stack.new("Smooth", "SMOOTH")
    result.bake()
    assert stack.keys() == ["Sakuga Cloth", "Smooth"]
    stack.new("Armature", "ARMATURE")
    result.bake()
    assert stack.keys() == ["Smooth", "Armature", "Sakuga Cloth"]
    stack.move(2, 0)
    with pytest.raises(RuntimeError, match="'Flag' is above 'Armature'"):
        result.bake()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["live lines", "hull"])
def test_renaming_what_edited_lines_are_made_from_leaves_them_up_to_date(name):
    baked(RESULTS[name])
    edits.second_material(obj(SHOWN_BY[name]).data)
    for each in ("Hero", "Body", "Camera"):
        edits.rename(obj(each))
    assert not studio.stale_afresh()


def test_a_hull_notices_a_setting_of_its_mesh_s_modifier_and_a_new_cloth_bake():
    baked(RESULTS["cloth"])
    array = obj("Flag").modifiers.new("Array", "ARRAY")
    sakuga.lines_hull()
    array.count = 3
    assert studio.stale_afresh() == {"Lines"}
    obj("Flag").sakuga.cloth.gravity = 3
    update()
    assert np.allclose(studio.shown([obj("Flag Hull")]), studio.shown([obj("Flag")]), atol=0.2)
    assert obj("Flag Hull").modifiers[0].node_group == obj("Flag").sakuga.cloth.tree


@pytest.mark.slow
def test_the_hulls_of_an_agent_that_was_made_real_stay_with_it():
    studio.load(studio.file_after("lines_hull", "crowd_add", "crowd_bake", "crowd_agent_promote"))
    before = {each.name: each.parent for each in bpy.context.scene.objects}
    RESULTS["hull"].change()
    update()
    assert {each.name: each.parent for each in bpy.context.scene.objects} == before
    assert obj("Body Hull Agent").parent == obj("Hero Agent")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "clear"),
    [
        ("live lines", "lines_clear"),
        ("cloth", "cloth_clear"),
        ("rope", "physics_clear"),
        ("crowd", "crowd_clear"),
    ],
)
@pytest.mark.parametrize("clears", [False, True])
def test_a_bake_or_clear_keeps_an_edited_group_and_says_so(capfd, name, clear, clears):
    baked(RESULTS[name])
    edits.add_node(obj(SHOWN_BY[name]).modifiers[0].node_group)
    capfd.readouterr()
    getattr(sakuga, clear)() if clears else RESULTS[name].bake()
    assert " is kept" in capfd.readouterr().out
    studio.load(studio.save("kept"))
    assert any("Mine" in each.nodes for each in bpy.data.node_groups)
