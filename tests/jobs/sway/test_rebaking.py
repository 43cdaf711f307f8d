"""A bake after an edit reuses the last one's steps, and equals a fresh bake all the same."""

import bpy
import measure
import numpy as np
import pytest
import rigs
import scenes
from mathutils import Quaternion
from sakuga.bridge.animation import kept_poses, pose
from sakuga.bridge.data import actions, buffers
from sakuga.solvers.memo import Memo
from sakuga.solvers.progress import finish

pytestmark = pytest.mark.slow
sakuga, FRAMES = bpy.ops.sakuga, range(1, 161)


@pytest.fixture
def rig():
    """A parented body with IK on a leg, sparse keys on the spine and constant ones elsewhere."""
    rig = scenes.rig([*rigs.body(), ("Goal", (0.1, -0.2, 0.3), (0.1, -0.3, 0.3), None)])
    rig.parent = scenes.add("Root", None)
    ik = rig.pose.bones["L_Leg1"].constraints.new("IK")
    ik.target, ik.subtarget, ik.chain_count = rig, "Goal", 2
    bend(rig, range(1, 170, 13))
    for bone in rig.pose.bones:
        scenes.key(bone, "scale", {1: (1, 1.01, 1), 50: (1, 1.01, 1)})
        scenes.key(bone, "location", {1: (0.01, 0, 0)})
        bone.scale, bone.location = (2, 2, 2), (1, 1, 1)
    return rig


def bend(rig, frames):
    turns = {frame: Quaternion((1, 0, 0), 0.4 * np.sin(frame)) for frame in frames}
    scenes.key(rig.pose.bones["Spine"], "rotation_quaternion", turns)
    for key in curve(rig).keyframe_points:
        key.interpolation = "BEZIER"
    curve(rig).update()


def curve(rig, path='pose.bones["Spine"].rotation_quaternion'):
    curves = actions.all_curves(rig.animation_data.action)
    return next(each for each in curves if (each.data_path, each.array_index) == (path, 1))


def keys(rig):
    return curve(rig).keyframe_points


def bulge(rig):
    """Bend a constant curve by a handle alone."""
    first = curve(rig, 'pose.bones["Chest"].scale').keyframe_points[0]
    first.interpolation, first.handle_right_type = "BEZIER", "FREE"
    first.handle_right.y += 0.5


LOCAL_EDITS = {
    "value": lambda rig: setattr(keys(rig)[6], "co_ui", (81, 0.3)),
    "insert": lambda rig: keys(rig).insert(85, 0.3),
    "delete": lambda rig: keys(rig).remove(keys(rig)[6], fast=True),
    "interpolation": lambda rig: setattr(keys(rig)[6], "interpolation", "CONSTANT"),
}
OTHER_EDITS = {
    "handle": bulge,
    "easing": lambda rig: setattr(keys(rig)[6], "interpolation", "ELASTIC"),
    "mute": lambda rig: setattr(curve(rig), "mute", True),
    "modifier": lambda rig: curve(rig).modifiers.new("NOISE"),
    "unkeyed": lambda rig: setattr(rig.pose.bones["Head"], "rotation_quaternion", (1, 1, 0, 0)),
    "influence": lambda rig: setattr(rig.pose.bones["L_Leg1"].constraints[0], "influence", 0.5),
    "target": lambda rig: setattr(rig.pose.bones["L_Leg1"].constraints[0], "subtarget", "Head"),
    "lock": lambda rig: setattr(rig.pose.bones["L_Leg1"], "lock_ik_x", True),
    "inherit": lambda rig: setattr(rig.data.bones["Head"], "use_inherit_rotation", False),
    "parent": lambda rig: setattr(rig.parent, "location", (1, 0, 0)),
    "object": lambda rig: setattr(rig, "delta_location", (1, 0, 0)),
    "driver": lambda rig: setattr(rig.driver_add("location", 0).driver, "expression", "frame"),
}


@pytest.mark.parametrize("edit", [*LOCAL_EDITS, *OTHER_EDITS])
def test_kept_poses_are_those_that_blender_plays_after_any_edit(rig, edit):
    memo, sampled = Memo(10**8), []

    def watch(evaluated):
        sampled.append(evaluated)
        return (0,)

    def poses():
        scene, rest = bpy.context.scene, pose.skeleton(rig)
        sampled.clear()
        motion, _ = finish(kept_poses.sample(scene, rig, FRAMES, rest, id, watch, memo))
        return motion.to_world(map(rest.names.index, rig.pose.bones.keys()))

    before = poses()
    (LOCAL_EDITS | OTHER_EDITS)[edit](rig)
    curve(rig).update()
    after, bones = poses(), rig.pose.bones
    played = measure.over(FRAMES, lambda: np.array([rig.matrix_world @ b.matrix for b in bones]))
    assert np.abs(after - before).max() > 0.002
    assert np.abs(after - played).max() < 1e-5
    assert len(sampled) < 100 or edit in OTHER_EDITS


def test_a_long_bake_on_a_stage_after_an_edit_equals_a_fresh_one(mannequin):
    def baked():
        sakuga.sway_bake()
        curves = actions.all_curves(mannequin.sakuga.sway.layer.animation_data.action)
        return np.array([buffers.read(each.keyframe_points, "co", 2)[:, 1] for each in curves])

    bpy.ops.mesh.primitive_plane_add(size=10)
    scene = bpy.context.scene
    scene.frame_end = 250
    mannequin.animation_data_clear()
    turns = {frame: Quaternion((1, 0, 0), 0.3 * np.sin(frame)) for frame in range(1, 260, 10)}
    scenes.key(mannequin.pose.bones["spine"], "rotation_quaternion", turns)
    scenes.select(mannequin)
    sakuga.sway_setup()
    before = baked()
    curve(mannequin, 'pose.bones["spine"].rotation_quaternion').keyframe_points[21].co_ui.y += 0.1
    after = baked()
    assert np.array_equal(after[:, :100], before[:, :100])
    assert np.abs(after - before).max() > 0.01
    sakuga.sway_clear()
    assert np.array_equal(after, baked())
