"""Translates the names in VRM's `humanBones` to the roles of the humanoid map."""

from collections.abc import Mapping

_TORSO = {"hips": "hips", "spine": "spine", "chest": "chest", "upperChest": "upper_chest"}
_SIDED = {
    "Shoulder": "shoulder",
    "UpperArm": "upper_arm",
    "LowerArm": "forearm",
    "Hand": "hand",
    "UpperLeg": "thigh",
    "LowerLeg": "shin",
    "Foot": "foot",
    "Toes": "toe",
    "ThumbMetacarpal": "thumb_1",
    "ThumbProximal": "thumb_2",
    "ThumbDistal": "thumb_3",
    **{
        f"{finger}{joint}": f"{finger.lower()}_{number}"
        for finger in ("Index", "Middle", "Ring", "Little")
        for number, joint in enumerate(("Proximal", "Intermediate", "Distal"), 1)
    },
}
ROLES = {
    **_TORSO,
    "neck": "neck",
    "head": "head",
    **{
        f"{word}{name}": f"{part}.{side}"
        for word, side in (("left", "L"), ("right", "R"))
        for name, part in _SIDED.items()
    },
}
"""The role for each of VRM 1.0's names. The eyes and the jaw have none."""
EYES = ("leftEye", "rightEye")

_RENAMED_IN_1 = {
    f"{side}Thumb{old}": f"{side}Thumb{new}"
    for side in ("left", "right")
    for old, new in (("Proximal", "Metacarpal"), ("Intermediate", "Proximal"))
}


def as_version_1(human_bones: Mapping[str, str], version: int) -> dict[str, str]:
    """Rename the keys to VRM 1.0's names. VRM 0.x names the thumb's joints like a finger's."""
    renamed = _RENAMED_IN_1 if version == 0 else {}
    return {renamed.get(name, name): bone for name, bone in human_bones.items()}
