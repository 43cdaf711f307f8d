"""The humanoid map, on real characters and on each convention's names."""

import random
from dataclasses import replace

import bpy
import control_rigs
import numpy as np
import performers
import pytest
import rigs
import scenes
import walkers
from sakuga.bridge.animation import pose
from sakuga.jobs.rig import humanoid as job
from sakuga.solvers.humanoid import mapping
from sakuga.solvers.math import rotations

sakuga = bpy.ops.sakuga
MAIN = ("hips", "neck", "head", *mapping.LIMBS)
UNREAL = "pelvis neck_01 head clavicle_@ upperarm_@ lowerarm_@ hand_@ thigh_@ calf_@ foot_@ ball_@"
QUATERNIUS = "Body Neck Head Shoulder.@ UpperArm.@ LowerArm.@ {} UpperLeg.@ LowerLeg.@ Foot.@ -"
MIXAMO = "Hips Neck Head @Shoulder @Arm @ForeArm @Hand @UpLeg @Leg @Foot @ToeBase"
RIGIFY = "hips neck head shoulder.@ upper_arm.@ forearm.@ hand.@ thigh.@ shin.@ foot.@ toe.@"
WORDS = ("Left", "Right")

CHARACTERS = {
    "godette.vrm": (
        "{}_Armature",
        "pelvis neck head shoulder.@ upper_arm.@ lowerarm.@ hand.@ thigh.@ shin.@ foot.@ toes.@",
        "lr",
    ),
    "kaykit_mage.glb": (
        "{}",
        "hips - head - upperarm.@ lowerarm.@ hand.@ upperleg.@ lowerleg.@ foot.@ toes.@",
        "lr",
    ),
    walkers.UAL: ("DEF-{}", RIGIFY, "LR"),
    "m2m_sintel.glb": ("{}", UNREAL, "lr"),
    "m2m_female.glb": ("{}", UNREAL, "lr"),
    "quaternius_dress.fbx": ("{}", QUATERNIUS.format("Palm.@"), "LR"),
    "quaternius_robot.blend": ("{}", QUATERNIUS.format("-"), "LR"),
    "cmu_12_01_walk.bvh": ("{}", MIXAMO, WORDS),
}
CONVENTIONS = {
    "Mixamo": ("mixamorig1:{}", MIXAMO, WORDS),
    "Unreal": ("Armature|{}", UNREAL, "lr"),
    "Unity": (
        "{}",
        "Hips Neck Head @Shoulder @UpperArm @LowerArm @Hand @UpperLeg @LowerLeg @Foot @Toes",
        WORDS,
    ),
    "Rigify": ("ORG-{}", RIGIFY, "LR"),
    "VRoid": (
        "J_Bip_{}",
        "C_Hips C_Neck C_Head @_Shoulder @_UpperArm @_LowerArm @_Hand "
        "@_UpperLeg @_LowerLeg @_Foot @_ToeBase",
        "LR",
    ),
    "MMD": ("{}", "腰 首 頭 @肩 @腕 @ひじ @手首 @足 @ひざ @足首 @つま先", "左右"),
    "MMD Tools": ("{}", "腰 首 頭 肩.@ 腕.@ ひじ.@ 手首.@ 足.@ ひざ.@ 足首.@ つま先.@", "LR"),
    "Daz": (
        "{}",
        "hip neckLower head @Collar @ShldrBend @ForearmBend @Hand @ThighBend @Shin @Foot @Toe",
        "lr",
    ),
    "Biped": (
        "Bip01 {}",
        "Pelvis Neck Head @_Clavicle @_UpperArm @_Forearm @_Hand @_Thigh @_Calf @_Foot @_Toe0",
        "LR",
    ),
    "BVH": ("{}", "Hips Neck Head @Collar @Shoulder @Elbow @Wrist @Hip @Knee @Ankle @Toe", WORDS),
}


def expected(affix, row, sides):
    return {
        f"{part}.{side}" if "@" in name else part: affix.format(name.replace("@", word))
        for part, name in zip(MAIN, row.split(), strict=True)
        for side, word in zip("LR", sides, strict=True)
        if name != "-"
    }


def main_parts(skeleton, found):
    return {
        role: skeleton.names[bone] for role, bone in found.items() if role.split(".")[0] in MAIN
    }


def scrambles(skeleton):
    """Meaningless names, and the rig's own on the wrong bones; each at some facing and size."""
    for seed in range(4):
        rng = random.Random(seed)
        names = skeleton.names if seed % 2 else [f"Bone.{n}" for n in range(len(skeleton.names))]
        turn, size = np.eye(4), 10 ** rng.uniform(-2, 2)
        turn[:3, :3] = rotations.about(skeleton.up, rng.uniform(0, 6.28))
        rest = turn @ skeleton.rest
        rest[:, :3, 3] *= size
        names = tuple(rng.sample(names, len(names)))
        yield replace(skeleton, names=names, rest=rest, lengths=skeleton.lengths * size)


