"""Sway on models that MMD Tools and the VRM add-on imported."""

from math import radians

import addons
import bpy
import exports
import measure
import numpy as np
import pytest
import rigs
import scenes
from mathutils import Vector
from sakuga.jobs.puppet.session import Puppet
from sakuga.jobs.update import auto_update

pytestmark = pytest.mark.slow

sakuga = bpy.ops.sakuga
MODELS = [addons.MIKU, addons.APPEARANCE_MIKU]
FRAMES = range(1, 25, 3)


def of_type(kind):
    return [obj for obj in bpy.data.objects if obj.mmd_type == kind]


def body_on(bone):
    return next(obj for obj in of_type("RIGID_BODY") if obj.mmd_rigid.bone == bone)


def shaken(name=addons.MIKU):
    rig = addons.mmd_model(name)
    places = {1: (0, 0, 0), 6: (0.3, 0, 0), 12: (-0.3, 0, 0.2), 18: (0.2, 0, 0), 24: (0, 0, 0)}
    scenes.key(rig.pose.bones["センター"], "location", places, "BEZIER")
    return rig


def tails(rig, bones=None):
    names = bones or rig.pose.bones.keys()
    return measure.over(FRAMES, lambda: [measure.tail(rig, name) for name in names])


def baked(rig, bones=None):
    scenes.select(rig)
    sakuga.sway_setup()
    sakuga.sway_bake()
    return tails(rig, bones)


def constraints(rig):
    return [
        (bone.name, each.name, each.enabled, each.influence)
        for bone in rig.pose.bones
        for each in bone.constraints
    ]


@pytest.mark.parametrize("name", MODELS)
def test_exactly_the_bones_with_a_dynamic_body_swing_and_none_moves_at_rest(name):
    rig = addons.mmd_model(name)
    dynamic = {obj.mmd_rigid.bone for obj in of_type("RIGID_BODY") if obj.mmd_rigid.type != "0"}
    rest = tails(rig, sorted(dynamic - {""}))
    assert measure.norm(baked(rig, sorted(dynamic - {""})) - rest).max() < 0.003
    assert set(rigs.swaying(rig)) == dynamic - {""}


def test_any_bone_with_a_body_swings_but_no_ik_target_or_unweighted_tip():
    rig = shaken()
    for bone, other in (("袖.L", "前髪１"), ("髪ＩＫ.L", "前髪２"), ("髪７.L", "前髪３")):
        body_on(other).mmd_rigid.bone = bone
    rig.data.bones["腰飾り"].name = "おっぱい"
    sakuga.sway_setup()
    swaying = rigs.swaying(rig)
    assert (swaying["袖.L"], swaying["おっぱい"]) == ("Sleeve", "Bust")
    assert not {"袖.R", "前髪１", "髪ＩＫ.L", "髪７.L"} & swaying.keys()


def test_the_result_is_the_same_in_a_file_that_is_opened_without_mmd_tools(tmp_path):
    rig, path = shaken(), str(tmp_path / "miku.blend")
    name = rig.name
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
    with_it = baked(rig)
    addons.disable_all()
    bpy.ops.wm.open_mainfile(filepath=path)
    assert np.allclose(baked(bpy.data.objects[name]), with_it, atol=1e-5)


def test_a_joint_s_limit_holds_its_bone():
    angles = []
    for limit in (2, 80):
        bpy.ops.wm.read_homefile(use_empty=True)
        rig = shaken()
        bpy.context.scene.frame_end = 24
        body = body_on("腰飾り")
        body.mmd_rigid.collision_group_mask = [True] * 16
        joints = (obj.rigid_body_constraint for obj in of_type("JOINT"))
        joint = next(each for each in joints if each.object2 == body)
        for axis in "xyz":
            setattr(joint, f"limit_ang_{axis}_lower", -radians(limit))
            setattr(joint, f"limit_ang_{axis}_upper", radians(limit))
        baked(rig)
        bone = rig.pose.bones["腰飾り"]
        ways = measure.over(range(1, 25), lambda bone=bone: bone.vector.copy())
        angles.append(measure.degrees(ways, bone.bone.tail_local - bone.bone.head_local).max())
    assert 2 < angles[0] < 8
    assert angles[1] > 20


