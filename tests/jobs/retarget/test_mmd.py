"""MMD models as MMD Tools sets them up, measured on the bones that deform their skin."""

import addons
import anime_bodies
import bpy
import control_rigs
import measure
import mmd_rigs
import numpy as np
import performers
import pytest
import scenes
from mathutils import Euler
from performers import limb_error, retarget

STRAIGHTEST = {"miku": 3, "semi-standard": 3, "appearance miku": 4.1}
"""Appearance Miku's knees rest bent by 7.9°, and their limits let them straighten no further."""


def keyed(rig):
    """The pairs of bone and property."""
    paths = (curve.data_path for curve in scenes.curves(rig.animation_data.action))
    return {(path.split('"')[1], path.rpartition(".")[2]) for path in paths}


def unity_clip(name):
    before = set(bpy.data.objects)
    bpy.ops.wm.fbx_import(filepath=scenes.asset(f"unitychan/Animations/unitychan_{name}.fbx"))
    rig = next(each for each in bpy.data.objects if each not in before and each.pose)
    return anime_bodies.unity_performer(rig)


SOURCES = {
    "capture": lambda: performers.add("walk"),
    "library": lambda: performers.add("ual", "Death01"),
    "unity-chan": lambda: unity_clip("UMATOBI00"),
}


@pytest.mark.slow
@pytest.mark.parametrize("clip", SOURCES)
@pytest.mark.parametrize("kind", STRAIGHTEST)
def test_limbs_point_as_the_sources_do_as_far_as_the_knees_limits_allow(kind, clip):
    target, source = mmd_rigs.opened(kind), SOURCES[clip]()
    retarget(source, target)
    errors = limb_error(source, target, performers.frames(source, 40)[1:])
    assert errors[:, :2].mean() < 1.5
    assert errors[:, :2].max() < STRAIGHTEST[kind]
    assert errors[:, 2:].max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["Pistol_Reload", "PickUp_Table", "Idle_Loop"])
def test_knock_knees_follow_a_stance_that_is_only_slightly_bent(clip):
    target, source = mmd_rigs.opened("appearance miku"), performers.add("ual", clip)
    retarget(source, target)
    assert limb_error(source, target).max() < 3


@pytest.mark.slow
def test_only_the_animators_bones_are_keyed_and_no_joint_is_moved():
    target = mmd_rigs.opened("semi-standard")
    knee = target.rig.data.bones["ひざ.L"].head_local
    scenes.add_bones(target.rig, [("飾りD.L", knee, knee * 1.1, "足D.L")])
    retarget(performers.add("ual", "Sword_Attack"), target)
    keys = keyed(target.rig)
    helpers = ("キャンセル", "肩C", "D.", "捩1", "捩2", "捩3", "_dummy_", "_shadow_")
    assert not [bone for bone, _ in keys if any(word in bone for word in helpers)]
    assert {bone for bone, name in keys if name == "location" and "ＩＫ" not in bone} == {"腰"}


@pytest.mark.slow
@pytest.mark.parametrize("is_on", [True, False])
def test_the_legs_stay_when_their_ik_is_switched_after_retargeting(is_on):
    target, source = mmd_rigs.opened("semi-standard"), performers.add("ual", "Sword_Attack")
    mmd_rigs.switch_leg_ik(target.rig, is_on)
    retarget(source, target)
    assert limb_error(source, target).max() < (3 if is_on else 0.1)
    before = measure.over(performers.frames(source), target.joints)
    mmd_rigs.switch_leg_ik(target.rig, not is_on)
    after = measure.over(performers.frames(source), target.joints)
    assert measure.norm(after - before)[:, :, 2].max() < 1e-3
    assert measure.norm(after - before).max() < (1e-3 if is_on else 0.03)


