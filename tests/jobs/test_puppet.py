"""Drags, read back from Blender's own evaluation."""

from types import SimpleNamespace

import bpy
import characters
import control_rigs
import measure
import numpy as np
import pytest
import rigs
import scenes
from mathutils import Matrix, Quaternion
from sakuga.jobs.puppet.picking import Pointer
from sakuga.jobs.puppet.session import Puppet
from sakuga.solvers.puppet.puppet_rig import PuppetJoint

sakuga = bpy.ops.sakuga
FEET = ("L_Leg2", "R_Leg2")


@pytest.fixture
def figure():
    return scenes.rig(rigs.body() + rigs.ponytail())


def matrices(rig, names=None):
    bpy.context.view_layer.update()
    bones = rig.pose.bones
    values = np.empty((len(bones), 4, 4), np.float32)
    bones.foreach_get("matrix", values.ravel())
    return values.swapaxes(1, 2)[[*map(bones.find, names or bones.keys())]].astype(float)


def pull(rig, bone, by, **arguments):
    """Drag by a vector, and return how far off the joint ends. Both are in the rig's space."""
    end = "tail" if arguments.get("effector") == "TIP" else "head"
    target = np.array(getattr(rig.pose.bones[bone], end)) + by
    sakuga.puppet(bone=bone, location=(np.array(rig.matrix_world) @ (*target, 1))[:3], **arguments)
    return measure.norm(np.array(getattr(rig.pose.bones[bone], end)) - target)


def grabbed(rig, bone):
    puppet = Puppet(rig)
    puppet.grab(PuppetJoint(puppet.body.bone_for(bone)))
    return puppet


@pytest.mark.slow
@pytest.mark.parametrize("transform", scenes.TRANSFORMS)
@pytest.mark.parametrize(
    ("bone", "by"),
    [
        ("L_Arm3", (-0.2, -0.7, 0.1)),
        ("L_Arm2", (0, -0.15, 0.2)),
        ("Hips", (0.1, 0.1, -0.3)),
        ("Head", (0.1, -0.25, -0.15)),
    ],
)
def test_a_joint_arrives_and_the_feet_stay(figure, transform, bone, by):
    scenes.change(figure, **scenes.TRANSFORMS[transform] | {"rotation_euler": (0, 0, 1)})
    feet = matrices(figure, FEET)
    assert pull(figure, bone, by) < 1e-4
    assert np.allclose(matrices(figure, FEET), feet, atol=1e-4)
    assert [bone.name for bone in figure.pose.bones if bone.location.length] in ([], ["Hips"])


def test_the_arm_reaches_first_then_the_back_and_the_body_keeps_its_feet(figure):
    rest = matrices(figure)
    trunk = matrices(figure, ["Hips", "Chest", "L_Arm0"])
    pull(figure, "L_Arm3", (-0.2, -0.2, 0.2))
    assert np.allclose(matrices(figure, ["Hips", "Chest", "L_Arm0"]), trunk, atol=1e-6)
    assert pull(figure, "L_Arm3", (0, -30, 0)) > 29
    assert measure.head(figure, "Neck")[1] < -0.35
    assert abs(measure.head(figure, "Hips")[1]) < 0.3
    assert np.allclose(measure.head(figure, "L_Leg2"), (0.08, 0, 0.07), atol=1e-4)
    assert np.isfinite(matrices(figure) - rest).all()


def test_a_squat_bends_the_knees_forward_and_a_lift_cannot_pull_up_the_feet(figure):
    pull(figure, "Hips", (0, 0, -0.3))
    assert measure.head(figure, "L_Leg1")[1] < -0.25
    assert pull(figure, "Hips", (0, 0, 1)) == pytest.approx(0.7, abs=0.01)
    assert np.allclose(measure.head(figure, "R_Leg2"), (-0.08, 0, 0.07), atol=1e-4)


def test_a_pinned_foot_can_be_dragged_and_stays_level(figure):
    before = matrices(figure, FEET)
    assert pull(figure, "L_Leg2", (0, -0.3, 0.3)) < 1e-4
    before[0, :3, 3] += (0, -0.3, 0.3)
    assert np.allclose(matrices(figure, FEET), before, atol=1e-4)