@pytest.mark.slow
@pytest.mark.parametrize("name", CHARACTERS)
def test_real_characters_by_their_names_and_without(name):
    skeleton = pose.skeleton(scenes.load(name))
    wanted = expected(*CHARACTERS[name])
    assert main_parts(skeleton, mapping.find(skeleton)) == wanted
    for scrambled in scrambles(skeleton):
        found = main_parts(skeleton, mapping.find(scrambled))
        for role in wanted:
            # The mage has both a wrist bone and a hand bone, and either will do.
            if not (role.startswith("hand") and found[role].startswith("wrist")):
                assert found.get(role) == wanted[role]


@pytest.mark.slow
@pytest.mark.parametrize("name", CONVENTIONS)
def test_each_convention_is_read_where_the_shape_is_no_help(mannequin, name):
    wanted, skeleton = expected(*CONVENTIONS[name]), pose.skeleton(mannequin)
    names = tuple(wanted.get(bone, f"x{n}") for n, bone in enumerate(skeleton.names))
    lying = replace(skeleton, names=names, up=np.array([0.0, 1, 0]))
    assert main_parts(lying, mapping.find(lying)) == wanted


@pytest.mark.parametrize("has_palm", [False, True])
@pytest.mark.parametrize("tips", [(), ("4",), ("3_end",), ("4", "4_end")])
def test_palm_bones_and_tip_markers_are_no_finger_joints(has_palm, tips):
    rig, rows = performers.figure().rig, []
    wrist, along = np.array(rig.data.bones["hand.L"].head_local), np.array([0.7, 0, -0.7])
    for finger, y in (("Thumb", -0.04), ("Index", -0.02), ("Pinky", 0.02)):
        parts = ["Meta"] * (has_palm and finger != "Thumb") + ["1", "2", "3", *tips]
        reach = {"Meta": 0.03} | {p: 0.09 + 0.025 * n for n, p in enumerate(["1", "2", "3", *tips])}
        parent = "hand.L"
        for part in parts:
            head = wrist + along * (reach[part] - 0.075 * (finger == "Thumb")) + (0, y / 2, 0)
            rows.append((finger + part, head, head + along * 0.025, parent))
            parent = finger + part
    skeleton = pose.skeleton(scenes.add_bones(rig, rows))
    found = mapping.find(skeleton)
    for role, finger in (("thumb", "Thumb"), ("index", "Index"), ("little", "Pinky")):
        names = [skeleton.names[found[f"{role}_{n}.L"]] for n in (1, 2, 3)]
        assert names == [f"{finger}{n}" for n in (1, 2, 3)]


@pytest.mark.slow
def test_fingers_are_told_apart_by_name_and_by_place():
    skeleton = pose.skeleton(scenes.load("m2m_sintel.glb"))
    for each in (skeleton, *scrambles(skeleton)):
        found = mapping.find(each)
        for finger in ("thumb", "index", "middle", "ring", "little"):
            assert [skeleton.names[found[f"{finger}_{n}.R"]] for n in (1, 2, 3)] == [
                f"{finger.replace('little', 'pinky')}_0{n}_r" for n in (1, 2, 3)
            ]


def test_twist_bones_skirts_capes_and_tails_are_no_limbs():
    rig = scenes.rig(rigs.body() + rigs.skirt() + rigs.cape() + rigs.ponytail() + rigs.tail())
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.select = bone.select_head = bone.select_tail = bone.name[2:] in (
            "Arm1",
            "Arm2",
            "Leg1",
        )
    bpy.ops.armature.subdivide()
    bpy.ops.object.mode_set(mode="OBJECT")
    skeleton = pose.skeleton(rig)
    row = "Hips Neck Head @_Arm0 @_Arm1 @_Arm2 @_Arm3 @_Leg0 @_Leg1 @_Leg2 -"
    assert "L_Arm1.001" in skeleton.names
    assert main_parts(skeleton, mapping.find(skeleton)) == expected("{}", row, "LR")


@pytest.mark.parametrize("name", ["fox.glb", "quaternius_fish.fbx"])
def test_an_animal_is_no_humanoid(name):
    skeleton = pose.skeleton(scenes.load(name))
    assert not any(map(mapping.find, (skeleton, *scrambles(skeleton))))


@pytest.mark.slow
def test_a_control_rig_is_mapped_by_its_body():
    rig = control_rigs.rigify()
    sakuga.humanoid_find()
    shown = {part.name: part.bone for part in rig.sakuga.humanoid.parts}
    assert shown["hips"].endswith("-spine")
    assert shown["head"].endswith("-spine.006")
    assert all(shown[role].endswith(f"-{role}") for role in ("shin.L", "toe.R", "hand.L"))


def test_corrections_survive_renaming_and_can_be_forgotten(mannequin):
    def found():
        skeleton = pose.skeleton(mannequin)
        return main_parts(skeleton, job.roles(mannequin, skeleton))

    sakuga.humanoid_assign(role="toe.L", bone="")
    mannequin.sakuga.humanoid.parts["head"].bone = "neck"
    mannequin.data.bones["neck"].name = "首筋"
    assert found()["head"] == mannequin.sakuga.humanoid.parts["head"].bone == "首筋"
    assert not {"toe.L", "neck"} & set(found())
    sakuga.humanoid_find(reset=True)
    assert (found()["head"], found()["neck"], found()["toe.L"]) == ("head", "首筋", "toe.L")
    with pytest.raises(RuntimeError, match="no bone named 'wing'"):
        sakuga.humanoid_assign(role="hand.L", bone="wing")
