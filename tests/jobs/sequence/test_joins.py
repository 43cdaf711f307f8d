"""How a sequence's clips are cut, repeated and joined, read back from Blender."""

from math import pi

import bpy
import measure
import numpy as np
import pytest
import scenes
import sequences
from mathutils import Matrix, Vector
from sequences import STORY, baked, shown
from walkers import BALL

sakuga = bpy.ops.sakuga
WALKING_SPEED = 1
"""Metres a second: what the mannequin's walk was made for."""
CLIPS = ("Idle", "Walk", "Run", "Kick", "Wave", "Jump", "Bow")


def prints_of(rig, played):
    balls = played.legs[:, :, BALL]
    return sequences.footprints(balls, balls[..., 2] - rig.data.bones["toe.L"].head_local.z)


def test_an_in_place_walk_travels_at_its_own_pace_from_where_she_stands():
    rig = scenes.change(sequences.mannequin(), location=(3, 4, 0), rotation_euler=(0, 0, pi / 2))
    assert baked(rig, [("Walk", 2)]).frame_range[:] == (1, 49)
    pelvis = shown(rig, bones=["hips"]).pelvis
    assert pelvis[0, :2] == pytest.approx((3, 4), abs=0.04)
    assert pelvis[-1] - pelvis[0] == pytest.approx((2 * WALKING_SPEED, 0, 0), abs=0.04)


@pytest.mark.slow
def test_she_walks_runs_stops_and_bows_without_a_jolt_or_a_slide():
    rig = sequences.mannequin()
    action = baked(rig)
    played = shown(rig)
    speeds = measure.norm(np.diff(played.pelvis[:, :2], axis=0)) * 24
    _, run, idle, bow = sequences.starts(action)
    assert [marker.name for marker in action.pose_markers] == [name for name, _ in STORY]
    assert np.abs(np.array([run, idle, bow]) / 24 - (3, 5, 6.5)).max() < 0.65
    assert speeds[: run - 16].mean() == pytest.approx(WALKING_SPEED, rel=0.05)
    assert speeds[run + 12 : idle - 12].min() > 2.5
    assert speeds[idle + 14 : bow].max() < 0.1
    assert np.abs(np.diff(speeds)).max() < 0.5
    turns = sequences.join_turns(rig, STORY)
    assert np.divide(*turns.max(2)).max() < 1.2
    assert sequences.joint_ratios(turns, sequences.JOINTS).max() < 1.2
    assert len(prints := prints_of(rig, played)) > 10
    assert sequences.slide(prints) < 0.005


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_any_list_has_smooth_joins_and_planted_feet(seed):
    rig, random = sequences.mannequin(), np.random.default_rng(seed)
    names = random.choice(CLIPS, 4, replace=False).tolist()
    clips = [(name, random.uniform(2, 3) * (name in CLIPS[:3])) for name in names]
    baked(rig, clips)
    assert max(sequences.join_ratios(rig, clips)) < 1.2
    assert sequences.slide(prints_of(rig, shown(rig, bones=["hips"]))) < 0.005


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [2, 2.25, 2.5, 2.75])
def test_the_feet_keep_taking_turns_from_a_walk_into_a_run(seconds):
    rig = sequences.mannequin()
    baked(rig, [("Walk", seconds), ("Run", 2)])
    ankles = shown(rig, bones=["hips"]).legs[:, :, 2, 1]
    passings = np.flatnonzero(np.diff(ankles[:, 0] > ankles[:, 1]))
    # A step of the walk takes 12 frames, and one of the run 8.
    assert 7 <= np.diff(passings).min() <= np.diff(passings).max() <= 13


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_back_that_is_bent_in_one_gait_straightens_calmly_while_she_changes_gait_briskly(seed):
    rig, random = sequences.mannequin(), np.random.default_rng(seed)
    clips = [("Walk", random.uniform(2.5, 3)), ("Run", random.uniform(2.5, 3))]
    scenes.play(rig, "Run")
    for each in scenes.curves(rig.animation_data.action):
        each.mute = '"spine"' in each.data_path or '"chest"' in each.data_path
        if each.mute and each.data_path.endswith("quaternion") and each.array_index == 1:
            each.keyframe_points.clear()
            each.keyframe_points.insert(1, random.uniform(0.35, 0.5))
            each.mute = False
    baked(rig, clips)
    bones = ["spine", "chest"]
    turns = sequences.join_turns(rig, clips, bones=bones)
    played = shown(rig, bones=bones)
    assert played.turns.sum(0).min() > 35
    assert sequences.joint_ratios(turns, bones).max() < 1.2
    speeds = measure.norm(np.diff(played.pelvis[:, :2], axis=0)) * 24
    assert ((speeds > 1.3) & (speeds < 2.4)).sum() < 14


