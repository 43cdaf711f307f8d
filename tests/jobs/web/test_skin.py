"""Skinning the exported data gives Blender's own mesh, or the report says why not."""

import json
import re

import bpy
import control_rigs
import exports
import measure
import numpy as np
import pytest
import scenes
import snapshots
from sakuga.jobs.web import cloth

CLOSE = 1e-5
FRAMES = (1, 5, 9)


def check(clip="Bend", frames=FRAMES):
    document = exports.data()
    assert exports.error(document, clip, frames) < CLOSE
    first, last = (exports.skinned(document, clip, frame) for frame in (frames[0], frames[-1]))
    assert np.abs(first - last).max() > 0.01 * np.ptp(first[:, 2])
    return document


@pytest.mark.parametrize("transform", scenes.TRANSFORMS)
def test_skin_and_props_match_under_any_transform(transform, capfd):
    rig, _ = exports.worm(**scenes.TRANSFORMS[transform])
    held = exports.prop(rig, "bone2", scale=(-1, 2, 1), rotation_euler=(1, 0, 2))
    exports.prop(rig, "", "Gem", parent=held, location=(0.2, 0, 0))
    exports.prop(rig, "", "Stand", parent=rig)
    scenes.key(rig, "delta_rotation_euler", {1: (0, 0, 0), 9: (0, 0, 1)})
    assert sorted(exports.names(check()["meshes"])) == ["Gem", "Prop", "Stand", "Tube"]
    assert "Warning" not in capfd.readouterr().out


@pytest.mark.parametrize("seed", range(3))
def test_any_weights_match(seed):
    """Too much, too little and none; for bones that do not deform, and under a mask."""
    rig, skin = exports.worm(bones=12)
    random = np.random.default_rng(seed)
    rig.data.bones["bone3"].use_deform = False
    skin.vertex_groups.new(name="Mask")
    for group in skin.vertex_groups:
        for vertex in skin.data.vertices:
            weight = random.random() * (random.random() < 0.7) * (vertex.index % 7 > 0)
            group.add([vertex.index], weight, "REPLACE")
    scenes.change(skin.modifiers[0], vertex_group="Mask" * (seed > 0), invert_vertex_group=seed > 1)
    scenes.key(rig.pose.bones["bone5"], "scale", {1: (1, 1, 1), 9: random.uniform(-2, 2, 3)})
    assert check()["vertices"]["weights"].shape[1] == 12


def test_the_manuals_reader_gives_blenders_mesh(tmp_path):
    _, skin = exports.worm()
    bpy.ops.sakuga.export_web(filepath=str(tmp_path / "worm.json"))
    manual = (scenes.ROOT / "docs" / "web.md").read_text("utf-8")
    names = {"json": json, "np": np, "path": tmp_path / "worm.json", "frame": 8}
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[-1], names)
    measure.at(9)
    wanted = measure.vertices(skin)[names["rest"]["source"]]
    assert names["posed"] == pytest.approx(wanted, abs=CLOSE)


def test_a_rig_of_300_bones_matches():
    exports.worm(bones=300)
    assert len(check()["joints"]) == 300


def test_modifiers_before_the_armature_and_shape_keys_count_as_they_are():
    rig, skin = exports.worm()
    for old, new in (("bone2", "arm.L"), ("bone1", "arm.R")):
        rig.data.bones[old].name = new
    skin.shape_key_add()
    shape = skin.shape_key_add()
    shape.data[5].co.x, shape.value = 1, 0.5
    for kind in ("SUBSURF", "MIRROR"):
        skin.modifiers.new(kind, kind)
        skin.modifiers.move(len(skin.modifiers) - 1, 0)
    scenes.change(skin.modifiers["SUBSURF"], levels=0, render_levels=1)
    document = exports.data()
    skin.modifiers["SUBSURF"].levels = 1
    assert len(document["triangles"]) == 2 * 2 * 4 * len(skin.data.polygons)
    assert exports.error(document, "Bend", FRAMES) < CLOSE


@pytest.mark.parametrize("mapping", ["STRAIGHT", "CURVED"])
def test_bendy_bones_match(mapping):
    rig, _ = exports.worm(**scenes.TRANSFORMS["stretched"])
    for bone in rig.data.bones:
        scenes.change(bone, bbone_segments=4, bbone_mapping_mode=mapping, bbone_curveinx=0.1)
    scenes.key(rig.pose.bones["bone1"], "bbone_curveoutz", {1: 0, 9: 0.4})
    check()


