"""Bake Look At, judged by the bones and shape keys that Blender plays."""

import bpy
import faces
import measure
import numpy as np
import pytest
import scenes
from mathutils import Vector
from sturdiness import studio

sakuga = bpy.ops.sakuga
EYES = ("Eye_L", "Eye_R")


def place(yaw, height=1.6, distance=3):
    return distance * np.sin(np.radians(yaw)), -distance * np.cos(np.radians(yaw)), height


def orbiting(yaws):
    target = scenes.add("Target")
    scenes.key(target, "location", {frame: place(yaw) for frame, yaw in enumerate(yaws, 1)})
    bpy.context.scene.frame_end = len(yaws)
    return target


def over(read):
    return measure.over(range(1, bpy.context.scene.frame_end + 1), read)


def misses(rig, target, bones=EYES):
    return over(lambda: max(faces.miss(rig, bone, target) for bone in bones))


@pytest.mark.parametrize("name", scenes.TRANSFORMS)
def test_both_eyes_find_the_camera_however_the_rig_is_placed(name):
    rig = faces.nod(faces.figure(**scenes.TRANSFORMS[name]))
    camera = scenes.camera(rig.matrix_world @ Vector(place(50, 2.4, 2)))
    sakuga.look_at_bake()
    assert misses(rig, camera).max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_wandering_target_is_held_from_a_swaying_body(scene, seed):
    random, rig, target = np.random.default_rng(seed), faces.figure(), scenes.add("Target")
    scene.frame_end = 72
    for bone in ("Spine", "Head"):
        turns = {frame: (1, *random.uniform(-0.1, 0.1, 3)) for frame in range(1, 74, 8)}
        scenes.key(rig.pose.bones[bone], "rotation_quaternion", turns, "BEZIER")
    path = {
        frame: place(*random.uniform((-55, 1, 1.5), (55, 2.2, 4))) for frame in range(1, 74, 24)
    }
    scenes.key(target, "location", path, "BEZIER")
    sakuga.look_at_bake(target="Target")
    assert misses(rig, target).max() < 0.5
    aside = over(lambda: measure.degrees(faces.facing(rig, "Head"), faces.facing(rig, "Eye_L")))
    assert 1 < aside.max() < 25


def test_after_a_cut_the_eyes_lead_and_the_head_follows_with_the_neck(scene):
    rig = faces.figure()
    for frame, yaw in ((1, -20), (10, 40)):
        scene.timeline_markers.new("", frame=frame).camera = scenes.camera(place(yaw))
    sakuga.look_at_bake()
    eye, head, neck = over(lambda: [faces.yaw(rig, bone) for bone in ("Eye_L", "Head", "Neck")]).T
    assert head[9] == pytest.approx(head[0], abs=0.5) and eye[9] - eye[8] > 20
    assert np.diff(head).max() < 9 and head[-1] == pytest.approx(30, abs=1)
    assert eye[-1] == pytest.approx(40, abs=1.5) and 5 < neck[-1] < 20


def test_she_lets_go_smoothly_of_what_passes_behind_her_and_takes_it_up_again():
    rig, target = faces.figure(), orbiting(np.arange(0, 361, 2.5))
    sakuga.look_at_bake(target="Target")
    eye, head = over(lambda: [faces.yaw(rig, bone) for bone in ("Eye_L", "Head")]).T
    assert np.abs(head).max() == pytest.approx(70, abs=0.5) and np.abs(eye - head).max() < 20.1
    assert np.abs([head[72], eye[72]]).max() < 0.01
    assert np.abs(np.diff(head)).max() < 8 and np.abs(np.diff(head, 2)).max() < 2
    assert misses(rig, target)[np.r_[:34, 111:145]].max() < 0.1


def test_the_keyed_weight_fades_the_look_and_survives_every_bake():
    rig, camera = faces.figure(), scenes.camera(place(40))
    sakuga.look_at_bake()
    scenes.key(rig.sakuga.look_at, "weight", {5: 0, 15: 1})
    for _ in range(2):
        sakuga.update_all()
        yaws = over(lambda: faces.yaw(rig, "Eye_L"))
        assert np.abs(yaws[:5]).max() < 0.01 and 15 < yaws[9] < 28
        assert misses(rig, camera)[14:].max() < 0.1
        camera.location.z += 0.1
    assert len(bpy.data.actions) == 1


def test_without_eyes_the_head_aims():
    rig = faces.nod(faces.figure(eyes=False))
    camera, face = scenes.camera(place(40, 2, 1)), bpy.data.objects["Figure Face"]
    sakuga.look_at_bake()
    toward = over(lambda: np.array(camera.location) - measure.vertices(face)[:2].mean(0))
    assert measure.degrees(over(lambda: faces.facing(rig, "Head")), toward).max() < 0.5


