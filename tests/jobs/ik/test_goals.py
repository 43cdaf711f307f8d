"""Several goals, the whole body, and what a goal can ask for."""

import bpy
import characters
import control_rigs
import measure
import numpy as np
import pytest
import scenes
from mathutils import Quaternion, Vector

sakuga = bpy.ops.sakuga
CMU_METRE = 22 / 1.6
"""The captured figure is 22 units tall."""


def arm(connected=False):
    rig = scenes.rig(scenes.chain("b", [(0, 0, 0), (1, 0.2, 0), (2, 0, 0), (2.3, 0, 0)]))
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones[1:]:
        bone.use_connect = connected
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def goals_of(rig):
    return {goal.bone: goal for goal in rig.sakuga.ik.goals}


def gaps(rig):
    return [
        measure.norm(measure.head(rig, goal.bone) - goal.target.matrix_world.translation)
        for goal in rig.sakuga.ik.goals
        if goal.enabled
    ]


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["TWO_BONE", "CCD", "FABRIK", "JACOBIAN", "PARTICLE"])
def test_weight_rotation_and_a_hinge_hold_in_blender(solver):
    rig = arm()
    elbow = scenes.change(
        rig.pose.bones["b1"],
        lock_ik_x=True,
        lock_ik_y=True,
        use_ik_limit_z=True,
        ik_min_z=-1.2,
        ik_max_z=0,
    )
    target = scenes.add("Target", location=(1, 0, 1.2), rotation_euler=(0.3, 1, 2))
    sakuga.ik_solve(bone="b2", target="Target", solver=solver, weight=0.25)
    assert np.allclose(measure.head(rig, "b2"), (1.75, 0, 0.3), atol=1e-4)
    sakuga.ik_solve(bone="b2", target="Target", solver=solver, use_rotation=True)
    assert np.allclose(rig.pose.bones["b2"].matrix, target.matrix_world, atol=1e-4)
    scenes.change(target, location=(0.3, 0, 0.2))
    sakuga.ik_solve(bone="b2", target="Target", solver=solver)
    assert np.allclose(elbow.matrix_basis.to_euler(), (0, 0, -1.2), atol=1e-4)


@pytest.mark.parametrize("transform", ["plain", "tiny", "mirrored"])
def test_a_tip_with_a_rotation_lands_on_its_target(transform):
    rig = scenes.change(arm(), **scenes.TRANSFORMS[transform])
    target = scenes.add(
        "Target", location=rig.matrix_world @ Vector((1, 0.4, 1)), rotation_euler=(1, 0, 2)
    )
    sakuga.ik_solve(bone="b2", target="Target", effector="TIP", chain_length=3, use_rotation=True)
    along = measure.tail(rig, "b2") - measure.head(rig, "b2")
    assert measure.degrees(along, np.array(target.matrix_world)[:3, 1]) < 0.01
    assert measure.norm(measure.tail(rig, "b2") - target.location) < 1e-4 * measure.norm(along)


@pytest.mark.parametrize(
    "names",
    [
        ("arm", "arm_twist", "fore", "fore_twist"),
        ("腕", "腕捩", "ひじ", "手捩"),
        ("arm", "arm.001", "fore", "fore.001"),
    ],
)
def test_twist_bones_inside_a_limb_stay_straight(names):
    joints = [(0, 0, 0), (0.5, 0.05, 0), (1, 0.1, 0), (1.5, 0.05, 0), (2, 0, 0), (2.3, 0, 0)]
    rig = scenes.rig(scenes.chain("b", joints))
    for bone, name in zip(list(rig.pose.bones), names, strict=False):
        bone.name = name
    scenes.add("Target", location=(0.5, 0, 0.7))
    sakuga.ik_solve(bone="b4", target="Target")
    assert np.allclose(measure.head(rig, "b4"), (0.5, 0, 0.7), atol=2e-5)
    assert [rig.pose.bones[name].rotation_quaternion.angle < 1e-3 for name in names] == [
        False,
        True,
    ] * 2


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("stretch", [0, 0.5, 1])
def test_stretch_makes_up_its_part_of_the_way(connected, stretch):
    rig, reach = arm(connected), 2 * np.hypot(1, 0.2)
    scenes.add("Target", location=(0, 0, 3))
    sakuga.ik_solve(bone="b2", target="Target", solver="PARTICLE", stretch=stretch)
    height = reach + stretch * (3 - reach)
    assert np.allclose(
        [measure.head(rig, "b1"), measure.head(rig, "b2")],
        [(0, 0, height / 2), (0, 0, height)],
        atol=1e-3,
    )
    assert rig.pose.bones["b2"].length == pytest.approx(0.3, rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "mannequin",
        "cmu_12_01_walk.bvh",
        "kaykit_mage.glb",
        "quaternius_dress.fbx",
        "quaternius_robot.blend",
    ],
)
def test_body_goals_change_nothing_until_one_is_moved(name):
    if name == "mannequin":
        scenes.play(rig := scenes.mannequin(), "Walk")
    else:
        rig = characters.bare(name)
    scenes.change(bpy.context.scene, frame_start=1, frame_end=20)
    frames = (2, 9, 17)
    before = measure.over(frames, lambda: measure.tails(rig))
    size = np.ptp(before[0], axis=0).max()
    sakuga.ik_body_goals()
    assert len(rig.sakuga.ik.goals) >= 3
    sakuga.ik_bake()
    assert np.allclose(measure.over(frames, lambda: measure.tails(rig)), before, atol=1e-4 * size)

    foot = next(goal for goal in rig.sakuga.ik.goals if "foot" in goal.bone.lower())
    foot.target.location.z += 0.04 * size
    sakuga.ik_bake()
    assert measure.over(frames, lambda: gaps(rig)).max() < 1e-4 * size


