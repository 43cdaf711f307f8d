"""A pose of the body, keyed on any rig, is the pose that Blender then shows."""

import bpy
import characters
import control_rigs
import measure
import numpy as np
import pytest
import rigs
import scenes
from mathutils import Euler, Matrix
from sakuga.bridge.animation import key_writer, pose
from sakuga.bridge.data import actions
from sakuga.errors import SakugaError
from sakuga.jobs.rig.rig_adapter import RigAdapter
from sakuga.solvers.progress import finish


def copying_in_the_world(order, **transform):
    rig = control_rigs.home_made(**transform)
    for side in "LR":
        copy = rig.pose.bones[f"{side}_Leg2"].constraints[0]
        scenes.change(copy, owner_space="WORLD", target_space="WORLD", euler_order=order)
    return rig


RIGS = {
    "rigify": control_rigs.rigify,
    "rigify FK": lambda: control_rigs.rigify("FK"),
    "rigify poles": lambda: control_rigs.rigify("POLE"),
    "robot": lambda: characters.bare("quaternius_robot.blend"),
    "dress": lambda: characters.bare("quaternius_dress.fbx"),
    "home-made": control_rigs.home_made,
    "home-made, mirrored": lambda: control_rigs.home_made(scale=(-0.01, 0.01, 0.01)),
    "mirrored, world space": lambda: copying_in_the_world("AUTO", scale=(-1, 1, 1)),
    "mirrored and turned, world space": lambda: copying_in_the_world(
        "ZXY", scale=(2, -2, 2), rotation_euler=(0.3, 0.2, 1)
    ),
}
HINGES = ("shin", "forearm", "LowerLeg", "Leg1")


def shown(rig, names):
    bpy.context.view_layer.update()
    return np.array([rig.pose.bones[name].matrix for name in names], float)


def apply(rig, channels):
    for channel in channels:
        actions.set_value(rig, channel.path, channel.values[0])


def bent(body, whole, seed=0):
    """Every bone turned at random, and knees and elbows folded."""
    skeleton, random = body.skeleton, np.random.default_rng(seed)
    relative = skeleton.relative(body.motion(whole).pose.astype(float))
    for bone in np.flatnonzero(body.posable):
        is_hinge = any(word in skeleton.names[bone] for word in HINGES)
        angles = (0.5, 0, 0) if is_hinge else random.uniform(-0.3, 0.3, 3)
        relative[:, bone] = relative[:, bone] @ Euler(angles).to_matrix().to_4x4()
    posed = skeleton.absolute(relative)
    return {bone: posed[:, bone] for bone in np.flatnonzero(body.posable).tolist()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_inherit_rotation": False},
        {"use_local_location": False},
        {"use_connect": True},
        *({"inherit_scale": mode} for mode in ("FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE")),
        {"inherit_scale": "NONE_LEGACY", "use_local_location": False},
    ],
    ids=str,
)
def test_a_pose_that_blender_made_is_made_again(options):
    joints = [(0, 0, 0), (0.2, 0, 1), (0, 0.3, 2), (0.4, 0, 3), (0, 0, 4)]
    rig = scenes.rig(scenes.chain("b", joints), scale=(-1, 2, 0.5))
    bpy.ops.object.mode_set(mode="EDIT")
    for name, value in options.items():
        for bone in rig.data.edit_bones:
            setattr(bone, name, value)
    bpy.ops.object.mode_set(mode="OBJECT")
    random, names = np.random.default_rng(1), rig.pose.bones.keys()

    def scramble(bones):
        for bone in (rig.pose.bones[name] for name in bones):
            place, turn = random.uniform(-1, 1, (2, 3))
            bone.rotation_mode = {"b0": "ZXY", "b1": "AXIS_ANGLE"}.get(bone.name, "QUATERNION")
            bone.matrix_basis = Matrix.LocRotScale(place, Euler(turn), (1.3, 0.8, 1.1))

    scramble(names)
    wanted = shown(rig, names)
    scramble(["b0", "b1", "b3"])
    assert np.abs(shown(rig, names) - wanted).max() > 0.1
    new = {bone: wanted[None, bone] for bone in (0, 1, 3)}
    channels = RigAdapter.of(rig).channels(pose.current(rig), new)
    apply(rig, channels)
    assert np.allclose(shown(rig, names), wanted, atol=1e-4)
    assert {channel.group for channel in channels} == {"b0", "b1", "b3"}


