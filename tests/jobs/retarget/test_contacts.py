"""Contacts with the floor and the body, judged on the meshes as Blender skins them."""

import addons
import bpy
import measure
import numpy as np
import performers
import pytest
import scenes
import touches
from mathutils import Matrix, Vector
from performers import figure, limb_error
from touches import SHAPES, Body, judged, mannequin, retargeted

sakuga = bpy.ops.sakuga


def cast(name, clip=""):
    actor = performers.add(name, clip, bare=False)
    if not clip:
        actor.rig.animation_data_clear()
    return Body(actor.rig)


def reaching(rig, goals, lean=0):
    """Key Blender's own IK into the rig. Its hands reach their goals by frame 10, and stay."""
    scene, hips = bpy.context.scene, rig.pose.bones["hips"]
    scene.frame_end = 30
    for side, place in goals.items():
        goal = scenes.add("Goal")
        scenes.key(
            goal,
            "location",
            {1: place + Vector((0.2 * np.sign(place.x), -0.1, 0.1)), 10: place},
            "SINE",
        )
        ik = rig.pose.bones[f"forearm.{side}"].constraints.new("IK")
        scenes.change(ik, target=goal, chain_count=2)
        if lean:  # The fingers point ahead.
            goal.rotation_euler = (0, np.pi / 2, np.pi)
            rig.pose.bones[f"hand.{side}"].constraints.new("COPY_ROTATION").target = goal
    if lean:
        to_hips = Matrix.Rotation(lean, 4, "X") @ hips.bone.matrix_local
        hips.matrix_basis = hips.bone.matrix_local.inverted() @ to_hips
        scenes.key(
            hips,
            "location",
            {10: hips.location.copy(), 30: hips.location + Vector((0, 0.05, 0.06))},
        )
    scenes.select(rig)
    bpy.ops.nla.bake(
        frame_end=30,
        only_selected=False,
        visual_keying=True,
        clear_constraints=True,
        bake_types={"POSE"},
    )
    return rig


@pytest.mark.slow
@pytest.mark.parametrize("name", ["godette", "mage", "sintel"])
@pytest.mark.parametrize("clip", ["Death01", "Roll", "Fixing_Kneeling", "Crouch_Fwd_Loop"])
def test_nothing_sinks_and_no_joint_jerks(name, clip):
    source, target = cast("ual", clip), cast(name)
    frames = retargeted(source, target, contacts=False)
    steps = target.largest_steps(frames)
    retargeted(source, target)
    depth, _, inside, _, hover = judged(source, target, frames[::4]).max(0)
    assert depth < 0.03
    assert inside < 0.02
    assert hover < 0.02
    for bone, step in target.largest_steps(frames).items():
        assert step <= max(1.2 * steps[bone], 1.5), bone


@pytest.mark.slow
def test_toes_that_have_no_partner_stay_out_of_the_floor():
    source, target = cast("dress", performers.CASTS["dress"].clip), cast("godette")
    assert judged(source, target, retargeted(source, target))[:, 0].max() < 0.02


@pytest.mark.slow
def test_a_chibi_lies_on_her_head_back_and_limbs():
    source, target = cast("ual", "Death01"), cast("godette")
    measure.at(retargeted(source, target, contacts=False)[-1])
    assert target.lowest(target.points()) < -0.15
    measure.at(retargeted(source, target)[-1])
    heights = [target.lowest(target.points(), each) for each in touches.BEARING]
    assert heights == pytest.approx([0] * len(heights), abs=0.02)


@pytest.mark.slow
def test_a_chibi_whose_head_props_her_up_still_kicks_her_legs_in_the_air():
    source, target = cast("ual", "Death01"), cast("godette")
    pure, kept = without_and_with(source, target, lambda: target.lowest(target.points(), "foot.L"))
    assert pure.max() > 0.1
    assert kept.max() > 0.8 * pure.max()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ual", "female"])
def test_an_adult_who_lies_down_on_her_side_rests_her_head_and_not_her_neck(name):
    source, target = cast("mage", "Lie_Down"), cast(name)
    measure.at(retargeted(source, target)[-1])
    assert target.lowest(target.points(), "head") == pytest.approx(0, abs=0.02)


@pytest.mark.slow
def test_a_chibis_seat_on_the_floor_seats_an_adult_but_her_walk_does_not():
    source, target = cast("mage", "Sit_Floor_Idle"), cast("ual")
    measure.at(retargeted(source, target)[20])
    assert [target.lowest(target.points(), each) for each in ("hips", None)] == pytest.approx(
        [0, 0], abs=0.02
    )
    measure.at(retargeted(source, target, action="Walking_A")[10])
    assert target.lowest(target.points(), "hips") > 0.35