def test_a_knee_above_a_pinned_foot_draws_the_hips_and_stays_a_hinge(figure):
    feet, shin = matrices(figure, FEET), figure.pose.bones["L_Leg1"]
    target = np.array((0.08, 0, 0.07)) + shin.length * np.array((0.36, -0.48, 0.8))
    assert pull(figure, "L_Leg1", target - shin.head) < 1e-3
    assert measure.head(figure, "Hips")[2] < 0.87
    assert np.allclose(matrices(figure, FEET), feet, atol=1e-4)
    assert abs(shin.rotation_quaternion.axis.x) > 0.999


@pytest.mark.parametrize(("bone", "moved"), [("L_Finger1_2", "L_Finger1"), ("Hair3", "Hair")])
def test_a_finger_or_a_lock_of_hair_does_not_draw_the_body(figure, bone, moved):
    before = matrices(figure)
    pull(figure, bone, (0, 1, 0.3))
    changed = np.abs(matrices(figure) - before).max((1, 2)) > 1e-5
    assert changed.any()
    assert all(name.startswith(moved) for name in np.array(figure.pose.bones.keys())[changed])


@pytest.mark.slow
@pytest.mark.parametrize("pin", ["R_Arm3", "R_Arm2", "Head", "Chest", "Hips"])
def test_any_pinned_joint_stays_and_is_remembered_through_a_new_name(figure, pin):
    pull(figure, "Hips", (0, 0, -0.1))
    pull(figure, "R_Arm3", (0.15, -0.2, 0.1))
    sakuga.puppet_pin(bone=pin)
    figure.data.bones[pin].name = "Renamed"
    held, hand = matrices(figure, ["Renamed", *FEET]), measure.head(figure, "L_Arm3")
    pull(figure, "L_Arm3", (0.15, -0.4, 0.2))
    assert np.allclose(matrices(figure, ["Renamed", *FEET]), held, atol=1e-4)
    assert measure.norm(measure.head(figure, "L_Arm3") - hand) > 0.3


def test_without_pins_the_whole_body_comes_along_until_they_are_reset(figure):
    for foot in FEET:
        sakuga.puppet_pin(bone=foot, action="UNPIN")
    assert pull(figure, "L_Arm3", (0, 0, 2)) < 1e-4
    lifted = measure.head(figure, "L_Leg2")
    assert lifted[2] > 0.8
    sakuga.puppet_pin(action="RESET")
    pull(figure, "L_Arm3", (0, 0, 2))
    assert np.allclose(measure.head(figure, "L_Leg2"), lifted, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("bone", ["L_Arm3", "Head", "L_Leg2", "L_Arm2"])
def test_a_slow_drag_has_no_jump_and_going_back_restores_the_pose(figure, bone):
    rest, start, puppet = matrices(figure), measure.head(figure, bone), grabbed(figure, bone)
    heads = []
    for part in np.linspace(0, 1, 150):
        puppet.move(
            start
            + np.array(
                (0.5 * np.sin(2 * np.pi * part), -4 * part * (1 - part), 0.2 * np.sin(np.pi * part))
            )
        )
        heads.append(matrices(figure)[:, :3, 3])
    assert measure.norm(np.diff(heads, axis=0)).max() < 0.09
    assert np.allclose(matrices(figure), rest, atol=1e-4)


def test_joint_limits_hold_and_the_rest_of_the_body_makes_up_for_them(figure):
    spine = figure.pose.bones["Spine"]
    scenes.change(spine, use_ik_limit_x=True, ik_min_x=-0.1, ik_max_x=0.1)
    scenes.change(spine, lock_ik_y=True, lock_ik_z=True)
    feet = matrices(figure, FEET)
    assert pull(figure, "L_Arm3", (-0.2, -0.8, 0)) < 1e-3
    assert spine.rotation_quaternion.angle == pytest.approx(0.1, abs=1e-3)
    assert np.allclose(matrices(figure, FEET), feet, atol=1e-4)


def test_a_prop_bends_from_its_base():
    lamp = scenes.rig(scenes.chain("b", [(0, 0.01 * z * z, z) for z in range(7)]))
    assert pull(lamp, "b5", (2, 1, -2), effector="TIP") < 1e-3
    assert lamp.pose.bones["b0"].head.length == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("load", "hand", "feet"),
    [
        (lambda: control_rigs.rigify(stretch=True), "hand_ik.L", ("DEF-foot.L", "DEF-toe.R")),
        (lambda: control_rigs.rigify("FK"), "DEF-hand.L", ("DEF-foot.L", "DEF-toe.R")),
        (control_rigs.home_made, "L_Arm3", FEET),
        (lambda: characters.bare("quaternius_robot.blend"), "Palm2.L", ("Foot.L", "Foot.R")),
        (lambda: characters.bare("quaternius_dress.fbx"), "Palm.L", ("Foot.L", "Foot.R")),
        (lambda: characters.bare("kaykit_mage.glb"), "hand.l", ("foot.l", "foot.r")),
        (lambda: characters.bare("fox.glb"), "b_Head_05", ("b_LeftFoot02_018", "b_RightHand_08")),
    ],
    ids=["rigify", "rigify FK", "home-made", "robot", "dress", "chibi", "fox"],
)
def test_real_characters_crouch_to_reach_with_their_feet_planted(load, hand, feet):
    rig = load()
    figure, before = Puppet(rig).puppet_rig, matrices(rig, feet)
    skeleton, hips = figure.skeleton, figure.skeleton.names[figure.hips]
    start, size = rig.pose.bones[hips].head.copy(), skeleton.size
    assert pull(rig, hand, size * (0.06 * skeleton.forward - 0.2 * skeleton.up)) < 1e-3 * size
    assert pull(rig, hips, -0.03 * size * skeleton.up) < 1e-3 * size
    assert (rig.pose.bones[hips].head - start).length > 0.02 * size
    assert np.allclose(matrices(rig, feet), before, atol=1e-3 * size)
    assert np.allclose(matrices(rig, feet)[:, :3, :3], before[:, :3, :3], atol=2e-3)