def test_hair_keeps_its_body_s_radius_from_the_bodies_that_its_mask_meets():
    """A ball is moved into the end of each twin tail. Only the left one is to meet its ball."""
    rig, sides = addons.mmd_model(addons.MIKU), ("髪６.L", "髪６.R")
    for obj in of_type("RIGID_BODY"):
        obj.mmd_rigid.collision_group_mask = [True] * 15 + [obj.mmd_rigid.bone != sides[0]]
    balls = [obj for obj in of_type("RIGID_BODY") if obj.mmd_rigid.shape == "SPHERE"][1:3]
    carrier = rig.pose.bones["ﾈｸﾀｲＩＫ"]
    middles = np.array([(measure.head(rig, each) + measure.tail(rig, each)) / 2 for each in sides])
    for ball, middle in zip(balls, middles, strict=True):
        scenes.change(ball.mmd_rigid, bone=carrier.name, collision_group_number=15)
        ball.mmd_rigid.collision_group_mask, ball.location = [False] * 16, middle + (0, 0.4, 0)
    forward = carrier.bone.matrix_local.to_3x3().inverted() @ Vector((0, -0.4, 0))
    scenes.key(carrier, "location", {1: (0, 0, 0), 20: forward})
    scenes.select(rig)
    sakuga.sway_setup()
    # Her legs and skirt would push the hair too.
    for collider in rig.sakuga.colliders:
        collider.enabled = collider.origin != "FITTED"
    rig.sakuga.sway.groups["Skirt"].enabled = False
    sakuga.sway_bake()
    measure.at(24)
    met, ignored = (
        measure.norm(np.linspace(measure.head(rig, bone), measure.tail(rig, bone)) - middle).min()
        for bone, middle in zip(sides, middles, strict=True)
    )
    assert ignored < 0.01
    assert met == pytest.approx(0.072 + 0.128, abs=0.015)  # The radii of the ball and the hair.


def test_chains_are_linked_where_the_author_joined_them_and_a_slit_stays_open():
    def links(rig):
        sakuga.sway_setup()
        by_uid = {bone.sakuga.uid: bone.name for bone in rig.pose.bones}
        skirt = (bone for bone in rig.pose.bones if "スカート" in bone.name and bone.sakuga.link)
        return {frozenset((bone.name, by_uid[bone.sakuga.link])) for bone in skirt}

    def joined():
        joints = {obj: obj.rigid_body_constraint for obj in of_type("JOINT")}
        pairs = {
            obj: frozenset(each.mmd_rigid.bone for each in (joint.object1, joint.object2))
            for obj, joint in joints.items()
        }
        return {obj: pair for obj, pair in pairs.items() if all("スカート" in one for one in pair)}

    rig = addons.mmd_model(addons.APPEARANCE_MIKU)
    assert links(rig) == set(joined().values())
    assert len(links(rig)) == 6
    while rig.sakuga.sway.groups:
        sakuga.sway_group_remove()
    front = {"前スカート.L", "前スカート.R"}
    bpy.data.batch_remove([obj for obj, pair in joined().items() if pair == front])
    assert links(rig) == set(joined().values())
    assert len(links(rig)) == 5


def test_hair_ik_is_taken_over_and_given_back_exactly():
    rig = shaken()
    before, posed = constraints(rig), tails(rig)
    hair = baked(rig, ["髪６.L", "ﾈｸﾀｲ３"])
    assert np.ptp(hair - tails(rig, ["頭"]), axis=0).max(1).min() > 0.05
    scenes.key(rig.pose.bones["髪ＩＫ.L"], "location", {1: (0, 0, 0), 24: (1, 1, 1)})
    assert np.allclose(tails(rig, ["髪６.L", "ﾈｸﾀｲ３"]), hair), "The IK still pulls"
    scenes.key(rig.pose.bones["髪ＩＫ.L"], "location", {1: (0, 0, 0), 24: (0, 0, 0)})
    sakuga.sway_bake()
    ik = rig.pose.bones["髪６.L"].constraints["IK"]
    ik.name = "Renamed"
    sakuga.sway_clear()
    ik.name = "IK"
    assert constraints(rig) == before
    assert np.allclose(tails(rig), posed, atol=1e-5)