def test_a_plain_rig_is_its_own_body_and_gets_a_location_only_where_needed(mannequin):
    body, whole = RigAdapter.of(mannequin), pose.current(mannequin)
    assert body.skeleton.names == whole.skeleton.names
    new = {bone: matrix + np.eye(4, k=3) for bone, matrix in bent(body, whole).items()}
    paths = [channel.path for channel in body.channels(whole, new)]
    assert [path for path in paths if path.endswith("location")] == ['pose.bones["root"].location']


def test_sway_neither_overrides_a_bone_nor_is_keyed_into_it():
    rig = rigs.dancer()
    bpy.ops.sakuga.sway_bake()
    measure.at(12)
    body, whole = RigAdapter.of(rig), pose.current(rig)
    new = bent(body, whole)
    apply(rig, body.channels(whole, new))
    assert np.allclose(shown(rig, body.skeleton.names), np.concatenate([*new.values()]), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", RIGS)
def test_controls_take_the_body_to_a_new_pose_and_the_same_pose_changes_nothing(kind):
    rig = RIGS[kind]()
    body = RigAdapter.of(rig)
    for seed in (0, 1):
        whole = pose.current(rig)
        new = bent(body, whole, seed)
        names, channels = [body.skeleton.names[bone] for bone in new], body.channels(whole, new)
        apply(rig, channels)
        errors = np.abs(shown(rig, names) - np.concatenate([*new.values()]))
        assert errors[:, :3, 3].max() < 3e-4 * body.skeleton.size, names[
            errors[:, :3, 3].max(1).argmax()
        ]
        assert errors[:, :3, 1].max() < 5e-3
        # Rigify takes the twist of these from their neighbours.
        twisted = [name for name, error in zip(names, errors, strict=True) if error.max() > 5e-3]
        assert all(name.endswith((".001", ".002")) or ".01." in name for name in twisted)
        keyed = (rig.pose.bones[channel.group] for channel in channels)
        assert {each.type for bone in keyed for each in bone.constraints} <= {"CHILD_OF"}

    whole = pose.current(rig)
    present = body.motion(whole).pose
    apply(rig, body.channels(whole, {bone: present[:, bone] for bone in new}))
    bpy.context.view_layer.update()
    assert np.allclose(pose.current(rig).basis, whole.basis, atol=2e-5)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("rigify", ["DEF-toe.L", "DEF-foot.L", "ORG-shin.L", "ORG-thigh.L", "DEF-spine", "root"]),
        ("robot", ["Foot.L", "LowerLeg.L", "UpperLeg.L", "Body", "Bone"]),
        ("dress", ["Foot.L", "LowerLeg.L", "UpperLeg.L", "Body", "Bone"]),
    ],
)
def test_the_foot_hangs_from_the_shin_and_helpers_are_left_out(kind, line):
    skeleton = RigAdapter.of(RIGS[kind]()).skeleton
    above = skeleton.ancestors(skeleton.names.index(line[0]))
    assert [skeleton.names[bone] for bone in above] == line[1:]
    assert not [name for name in skeleton.names if "Pole" in name or "MCH" in name or "lid" in name]


