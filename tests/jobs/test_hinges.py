"""Limbs with IK limits, and bones that add another's transform, built at random."""

import bpy
import control_rigs
import measure
import numpy as np
import performers
import pytest
import scenes
from mathutils import Euler, Matrix, Vector
from sakuga.bridge.animation import pose
from sakuga.bridge.data import actions
from sakuga.jobs.rig.rig_adapter import RigAdapter
from sakuga.solvers.math import filters


def limit(bone, axis, sign):
    """One way about one axis, and not at all about the others."""
    for each in "xyz":
        low, high = sorted((0, 3 * sign * (each == axis)))
        values = {f"use_ik_limit_{each}": True, f"ik_min_{each}": low, f"ik_max_{each}": high}
        scenes.change(bone, **values)


def shown(rig):
    bpy.context.view_layer.update()
    return {bone.name: np.array(bone.matrix, float) for bone in rig.pose.bones}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_a_limb_bends_about_its_limits_axis_however_it_is_rolled_and_modelled(seed):
    random = np.random.default_rng(seed)
    joints = [
        (0, 0, 1.2),
        (0, 0, 1),
        (*random.uniform(-0.03, 0.03, 2), 0.5),
        (0, 0, 0),
        (0, -0.2, 0),
    ]
    rig = scenes.rig([*scenes.chain("b", joints), ("goal", (0, 0, 0), (0, 0.2, 0), None)])
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["b2"].roll, rig.data.edit_bones["goal"].use_deform = (
        random.uniform(-3, 3),
        False,
    )
    bpy.ops.object.mode_set(mode="OBJECT")
    axis, sign = "xz"[seed % 2], (1, -1)[seed // 2 % 2]
    limit(rig.pose.bones["b2"], axis, sign)
    if seed % 3:
        control_rigs.constrain(rig, "b2", "IK", "goal", chain_count=2)
    target = scenes.add("Target", location=random.uniform(-0.25, 0.25, 3) + np.array([0, 0, 0.4]))
    scenes.select(rig)
    bpy.ops.sakuga.ik_solve(bone="b3", target="Target")
    now, bones = shown(rig), rig.data.bones
    assert np.allclose(now["b3"][:3, 3], target.location, atol=2e-4)
    rest = bones["b1"].matrix_local.inverted() @ bones["b2"].matrix_local
    own = (rest.inverted() @ Matrix(np.linalg.inv(now["b1"]) @ now["b2"])).to_quaternion()
    assert own.angle > 0.5
    assert measure.degrees(np.array(own.axis), sign * np.eye(3)["xyz".index(axis)]) < 0.1


@pytest.mark.parametrize("roll", [0.8, -1.5, 3])
def test_retargeting_rolls_an_arm_so_that_its_elbow_bends_about_the_limits_axis(roll):
    source, target = performers.figure("Source"), performers.figure("Target")
    elbow = source.rig.pose.bones["forearm.L"]
    along = elbow.bone.matrix_local.col[1].xyz
    hinge = along.cross(Vector((0, -1, 0))).normalized()
    for frame, angle in ((1, 0.2), (10, 1.5)):
        elbow.matrix_basis = Matrix.Rotation(angle, 4, hinge @ elbow.bone.matrix_local.to_3x3())
        elbow.rotation_mode = "QUATERNION"
        elbow.keyframe_insert("rotation_quaternion", frame=frame)
    scenes.select(target.rig)
    bpy.ops.object.mode_set(mode="EDIT")
    target.rig.data.edit_bones["forearm.L"].align_roll(Vector((0, -1, 0)))
    target.rig.data.edit_bones["forearm.L"].roll += roll
    bpy.ops.object.mode_set(mode="OBJECT")
    limit(target.rig.pose.bones["forearm.L"], "x", 1)
    performers.retarget(source, target)
    assert performers.limb_error(source, target).max() < 0.1
    own = target.rig.pose.bones["forearm.L"].matrix_basis.to_quaternion()
    assert measure.degrees(np.array(own.axis), np.array([1, 0, 0])) < 12


def add_share(rig, bone, leader, share, kind, mix):
    """A Transformation constraint, as MMD Tools makes one."""
    suffix = "_rot" * (kind == "ROTATION")
    ends = {
        "from_min": -np.pi,
        "from_max": np.pi,
        "to_min": -np.pi * share,
        "to_max": np.pi * share,
    }
    control_rigs.constrain(
        rig,
        bone,
        "TRANSFORM",
        leader,
        **{f"{end}_{axis}{suffix}": value for end, value in ends.items() for axis in "xyz"},
        **dict.fromkeys(("map_from", "map_to"), kind),
        **dict.fromkeys(("owner_space", "target_space"), "LOCAL"),
        from_rotation_mode="ZYX" if share < 0 else "XYZ",
        to_euler_order="XYZ",
        mix_mode_rot=mix,
        use_motion_extrapolate=True,
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_pose_is_reached_through_added_rotations_and_locations(seed):
    random = np.random.default_rng(seed)
    rig = scenes.rig(scenes.chain("b", random.uniform(-0.5, 1, (7, 3)).cumsum(0).tolist()))
    for bone in random.choice(range(1, 5), 2, replace=False):
        share, leader = random.choice([-1, -0.4, 0.5, 1]), f"b{random.integers(bone)}"
        for kind in ("ROTATION", "LOCATION")[: 1 + seed % 2]:
            add_share(rig, f"b{bone}", leader, share, kind, "AFTER" if seed % 3 else "ADD")
    for bone in rig.pose.bones:
        bone.rotation_quaternion = Euler(random.uniform(-0.5, 0.5, 3)).to_quaternion()
    before = shown(rig)
    body = RigAdapter.of(rig)
    wanted = {
        bone: Matrix.LocRotScale(
            before[name][:3, 3] + random.uniform(-0.2, 0.2, 3),
            Matrix(before[name]).to_3x3() @ Euler(random.uniform(-0.6, 0.6, 3)).to_matrix(),
            None,
        )
        for bone, name in enumerate(body.skeleton.names)
    }
    new = {bone: np.array([matrix], float) for bone, matrix in wanted.items()}
    for channel in body.channels(pose.current(rig), new):
        actions.set_value(rig, channel.path, channel.values[0])
    after = shown(rig)
    assert len(wanted) >= 4
    for bone, matrix in wanted.items():
        assert np.allclose(after[body.skeleton.names[bone]], matrix, atol=1e-4)


@pytest.mark.parametrize("count", [1, 2, 30])
def test_relaxing_solves_its_equation(count):
    random = np.random.default_rng(count)
    values, radii = random.normal(size=count), random.uniform(-2, 4, count).clip(0)
    found = filters.relaxed(values, radii)
    assert np.allclose(found - radii**2 * np.diff(np.pad(found, 1, "edge"), 2), values)
