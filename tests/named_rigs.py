"""Skeletons with the names and hierarchy of each convention, and an adult's proportions.

A line is a chain: its parent, and then `name:joint` for each bone. A bone at a joint that is named
after a role has that role, unless the joint has a `~`. `@` is the side, and `#` is each finger.
"""

import numpy as np
import scenes
from sakuga.solvers.humanoid.mapping import ROLES

FINGERS = ("thumb", "index", "middle", "ring", "little")
JOINTS = {
    "floor": (0, 0, 0),
    "centre": (0, 0, 0.65),
    "hips": (0, 0, 0.95),
    "spine": (0, 0, 1.04),
    "belly": (0, 0, 1.1),
    "chest": (0, 0, 1.16),
    "ribs": (0, 0, 1.22),
    "upper_chest": (0, 0.01, 1.29),
    "collar": (0, 0.01, 1.38),
    "neck": (0, 0.02, 1.44),
    "neck2": (0, 0.015, 1.49),
    "head": (0, 0.01, 1.54),
    "eye": (0.03, -0.07, 1.61),
    "skull": (0, 0.01, 1.62),
    "crown": (0, 0.01, 1.72),
    "shoulder": (0.03, 0, 1.39),
    "upper_arm": (0.17, 0.01, 1.39),
    "arm_twist": (0.31, 0.015, 1.39),
    "forearm": (0.45, 0.02, 1.39),
    "wrist_twist": (0.61, 0.015, 1.39),
    "hand": (0.7, 0.01, 1.39),
    "palm": (0.74, 0.01, 1.39),
    "thigh": (0.09, 0, 0.89),
    "thigh_twist": (0.09, -0.005, 0.69),
    "shin": (0.09, -0.01, 0.49),
    "shin_twist": (0.09, 0.005, 0.28),
    "foot": (0.09, 0.02, 0.08),
    "toe": (0.09, -0.1, 0.02),
    "toe_tip": (0.09, -0.17, 0),
    **{f"thumb_{n}": (0.7 + 0.025 * n, 0.01 - 0.023 * n, 1.39 - 0.01 * n) for n in (1, 2, 3, 4)},
    **{
        f"{finger}_{n}": (0.7 + reach * size, y * (1 if n else 0.6) + 0.01, 1.39)
        for finger, y, size in zip(
            FINGERS[1:], (-0.025, -0.005, 0.014, 0.032), (1, 1.04, 0.98, 0.87), strict=True
        )
        for n, reach in enumerate((0.025, 0.09, 0.13, 0.155, 0.175))
    },
}
ENGLISH = "Thumb Index Middle Ring Pinky"

_ACCLAIM_LEGS = "root @hipjoint:~hips @femur:thigh @tibia:shin @foot:foot @toes:toe"
_ACCLAIM_BACK = "- root:hips lowerback:spine upperback:chest thorax:upper_chest"
_MMD = """
    - {0}:floor {1}:centre {2}:centre {3}:hips {4}:spine {5}:chest {6}:neck {7}:head {8}:eye
    {3} {9}:~spine {10}:~thigh {11}:thigh {12}:shin {13}:foot
    {10} {14}:~thigh {15}:~shin {16}:~foot {17}:~toe
    {5} {18}:~shoulder {19}:shoulder {20}:~upper_arm {21}:upper_arm {22}:arm_twist
    {22} {23}:forearm {24}:wrist_twist {25}:hand {26}:#_1 {27}:#_2 {28}:#_3
    {21} {29}:arm_twist
    {0} {30}:~foot {31}:toe_tip
"""
_JAPANESE = (
    "全ての親 センター グルーブ 腰 上半身 上半身2 首 頭 @目 下半身 @腰キャンセル @足 @ひざ @足首 "
    "@足D @ひざD @足首D @足先EX @肩P @肩 @肩C @腕 @腕捩 @ひじ @手捩 @手首 @#１ @#２ @#３ "
    "@腕捩1 @足ＩＫ @つま先ＩＫ"
)
_TRANSLATED = (
    "ParentNode Center Groove Waist UpperBody UpperBody2 Neck Head @Eye LowerBody @WaistCancel "
    "@Leg @Knee @Ankle @LegD @KneeD @AnkleD @LegTipEX @ShoulderP @Shoulder @ShoulderC @Arm "
    "@ArmTwist @Elbow @HandTwist @Wrist @#1 @#2 @#3 @ArmTwist1 @LegIK @ToeTipIK"
)
_ROMAJI = (
    "subetenooya sentaa guruubu koshi jouhanshin jouhanshin2 kubi atama @me kahanshin "
    "@koshikyanseru @ashi @hiza @ashikubi @ashiD @hizaD @ashikubiD @ashisakiEX @kataP @kata @kataC "
    "@ude @udemojiri @hiji @temojiri @tekubi @#1 @#2 @#3 @udemojiri1 @ashiIK @tsumasakiIK"
)
_KANJI_FINGERS = "親指 人指 中指 薬指 小指"
_ROMAJI_FINGERS = "oyayubi hitosashiyubi nakayubi kusuriyubi koyubi"