def test_taking_over_puts_no_motion_out_of_date():
    rig = addons.mmd_model(addons.MIKU)
    sakuga.retarget_files(filepath=scenes.asset("cmu_12_01_walk.bvh"))
    sakuga.foot_lock()
    action = rig.animation_data.action.session_uid
    baked(rig)
    sakuga.update_all()
    assert rig.animation_data.action.session_uid == action


@pytest.mark.parametrize(("influence", "count"), [(0, 5), (1, 5), (1, 3), (0, 7)])
def test_on_a_rig_without_bodies_hair_swings_about_the_pose_that_its_ik_gives(influence, count):
    """A chain of seven reaches the head and the neck."""
    rig = scenes.rig(rigs.body() + rigs.ponytail())
    target = scenes.add("Target", location=(0.15, 0.3, 1.2))
    scenes.change(rig.pose.bones["Hair4"].constraints.new("IK"), chain_count=count, target=target)
    posed, rig.sakuga.sway.influence = tails(rig), influence
    assert np.allclose(baked(rig), posed, atol=2e-3)
    target.location.x = -0.15
    assert np.allclose(tails(rig), posed, atol=2e-3)
    sakuga.update_all()
    assert np.allclose(measure.tail(rig, "Hair4"), target.location, atol=5e-3)


@pytest.mark.parametrize("order", ["before", "after"])
def test_built_physics_does_not_fight_the_bake(order):
    def build():
        measure.at(1)
        scenes.select(rig.parent)
        bpy.ops.mmd_tools.build_rig()
        bpy.context.scene.rigidbody_world.enabled = True
        return constraints(rig)

    rig = shaken()
    alone = baked(rig)
    if order == "before":
        sakuga.sway_clear()
        while rig.sakuga.sway.groups:
            sakuga.sway_group_remove()
        built = build()
        measure.over(range(1, 12), lambda: 0)  # The bodies have left their places.
        rig.data.bones["髪３.L"].name = "髪3"
        assert np.allclose(baked(rig), alone, atol=5e-3)
        sakuga.sway_clear()
        rig.data.bones["髪3"].name = "髪３.L"
        assert constraints(rig) == built
    else:
        build()
        while auto_update._tick() is not None:
            pass
        assert [notice.label for notice in auto_update.notices()] == ["Sway"]
        sakuga.update_all()
        assert np.allclose(tails(rig), alone, atol=5e-3)


def test_a_web_page_and_the_puppet_swing_hair_that_has_ik_and_leave_the_ik_on(scene):
    rig = shaken()
    skin, before = next(each for each in rig.children if each.type == "MESH"), constraints(rig)
    clip = rig.animation_data.action.name
    sakuga.sway_setup()
    played = exports.skinned(exports.data(once=exports.named(clip)), clip, 12)
    assert constraints(rig) == before

    puppet = Puppet(rig)
    puppet.start_physics(scene)
    assert not rig.pose.bones["髪６.L"].constraints["IK"].enabled
    puppet.cancel()
    assert constraints(rig) == before

    sakuga.sway_bake()
    measure.at(12)
    assert np.allclose(np.ptp(played, axis=0), np.ptp(measure.vertices(skin), axis=0), atol=1e-3)


def test_a_flattened_action_is_not_undone_by_hair_ik():
    rig = shaken()
    own, posed = rig.animation_data.action, tails(rig)
    before, swayed = constraints(rig), baked(rig, ["髪６.L"])
    sakuga.sway_to_action()
    assert np.allclose(tails(rig, ["髪６.L"]), swayed, atol=1e-3)
    rig.animation_data.action = own
    sakuga.sway_clear()
    assert constraints(rig) == before
    assert np.allclose(tails(rig), posed, atol=1e-4)


