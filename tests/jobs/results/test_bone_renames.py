"""Renaming a bone changes nothing in what a later bake gives."""

import bpy
import measure
import numpy as np
import pytest
import scenes
from sturdiness import studio
from sturdiness.studio import obj, stale

sakuga = bpy.ops.sakuga
RENAMES = {
    "plain": {"spine": "Spine 1", "hand.L": 'Left "Hand"', "forearm.L": "rig:LeftForeArm"},
    "swap": {"hair0": "for now", "hair1": "hair0", "for now": "hair1"},
}


def joints(rig):
    return measure.over(range(1, 5), lambda: measure.tails(rig))


def rename(rig, names):
    for old, new in names.items():
        rig.data.bones[old].name = new


def on_a_clip():
    scenes.key(obj("Hero").pose.bones["hair1"], "rotation_quaternion", {1: (1, 0.5, 0, 0)})
    sakuga.foot_lock()
    sakuga.ik_bake(bone="hand.L", target="Target", weight=0.5)


def with_a_corrected_pair():
    scenes.key(obj("Source").pose.bones["hair0"], "rotation_quaternion", {1: (1, 0.5, 0, 0)})
    sakuga.retarget_pairs(source="Source")
    pairs = obj("Hero").sakuga.retarget.pairs
    pairs["hair0"].source, pairs["hair1"].source = "", "hair0"
    sakuga.retarget(source="Source")


def with_a_mask():
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.object.select_pattern(pattern="spine", extend=False)
    sakuga.retarget(source="Source", mask="SELECTED", weight=0.5)
    bpy.ops.object.mode_set(mode="OBJECT")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bake", "renamed", "names"),
    [
        (on_a_clip, "Hero", RENAMES["plain"]),
        (on_a_clip, "Hero", RENAMES["swap"]),
        (with_a_corrected_pair, "Hero", {"hair1": "tress"}),
        (with_a_corrected_pair, "Source", {"hair0": "tress"}),
        (with_a_mask, "Hero", RENAMES["plain"]),
    ],
)
def test_a_new_bake_is_what_it_would_have_been_under_the_old_names(bake, renamed, names):
    baked = []
    for new_names in ({}, names):
        studio.load(studio.file_after())
        hero = scenes.select(obj("Hero"))
        bake()
        rename(obj(renamed), new_names)
        assert not stale()
        count, bpy.context.scene.sakuga.step = len(bpy.data.actions), 2
        sakuga.update_all()
        assert not stale() and len(bpy.data.actions) == count
        baked.append(joints(hero))
    assert np.allclose(*baked, atol=1e-5)


def test_ik_for_a_renamed_bone_replaces_its_earlier_bake():
    studio.load(studio.file_after())
    hero = scenes.select(obj("Hero"))
    sakuga.ik_bake(bone="hand.L", target="Target", weight=0.5)
    once = joints(hero)
    rename(hero, RENAMES["plain"])
    sakuga.ik_bake(bone='Left "Hand"', target="Target", weight=0.5)
    assert np.allclose(joints(hero), once, atol=1e-5)


def test_a_clip_that_another_character_plays_too_keeps_her_names():
    studio.load(studio.file_after())
    hero, other = scenes.select(obj("Hero")), obj("Source")
    scenes.play(other, hero.animation_data.action.name)
    sakuga.ik_bake(bone="hand.L", target="Target")
    before = joints(hero), joints(other)
    rename(hero, RENAMES["plain"])
    sakuga.ik_bake(bone='Left "Hand"', target="Target")
    assert np.allclose((joints(hero), joints(other)), before, atol=1e-5)


def test_a_bone_that_is_duplicated_is_not_taken_for_a_renamed_one():
    studio.load(studio.file_after())
    hero = scenes.select(obj("Hero"))
    clip = hero.animation_data.action
    sakuga.foot_lock()
    paths = [each.data_path for each in scenes.curves(clip)]
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    bpy.ops.armature.duplicate()
    bpy.ops.object.mode_set(mode="OBJECT")
    sakuga.results_accept()
    assert [each.data_path for each in scenes.curves(clip)] == paths