@pytest.mark.slow
@pytest.mark.parametrize(("solver", "most"), [("JACOBIAN", 1e-4), ("PARTICLE", 1e-3)])
def test_four_goals_on_the_captured_walk_are_met_by_the_whole_body(solver, most, scene):
    rig = scenes.load("cmu_12_01_walk.bvh")
    scene.frame_start, scene.frame_end = 2, 200
    frames = range(2, 201, 3)
    hips = measure.over(frames, lambda: measure.head(rig, "Hips"))
    sakuga.ik_body_goals()
    goals = goals_of(rig)
    goals["Head"].enabled = False
    goals["LeftHand"].target.location = (4, -2, -3)
    goals["RightHand"].target.location = (0, -2, 3)
    goals["LeftFoot"].target.location = (0.5, 0, 0.5)
    sakuga.ik_bake(solver=solver)
    assert measure.over(frames, lambda: gaps(rig)).max() < most * CMU_METRE
    moved = measure.over(frames, lambda: measure.head(rig, "Hips")) - hips
    assert measure.norm(moved).max() > 0.02 * CMU_METRE
    assert measure.norm(np.diff(moved, axis=0)).max() < 0.4


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["JACOBIAN", "PARTICLE"])
@pytest.mark.parametrize("free", [False, True])
def test_a_far_hand_draws_the_trunk_and_leaves_the_feet(mannequin, solver, free):
    sakuga.ik_body_goals()
    goals = goals_of(mannequin)
    goals["head"].enabled = goals["hand.R"].enabled = False
    goals["hand.L"].target.location = (
        Vector((0.55, -0.45, 1.1)) - goals["hand.L"].target.delta_location
    )
    joints = ("upper_arm.L", "chest", "hips")
    before = [measure.head(mannequin, name) for name in joints]
    sakuga.ik_solve(solver=solver, free_hips=free)
    shoulder, chest, hips = measure.norm(
        np.array([measure.head(mannequin, name) for name in joints]) - before
    )
    assert max(gaps(mannequin)) < 1e-4
    assert shoulder > chest > hips
    assert (hips > 0.005) == free


def test_where_two_goals_conflict_the_heavier_wins(mannequin):
    for side, x in (("L", 1.2), ("R", -1.2)):
        sakuga.ik_goal_add(bone=f"hand.{side}")
        goal = scenes.change(mannequin.sakuga.ik.goals[-1], solver="JACOBIAN", chain_length=0)
        goal.target.location = (x, 0, 1.2)
    goal.weight = 0.8
    sakuga.ik_solve(free_hips=False)
    left, right = gaps(mannequin)
    assert left < right - 0.1


def test_a_weight_keyed_after_a_bake_fades_the_goal_and_survives_baking():
    rig = arm()
    for bone in ("b1", "b2"):
        sakuga.ik_goal_add(bone=bone)
    rig.sakuga.ik.goals[0].enabled = False
    rig.sakuga.ik.goals[1].target.location = (1, 0, 1)
    sakuga.ik_bake()
    scenes.key(rig.sakuga.ik.goals[1], "weight", {1: 0, 11: 1})
    rig.sakuga.ik.active_goal = 0
    sakuga.ik_goal_remove()
    rig.pose.bones["b2"].name = "wrist"
    for _ in range(2):
        sakuga.ik_bake()
        places = measure.over((1, 6, 11), lambda: measure.head(rig, "wrist"))
        assert np.allclose(places, [(2, 0, 0), (1.5, 0, 0.5), (1, 0, 1)], atol=2e-5)
    assert len(bpy.data.actions) == 1


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"])
def test_two_turns_round_the_root_give_keys_without_a_jump(mode, scene):
    rig = arm()
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    scene.frame_end = 200
    places = {
        f: Quaternion((0, 0.2, 1), f * np.pi / 50) @ Vector((1.5, 0, 0)) for f in range(1, 201)
    }
    scenes.key(scenes.add("Target"), "location", places)
    sakuga.ik_bake(bone="b2", target="Target")
    for keys in measure.keys(rig.animation_data.action).values():
        assert np.abs(np.diff([key[1] for key in keys])).max() < (
            0.5 if mode != "AXIS_ANGLE" else 1
        )


def test_a_goal_whose_target_was_deleted_is_named(mannequin):
    sakuga.ik_body_goals()
    scenes.select(goals_of(mannequin)["foot.R"].target)
    bpy.ops.object.delete()
    scenes.select(mannequin)
    with pytest.raises(RuntimeError, match=r"'foot\.R' has no target"):
        sakuga.ik_bake()


@pytest.mark.slow
@pytest.mark.parametrize("limbs", ["IK", "FK"])
def test_on_rigify_a_goal_is_baked_into_the_controls(limbs):
    rig = control_rigs.rigify(limbs)
    places = {1: (0.4, -0.3, 1.3), 6: (0.3, -0.2, 1.5)}
    scenes.key(scenes.add("Target"), "location", places)
    sakuga.ik_bake(bone="DEF-hand.L", target="Target", frame_end=6)
    reached = measure.over(places, lambda: measure.head(rig, "DEF-hand.L"))
    assert np.allclose(reached, list(places.values()), atol=3e-4)
    keyed = {path.split('"')[1] for path, _ in measure.keys(rig.animation_data.action)}
    assert not [name for name in keyed if name.startswith(("DEF", "ORG", "MCH"))]