def _suffixed(names, separator):
    return [f"{name[1:]}{separator}@" if name[0] == "@" else name for name in names.split()]


CONVENTIONS = {
    "Acclaim": (
        f"""{_ACCLAIM_BACK} lowerneck:neck upperneck:neck2 head:head
        {_ACCLAIM_LEGS}
        thorax @clavicle:shoulder @humerus:upper_arm @radius:forearm @wrist:wrist_twist @hand:hand
        @hand @fingers:index_1
        @wrist @thumb:thumb_1""",
        "l r",
    ),
    "Acclaim without fingers": (
        f"""{_ACCLAIM_BACK} neck:neck head:head
        {_ACCLAIM_LEGS}
        thorax @shoulderjoint:shoulder @humerus:upper_arm @radius:forearm @hand:hand""",
        "l r",
    ),
    "Acclaim with arms below the thorax": (
        f"""- root:hips lowerback:spine upperback:chest thorax:~collar neck:neck head:head
        {_ACCLAIM_LEGS}
        upperback @shoulderjoint:shoulder @humerus:upper_arm @radius:forearm @hand:hand""",
        "l r",
    ),
    "Character Creator": (
        """- BoneRoot:floor Hip:hips Waist:spine Spine01:chest Spine02:upper_chest
        Spine02 NeckTwist01:neck NeckTwist02:neck2 Head:head FacialBone:~head @_Eye:eye
        Hip Pelvis:~hips @_Thigh:thigh @_Calf:shin @_Foot:foot @_ToeBase:toe
        @_Thigh @_ThighTwist01:~thigh @_ThighTwist02:thigh_twist
        @_Calf @_CalfTwist01:~shin @_CalfTwist02:shin_twist
        @_Calf @_KneeShareBone:~shin
        @_Foot @_ToeBaseShareBone:~toe
        @_ToeBase @_MidToe1:toe_tip
        Spine02 @_Clavicle:shoulder @_Upperarm:upper_arm @_Forearm:forearm @_Hand:hand
        @_Upperarm @_UpperarmTwist01:~upper_arm @_UpperarmTwist02:arm_twist
        @_Forearm @_ForearmTwist01:~forearm @_ForearmTwist02:wrist_twist
        @_Forearm @_ElbowShareBone:~forearm
        @_Hand @_#1:#_1 @_#2:#_2 @_#3:#_3""",
        "L R",
        "Thumb Index Mid Ring Pinky",
        "CC_Base_",
    ),
    "Auto-Rig Pro": (
        """- c_traj:floor root.x:hips spine_01.x:spine spine_02.x:chest neck.x:neck head.x:head
        root.x thigh_stretch.@:thigh leg_stretch.@:shin foot.@:foot toes_01.@:toe
        thigh_stretch.@ thigh_twist.@:~thigh
        leg_stretch.@ leg_twist.@:shin_twist
        spine_02.x shoulder.@:shoulder arm_stretch.@:upper_arm forearm_stretch.@:forearm hand.@:hand
        arm_stretch.@ arm_twist.@:~upper_arm
        forearm_stretch.@ forearm_twist.@:wrist_twist
        hand.@ #1.@:#_1 c_#2.@:#_2 c_#3.@:#_3""",
        "l r",
        ENGLISH.lower(),
    ),
    "Auto-Rig Pro with twist bones in the limbs": (
        """- root.x:hips spine_01.x:spine spine_02.x:chest neck.x:neck head.x:head
        root.x thigh_twist.@:thigh thigh_stretch.@:thigh_twist leg_stretch.@:shin
        leg_stretch.@ leg_twist.@:shin_twist foot.@:foot toes_01.@:toe
        spine_02.x shoulder.@:shoulder c_arm_twist_offset.@:upper_arm arm_stretch.@:arm_twist
        arm_stretch.@ forearm_stretch.@:forearm forearm_twist.@:wrist_twist hand.@:hand
        hand.@ c_thumb1.@:thumb_1 c_thumb2.@:thumb_2 c_thumb3.@:thumb_3
        hand.@ c_#1_base.@:#_0 c_#1.@:#_1 c_#2.@:#_2 c_#3.@:#_3""",
        "l r",
        "- index middle ring pinky",
    ),
    "mocopi": (
        """- root:hips torso_1:spine torso_2:belly torso_3:~chest torso_4:chest torso_5:ribs
        torso_5 torso_6:~upper_chest torso_7:upper_chest neck_1:neck neck_2:neck2 head:head
        torso_7 @_shoulder:shoulder @_up_arm:upper_arm @_low_arm:forearm @_hand:hand
        root @_up_leg:thigh @_low_leg:shin @_foot:foot @_toes:toe""",
        "l r",
    ),
    "Second Life": (
        """- mPelvis:hips mTorso:spine mChest:chest mNeck:neck mHead:head mSkull:skull
        mHead mEye@:eye
        mChest mCollar@:shoulder mShoulder@:upper_arm mElbow@:forearm mWrist@:hand
        mWrist@ mHand#1@:#_1 mHand#2@:#_2 mHand#3@:#_3
        mPelvis mHip@:thigh mKnee@:shin mAnkle@:foot mFoot@:toe mToe@:toe_tip""",
        "Left Right",
        ENGLISH,
    ),
    "Mixamo": (
        """- Hips:hips Spine:spine Spine1:chest Spine2:upper_chest Neck:neck Head:head
        Head HeadTop_End:crown
        Spine2 @Shoulder:shoulder @Arm:upper_arm @ForeArm:forearm @Hand:hand
        @Hand @Hand#1:#_1 @Hand#2:#_2 @Hand#3:#_3 @Hand#4:#_4
        Hips @UpLeg:thigh @Leg:shin @Foot:foot @ToeBase:toe @Toe_End:toe_tip""",
        "Left Right",
        ENGLISH,
        "mixamorig:",
    ),
    "Two neck bones, no hand bone": (
        """- Hips:hips Spine:spine Spine1:chest Neck:neck Neck1:neck2 Head:head
        Spine1 @Shoulder:shoulder @Arm:upper_arm @ForeArm:forearm @#1:#_1 @#2:#_2 @#3:#_3
        Hips @UpLeg:thigh @Leg:shin @Foot:foot @ToeBase:toe""",
        "Left Right",
        ENGLISH,
    ),
    "Romaji by segment": (
        """- koshi:hips sebone:spine mune:chest kubi:neck atama:head
        mune sakotsu_@:shoulder jouwan_@:upper_arm zenwan_@:forearm te_@:hand
        te_@ #1_@:#_1 #2_@:#_2 #3_@:#_3
        koshi momo_@:thigh sune_@:shin ashi_@:foot tsumasaki_@:toe""",
        "L R",
        _ROMAJI_FINGERS,
    ),
    "MMD": (_MMD.format(*_JAPANESE.split()), "左 右", _KANJI_FINGERS),
    "MMD Tools": (_MMD.format(*_suffixed(_JAPANESE, ".")), "L R", _KANJI_FINGERS),
    "MMD in English": (
        _MMD.format(*_suffixed(_TRANSLATED, "_")),
        "L R",
        "Thumb IndexFinger MiddleFinger RingFinger LittleFinger",
    ),
    "MMD in romaji": (_MMD.format(*_ROMAJI.split()), "hidari migi", _ROMAJI_FINGERS),
}