def test_eyes_of_shape_keys_make_up_what_the_head_leaves():
    rig = faces.figure(faces.LOOKS, eyes=False)
    scenes.camera(place(-40, 20, 100))
    sakuga.look_at_bake()
    left, right, up, down = faces.values(rig, *faces.LOOKS)[-1]
    assert left == down == 0 and 0.1 < up < 0.4
    assert faces.yaw(rig, "Head") - 20 * right == pytest.approx(-40, abs=0.5) and right > 0.4


def test_another_character_is_looked_in_the_eyes():
    other = faces.figure(name="Other", location=(1, -2, 0), rotation_euler=(0, 0, 3))
    rig = faces.figure()
    sakuga.look_at_bake(target="Other")
    between = scenes.add(
        "Between", location=np.mean([measure.head(other, each) for each in EYES], 0)
    )
    assert misses(rig, between).max() < 0.1


@pytest.mark.slow
def test_two_who_look_at_each_other_are_both_up_to_date_until_one_moves():
    other = faces.figure(name="Other", location=(1, -2, 0), rotation_euler=(0, 0, 3))
    for rig, target in ((faces.figure(), "Other"), (other, "Figure")):
        scenes.select(rig)
        sakuga.look_at_bake(target=target)
    assert not studio.stale_afresh()
    other.location.x = -1
    assert studio.stale_afresh()
    sakuga.update_all()
    assert not studio.stale_afresh() and faces.yaw(bpy.data.objects["Figure"], "Eye_L") < -20


def test_a_glance_at_something_else_lies_on_a_longer_look(scene):
    scene.frame_end = 72
    rig, camera, ball = (
        faces.figure(),
        scenes.camera(place(30)),
        scenes.add("Ball", location=place(-30)),
    )
    sakuga.look_at_bake()
    for _ in range(2):
        sakuga.look_at_bake(target="Ball", frame_start=20, frame_end=60)
    assert misses(rig, camera)[np.r_[:19, 60:72]].max() < 0.1 > misses(rig, ball)[32:48].max()
    assert len(bpy.data.actions) == 2


def test_a_weight_that_is_keyed_after_a_later_bake_still_counts():
    rig, camera = faces.figure(), scenes.camera(place(40))
    sakuga.look_at_bake()
    sakuga.blink_bake()
    scenes.key(rig.sakuga.look_at, "weight", {5: 0, 15: 1})
    sakuga.update_all()
    assert np.abs(over(lambda: faces.yaw(rig, "Eye_L"))[:5]).max() < 0.01
    assert misses(rig, camera)[14:].max() < 0.1 and not studio.stale_afresh()


def test_frames_outside_the_range_are_left_as_they_were(scene):
    scene.frame_end = 72
    rig, camera = faces.figure(), scenes.camera(place(40))
    sakuga.look_at_bake(frame_start=20, frame_end=60)
    yaws = over(lambda: faces.yaw(rig, "Head"))
    assert np.abs(yaws[np.r_[:19, 60:72]]).max() < 0.01 and np.abs(np.diff(yaws)).max() < 6
    assert misses(rig, camera)[29:50].max() < 0.1


def test_update_all_follows_a_moved_target_and_keeps_the_look_at_a_deleted_one():
    rig, target = faces.figure(), scenes.add("Target", location=place(30))
    rig.sakuga.look_at.target = target
    sakuga.look_at_bake()
    scenes.change(target, location=place(-30))
    sakuga.update_all()
    assert misses(rig, target).max() < 0.1
    scenes.camera(place(30))
    bpy.context.scene.collection.objects.unlink(target)
    sakuga.update_all()
    assert over(lambda: faces.yaw(rig, "Head")).max() < -20


def test_a_corrected_eye_bone_is_the_one_that_turns():
    rig, camera = faces.figure(), scenes.camera(place(30))
    rig.data.bones["Eye_L"].name = "Ball"
    sakuga.expressions_find()
    rig.sakuga.expressions.eyes["L"].bone = "Ball"
    sakuga.look_at_bake()
    assert misses(rig, camera, ["Ball", "Eye_R"]).max() < 0.1


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("", "has no camera to look at"),
        ("Nobody", "no object named 'Nobody'"),
        ("Figure", "cannot look at itself"),
    ],
)
def test_a_target_that_will_not_do_is_named(target, message):
    faces.figure()
    with pytest.raises(RuntimeError, match=message):
        sakuga.look_at_bake(target=target)