@pytest.mark.slow
def test_the_hands_of_a_bare_capture_stay_out_of_a_skirt():
    target, depths = mannequin(), {}
    for contacts in (False, True):
        sakuga.retarget_files(filepath=scenes.asset("cmu_12_01_walk.bvh"), contacts=contacts)
        depths[contacts] = measure.over(
            range(1, 100, 7), lambda: target.depth_of_hands(target.points())
        )
    assert depths[False].mean() > 0.01
    assert depths[True].max() == 0


@pytest.mark.slow
@pytest.mark.parametrize("is_bare", [False, True])
@pytest.mark.parametrize("shape", ["chibi", "broad"])
@pytest.mark.parametrize("touched", ["hand.R", "head", "hips"])
def test_what_a_hand_touches_it_touches_on_other_proportions(touched, shape, is_bare):
    source, target = mannequin(), mannequin(shape)
    chest, head = (source.rig.data.bones[each].head_local for each in ("chest", "head"))
    goals = {
        "hand.R": {side: chest + Vector((x, -0.3, 0)) for side, x in (("L", 0.06), ("R", -0.06))},
        "head": {"L": head + Vector((0.11, -0.06, -0.03))},
        "hips": {"L": chest + Vector((0.08, -0.055, -0.04))},
    }
    reaching(source.rig, goals[touched])
    measure.at(30)
    assert source.gap(source.points(), "hand.L", touched) < 0.012
    if is_bare:
        bpy.data.batch_remove(source.meshes)
    measure.at(retargeted(source, target)[-1])
    assert target.gap(target.points(), "hand.L", touched) < 0.015
    assert target.depth_of_hands(target.points()) < 0.015


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_planted_hands_carry_a_push_up_and_do_not_slide(shape):
    source, target = figure("Source"), mannequin(shape)
    shoulder = source.rig.data.bones["upper_arm.L"].head_local.z
    goals = {side: Vector((x, -0.95 * shoulder, 0.03)) for side, x in (("L", 0.3), ("R", -0.3))}
    reaching(source.rig, goals, lean=1.3)
    frames = retargeted(source, target)[13:]
    hands = measure.over(
        frames, lambda: [target.points()[target.parts == f"hand.{side}"] for side in "LR"]
    )
    assert np.abs(hands[..., 2].min(2)).max() < 0.02 * target.height
    assert np.ptp(hands.mean(2)[..., :2], axis=0).max() < 0.002


@pytest.mark.slow
@pytest.mark.parametrize("name", ["godette", "sintel", "mannequin"])
def test_limbs_that_touch_nothing_point_as_the_sources_do(name):
    source, target = (
        performers.add("mannequin", "Wave", bare=False),
        performers.add(name, "", bare=False),
    )
    performers.retarget(source, target, contacts=True)
    errors = limb_error(source, target, range(12, 36, 3))
    measure.at(24)
    waving = 2 + source.joints()[2:, 2, 2].argmax()
    assert errors[:, [0, 1, waving]].max() < 1


@pytest.mark.slow
def test_a_swimmer_is_not_put_on_the_floor():
    source, target = cast("ual", "Swim_Idle_Loop"), cast("godette")
    for curve in scenes.curves(source.rig.animation_data.action):
        curve.mute = curve.data_path.endswith('"root"].location')
    root = source.rig.pose.bones["root"]
    root.location = root.bone.matrix_local.to_3x3().inverted() @ Vector((0, 0, -1.4))
    heights = []
    for contacts in (False, True):
        measure.at(retargeted(source, target, contacts=contacts)[5])
        heights.append(target.lowest(target.points()))
    assert heights[0] < -0.3
    assert heights[1] == pytest.approx(heights[0], abs=0.01)


@pytest.mark.slow
def test_a_cycle_still_loops_and_foot_lock_stacks_on_it():
    source, target = cast("ual", "Walk_Loop"), cast("godette")
    frames = retargeted(source, target)
    assert np.allclose(*measure.over([frames[0], frames[-1]], target.points), atol=1e-4)
    sakuga.foot_lock()
    depth, _, inside, *_ = judged(source, target, frames[::3]).max(0)
    assert depth < 0.02 and inside < 0.005


