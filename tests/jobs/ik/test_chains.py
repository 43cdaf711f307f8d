import bpy
import characters
import measure
import numpy as np
import pytest
import scenes
import snapshots
from mathutils import Vector

sakuga = bpy.ops.sakuga
SOLVERS = {"TWO_BONE": 2, "CCD": 3, "FABRIK": 3, "JACOBIAN": 3, "PARTICLE": 3}
JOINTS = [(0, 0, 4), (0, 0, 3), (0, -0.1, 2), (0, 0, 1), (0, 0, 0), (0, -0.4, 0)]


@pytest.fixture
def rig():
    return scenes.rig(scenes.chain("b", JOINTS))


def target_at(rig, place, name="Target"):
    return scenes.add(name, location=rig.matrix_world @ Vector(place))


def miss(rig, target, bone="b4"):
    """In the rig's own units."""
    return (
        rig.matrix_world.inverted() @ target.matrix_world.translation - rig.pose.bones[bone].head
    ).length


def moving_target():
    target = scenes.add("Target")
    scenes.key(target, "location", {1: (0.5, 0, 0.6), 12: (0, -1, 1.2), 24: (-0.8, 0.2, 0.9)})
    return target


@pytest.mark.slow
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("transform", scenes.TRANSFORMS)
def test_solve_reaches_without_stretch_on_any_object_transform(rig, solver, transform):
    scenes.change(rig, **scenes.TRANSFORMS[transform])
    target = target_at(rig, (0.6, -0.7, 1.1))
    sakuga.ik_solve(bone="b4", target="Target", solver=solver, chain_length=SOLVERS[solver])
    assert miss(rig, target) < 3e-5
    assert np.allclose(
        [bone.length for bone in rig.pose.bones], measure.norm(np.diff(JOINTS, axis=0)), atol=1e-5
    )
    assert rig.animation_data is None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_solve_reaches_with_any_rotation_mode_and_inherit_option(rig, seed):
    random = np.random.default_rng(seed)
    inherits = ["FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE"]
    for bone in rig.pose.bones:
        bone.rotation_quaternion = (3, *random.normal(size=3) / 2)
        bone.rotation_mode = random.choice(["QUATERNION", "AXIS_ANGLE", "XYZ", "ZYX"])
        bone.scale = random.uniform(0.9, 1.2, 3) if seed % 2 else [random.uniform(0.9, 1.2)] * 3
        bone.bone.use_inherit_rotation = bool(random.random() < 0.7)
        bone.bone.inherit_scale = random.choice(inherits)
    bpy.context.view_layer.update()
    solver = list(SOLVERS)[seed % 5]
    root = rig.pose.bones[4 - SOLVERS[solver]].head
    target = target_at(rig, root + Vector((0.5, -0.6, -1)))
    modes = [bone.rotation_mode for bone in rig.pose.bones]
    sakuga.ik_solve(bone="b4", target="Target", solver=solver, chain_length=SOLVERS[solver])
    assert miss(rig, target) < 1e-4
    assert [bone.rotation_mode for bone in rig.pose.bones] == modes


@pytest.mark.parametrize("solver", SOLVERS)
def test_knee_points_at_the_pole(rig, solver):
    target_at(rig, (0, 0, 0.8))
    target_at(rig, (5, 0, 1), "Pole")
    sakuga.ik_solve(bone="b4", target="Target", pole="Pole", solver=solver)
    knee, hip = measure.head(rig, "b3"), measure.head(rig, "b2")
    normal = np.cross(np.array([0, 0, 0.8]) - hip, np.array([5, 0, 1]) - hip)
    assert knee[0] > 0.5
    assert abs((knee - hip) @ normal) < 1e-4


def test_tip_effector_turns_the_bone_itself(rig):
    target_at(rig, (0.7, 0, 1))
    sakuga.ik_solve(bone="b3", target="Target", effector="TIP")
    assert np.allclose(measure.tail(rig, "b3"), (0.7, 0, 1), atol=1e-5)
    assert np.allclose(measure.head(rig, "b2"), JOINTS[2])


def test_unreachable_target_reports_the_distance_left(capfd):
    rig = scenes.rig(
        scenes.chain("b", [(0, 0, 2), (0, 0, 1), (0, 0, 0), (0, -1, 0)]), scale=(2, 2, 2)
    )
    scenes.add("Far", location=(7, 0, 4))
    sakuga.ik_solve(bone="b2", target="Far")
    assert np.allclose(measure.head(rig, "b2"), (4, 0, 4), atol=1e-5)
    assert "3 left" in capfd.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("solver", SOLVERS)