@pytest.mark.slow
def test_a_gesture_that_plays_once_is_the_clip_itself():
    rig = sequences.mannequin()
    scenes.play(rig, "Wave")
    frames = sequences.frames_of(rig.animation_data.action)

    def hand():
        return measure.head(rig, "hand.R") - measure.head(rig, "hips")

    own = measure.over(frames, hand)
    start = sequences.starts(baked(rig, [("Walk", 2), ("Wave", 0)]))[1]
    played = measure.over(range(start, start + len(frames)), hand)
    assert measure.norm(played - own)[12:].max() < 0.002
    assert np.ptp(own, axis=0).max() > 0.3


def turning_on_the_spot(rig):
    """A clip in which her object turns a quarter to the left, and moves half a metre."""
    rig.animation_data.action = bpy.data.actions["Idle"].copy()
    rig.animation_data.action.name = "Turn"
    scenes.key(rig, "rotation_euler", {1: (0, 0, 0), 49: (0, 0, pi / 2)}, "BEZIER")
    scenes.key(rig, "location", {1: (0, 0, 0), 49: (0.5, 0, 0)}, "BEZIER")


@pytest.mark.slow
def test_a_clip_starts_where_the_last_ended_and_facing_her_way():
    turning_on_the_spot(rig := sequences.mannequin())
    walk = sequences.starts(baked(rig, [("Turn", 0), ("Walk", 3)]))[1]
    pelvis = shown(rig, bones=["hips"]).pelvis
    assert pelvis[walk - 6, :2] == pytest.approx((0.5, 0), abs=0.05)
    assert measure.degrees(pelvis[-1] - pelvis[-25], np.array([1, 0, 0])) < 4


@pytest.mark.slow
def test_she_steps_into_a_wider_stance():
    rig = sequences.mannequin()
    rig.animation_data.action = None
    for name, spread in (("Narrow", 0), ("Wide", 0.25)):
        for side, way in (("L", 1), ("R", -1)):
            for part, sign in (("thigh", 1), ("foot", -1)):
                bone = rig.pose.bones[f"{part}.{side}"]
                axis = bone.bone.matrix_local.to_3x3().inverted() @ Vector((0, -way, 0))
                turn = (np.cos(spread / 2), *(axis * np.sin(sign * spread / 2)))
                scenes.key(bone, "rotation_quaternion", {1: turn})
        hips = rig.pose.bones["hips"]
        down = hips.bone.matrix_local.to_3x3().inverted() @ Vector((0, 0, -0.1 * spread))
        scenes.key(hips, "location", {1: down})
        scenes.change(rig.animation_data.action, name=name, use_fake_user=True)
        rig.animation_data.action = None
    baked(rig, [("Narrow", 1.5), ("Wide", 1.5)])
    played = shown(rig, bones=["hips"])
    balls = played.legs[:, :, BALL]
    assert np.ptp(balls[-1, :, 0]) - np.ptp(balls[0, :, 0]) > 0.3
    assert sequences.slide(prints_of(rig, played)) < 0.005
    assert (balls[..., 2] - balls[0, :, 2]).min(1).max() < 0.004  # One foot at a time.


@pytest.mark.slow
def test_a_clip_that_does_not_loop_is_cut_short_or_holds_its_end():
    rig = sequences.mannequin()
    rig.animation_data.action = None
    scenes.key(rig.pose.bones["head"], "rotation_quaternion", {1: (1, 0, 0, 0), 25: (1, 0, 0, 1)})
    name = rig.animation_data.action.name
    for seconds, turn in ((0.5, 0.5), (2, 1)):
        measure.at(baked(rig, [(name, seconds)]).frame_range[1])
        assert bpy.context.scene.frame_current == 1 + 24 * seconds
        w, _, _, z = rig.pose.bones["head"].rotation_quaternion
        assert z / w == pytest.approx(turn, abs=0.01)


@pytest.mark.slow
def test_scales_and_custom_properties_are_carried_and_cross_faded():
    rig = sequences.mannequin()
    scenes.play(rig, "Wave")
    scenes.key(hand := rig.pose.bones["hand.R"], "scale", {1: (2, 2, 2)})
    for name, glow in (("Wave", 1.0), ("Idle", 0.0)):
        scenes.play(rig, name)
        rig["glow"] = glow
        rig.keyframe_insert('["glow"]', frame=1)
    hand.scale = (1, 1, 1)
    for _ in range(2):  # The playhead is then in the wave.
        action = baked(rig, [("Idle", 1), ("Wave", 0)])
        values = measure.over(sequences.frames_of(action), lambda: (hand.scale.x - 1, rig["glow"]))
        assert values[[0, -1]] == pytest.approx(np.array([(0, 0), (1, 1)]), abs=1e-5)
        assert np.abs(np.diff(values, axis=0)).max() < 0.3