def test_a_drag_is_one_undo_step_and_sets_no_keys(mannequin):
    before, curves = matrices(mannequin), measure.keys(mannequin.animation_data.action)
    bpy.ops.ed.undo_push()
    sakuga.puppet("EXEC_DEFAULT", True, bone="hand.L", location=(0.3, -0.7, 1))
    assert not np.allclose(matrices(mannequin), before, atol=0.1)
    assert measure.keys(mannequin.animation_data.action) == curves
    bpy.ops.ed.undo()
    assert np.allclose(matrices(bpy.context.object), before, atol=1e-6)


def test_undo_takes_back_the_last_drag_and_not_a_click_that_moved_nothing(figure):
    rest, puppet = matrices(figure), grabbed(figure, "L_Arm3")
    puppet.move(np.array((0.3, -0.2, 1.1)))
    puppet.release()
    puppet.grab(PuppetJoint(puppet.body.bone_for("R_Arm3")))
    puppet.move(measure.head(figure, "R_Arm3"))
    puppet.release()
    puppet.undo()
    assert np.allclose(matrices(figure), rest, atol=1e-6)


@pytest.mark.parametrize("mode", ["QUATERNION", "YZX"])
def test_auto_keying_keys_what_moved_on_this_frame_only(figure, scene, mode):
    for bone in figure.pose.bones:
        bone.rotation_mode = mode
    scene.tool_settings.use_keyframe_insert_auto = True
    bpy.context.preferences.edit.use_keyframe_insert_available = False  # On by default in 5.2.
    measure.at(7)
    sakuga.puppet(bone="L_Arm3", location=(0.3, -0.2, 1.1))
    curves = measure.keys(figure.animation_data.action)
    assert {path.split('"')[1] for path, _ in curves} == {"L_Arm1", "L_Arm2"}
    assert {key[0] for points in curves.values() for key in points} == {7}
    figure.pose.bones["L_Arm1"].matrix_basis = Matrix()
    measure.at(8)
    assert np.allclose(measure.head(figure, "L_Arm3"), (0.3, -0.2, 1.1), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["cancel", "confirm"])
