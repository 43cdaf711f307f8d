"""Twist bones, IK markers, props and the root, as games and production rigs have them."""

import bpy
import measure
import numpy as np
import performers
import pytest
import scenes
from mathutils import Quaternion, Vector
from performers import apart, figure, limb_error, retarget

sakuga = bpy.ops.sakuga


def add_bone(actor, name, place, parent, child=None):
    scenes.add_bones(actor.rig, [(name, place, place + Vector((0, 0.05, 0)), parent)])
    if child:
        bpy.ops.object.mode_set(mode="EDIT")
        bones = actor.rig.data.edit_bones
        scenes.change(bones[child], use_connect=False, parent=bones[name])
        bpy.ops.object.mode_set(mode="OBJECT")


def head(actor, name):
    return actor.rig.data.bones[name].head_local.copy()


def roll(actor, name, first, last, degrees):
    """Key a bone's roll about the line between two joints, from frame 1 to 10."""
    bone = actor.rig.pose.bones[name]
    axis = bone.bone.matrix_local.to_3x3().inverted() @ (head(actor, last) - head(actor, first))
    turns = {
        frame: Quaternion(axis, np.radians(degrees) * (frame - 1) / 9) for frame in range(1, 11)
    }
    scenes.key(bone, "rotation_quaternion", turns)


@pytest.mark.parametrize("in_line", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("first", "last", "degrees"), [("forearm.L", "hand.L", 200), ("shin.R", "foot.R", -60)]
)
def test_twist_bones_share_the_ends_roll_by_where_they_sit(first, last, degrees, in_line):
    source, target = figure("Source"), figure()
    for name, share in (("twist_a", 0.25), ("twist_b", 0.6)):
        child = last if in_line and name == "twist_b" else None
        add_bone(target, name, head(target, first).lerp(head(target, last), share), first, child)
    roll(source, last, first, last, degrees)
    retarget(source, target)
    measure.at(10)
    rolls = [apart(target.turn(name), target.turn(first)) for name in ("twist_a", "twist_b")]
    assert rolls == pytest.approx(np.abs(degrees) * np.array([0.25, 0.6]), abs=0.5)
    assert apart(source.turn(last), target.turn(last)) < 0.5
    assert limb_error(source, target).max() < 0.1


def test_a_twist_bone_at_the_shoulder_holds_back_from_the_arms_roll():
    source, target = figure("Source"), figure()
    place = head(target, "upper_arm.L").lerp(head(target, "forearm.L"), 0.2)
    add_bone(target, "upperarm_twist_01_l", place, "upper_arm.L")
    roll(source, "upper_arm.L", "upper_arm.L", "forearm.L", 80)
    retarget(source, target)
    measure.at(10)
    assert apart(target.turn("upperarm_twist_01_l"), np.eye(3)) == pytest.approx(16, abs=0.5)


MARKERS = {
    "ik_foot_l": "foot.L",
    "ik_foot_r": "foot.R",
    "ik_hand_gun": "hand.R",
    "ik_hand_l": "hand.L",
}


def with_markers(actor):
    add_bone(actor, "ik_foot_root", Vector(), "root")
    for name, limb in MARKERS.items():
        add_bone(
            actor, name, head(actor, limb), "ik_hand_gun" if name == "ik_hand_l" else "ik_foot_root"
        )
    return actor


@pytest.mark.slow
@pytest.mark.parametrize("travel", ["HIPS", "ROOT", "IN_PLACE"])
@pytest.mark.parametrize("source_has_them", [False, True])
def test_ik_markers_follow_their_limbs_also_under_foot_lock(travel, source_has_them):
    source, target = performers.add("walk"), with_markers(figure())
    if source_has_them:
        source = with_markers(figure("Source", "Walk"))

    def assert_follow():
        for frame in range(2, 24, 5):
            measure.at(frame)
            for name, limb in MARKERS.items():
                assert np.allclose(
                    measure.head(target.rig, name), measure.head(target.rig, limb), atol=1e-4
                )
                assert apart(target.turn(name), target.turn(limb)) < 0.1

    retarget(source, target, contacts=True, travel=travel, frame_end=60)
    assert_follow()
    sakuga.foot_lock()
    assert_follow()


def doubled(actor):
    rests = performers.rests(actor)
    for matrix in rests.values():
        matrix.translation *= 2
    return performers.rested(actor, rests)


def test_a_tossed_prop_rises_by_the_sources_distance_scaled():
    source, target = figure("Source"), doubled(figure())
    for actor in (source, target):
        add_bone(actor, "weapon_r", head(actor, "hand.R"), "hand.R")
    scenes.key(source.rig.pose.bones["weapon_r"], "location", {1: (0, 0, 0), 10: (0, 0, 0.4)})
    retarget(source, target)
    places = measure.over([1, 10], lambda: measure.head(target.rig, "weapon_r"))
    assert np.allclose(places[1] - places[0], (0, 0, 0.8), atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("travel", ["HIPS", "ROOT", "IN_PLACE"])
def test_a_prop_under_the_root_stays_in_the_hand_that_holds_it(travel):
    source, target = figure("Source", "Walk"), performers.add("sintel", "")
    scenes.key(source.rig, "location", {1: (0, 0, 0), 24: (0, -1, 0)})
    for actor in (source, target):
        add_bone(actor, "sword", Vector((0, 0, 1)), "root")
    holding = source.rig.pose.bones["sword"].constraints.new("COPY_LOCATION")
    scenes.change(holding, target=source.rig, subtarget="hand.R")
    retarget(source, target, contacts=True, travel=travel)
    gaps = measure.over(
        range(1, 24, 4),
        lambda: measure.head(target.rig, "sword") - measure.head(target.rig, "hand_r"),
    )
    assert np.abs(gaps).max() < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [0, 30, 90, 400])
def test_the_root_turns_smoothly_with_the_path_and_the_body_is_where_it_was(degrees):
    source, target = figure("Source", "Walk"), figure()
    angles = np.radians(degrees) * np.arange(97) / 96
    steps = np.column_stack([np.sin(angles), -np.cos(angles), 0 * angles]) * 0.04
    scenes.key(source.rig, "location", dict(enumerate(steps.cumsum(0), 1)))
    scenes.key(source.rig, "rotation_euler", {n: (0, 0, each) for n, each in enumerate(angles, 1)})
    source.rig.animation_data.action.use_frame_range = False
    retarget(source, target)
    on_hips = measure.over(range(1, 98, 8), target.joints)
    retarget(source, target, travel="ROOT")
    assert np.allclose(measure.over(range(1, 98, 8), target.joints), on_hips, atol=1e-4)
    turns = measure.over(range(1, 98), lambda: target.turn("root"))
    assert np.allclose(turns[:, 2, 2], 1)
    headings = np.unwrap(np.arctan2(turns[:, 1, 0], turns[:, 0, 0]))
    assert np.abs(np.degrees(headings - angles)).max() < 3
    assert np.degrees(np.abs(np.diff(headings, 2))).max() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["Roll_RM", "Death01", "Spell_Simple_Enter"])
def test_the_root_keeps_its_heading_through_a_roll_a_fall_and_a_twist(clip):
    source, target = performers.add("ual", clip), figure()
    retarget(source, target, travel="ROOT")
    assert (
        apart(measure.over(performers.frames(source), lambda: target.turn("root")), np.eye(3)).max()
        < 0.1
    )