@pytest.mark.slow
def test_the_motion_is_made_again_for_a_changed_mesh_but_not_for_tones_or_a_hidden_source():
    source, target = cast("mannequin", "Walk"), mannequin("chibi")
    retargeted(source, target)
    sakuga.cel_add()
    for obj in source.meshes:
        obj.hide_render = True
    assert not touches.stale(target.rig)
    shoes = min(target.meshes, key=lambda obj: min(each.co.z for each in obj.data.vertices))
    shoes.data.transform(Matrix.Diagonal((1, 2.5, 1, 1)))
    assert touches.stale(target.rig)
    sakuga.update_all()
    assert judged(source, target, range(1, 24, 2))[:, 0].max() < 0.02


def test_one_frame_between_bare_rigs_is_retargeted():
    source, target = figure("Source"), figure()
    scenes.key(source.rig.pose.bones["hips"], "location", {1: (0, -0.1, 0)})
    performers.retarget(source, target, contacts=True)
    assert measure.head(target.rig, "toe.L")[2] > -0.02


def without_and_with(source, target, read):
    """What is read on every frame of the pure rotations, and of the motion with contacts."""
    return [measure.over(retargeted(source, target, contacts=each), read) for each in (False, True)]


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["Jump_Full_Short", "Running_A"])
def test_a_chibis_jump_leaves_the_floor_on_an_adult(clip):
    source, target = cast("mage", clip), cast("female")
    pure, kept = without_and_with(source, target, lambda: target.lowest(target.points()))
    assert pure.max() > 0.1
    assert kept.max() > 0.8 * pure.max()  # Her big toes leave the floor later than her joints.


@pytest.mark.slow
def test_a_chibis_hands_beside_her_cape_touch_nothing():
    source, target = (
        performers.add("mage", "Idle", bare=False),
        performers.add("female", "", bare=False),
    )
    performers.retarget(source, target, contacts=True)
    assert limb_error(source, target)[:, 2:].max() < 1


@pytest.mark.slow
def test_she_follows_a_source_down_below_its_floor():
    source, target = cast("mannequin", "Walk"), mannequin("broad")
    root, action = source.rig.pose.bones["root"], source.rig.animation_data.action
    down = root.bone.matrix_local.to_3x3().inverted() @ Vector((0, 0, -1))
    scenes.key(root, "location", {24: 0 * down, 120: 2 * down})
    action.use_frame_range = False
    pure, kept = without_and_with(source, target, lambda: measure.head(target.rig, "hips")[2])
    assert pure[-1] < -1
    assert np.abs(kept - pure).max() < 0.06 * target.height


@pytest.mark.slow
def test_a_long_dress_on_her_thighs_and_a_spare_body_do_not_hold_her_up():
    source, target = cast("ual", "Fixing_Kneeling"), mannequin()
    hips = measure.over(retargeted(source, target)[::5], lambda: measure.head(target.rig, "hips"))
    bpy.ops.mesh.primitive_cone_add(radius1=0.45, radius2=0.17, depth=0.8, location=(0, 0, 0.5))
    dress = bpy.context.object
    for side, sign in (("L", 1), ("R", -1)):
        own = [each.index for each in dress.data.vertices if each.co.x * sign >= 0]
        dress.vertex_groups.new(name=f"thigh.{side}").add(own, 1, "ADD")
    dress.modifiers.new("Armature", "ARMATURE").object = target.rig
    for obj in target.meshes:
        bpy.context.scene.collection.objects.link(scenes.change(obj.copy(), location=(1.5, 0, 0)))
    dressed = measure.over(
        retargeted(source, target)[::5], lambda: measure.head(target.rig, "hips")
    )
    assert np.abs(dressed - hips).max() < 0.02 * target.height


@pytest.mark.slow
def test_a_toe_that_only_marks_the_tip_of_an_mmd_shoe_does_not_flip():
    source, target = Body(performers.add("walk").rig), Body(addons.mmd_model(addons.MIKU))
    frames = retargeted(source, target)[2:200]
    theirs, own = (each.largest_steps(frames)[each.bones["toe.L"]] for each in (source, target))
    assert own < 1.2 * theirs


@pytest.mark.slow
def test_an_mmd_leg_that_is_laid_on_the_floor_does_not_roll_with_a_jerk():
    source, target = cast("ual", "Death01"), Body(addons.mmd_model(addons.MIKU))
    pure, kept = (
        target.largest_steps(retargeted(source, target, contacts=each)) for each in (False, True)
    )
    for bone, step in kept.items():
        assert step <= max(1.2 * pure[bone], 1.5), bone