def bones(lines, sides, fingers="", prefix=""):
    """For each bone's name: its parent's, its joint, and its side, L or R."""
    found = {}
    words = [pair for pair in zip(FINGERS, fingers.split(), strict=False) if pair[1] != "-"]
    for line in lines.strip().splitlines():
        for side, word in zip("LR", sides.split(), strict=True):
            for finger, spelling in words or [("", "")]:
                parent, *chain = line.replace("@", word).replace(":#", f":{finger}").split()
                for entry, pattern in zip(chain, line.split()[1:], strict=True):
                    name, joint = entry.replace("#", spelling).split(":")
                    found[prefix + name] = (prefix + parent, joint, side * ("@" in pattern))
                    parent = name
    return found


def build(convention, joints=JOINTS):
    """The rig, and the name of its bone for each role."""
    layout = bones(*(CONVENTIONS[convention] if isinstance(convention, str) else convention))
    heads = {
        name: np.multiply(joints[joint.strip("~")], (-1 if side == "R" else 1, 1, 1))
        for name, (_, joint, side) in layout.items()
    }
    rows, roles = [], {}
    for name, (parent, joint, side) in layout.items():
        head = heads[name]
        ends = [heads[each] for each, row in layout.items() if row[0] == name]
        onward = head - heads.get(parent, head)
        onward = onward if onward.any() else np.array([0, 0, 0.05])
        leaf_tail = head + onward * min(0.9, 0.1 / np.linalg.norm(onward))
        rows.append(
            (name, head, next((end for end in ends if (end != head).any()), leaf_tail), parent)
        )
        if (role := f"{joint}.{side}" if side else joint) in ROLES:
            roles[role] = name
    return scenes.rig(rows), roles


def stylised(rng):
    """Joints for another build: other lengths of limbs, trunk and neck, and lowered arms."""
    legs, trunk, neck, arms, hands, width = rng.uniform(0.75, 1.25, 6)
    droop = rng.choice([0, rng.uniform(0.3, 0.9)])
    moved = {}
    for name, (x, y, z) in JOINTS.items():
        height = np.interp(
            z, (0, 0.89, 1.44, 2), np.cumsum((0, 0.89 * legs, 0.55 * trunk, 0.56 * neck))
        )
        out = np.interp(x, (0.17, 0.7, 1), np.cumsum((0, 0.53 * arms, 0.3 * hands)))
        moved[name] = (min(x, 0.17) * width + out * np.cos(droop), y, height - out * np.sin(droop))
    return moved