def test_bake_follows_a_moving_target_and_leaves_the_old_action(rig, scene, solver):
    scenes.key(rig.pose.bones["b0"], "location", {1: (0, 0, 0), 24: (0.2, 0.2, 0)})
    scenes.key(rig.pose.bones["b3"], "rotation_quaternion", {1: (1, 0, 0, 0), 24: (1, 0.2, 0, 0)})
    source, target = rig.animation_data.action, moving_target()
    before = measure.keys(source)
    measure.at(7)
    sakuga.ik_bake(bone="b4", target="Target", solver=solver, chain_length=SOLVERS[solver])
    assert scene.frame_current == 7
    assert measure.over(range(24, 0, -1), lambda: miss(rig, target)).max() < 3e-5
    assert rig.animation_data.action != source
    assert source.use_fake_user
    assert measure.keys(source) == before


def test_bake_of_part_of_the_range_leaves_the_rest_as_it_played(rig):
    scenes.key(
        rig.pose.bones["b2"], "rotation_quaternion", {1: (1, 0, 0, 0), 40: (1, 0.5, 0, 0)}, "BEZIER"
    )
    target, outside = moving_target(), [1, 5, 9, 15, 30, 40]
    before = measure.over(outside, lambda: measure.tails(rig))
    sakuga.ik_bake(bone="b4", target="Target", frame_start=10, frame_end=14)
    assert np.allclose(measure.over(outside, lambda: measure.tails(rig)), before, atol=1e-5)
    assert measure.over(range(10, 15), lambda: miss(rig, target)).max() < 3e-5


def test_baking_again_replaces_the_result_and_starts_from_the_same_input(rig):
    moving_target()
    sakuga.ik_bake(bone="b4", target="Target", solver="FABRIK", chain_length=2)
    first, actions = measure.over([3, 20], lambda: measure.tails(rig)), bpy.data.actions.keys()
    sakuga.ik_bake(bone="b4", target="Target", solver="CCD", chain_length=4)
    measure.at(15)
    sakuga.ik_bake(bone="b4", target="Target", solver="FABRIK", chain_length=2)
    assert np.allclose(measure.over([3, 20], lambda: measure.tails(rig)), first, atol=1e-6)
    assert bpy.data.actions.keys() == actions


def test_an_edited_result_is_kept(rig):
    moving_target()
    sakuga.ik_bake(bone="b4", target="Target")
    edited = rig.animation_data.action
    scenes.curves(edited)[1].keyframe_points[3].co.y += 0.1
    before = measure.keys(edited)
    sakuga.ik_bake(bone="b4", target="Target")
    assert edited.use_fake_user
    assert measure.keys(edited) == before


@pytest.mark.slow
def test_a_second_limb_stacks_on_the_first(mannequin):
    scenes.play(mannequin, "Walk")
    for side, x in (("L", 0.25), ("R", -0.25)):
        scenes.add(side, location=(x, -0.25, 1.2))
        sakuga.ik_bake(bone=f"hand.{side}", target=side)
    hands = measure.over(
        [2, 17], lambda: [measure.head(mannequin, f"hand.{side}") for side in "LR"]
    )
    assert np.allclose(hands, [(0.25, -0.25, 1.2), (-0.25, -0.25, 1.2)], atol=1e-5)


def test_on_twos_the_whole_body_holds(mannequin):
    scenes.play(mannequin, "Walk")
    scenes.add("Grip", location=(0.25, -0.25, 1.2))
    sakuga.ik_bake(bone="hand.L", target="Grip", step=2)
    poses = measure.over(range(1, 25), lambda: measure.tails(mannequin))
    assert np.array_equal(poses[::2], poses[1::2])
    assert measure.norm(np.diff(poses[::2], axis=0)).max(1).min() > 0.01


def test_motion_in_the_nla_is_the_input(rig):
    scenes.key(rig.pose.bones["b0"], "location", {1: (0, 0, 0), 24: (0.3, 0, 0)})
    animation, target = rig.animation_data, moving_target()
    animation.nla_tracks.new().strips.new("Strip", 1, animation.action)
    animation.action = None
    sakuga.ik_bake(bone="b4", target="Target")
    assert measure.over([1, 24], lambda: miss(rig, target)).max() < 3e-5
    assert measure.head(rig, "b0")[0] == pytest.approx(0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "bone", "bones", "forward"),
    [("godette.vrm", "foot.l_Armature", 2, 1), ("kaykit_mage.glb", "foot.l", 2, -1)],
)
def test_real_legs_bend_at_the_knee_the_way_they_face(name, bone, bones, forward):
    rig = characters.bare(name)
    knee, hip = (each.name for each in rig.pose.bones[bone].parent_recursive[:2])
    place = 0.65 * measure.head(rig, bone) + 0.35 * measure.head(rig, hip)
    scenes.add("Target", location=place)
    sakuga.ik_solve(bone=bone, target="Target", chain_length=bones)
    assert np.allclose(measure.head(rig, bone), place, atol=1e-5)
    assert forward * (measure.head(rig, knee) - (place + measure.head(rig, hip)) / 2)[1] > 0.05


