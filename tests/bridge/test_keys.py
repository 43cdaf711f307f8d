import bpy
import measure
import numpy as np
import pytest
import scenes
import snapshots
from mathutils import Matrix
from sakuga.bridge.animation import key_writer, pose
from sakuga.bridge.data import actions
from sakuga.solvers.progress import finish


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE", "XYZ", "ZXY", "YZX"])
def test_two_full_turns_play_without_a_flip_between_frames(mode):
    rig = scenes.rig([('腕 "L"\\', (0, 0, 0), (0, 1, 0), None)])
    bone = scenes.change(rig.pose.bones[0], rotation_mode=mode)

    def turn(frame):
        return Matrix.Rotation(frame * np.pi / 30, 3, (0.2, 0.1, 1))

    action, frames = bpy.data.actions.new("Spin"), np.arange(121)
    matrices = np.array([turn(frame) for frame in frames], float)
    key_writer.write(actions.curves(action), frames, [actions.rotation_channel(bone, matrices)])
    actions.assign(rig, action)
    halves = frames[:-1] + 0.5
    played = measure.over(halves, lambda: bone.matrix_basis.to_3x3())
    assert np.allclose(played, np.array([turn(frame) for frame in halves]), atol=0.02)
    assert bone.rotation_mode == mode


def test_sampled_poses_are_blenders_own_even_when_the_rig_is_hidden(scene):
    rig = scenes.load("quaternius_robot.blend")
    scenes.play(rig, "Robot_Walking")
    names, frames = pose.skeleton(rig).names, range(1, 9)
    expected = measure.over(frames, lambda: [rig.pose.bones[name].matrix.copy() for name in names])
    rig.hide_viewport = True
    before = snapshots.take()
    motion = finish(pose.sample(bpy.context.scene, rig, frames))
    assert np.allclose(motion.pose, expected, atol=1e-4)
    assert np.ptp(expected, axis=0).max() > 0.1
    assert not snapshots.since(before)
    assert bpy.context.scene.frame_current == 8