def test_hair_swings_during_a_drag_and_leaves_no_trace(mannequin, scene, ending):
    scene.frame_end = 3
    sakuga.sway_setup()
    sakuga.sway_bake()
    pull(mannequin, "hand.R", (0, -0.1, 0.1))  # Not keyed, and so easily lost.
    hair = [name for name, group in rigs.swaying(mannequin).items() if group == "Long Hair"]
    before, inventory = matrices(mannequin), measure.inventory()
    own = [bone.matrix_basis.copy() for bone in mannequin.pose.bones]
    start, puppet = measure.head(mannequin, "hips"), Puppet(mannequin)
    puppet.start_physics(scene)
    puppet.grab(PuppetJoint(puppet.body.bone_for("hips")))

    def on_head(seconds):
        for _ in range(round(30 * seconds)):
            bpy.context.view_layer.update()
            puppet.swing(1 / 30)
        return (np.linalg.inv(matrices(mannequin, ["head"])) @ matrices(mannequin, hair))[:, :3, 3]

    calm = on_head(0.2)
    for step in range(1, 5):
        puppet.move(start + step * np.array((0.06, 0, -0.03)))
        swung = on_head(1 / 30)
    assert measure.norm(swung - calm).max() > 0.05
    assert measure.norm(on_head(2) - calm).max() < 0.02

    puppet.cancel() if ending == "cancel" else puppet.confirm(scene)
    assert measure.inventory() == inventory
    assert all(each.enabled for bone in mannequin.pose.bones for each in bone.constraints)
    if ending == "cancel":
        assert [bone.matrix_basis for bone in mannequin.pose.bones] == own
        assert np.allclose(matrices(mannequin), before, atol=1e-6)
    else:
        matrices(mannequin)
        assert np.allclose(measure.head(mannequin, "hips"), start + (0.24, 0, -0.12), atol=1e-4)


def test_the_pointer_takes_the_nearer_joint_and_keeps_it_under_itself(figure):
    view = Quaternion((0.5, 0.5, 0.5, 0.5)).to_matrix().to_4x4().inverted()  # From the left side.
    lens = Matrix.Diagonal((0.5, 0.5, -0.1, 1))
    data = SimpleNamespace(
        perspective_matrix=lens @ view,
        view_matrix=view,
        is_perspective=False,
        view_perspective="ORTHO",
    )
    region = SimpleNamespace(type="WINDOW", x=100, y=0, width=1600, height=1600, data=data)
    context = SimpleNamespace(
        screen=SimpleNamespace(areas=[SimpleNamespace(type="VIEW_3D", regions=[region])]),
        preferences=SimpleNamespace(system=SimpleNamespace(ui_scale=1)),
    )
    pointer = Pointer(Puppet(figure))
    pointer.hover(context, 500, 500)
    assert pointer.joint is None
    pointer.hover(context, 903, 828)
    pointer.grab()
    pointer.drag(903 - 120, 828 + 80)
    matrices(figure)
    assert np.allclose(measure.head(figure, "L_Leg2"), (0.08, -0.3, 0.27), atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "No joint of 'Rig' is chosen"),
        ({"bone": "Wing", "location": (0, 0, 0)}, "no bone named 'Wing'"),
        ({"bone": "Head"}, "'Head' has nowhere to go"),
        ({"bone": "Head", "location": (0, float("nan"), 0)}, "finite numbers"),
        ({"bone": "L_Arm3", "location": (0, 0, 0)}, "'L_Arm2'.*'Stare'"),
        ({"bone": "Spine", "location": (0, 0, 0)}, "'Spine' is held"),
        ({"bone": "Hair3", "location": (0, 0, 0)}, "'Hair.' has a scale of zero"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(figure, arguments, message):
    sakuga.puppet_pin(bone="Hips")
    if "Stare" in message:
        target = scenes.add("Empty")
        control_rigs.constrain(figure, "L_Arm2", "DAMPED_TRACK", "", target=target, name="Stare")
    figure.pose.bones["Hair1"].scale = [float("Hair" not in message)] * 3
    before = matrices(figure)
    with pytest.raises(RuntimeError, match=message) as error:
        sakuga.puppet(**arguments)
    assert "Traceback" not in str(error.value)
    assert np.array_equal(matrices(figure), before)