def test_without_arguments_the_panels_goal_is_used(rig):
    rig.data.bones.active = rig.data.bones["b4"]
    sakuga.ik_goal_add()
    goal = rig.sakuga.ik.goals[0]
    target = scenes.select(scenes.change(goal.target, location=(1, -1, 2)))
    scenes.change(goal, solver="FABRIK", chain_length=4)
    sakuga.ik_solve()
    assert miss(rig, target) < 3e-5


def spoil(rig, target, fault):
    bones = rig.pose.bones
    if fault == "follows":
        scenes.change(target, parent=rig, parent_type="BONE", parent_bone="b4")
    elif fault == "IK":
        scenes.change(bones["b3"].constraints.new("IK"), target=target)
    elif fault == "constraint":
        scenes.change(bones["b2"].constraints.new("COPY_ROTATION"), target=target)
    elif fault == "limit":
        bones["b3"].constraints.new("LIMIT_ROTATION")
    elif fault == "driven":
        bones["b3"].driver_add("rotation_quaternion", 3)
    elif fault == "drives":
        variable = target.driver_add("location", 2).driver.variables.new()
        variable.type = "TRANSFORMS"
        scenes.change(variable.targets[0], id=rig, bone_target="b4")
    elif fault == "zero":
        scenes.change(bones["b2"], scale=(0, 0, 0))
    elif fault == "nan":
        scenes.change(target, location=(float("nan"), 0, 0))


@pytest.mark.slow
@pytest.mark.parametrize("operator", ["ik_solve", "ik_bake"])
@pytest.mark.parametrize(
    ("fault", "arguments", "message"),
    [
        ("", {"bone": "wing"}, "'Rig' has no bone named 'wing'"),
        ("", {"target": "Gone"}, "no object named 'Gone'"),
        ("", {"target": ""}, "'b4' has no target"),
        ("", {"chain_length": 9}, "set Chain Length to 4"),
        ("follows", {}, "'Target' follows 'b4'"),
        ("IK", {}, "'b2' is posed by the constraint 'IK'"),
        ("constraint", {}, "'b2' is posed by the constraint 'Copy Rotation'"),
        ("limit", {}, "'b3' is held by the constraint 'Limit Rotation'"),
        ("driven", {}, "'b3' is turned by a driver"),
        ("drives", {}, "'Target' follows 'b4'"),
        ("zero", {}, "'b2' has a scale of zero"),
        ("nan", {}, "'Target' has a transform that is not a number"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(rig, operator, fault, arguments, message):
    spoil(rig, target_at(rig, (1, 0, 1)), fault)
    before = snapshots.take()
    with pytest.raises(RuntimeError, match=message):
        getattr(sakuga, operator)(**{"bone": "b4", "target": "Target"} | arguments)
    assert not snapshots.since(before)
    assert all(bone.rotation_quaternion.w == 1 for bone in rig.pose.bones)


def test_a_bake_on_other_frames_adds_to_the_first(rig):
    target = moving_target()
    sakuga.ik_bake(bone="b4", target="Target", frame_end=8)
    sakuga.ik_bake(bone="b4", target="Target", frame_start=16)
    assert measure.over([4, 20], lambda: miss(rig, target)).max() < 3e-5


def test_a_solo_track_that_would_silence_the_bake_is_named(rig):
    moving_target()
    rig.animation_data_create().nla_tracks.new().is_solo = True
    with pytest.raises(RuntimeError, match="plays one NLA track solo"):
        sakuga.ik_bake(bone="b4", target="Target")


def test_a_knee_modelled_against_its_hinge_still_faces_the_pole(rig):
    knee = scenes.change(rig.pose.bones["b3"], lock_ik_y=True, lock_ik_z=True, use_ik_limit_x=True)
    target_at(rig, (0, 0, 0.8))
    target_at(rig, (5, 0, 1), "Pole")
    for low, high in ((0, 2.5), (-2.5, 0)):
        scenes.change(knee, ik_min_x=low, ik_max_x=high)
        sakuga.ik_solve(bone="b4", target="Target", pole="Pole")
        assert np.allclose(measure.head(rig, "b4"), (0, 0, 0.8), atol=1e-4)
        assert measure.head(rig, "b3")[0] > 0.7
