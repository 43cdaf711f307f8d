"""A skeleton with the bones that MMD's motions key: the standard ones and the semi-standard.

A .vmd file has no skeleton, and relies on the proportions that most models share: she is 20 units
tall, and rests with straight legs and with her arms lowered by about 35°. Z is up and she faces -Y.
MMD's bones have no axes of their own, so a bone is only a position.
"""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Y, unit
from ..retarget.role_motion import PELVIS

SIDES = {"左": "L", "右": "R"}


class Bone(NamedTuple):
    """In the tables of one side, `{}` in a name stands for 左 or 右."""

    name: str
    parent: str
    head: Floats
    role: str = ""
    """Its role in the humanoid map."""
    moves: bool = False
    """Whether its position can be keyed."""
    cancels: str = ""
    """The bone above it whose rotation it takes back."""
    copies: str = ""
    """The bone whose rotation, with IK, is added to its own."""
    axis: Floats | None = None
    """The only axis that it turns about, for a twist bone."""

    @property
    def standard(self) -> str:
        """The name that animators know its joint by: for a D bone or a twist bone, the limb's."""
        return self.copies or (self.name if self.axis is None else self.parent)


def _at(left: float, back: float, up: float) -> Floats:
    return np.array([left, back, up])


def _lowered(degrees: float) -> Floats:
    """The direction of a left arm that is so far below the horizontal."""
    return _at(np.cos(np.radians(degrees)), 0, -np.sin(np.radians(degrees)))


_WAIST = _at(0, -0.25, 13)
_TRUNK = (
    Bone("全ての親", "", _at(0, 0, 0), moves=True),
    Bone("センター", "全ての親", _at(0, 0, 8), moves=True),
    Bone("センター2", "センター", _at(0, 0, 8), moves=True),
    Bone("グルーブ", "センター2", _at(0, 0, 8.2), moves=True),
    Bone("腰", "グルーブ", _at(0, 0.3, 12), "hips"),
    Bone("下半身", "腰", _WAIST, PELVIS),
    Bone("上半身", "腰", _WAIST + _at(0, 0, 0.1), "spine"),
    Bone("上半身2", "上半身", _at(0, -0.25, 14.2), "chest"),
    Bone("上半身3", "上半身2", _at(0, -0.15, 15.1), "upper_chest"),
    Bone("首", "上半身3", _at(0, 0.1, 16.3), "neck"),
    Bone("頭", "首", _at(0, 0.1, 16.9), "head"),
)

_HIP, _KNEE, _ANKLE = _at(0.85, -0.1, 10.7), _at(0.75, -0.1, 5.95), _at(0.85, 0, 1.3)
_TOE_TIP = _at(0.85, -2.3, 0)
_LEG = (
    Bone("{}足IK親", "全ての親", _ANKLE * (1, 1, 0), moves=True),
    Bone("{}足IK", "{}足IK親", _ANKLE, moves=True),
    Bone("{}つま先IK", "{}足IK", _TOE_TIP, moves=True),
    Bone("腰キャンセル{}", "下半身", _HIP, cancels="腰"),
    Bone("{}足", "腰キャンセル{}", _HIP),
    Bone("{}ひざ", "{}足", _KNEE),
    Bone("{}足首", "{}ひざ", _ANKLE),
    Bone("{}足D", "腰キャンセル{}", _HIP, "thigh", copies="{}足"),
    Bone("{}ひざD", "{}足D", _KNEE, "shin", copies="{}ひざ"),
    Bone("{}足首D", "{}ひざD", _ANKLE, "foot", copies="{}足首"),
    Bone("{}足先EX", "{}足首D", _at(0.85, -1.45, 0.4), "toe"),
)

_UPPER_ARM, _FOREARM = _lowered(33), _lowered(37)
_COLLAR, _SHOULDER = _at(0.25, 0.2, 15.9), _at(1.05, 0.25, 15.65)
_ELBOW = _SHOULDER + 2.9 * _UPPER_ARM
_WRIST = _ELBOW + 2.3 * _FOREARM
_ARM = (
    Bone("{}肩P", "上半身3", _COLLAR),
    Bone("{}肩", "{}肩P", _COLLAR, "shoulder"),
    Bone("{}肩C", "{}肩", _SHOULDER, cancels="{}肩P"),
    Bone("{}腕", "{}肩C", _SHOULDER),
    # It has the role, so that the elbow stays a hinge on a character without twist bones.
    Bone("{}腕捩", "{}腕", _SHOULDER, "upper_arm", axis=_UPPER_ARM),
    Bone("{}ひじ", "{}腕捩", _ELBOW, "forearm"),
    Bone("{}手捩", "{}ひじ", _WRIST, axis=_FOREARM),
    Bone("{}手首", "{}手捩", _WRIST, "hand"),
)

_THUMB = unit(_lowered(48) - 0.5 * Y)
_FINGERS = (
    ("親指", "thumb", _WRIST + 0.25 * _lowered(60) - 0.2 * Y, 0.4 * _THUMB),
    ("人指", "index", _WRIST + 1.0 * _lowered(36) - 0.25 * Y, 0.33 * _FOREARM),
    ("中指", "middle", _WRIST + 1.02 * _lowered(37) - 0.06 * Y, 0.36 * _FOREARM),
    ("薬指", "ring", _WRIST + 0.99 * _lowered(38) + 0.12 * Y, 0.32 * _FOREARM),
    ("小指", "little", _WRIST + 0.92 * _lowered(41) + 0.29 * Y, 0.25 * _FOREARM),
)
"""Each one's name, role, first joint, and the step from joint to joint."""


def _finger_bones() -> Iterator[Bone]:
    for name, role, first, step in _FINGERS:
        parent = "{}手首"
        for joint in range(3):
            own = f"{{}}{name}{joint + (role != 'thumb')}"  # The thumb's are counted from 0.
            yield Bone(own, parent, first + joint * step, f"{role}_{joint + 1}")
            parent = own


def _on_side(bone: Bone, side: str) -> Bone:
    mirror = (1 if side == "左" else -1, 1, 1)
    return bone._replace(
        name=bone.name.format(side),
        parent=bone.parent.format(side),
        head=bone.head * mirror,
        role=bone.role and f"{bone.role}.{SIDES[side]}",
        cancels=bone.cancels.format(side),
        copies=bone.copies.format(side),
        axis=None if bone.axis is None else bone.axis * mirror,
    )


_LIMBS = (_on_side(bone, side) for side in SIDES for bone in (*_LEG, *_ARM, *_finger_bones()))
BONES = {bone.name: bone for bone in (*_TRUNK, *_LIMBS)}
"""In the order in which they are posed."""
EYES = BOTH_EYES, LEFT_EYE, RIGHT_EYE = "両目", "左目", "右目"

_SPELLINGS = {
    "人差し指": "人指",
    "人差指": "人指",
    "肘": "ひじ",
    "膝": "ひざ",
    "捩り": "捩",
    "捩れ": "捩",
}


def standard_name(name: str) -> str:
    """The name as this skeleton spells it. Models mix full-width and half-width characters."""
    name = unicodedata.normalize("NFKC", name)
    for other, usual in _SPELLINGS.items():
        name = name.replace(other, usual)
    return name