@pytest.mark.parametrize("set_up_first", [True, False])
def test_the_author_s_colliders_grow_with_an_applied_scale(set_up_first):
    rig = addons.mmd_model(addons.MIKU)
    place = body_on("頭").location.copy()
    if set_up_first:
        sakuga.sway_setup()
    rig.scale = (2, 2, 2)
    bpy.ops.object.transform_apply()
    sakuga.sway_setup()
    head = rig.sakuga.colliders["MMD"]
    assert head.radius[0] == pytest.approx(2 * 0.128, rel=0.02)
    assert (rig.data.bones["頭"].matrix_local @ head.start - 2 * place).length < 0.02


def test_a_removed_group_comes_back_and_tuned_colliders_stay():
    rig = addons.mmd_model(addons.MIKU)
    addons.mmd_model(addons.APPEARANCE_MIKU).parent.parent = rig  # Its bodies are not hers.
    scenes.select(rig)
    sakuga.sway_setup()
    swaying, names = rigs.swaying(rig), rig.sakuga.colliders.keys()
    assert len(swaying) == 23
    assert max(each.radius[0] for each in rig.sakuga.colliders) < 0.2
    rig.sakuga.colliders["MMD"].radius = 0.5, 0.5
    sakuga.sway_group_remove()
    sakuga.sway_setup()
    assert (rigs.swaying(rig), rig.sakuga.colliders.keys()) == (swaying, names)
    assert rig.sakuga.colliders["MMD"].radius[0] == 0.5


@pytest.mark.parametrize("name", MODELS)
def test_without_bodies_no_tube_of_sleeve_and_no_unweighted_tip_is_guessed(name):
    rig = addons.mmd_model(name)
    bpy.data.batch_remove(of_type("RIGID_BODY") + of_type("JOINT"))
    skin = next(obj for obj in rig.children if obj.type == "MESH")
    weights = (each for vertex in skin.data.vertices for each in vertex.groups if each.weight)
    weighted = {skin.vertex_groups[each.group].name for each in weights}
    sakuga.sway_setup()
    swaying = rigs.swaying(rig)
    assert {"Long Hair", "Skirt"} <= set(swaying.values())
    assert not [bone for bone in swaying if "袖" in bone]
    assert not [each for each in swaying.keys() - weighted if not rig.data.bones[each].children]


def test_the_vrm_add_on_s_springs_are_the_file_s_and_are_paused_by_a_bake():
    def set_up(rig):
        sakuga.sway_setup()
        own = (each for each in rig.sakuga.colliders if each.origin == "VRM")
        balls = [
            (*rig.data.bones[each.bone].matrix_local @ each.start, each.radius[0]) for each in own
        ]
        return set(rigs.swaying(rig)), np.array(balls)

    sakuga.character_import(filepath=scenes.asset("godette.vrm"))
    bones, balls = set_up(bpy.context.object)
    rig = addons.vrm_model("godette.vrm")
    springs = rig.data.vrm_addon_extension.spring_bone1
    for version in ("0.0", "1.0"):
        rig.data.vrm_addon_extension.spec_version = version
        while rig.sakuga.sway.groups:
            sakuga.sway_group_remove()
        found = set_up(rig)
        assert (found[0], len(bones)) == (bones, 8)
        assert np.allclose(found[1], balls, atol=1e-4)

    scenes.key(rig, "location", {1: (0, 0, 0), 8: (1, 0, 0), 16: (0, 0, 0)})
    alone = baked(rig)
    sakuga.sway_clear()
    springs.enable_animation = True
    measure.over(range(1, 12), lambda: 0)
    assert np.allclose(baked(rig), alone, atol=1e-4)
    sakuga.sway_clear()
    assert springs.enable_animation
