import bpy
import measure
import numpy as np
import pytest
import scenes
from sakuga.bridge.animation import pose
from sakuga.bridge.animation.fcurve_eval import ActionEvaluator
from sakuga.solvers.progress import finish

MODES = ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]
SIZES = {
    "rotation_quaternion": 4,
    "rotation_axis_angle": 4,
    "rotation_euler": 3,
    "location": 3,
    "scale": 3,
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_keys_played_in_numpy_give_blenders_own_poses(seed, scene):
    random = np.random.default_rng(seed)
    rig = scenes.rig(scenes.chain("b", random.normal(size=(5, 3)).tolist()))
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["b2"].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.parent = scenes.add(
        "Parent", delta_rotation_euler=random.normal(size=3), delta_scale=(1, -2, 1)
    )
    rig.matrix_parent_inverse[0][3] = 2
    for owner in (rig, rig.parent, *rig.pose.bones):
        owner.rotation_mode = random.choice(MODES)
        for name, size in SIZES.items():
            frames = (
                range(1, 13)
                if random.random() < 0.3
                else random.uniform(0, 12, random.integers(1, 4))
            )
            values = {frame: random.uniform(0.5, 1.5, size) for frame in frames}
            scenes.key(owner, name, values, random.choice(["LINEAR", "BEZIER", "CONSTANT"]))
    for curve in scenes.curves(rig.animation_data.action):
        chance = random.random()
        curve.mute = chance < 0.05
        if chance > 0.9 and "scale" not in curve.data_path:
            curve.extrapolation = "LINEAR"
        elif chance > 0.8:
            curve.modifiers.new("CYCLES")
    frames = range(-2, 16)
    expected = measure.over(
        frames, lambda: [rig.matrix_world @ bone.matrix for bone in rig.pose.bones]
    )
    assert ActionEvaluator.of(rig, frames)
    motion = finish(pose.sample(scene, rig, frames))
    assert np.allclose(motion.to_world(range(4)), expected, atol=1e-5 * np.abs(expected).max())