@pytest.mark.slow
def test_a_given_blend_is_as_long_as_it_says():
    rig = sequences.listed(sequences.mannequin(), [("Idle", 3), ("Walk", 4)])
    lengths = []
    for blend in (0.5, 2):
        rig.sakuga.sequence.clips[1].blend = blend
        sakuga.sequence_bake()
        speeds = -np.diff(shown(rig, bones=["hips"]).pelvis[:, 1]) * 24
        lengths.append(((speeds > 0.15) & (speeds < 0.8)).sum() / 24)
    # That part of a smoothstep takes about half of it.
    assert lengths == pytest.approx([0.25, 1], abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("fps", [12, 30, 60])
def test_the_frame_rate_does_not_change_the_performance(scene, fps):
    scene.render.fps = fps
    sakuga.mannequin_add()
    rig = sequences.walkers.bare(bpy.context.object)
    baked(rig, [("Walk", 2), ("Idle", 1.5)])
    played = shown(rig, bones=["hips"])
    assert len(played.legs) == pytest.approx(3.5 * fps + 1, abs=1)
    assert -played.pelvis[-1, 1] == pytest.approx(2 * WALKING_SPEED, abs=0.6)
    assert sequences.slide(prints_of(rig, played)) < 0.005


def leap(rig):
    """In a second she leaves at a run, lands a metre on, spins round and stands for a moment."""
    rig.animation_data.action = bpy.data.actions["Idle"].copy()
    rig.animation_data.action.name, rig.animation_data.action.use_frame_range = "Leap", True
    rig.animation_data.action.frame_range = (1, 31)
    scenes.key(
        rig, "location", {1: (0, 0, 0), 7: (0, -0.75, 0.3), 13: (0, -1, 0.2), 22: (0, -0.6, 0)}
    )
    scenes.key(rig, "rotation_euler", {9: (0, 0, 0), 22: (0, 0, np.radians(250))})


@pytest.mark.slow
def test_she_runs_into_a_leap_without_braking_and_keeps_its_whole_turn():
    leap(rig := sequences.mannequin())
    _, start, end = sequences.starts(baked(rig, [("Run", 1.5), ("Leap", 0), ("Wave", 0)]))
    played = shown(rig, bones=["hips"])
    speeds = measure.norm(np.diff(played.pelvis[:, :2], axis=0)) * 24
    assert speeds[start - 12 : start].min() > 2
    assert end - start > 24
    assert (
        measure.degrees(
            played.facing[-1], np.array([np.sin(np.radians(250)), -np.cos(np.radians(250)), 0])
        )
        < 10
    )


@pytest.mark.slow
def test_a_rig_that_rests_below_its_origin_keeps_one_floor():
    rig = sequences.mannequin()
    rig.data.transform(Matrix.Translation((0, 0, -0.15)))
    baked(rig, [("Run", 1), ("Wave", 0)])
    lowest = shown(rig, bones=["hips"]).legs[:, :, BALL, 2]
    assert [lowest[:16].min(), lowest[-1].min()] == pytest.approx(
        [rig.data.bones["toe.L"].head_local.z] * 2, abs=0.025
    )


@pytest.mark.slow
@pytest.mark.parametrize("is_tumbling", [False, True])
def test_a_clip_is_a_gait_only_if_most_of_it_is_like_its_cycle(is_tumbling):
    """Both have two steady strides. One is then cut to a cycle, and the other plays as it is."""
    rig = sequences.mannequin()
    scenes.play(rig, "Walk")
    scenes.change(rig.animation_data.action, use_frame_range=True).frame_range = (1, 116)
    scenes.key(rig, "location", {1: (0, 0, 0), 116: (0, -115 / 24, 0)})
    tilts = {60: (0, 0, 0), 75: (1.2, 0, 0), 116: (1.5, 0, 0)} if is_tumbling else {1: (0, 0, 0)}
    scenes.key(rig, "rotation_euler", tilts)
    measure.at(baked(rig, [("Walk", 4.5)]).frame_range[1])
    spine = measure.head(rig, "head") - measure.head(rig, "hips")
    assert (measure.degrees(spine, np.array([0, 0, 1])) > 60) == is_tumbling
