"""Notices of bones and sliders that are posed without keys."""

import bpy
import grounds
import measure
import numpy as np
import pytest
import scenes
from sturdiness import studio
from sturdiness.studio import obj, stale_afresh

sakuga = bpy.ops.sakuga


def hand():
    frames = range(1, studio.FRAMES + 1)
    return measure.over(frames, lambda: np.array(obj("Hero").pose.bones["hand.R"].head))


def test_a_hand_that_an_unkeyed_turn_of_the_hips_takes_off_its_goal_is_told_and_put_back():
    studio.load(studio.file_after("ik_goal_add"))
    goal = scenes.change(obj("Hero").sakuga.ik.goals[0].target, location=(-0.3, -0.2, 1.1))
    studio.perform("ik_bake")
    assert np.allclose(hand(), goal.location, atol=1e-3)
    obj("Hero").pose.bones["hips"].rotation_quaternion = (1, 0, 0, -0.05)
    assert not np.allclose(hand(), goal.location, atol=0.01)
    assert stale_afresh() == {"Motion"}
    sakuga.update_all()
    assert not stale_afresh()
    assert np.allclose(hand(), goal.location, atol=1e-3)


@pytest.mark.parametrize("stashed", [False, True])
def test_a_pose_that_later_results_key_or_whose_bones_are_renamed_is_no_change(stashed):
    studio.load(studio.file_after())
    rig = obj("Hero")
    for name in ("forearm.R", "shin.L", "head"):
        rig.pose.bones[name].rotation_quaternion = (1, 0.1, 0, 0)
    scenes.key(rig.pose.bones["upper_arm.R"], "rotation_quaternion", {1: (1, 0, 0.1, 0)})
    if stashed:
        track = scenes.change(rig.animation_data.nla_tracks.new(), mute=True)
        track.strips.new("Clip", 1, rig.animation_data.action)
    for operator in studio.run_of("foot_lock", "ik_bake", "ik_bake"):
        studio.perform(operator)
        measure.at(3)
        assert not stale_afresh()
    for each in rig.data.bones:
        each.name += " mine"
    assert not stale_afresh()


@pytest.mark.parametrize("job", ["retarget", "foot_lock", "ik_bake"])
def test_keying_a_pose_or_a_slider_on_top_of_a_result_is_no_change_to_its_input(job):
    studio.load(studio.file_after())
    rig = obj("Hero")
    grounds.put(rig, "smile", 0.5)
    grounds.drive(rig.pose.bones["hair1"], "scale", 0, rig, '["smile"]', "1 + x")
    hips = scenes.change(rig.pose.bones["hips"], scale=(1.05, 1.05, 1.05))
    studio.perform(*studio.run_of(job))
    rig.keyframe_insert('["smile"]', frame=1)
    hips.keyframe_insert("scale", frame=1)
    assert not stale_afresh()
    rig.animation_data.drivers[0].driver.expression = "2 + x"
    assert stale_afresh() == {"Motion"}


@pytest.mark.parametrize("job", ["foot_lock", "ik_bake"])
def test_posing_a_bone_that_carries_no_solved_limb_is_no_change(job):
    studio.load(studio.file_after(*studio.run_of(job)))
    for name in ("hair1", "forearm.L"):
        obj("Hero").pose.bones[name].rotation_quaternion = (1, 0.2, 0, 0)
    assert not stale_afresh()


def test_a_retargeted_motion_follows_the_unkeyed_pose_of_its_source():
    studio.load(studio.file_after(*studio.run_of("retarget")))
    before = studio.played("Body")
    obj("Source").pose.bones["upper_arm.L"].rotation_quaternion = (0.9, 0.3, 0, 0)
    assert stale_afresh() == {"Motion"}
    sakuga.update_all()
    assert not stale_afresh()
    assert np.abs(studio.played("Body") - before).max() > 0.1


def test_a_crowd_stays_current_when_a_character_with_a_corrective_shape_is_moved():
    studio.load(studio.file_after())
    obj("Body").shape_key_add()
    read = 'pose.bones["spine"].rotation_quaternion[1]'
    grounds.drive(obj("Body").shape_key_add(), "value", -1, obj("Hero"), read)
    studio.perform("crowd_add", "crowd_bake")
    obj("Hero").location.x = 1
    assert not stale_afresh()