def test_any_bone_of_rigify_stands_for_its_part_of_the_body():
    body = RigAdapter.of(control_rigs.rigify())
    parts = {
        "DEF-foot.L": ["foot_ik.L", "foot_fk.L", "ORG-foot.L"],
        "ORG-shin.R": ["DEF-shin.R", "DEF-shin.R.001", "shin_fk.R"],
        "DEF-spine": ["torso", "ORG-spine"],
        "DEF-spine.006": ["head", "DEF-lid.T.L"],
    }
    for part, names in parts.items():
        assert [body.skeleton.names[body.bone_for(name)] for name in names] == [part] * len(names)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limbs", "controls"),
    [
        ("FK", {"thigh_fk.L", "shin_fk.L"}),
        ("IK", {"thigh_ik.L", "foot_ik.L"}),
        ("POLE", {"thigh_ik_target.L", "foot_ik.L"}),
    ],
)
def test_a_limb_is_keyed_on_the_controls_that_it_follows_now(limbs, controls):
    rig = control_rigs.rigify(limbs)
    body, whole = RigAdapter.of(rig), pose.current(rig)
    thigh, shin = body.bone_for("DEF-thigh.L"), body.bone_for("DEF-shin.L")
    upper, lower = body.motion(whole).pose[0, [thigh, shin]]
    turn = upper @ Euler((-0.5, 0, 0.3)).to_matrix().to_4x4() @ np.linalg.inv(upper)
    new = {thigh: turn @ upper[None], shin: turn @ lower[None] @ Matrix.Rotation(0.6, 4, "X")}
    assert {channel.group for channel in body.channels(whole, new)} == controls


def test_a_limb_that_switches_from_ik_to_fk_is_right_on_every_frame(scene):
    rig = control_rigs.rigify()
    switch = rig.pose.bones["thigh_parent.L"]
    for frame, value in ((1, 0.0), (2, 0.0), (3, 1.0)):
        switch["IK_FK"] = value
        switch.keyframe_insert('["IK_FK"]', frame=frame)
    scenes.key(rig.pose.bones["torso"], "location", {1: (0, 0, -0.1), 4: (0.1, 0, -0.2)})
    measure.at(1)
    body, frames = RigAdapter.of(rig), range(1, 5)
    whole = finish(pose.sample(bpy.context.scene, rig, frames))
    new = bent(body, whole)
    key_writer.write(
        actions.curves(actions.action_of(rig)), np.array(frames), body.channels(whole, new)
    )
    for name in ("ORG-shin.L", "DEF-foot.L", "DEF-toe.L", "DEF-hand.R"):
        heads = measure.over(frames, lambda name=name: measure.head(rig, name))
        assert np.allclose(heads, new[body.bone_for(name)][:, :3, 3], atol=5e-4)


def test_stretchy_limbs_still_end_where_they_should():
    rig = control_rigs.rigify(stretch=True)
    body, whole = RigAdapter.of(rig), pose.current(rig)
    new = bent(body, whole)
    apply(rig, body.channels(whole, new))
    for name in ("DEF-foot.L", "DEF-hand.R"):
        errors = np.abs(shown(rig, [name]) - new[body.bone_for(name)])
        assert errors[:, :3, 3].max() < 5e-4
        assert errors.max() < 5e-3
    # Blender's own solver resizes such a limb as it bends. The knee is where those lengths put it.
    line = ["ORG-thigh.L", "ORG-shin.L", "DEF-foot.L"]
    hip, knee, ankle = shown(rig, line)[:, :3, 3]
    wanted = new[body.bone_for(line[1])][0, :3, 3]
    assert measure.degrees(*(np.cross(each - hip, ankle - hip) for each in (knee, wanted))) < 0.5


@pytest.mark.parametrize("kind", ["COPY_ROTATION", "DAMPED_TRACK", "IK"])
def test_a_bone_that_no_control_reaches_is_named_with_its_constraint(kind):
    rig = scenes.rig(rigs.body())
    held = control_rigs.constrain(rig, "L_Arm2", kind, "", target=scenes.add("Empty"), name="Hold")
    if kind == "IK":
        scenes.change(held, chain_count=1)
    body, whole = RigAdapter.of(rig), pose.current(rig)
    bone = body.bone_for("L_Arm2")
    turned = body.motion(whole).pose[:, bone] @ Matrix.Rotation(0.5, 4, "X")
    with pytest.raises(SakugaError, match=r"'L_Arm2'.*'Hold'"):
        body.channels(whole, {bone: turned})
    assert body.channels(whole, bent(body, whole))
