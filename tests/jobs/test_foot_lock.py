"""Foot lock, read back from Blender."""

from math import radians

import bpy
import characters
import control_rigs
import measure
import numpy as np
import pytest
import scenes
import snapshots
import walkers
from sakuga.jobs.core import frame_ranges
from sakuga.jobs.foot_lock import lock
from sakuga.panels import foot_lock as panel
from walkers import ANKLE, BALL, CMU, HIP

sakuga = bpy.ops.sakuga
FRAMES = range(1, 50)
SLIDE = 0.0005


def locked(rig, frames=FRAMES, *names, **arguments):
    """The legs before and after."""
    before = walkers.legs(rig, frames, *names)
    sakuga.foot_lock(**arguments)
    return before, walkers.legs(rig, frames, *names)


def assert_planted(rig, scale=1):
    before, after = locked(rig)
    assert walkers.skating(before) > 0.04 * scale
    assert walkers.skating(after) < SLIDE * scale
    assert walkers.knee_step(after) < 1.1 * walkers.knee_step(before)
    return before, after


@pytest.mark.slow
@pytest.mark.parametrize("speed", [0.6, 0.8, 1.3])
def test_a_walk_that_travels_at_the_wrong_speed_stops_skating(speed):
    before, after = assert_planted(walkers.skater(speed))
    sunk = (before - after)[:, 0, HIP]
    assert np.abs(sunk[:, :2]).max() < 1e-5
    assert np.abs(np.diff(sunk[:, 2])).max() < 0.005
    assert (sunk[:, 2].max() > 0.005) == (speed > 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "transform",
    [
        *(scenes.TRANSFORMS[name] for name in ("tiny", "huge", "mirrored")),
        {"scale": (1, 1.5, 0.8), "rotation_euler": (0, 0, 2)},
    ],
)
def test_scaled_and_mirrored_objects(transform):
    assert_planted(walkers.skater(**transform), abs(transform["scale"][0]))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "AXIS_ANGLE"])
def test_every_kind_of_rotation_mode(mode):
    rig = walkers.skater()
    bones = [rig.pose.bones[name.format(side)] for name in walkers.MANNEQUIN for side in "LR"]
    turns = measure.over(FRAMES, lambda: [bone.rotation_quaternion[:] for bone in bones])
    for bone, track in zip(bones, turns.swapaxes(0, 1), strict=True):
        for frame, turn in zip(FRAMES, track, strict=True):
            scenes.change(bone, rotation_mode="QUATERNION", rotation_quaternion=turn)
            bone.rotation_mode = mode
            path = "rotation_axis_angle" if mode == "AXIS_ANGLE" else "rotation_euler"
            bone.keyframe_insert(path, frame=frame)
    assert_planted(rig)
    assert {bone.rotation_mode for bone in bones} == {mode}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"use_inherit_rotation": False},
        {"use_local_location": False},
        *({"inherit_scale": mode} for mode in ("NONE", "ALIGNED", "AVERAGE", "FIX_SHEAR")),
    ],
)
def test_inherit_options_under_a_scaled_root(options):
    rig = walkers.skater(1.3)
    scenes.key(rig.pose.bones["root"], "scale", {1: (1.02,) * 3})
    for name in ("hips", "thigh.L", "thigh.R", "foot.L", "foot.R"):
        scenes.change(rig.data.bones[name], **options)
    before, after = locked(rig)
    assert walkers.listed_slide(rig, before, 1) > 0.04
    assert walkers.listed_slide(rig, after, 1) < SLIDE


def test_hips_that_are_connected_sink_with_their_parent():
    rig = walkers.skater(1.3)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    bones["root"].tail = bones["hips"].head
    for name in ("hips", "shin.L", "foot.L", "shin.R", "foot.R"):
        bones[name].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    before, after = locked(rig)
    assert walkers.listed_slide(rig, after, 1) < SLIDE
    assert (before - after)[:, 0, HIP, 2].max() > 0.005