@pytest.mark.slow
def test_feet_turn_as_they_do_without_ik():
    turns = []
    for is_on in (True, False):
        target, source = mmd_rigs.opened("semi-standard"), performers.add("ual", "Roll")
        mmd_rigs.switch_leg_ik(target.rig, is_on)
        retarget(source, target)
        turns.append(measure.over(performers.frames(source), lambda t=target: t.turn("足首D.L")))
    assert performers.apart(*turns).max() < 1


@pytest.mark.slow
def test_a_leg_that_straightens_does_not_twist_in_a_frame():
    target, source = mmd_rigs.opened("miku"), performers.add("ual", "Fixing_Kneeling")
    retarget(source, target)
    turns = performers.both(
        source, target, lambda each: each.turn(each.limbs[1][0]), range(105, 124)
    )
    theirs, own = performers.apart(turns[:, 1:], turns[:, :-1])
    assert (own - theirs).max() < 15


def as_older_versions_set_it_up(rig):
    for constraint in (each for bone in rig.pose.bones for each in bone.constraints):
        if constraint.type == "TRANSFORM":
            scenes.change(
                constraint, from_rotation_mode="AUTO", to_euler_order="AUTO", mix_mode_rot="ADD"
            )


def with_main_bones_that_add(rig):
    shares = {"上半身2": ("上半身", 0.5), "首": ("上半身2", -0.3), "腕.L": ("肩.L", 0.4)}
    mmd_rigs.add_rotations(rig, shares | {"ひじ.R": ("腕.R", 0.25)})


def with_locked_helpers(rig):
    for bone in rig.pose.bones:
        bone.lock_location = ["ＩＫ" not in bone.name and bone.name != "センター"] * 3
        bone.lock_rotation = [bone.mmd_bone.has_additional_rotation] * 3


def with_ik_on_helper_arms(rig):
    """The arms take their whole rotation from a second pair, which IK poses."""
    for side in "LR":
        root, elbow, wrist = (
            rig.data.bones[f"{name}.{side}"].head_local.copy() for name in ("腕", "ひじ", "手首")
        )
        upper, lower, goal = (f"{name}.{side}" for name in ("腕+", "ひじ+", "腕ＩＫ"))
        rows = [(upper, root, elbow, f"肩C.{side}"), (lower, elbow, wrist, upper)]
        scenes.add_bones(rig, [*rows, (goal, wrist, wrist * 1.1, "上半身")])
        control_rigs.constrain(rig, lower, "IK", goal, chain_count=2)
        mmd_rigs.add_rotations(rig, {f"腕.{side}": (upper, 1), f"ひじ.{side}": (lower, 1)})


def large(rig):
    scenes.change(rig.parent, scale=(12.5,) * 3, location=(3, 1, 0))


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        as_older_versions_set_it_up,
        with_main_bones_that_add,
        with_locked_helpers,
        with_ik_on_helper_arms,
        large,
    ],
)
def test_other_semi_standard_models(change):
    target = mmd_rigs.opened("semi-standard, off the joint")
    change(target.rig)
    source = performers.add("ual", "Sword_Attack")
    retarget(source, target)
    assert limb_error(source, target).max() < 0.5


@pytest.mark.slow
def test_twist_bones_take_their_shares_of_a_dancers_twist():
    source = mmd_rigs.opened("dancing")
    for side, angle in (("L", 1.2), ("R", -0.8)):
        path = f'pose.bones["手捩.{side}"].rotation_quaternion'
        for curve in scenes.curves(source.rig.animation_data.action):
            curve.mute |= curve.data_path == path
        source.rig.pose.bones[f"手捩.{side}"].rotation_quaternion = Euler(
            (0, angle, 0)
        ).to_quaternion()
    target = mmd_rigs.performer(mmd_rigs.semi_standard(addons.APPEARANCE_MIKU))
    retarget(source, target)
    assert limb_error(source, target)[:, 2:].max() < 0.5
    elbow = target.turn("ひじ.L")
    twists = [performers.apart(target.turn(f"手捩{each}.L"), elbow) for each in ("", 1, 2, 3)]
    assert np.allclose(twists, np.degrees(1.2) * np.array([1, 0.25, 0.5, 0.75]), atol=3)