def test_ik_follows_targets_that_ride_on_the_rig_or_have_a_slot_in_the_clip():
    rig, _ = exports.worm()
    target = scenes.add("Target", parent=rig, location=(0.5, -0.5, 1.2))
    pole = scenes.add("Pole", parent=rig, location=(0, -2, 1))
    scenes.change(rig.pose.bones["bone2"].constraints.new("IK"), target=target, pole_target=pole)
    bend = rig.animation_data.action
    scenes.key(rig, "location", {1: (0, 0, 0), 9: (3, 0, 0)})
    target.animation_data_create().action = bend
    target.animation_data.action_slot = bend.slots.new("OBJECT", "Target")
    scenes.key(target, "location", {1: (0.5, -0.5, 1.2), 9: (-0.5, -0.2, 1)})
    exports.add_clip(rig, "Other")
    target.animation_data.action = None
    document = exports.data(clips=exports.named("Bend"))
    rig.pose.bones["bone0"].location = (0, 0, 0)
    scenes.play(rig, "Bend")
    target.animation_data.action = bend
    target.animation_data.action_slot = bend.slots["OBTarget"]
    assert exports.error(document, "Bend", FRAMES) < CLOSE


def test_meshes_that_move_against_the_rig_get_joints_of_their_own():
    rig, skin = exports.worm()
    skin.parent = None
    scenes.key(rig, "location", {1: (0, 0, 0), 9: (1, 0, 0)})
    tied = exports.prop(rig, "", "Tied")
    scenes.change(tied.constraints.new("CHILD_OF"), target=rig, subtarget="bone2")
    growing = exports.prop(rig, "bone1", "Growing")
    scenes.key(growing, "scale", {4: (0, 0, 0), 9: (2, 2, 2)})
    exports.prop(rig, "", "Scenery")
    measure.at(4)
    assert {each["object"] for each in check()["joints"]} == {"Tube", "Tied", "Growing"}


def test_a_mesh_with_the_old_armature_parenting_matches():
    _, skin = exports.worm()
    skin.modifiers.clear()
    skin.parent_type = "ARMATURE"
    check()


def test_an_unparented_skin_that_stays_put_shares_the_rigs_joints():
    rig, _ = exports.worm()
    exports.tube(rig, "Loose", x=1).parent = None
    assert len(check()["joints"]) == 3


def test_a_curve_is_exported_as_its_faces():
    rig, _ = exports.worm()
    bpy.ops.curve.primitive_bezier_circle_add()
    halo = scenes.change(bpy.context.object, parent=rig, parent_type="BONE", parent_bone="bone2")
    halo.data.bevel_depth = 0.05
    document = exports.data()
    first, count = exports.find(document["meshes"], halo.name)["vertices"]
    measure.at(9)
    middle = exports.skinned(document, "Bend", 9)[first : first + count].mean(0)
    assert middle == pytest.approx(measure.tail(rig, "bone2"), abs=0.02)


@pytest.mark.slow
def test_a_rigify_character_matches():
    rig = control_rigs.rigify()
    random = np.random.default_rng(0)
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    points = [
        bone.head_local.lerp(bone.tail_local, random.random()) for bone in bones for _ in "abc"
    ]
    points += random.normal(0, 0.02, (len(points), 3))
    skin = scenes.mesh("Skin", points, np.arange(len(points)).reshape(-1, 3).tolist(), parent=rig)
    for number, bone in enumerate(bones):
        near = range(max(3 * number - 3, 0), 3 * number + 3)
        skin.vertex_groups.new(name=bone.name).add(near, 0.5, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    for control in ("hand_ik.L", "foot_ik.R", "chest", "head"):
        scenes.key(rig.pose.bones[control], "location", {1: (0, 0, 0), 5: (0.05, -0.1, 0.1)})
    rig.animation_data.action.name = "Reach"
    assert any(each["segment"] for each in check("Reach", (1, 3, 5))["joints"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "clip"),
    [
        ("kaykit_mage.glb", "Running_A"),
        ("quaternius_robot.blend", "Robot_Walking"),
        ("quaternius_dress.fbx", "HumanArmature|HumanArmature|Female_Run"),
    ],
)
def test_real_characters_match(file, clip):
    rig = scenes.load(file)
    document = exports.data(clips=exports.named(clip), texture_size=64)
    rig.animation_data.use_nla = False
    scenes.play(rig, clip)
    assert len(document["meshes"]) == sum(each.type == "MESH" for each in rig.children_recursive)
    assert exports.error(document, clip, (1, 7, 19, 20)) < CLOSE


def test_only_what_renders_is_exported_and_no_lines(scene):
    rig, _ = exports.worm()
    scenes.camera()
    for operator in ("lines_hull", "cel_bake"):
        getattr(bpy.ops.sakuga, operator)()
    bpy.ops.sakuga.lines_generate(separate=True)
    exports.prop(rig, "bone0", "Hidden", hide_render=True)
    exports.prop(rig, "bone0", "Out of the viewport", hide_viewport=True)
    spare, wardrobe = exports.prop(rig, "bone0", "Spare"), bpy.data.collections.new("Wardrobe")
    scene.collection.children.link(wardrobe)
    scene.collection.objects.unlink(spare)
    wardrobe.objects.link(spare)
    bpy.context.view_layer.layer_collection.children[0].exclude = True
    assert sorted(exports.names(exports.data()["meshes"])) == ["Out of the viewport", "Tube"]


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (1, -3, 0.5)])
def test_faces_and_normals_point_outward(scale):
    _, skin = exports.worm()
    skin.scale = scale
    document = exports.data()
    points, normals = (document["vertices"][name] for name in ("position", "normal"))
    a, b, c = points[document["triangles"].T]
    outward = ((a + b + c) / 3 - points.mean(0)) * (1, 1, 0)
    assert (measure.degrees(np.cross(b - a, c - a), outward) < 90).all()
    assert measure.degrees(np.cross(b - a, c - a), normals[document["triangles"][:, 0]]).max() < 0.1