@pytest.mark.slow
@pytest.mark.parametrize("fps", [24, 120])
def test_a_captured_walk_at_its_own_rate_or_a_fifth_of_it(scene, fps):
    rig = scenes.load("cmu_12_01_walk.bvh")
    scene.render.fps, metre = fps, 22 / 1.7
    before, after = locked(rig, range(2, 525), CMU, ("Left", "Right"), frame_start=2)
    assert walkers.listed_slide(rig, before, 2) > 0.02 * metre
    assert walkers.listed_slide(rig, after, 2) < SLIDE * metre
    assert walkers.knee_step(after) < 1.1 * walkers.knee_step(before)
    assert measure.norm(after - before)[:, :, [HIP, ANKLE]].max() < 0.08 * metre
    # Trailing heels rise, so the walk does not become a crouch.
    assert (before - after)[:, :, HIP, 2].mean() < 0.015 * metre
    # A walker nearly always has a foot down.
    steps = measure.norm(np.diff(after[:, :, ANKLE:], axis=0)).min((1, 2))
    assert (steps < 1e-4).mean() > 0.95


@pytest.mark.slow
def test_jumps_still_leave_the_ground():
    rig = scenes.load("cmu_01_01_jumps.bvh")
    before, after = locked(rig, range(2, 2753), CMU, ("Left", "Right"), frame_start=2)
    was, now = (walk[:, :, BALL, 2].min(1) for walk in (before, after))
    flying = was > np.median(was) + 2
    assert flying.sum() > 100
    assert np.abs(now - was)[flying].max() < 0.5
    assert walkers.listed_slide(rig, after, 2) < SLIDE * 22 / 1.7
    assert walkers.knee_step(after) < 1.1 * walkers.knee_step(before)


def test_an_in_place_cycle_stays_in_place_and_goes_on_repeating(mannequin):
    scenes.play(walkers.bare(mannequin), "Walk")
    before, after = locked(mannequin, range(1, 74))
    assert measure.norm(after - before)[:, :, ANKLE:].max() < 0.01
    assert np.allclose(after[:25], after[48:], atol=1e-5)
    assert np.allclose(np.diff(after[walkers.ON_BALL, 0, BALL], axis=0), (0, 1 / 24, 0), atol=1e-4)
    sakuga.foot_lock()
    assert [action.name for action in bpy.data.actions if "Planted" in action.name] == [
        "Walk Planted"
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "clip", "bones", "sides"),
    [
        (walkers.UAL, "Walk_Loop", ("DEF-thigh.{}", "DEF-shin.{}", "DEF-foot.{}"), "LR"),
        ("kaykit_mage.glb", "Walking_A", ("upperleg.{}", "lowerleg.{}", "foot.{}"), "lr"),
        ("quaternius_dress.fbx", "Female_Walk", ("UpperLeg.{}", "LowerLeg.{}", "Foot.{}"), "LR"),
    ],
)
def test_real_cycles_keep_their_stride_and_their_seam(name, clip, bones, sides):
    rig = characters.bare(name)
    action = next(action for action in bpy.data.actions if action.name.endswith(clip))
    scenes.play(rig, action.name)
    first, last = np.ceil(np.array(action.frame_range) - 1e-3).astype(int)
    before, after = locked(rig, range(first, last + 1), bones, sides)
    strides = [np.ptp(walk[:, :, ANKLE, 1], axis=0) for walk in (before, after)]
    assert np.allclose(*strides, rtol=0.15)
    assert np.allclose(after[0] - after[-1], before[0] - before[-1], atol=1e-3)
    assert walkers.knee_step(after) < 1.1 * walkers.knee_step(before)
    heel = max(
        (each for each in rig.sakuga.feet.contacts if each.point == "HEEL_L"),
        key=lambda each: each.end - each.start,
    )
    steps = np.diff(after[heel.start - first : heel.end - first + 1, 0, ANKLE], axis=0)
    assert len(steps) > 2
    assert walkers.wander(steps) < 1e-4 < steps[0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["Running_A", "Running_B", "Running_Strafe_Right"])