def turn_waist_and_shoulders(rig):
    """The shared dance was made for a model without these bones."""
    for name, angles in (("腰", (0.3, 0.2, -0.4)), ("肩P.L", (0.1, 0.2, 0.4))):
        turns = {400: (1, 0, 0, 0), 700: Euler(angles).to_quaternion()}
        scenes.key(rig.pose.bones[name], "rotation_quaternion", turns)


def switch_ik_off_for_a_while(rig):
    rig.parent.mmd_root.use_property_driver = True
    for name in ("足ＩＫ.L", "つま先ＩＫ.L", "足ＩＫ.R", "つま先ＩＫ.R"):
        values = {400: True, 500: False, 600: True}
        scenes.key(rig.pose.bones[name], "mmd_ik_toggle", values, "CONSTANT")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["godette", "mannequin"])
def test_a_dancing_model_is_a_source(name):
    source = mmd_rigs.opened("dancing")
    turn_waist_and_shoulders(source.rig)
    switch_ik_off_for_a_while(source.rig)
    target = performers.add(name, clip="")
    retarget(source, target)
    assert limb_error(source, target).max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("ik", ["on", "off", "switching"])
def test_a_dancers_feet_are_locked_and_her_knees_keep_their_way(ik):
    dancer = mmd_rigs.opened("dancing")
    turn_waist_and_shoulders(dancer.rig)
    if ik == "switching":
        switch_ik_off_for_a_while(dancer.rig)
    elif ik == "off":
        scenes.select(dancer.rig)
        bpy.ops.sakuga.retarget_files(filepath=scenes.asset("cmu_12_01_walk.bvh"), offset=420)
        mmd_rigs.switch_leg_ik(dancer.rig, False)
    first, last = map(int, dancer.rig.animation_data.action.frame_range)

    def read():
        return [[*dancer.joints()[leg], dancer.turn(dancer.limbs[leg][0])[:, 0]] for leg in (0, 1)]

    before = measure.over(range(first, last + 1), read)
    measure.at(550)
    bpy.ops.sakuga.foot_lock()
    after = measure.over(range(first, last + 1), read)
    slides = [
        [
            np.ptp(each[at.start - first : at.end - first + 1, "LR".index(at.point[-1]), 2], axis=0)
            for each in (before, after)
        ]
        for at in dancer.rig.sakuga.feet.contacts
        if at.point.startswith("HEEL")
    ]
    was, now = np.max(slides, (0, 2))
    assert was > 0.005
    assert now < 5e-4
    assert measure.degrees(before[:, :, 3], after[:, :, 3]).max() < 15


@pytest.mark.slow
def test_motion_from_a_file_replaces_the_dance():
    dancer = mmd_rigs.opened("dancing")
    switch_ik_off_for_a_while(dancer.rig)
    measure.at(550)
    dance = dancer.rig.animation_data.action
    bpy.ops.sakuga.retarget_files(filepath=scenes.asset("unitychan/Animations/unitychan_WIN00.fbx"))
    after = measure.over(range(5, 90, 7), dancer.joints)
    assert dance.use_fake_user
    fresh = mmd_rigs.opened("semi-standard")
    bpy.ops.sakuga.retarget_files(filepath=scenes.asset("unitychan/Animations/unitychan_WIN00.fbx"))
    assert np.allclose(after, measure.over(range(5, 90, 7), fresh.joints), atol=2e-3)


@pytest.mark.slow
def test_the_toes_of_the_d_bones_bend():
    target, source = mmd_rigs.opened("semi-standard"), performers.add("ual", "Walk_Loop")
    retarget(source, target)
    turns = measure.over(range(30), lambda: [target.turn(each) for each in ("足首D.L", "足先EX.L")])
    assert performers.apart(turns[:, 0], turns[:, 1]).max() > 10