def _key_shape(skin):
    skin.shape_key_add()
    skin.shape_key_add()
    skin.data.shape_keys.use_relative = False
    scenes.key(skin.data.shape_keys, "eval_time", {1: 0, 9: 10})


def _crowd_weights(skin):
    for group in skin.vertex_groups:
        group.add([0], 0.5, "REPLACE")


LOSSES = {
    "Preserve Volume": lambda skin: scenes.change(
        skin.modifiers[0], use_deform_preserve_volume=True
    ),
    "bone envelopes": lambda skin: scenes.change(skin.modifiers[0], use_bone_envelopes=True),
    "animated absolute shape keys": _key_shape,
    "weights past the strongest 16 of a vertex": _crowd_weights,
    "'Smooth' gives after the armature": lambda skin: scenes.change(
        skin.modifiers.new("Smooth", "SUBSURF"), levels=2
    ),
    "the motion of the 'Cloth' modifier": lambda skin: skin.modifiers.new("Cloth", "CLOTH"),
}


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES)
def test_what_cannot_be_carried_is_reported(loss, capfd):
    _, skin = exports.worm(bones=17)
    LOSSES[loss](skin)
    document = exports.data()
    assert f"{loss} ('Tube')" in capfd.readouterr().out.partition("Warning: ")[2]
    assert document["vertices"]["weights"].sum(1) == pytest.approx(1)
    assert exports.error(document, "Bend", [1]) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("transform", ["plain", "tiny", "mirrored"])
def test_baked_cloth_matches_and_its_normals_follow(transform, capfd):
    rig, _ = exports.worm(**scenes.TRANSFORMS[transform])
    cape = exports.cape(rig)
    scenes.change(cape.modifiers.new("Smooth", "SUBSURF"), levels=0, render_levels=1)
    before = snapshots.take()
    document = exports.data(timeline=True)
    assert not snapshots.since(before)
    assert "cloth" not in capfd.readouterr().out.partition("Warning: ")[2]
    cape.modifiers["Smooth"].levels = 1
    assert exports.error(document, "Bend", FRAMES) < CLOSE
    assert exports.error(document, "Timeline", (5, 20)) < CLOSE

    (baked,) = document["clips"][0]["cloth"]
    mesh = document["meshes"][baked["mesh"]]
    first, count = mesh["surfaces"][0]["triangles"]
    corners = document["triangles"][first : first + count].T
    a, b, c = exports.skinned(document, "Bend", 9)[corners]
    normals = baked["normal"][8][corners[0] - mesh["vertices"][0]]
    quads = np.cross(b - a, c - a).reshape(-1, 2, 3).sum(1).repeat(2, 0)
    assert measure.degrees(quads, normals).max() < 0.1


@pytest.mark.slow
def test_cloth_follows_the_body_in_other_clips_or_if_too_large_and_is_reported(capfd, monkeypatch):
    rig, _ = exports.worm()
    exports.add_clip(rig, "Slide")
    scenes.play(rig, "Bend")
    cape = exports.cape(rig)
    document = exports.data()
    assert "cloth in the clips that it was not baked for ('Cape')" in capfd.readouterr().out
    assert [len(clip["cloth"]) for clip in document["clips"]] == [1, 0]

    monkeypatch.setattr(cloth, "MAX_POINTS", 100)
    document = exports.data()
    assert "cloth past 100 vertices times frames ('Cape')" in capfd.readouterr().out
    rig.pose.bones["bone0"].location = (0, 0, 0)
    assert exports.error(document, "Bend", FRAMES) > 0.05
    scenes.change(cape.modifiers["Sakuga Cloth"], show_render=False, show_viewport=False)
    assert exports.error(document, "Bend", FRAMES) < CLOSE
    exports.data()
    assert "Warning" not in capfd.readouterr().out