def test_a_run_whose_stances_last_a_frame_or_two_is_planted_once_a_stride(clip):
    rig = characters.bare("kaykit_mage.glb")
    scenes.play(rig, clip)
    first, last = np.ceil(np.array(bpy.data.actions[clip].frame_range) - 1e-3).astype(int)
    bones = ("upperleg.{}", "lowerleg.{}", "foot.{}", "toes.{}")
    before, after = locked(rig, range(first, last + 1), bones, "lr")
    steps = []
    for leg, side in enumerate("LR"):
        (toe,) = (each for each in rig.sakuga.feet.contacts if each.point == f"TOE_{side}")
        assert toe.start <= first + before[:, leg, BALL, 2].argmin() <= toe.end <= toe.start + 3
        steps += list(np.diff(after[toe.start - first : toe.end - first + 1, leg, BALL], axis=0))
    # In place, both feet go back along the floor at one speed.
    assert walkers.wander(np.array(steps)) < 1e-4
    assert abs(steps[0][2]) < 1e-4 < steps[0][1]
    assert measure.norm(after - before).max() < 0.06
    assert walkers.knee_step(after) < 1.1 * walkers.knee_step(before)


def test_a_cycle_that_travels_on_its_root_bone():
    rig = walkers.skater(0)
    root = rig.pose.bones["root"]
    way = np.array(root.bone.matrix_local.to_3x3()).T @ (0, -1.6, 0)
    scenes.key(root, "location", {1: (0, 0, 0), 49: way})
    before, after = assert_planted(rig)
    assert np.allclose((after - before)[0], (after - before)[-1], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("legs", ["IK", "FK"])
def test_rigify_is_planted_through_its_controls(legs):
    rig = control_rigs.rigify(stretch=True)
    for side in "LR":
        rig.pose.bones[f"thigh_parent.{side}"]["IK_FK"] = float(legs == "FK")
    walkers.shuffle(rig, "torso", ["foot_ik.L", "foot_ik.R"] * (legs == "IK"))
    before, after = locked(rig, range(1, 25), [f"DEF-{name}" for name in walkers.MANNEQUIN])
    assert walkers.wander(before[:, :, ANKLE:]) > 0.02
    assert walkers.wander(after[:, :, ANKLE:]) < SLIDE
    paths = {curve.data_path for curve in scenes.curves(rig.animation_data.action)}
    assert not [path for path in paths if any(kind in path for kind in ("DEF-", "ORG-", "MCH-"))]


def test_the_robot_is_planted_through_its_ik_feet():
    rig = characters.bare("quaternius_robot.blend")
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    walkers.shuffle(rig, "Body", ["Foot.L", "Foot.R"], size=2)

    def ankles():
        return [measure.head(rig, "Foot.L"), measure.tail(rig, "LowerLeg.L")]

    before = measure.over(range(1, 25), ankles)
    sakuga.foot_lock()
    after = measure.over(range(1, 25), ankles)
    assert walkers.wander(before) > 0.04
    assert walkers.wander(after) < SLIDE * 2


def test_feet_that_sink_are_put_on_the_floor():
    before, after = assert_planted(walkers.skater(location=(0, 0, -0.04)))
    assert np.allclose(after[:, :, BALL, 2].min(0), before[:, :, BALL, 2].min(0) + 0.04, atol=1e-3)


def test_a_chosen_floor_is_stood_on():
    rig = walkers.skater()
    scenes.change(rig.sakuga.feet, use_floor=True, floor=-0.3)
    before, after = assert_planted(rig)
    assert np.allclose((after - before)[..., 2], -0.3, atol=0.03)


@pytest.mark.parametrize("slope", [0.2, -0.2])
def test_a_level_walk_climbs_or_descends_a_ground_mesh(slope):
    rig = walkers.skater()
    corners = [(x, y, -slope * y) for x, y in ((-1, 1), (-1, -3), (1, -3), (1, 1))]
    rig.sakuga.feet.ground = scenes.mesh("Hill", corners, [(0, 1, 2, 3)])
    before, after = assert_planted(scenes.select(rig))
    over = after[:, :, ANKLE:, 2] + slope * after[:, :, ANKLE:, 1]
    level = before[:, :, ANKLE:, 2].min(0)
    assert (over > level - 0.005).all()
    assert np.allclose(over[walkers.FLAT, 0], level[0], atol=0.01)


def test_corrected_contacts_are_kept_until_they_are_found_again():
    rig = walkers.skater()
    sakuga.contacts_find()
    contacts = rig.sakuga.feet.contacts
    found = [(each.point, each.start, each.end) for each in contacts]
    for index in reversed(range(len(found))):
        sakuga.contact_remove(index=index)
    sakuga.contact_add(point="TOE_L", frame_start=28, frame_end=41)
    for _ in range(2):
        sakuga.foot_lock()
        after = walkers.legs(rig, FRAMES)
        assert walkers.wander(after[27:41, 0, BALL]) < SLIDE
        assert walkers.wander(after[walkers.ON_BALL, 0, BALL]) > 0.04
    assert np.allclose(np.mean(panel.marks(rig, 30), 0), after[30, 0, BALL], atol=1e-4)
    sakuga.contacts_find()
    assert [(each.point, each.start, each.end) for each in contacts] == found


def test_a_second_run_replaces_the_first_and_keeps_the_source():
    rig = walkers.skater()
    source = rig.animation_data.action
    keys = measure.keys(source)
    _, first = locked(rig)
    held = measure.inventory()
    _, second = locked(rig)
    assert np.allclose(first, second, atol=1e-6)
    assert (measure.inventory(), measure.keys(source)) == (held, keys)


def test_frames_outside_the_range_are_as_they_were():
    before, after = locked(walkers.skater(), frame_start=13, frame_end=36)
    assert np.allclose(before[:12], after[:12], atol=1e-5)
    assert np.allclose(before[36:], after[36:], atol=1e-5)
    assert walkers.wander(after[12:, 1, BALL][walkers.ON_BALL]) < SLIDE


@pytest.mark.slow
@pytest.mark.parametrize(("start", "end"), [(5, 30), (8, 33), (11, 38), (14, 43)])
def test_a_range_that_cuts_through_contacts_meets_the_clip_at_both_ends(start, end):
    rig = walkers.skater(speed=0.6)
    before, after = locked(rig, frame_start=start, frame_end=end)
    steps = measure.norm(after - before)[[start - 1, end - 1]]
    assert steps[..., ANKLE:].max() < SLIDE
    assert steps[..., HIP].max() < 0.002
    assert walkers.listed_slide(rig, before, 1) > 0.05
    assert walkers.listed_slide(rig, after, 1) < SLIDE
    assert walkers.knee_step(after) < 1.1 * walkers.knee_step(before)


def test_on_twos_the_planted_pose_is_held():
    rig = walkers.skater()
    _, ones = locked(rig)
    _, twos = locked(rig, step=2)
    assert np.allclose(twos, ones[::2].repeat(2, 0)[:49], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("end", [1, 2, 3])
def test_the_shortest_ranges(end):
    before, after = locked(walkers.skater(), frame_end=end)
    assert np.allclose(after[end:], before[end:], atol=1e-4)
    # The feet slide by 0.2 m/s, so that is as far as holding them can move a joint.
    assert measure.norm(after - before)[:end, :, ANKLE].max() < 0.01 * end


def test_the_file_is_untouched_wherever_the_job_can_be_stopped(scene):
    rig = walkers.skater()
    before = snapshots.take()
    job = lock.bake(scene, rig, frame_ranges.of(scene, 1, 49), "")
    assert {(not snapshots.since(before), len(rig.sakuga.feet.contacts)) for _ in job} == {
        (True, 0)
    }


def test_bad_input_is_named():
    rig = walkers.skater()

    def refused(message, **arguments):
        before = snapshots.take()
        with pytest.raises(RuntimeError, match=message):
            sakuga.foot_lock(**arguments)
        assert not snapshots.since(before)

    refused("no object named 'Moon'", ground="Moon")
    refused("'Stand' is not a mesh", ground="Stand")
    scenes.mesh("Dust", [(0, 0, 0)], [])
    scenes.select(rig)
    refused("'Dust' has no faces", ground="Dust")
    sakuga.contact_add(frame_start=9)
    rig.sakuga.feet.contacts[-1].end = 3
    refused(r"ends \(3\) before it starts \(9\)")
    sakuga.contacts_find()
    constraint = rig.pose.bones["shin.L"].constraints.new("COPY_ROTATION")
    constraint.target = scenes.add("Puller", rotation_euler=(radians(-90), 0, 0))
    refused("'shin.L' is posed by")
    sakuga.humanoid_assign(role="shin.R", bone="head")
    refused("'head' does not hang from 'thigh.R'")
    scenes.rig(scenes.chain("Tail", [(0, y, 0) for y in range(4)]), "Snake")
    refused("'Snake' has no bone for Thigh L")
