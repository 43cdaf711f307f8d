"""The humanoid map that a rig's panel shows, and the user's corrections to it."""

from typing import Any

from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty
from bpy.types import PropertyGroup

from ..solvers.humanoid.by_name import SIDES
from ..solvers.humanoid.mapping import DIGITS, LIMBS, ROLES, TRUNK
from . import bones
from .base import Settings
from .common import OVERRIDABLE, OVERRIDABLE_LIST, SETTING, switch


def label(role: str) -> str:
    return role.replace("_", " ").replace(".", " ").title()


ROLE_ITEMS = [(role, label(role), "") for role in ROLES]
SECTIONS = {
    "Trunk": TRUNK,
    **{
        f"{word} {title}": tuple(f"{part}.{side}" for part in parts)
        for title, parts in (("Limbs", LIMBS), ("Fingers", DIGITS))
        for side, word in zip(SIDES, ("Left", "Right"), strict=True)
    },
}


def _bone_name(part: Any) -> str:
    rig = part.id_data
    # The name is only a short cut: looking for the number on every redraw is slow in a large rig.
    bone = rig.pose.bones.get(part.last_name)
    if part.bone_uid and not (bone and bones.of(bone).uid == part.bone_uid):
        bone = bones.by_uid(rig).get(part.bone_uid)
    return bone.name if bone and part.bone_uid else ""


def _correct(part: Any, name: str) -> None:
    bones.number_all(part.id_data)
    part.point_at(name)
    part.corrected = True


class RoleAssignment(PropertyGroup):
    """The bone that has one role. The item's name is the role."""

    bone: StringProperty(
        name="Bone", description="The bone for this part", get=_bone_name, set=_correct, **SETTING
    )
    corrected: switch("Corrected", "Keep this choice when the map is found again")
    guessed: BoolProperty(**OVERRIDABLE)
    bone_uid: IntProperty(**OVERRIDABLE)
    last_name: StringProperty(**OVERRIDABLE)

    @property
    def is_in_doubt(self: Any) -> bool:
        """Whether the bone was guessed from its shape alone, and the user has not confirmed it."""
        return self.guessed and not self.corrected

    def point_at(self: Any, name: str) -> None:
        bone = self.id_data.pose.bones.get(name)
        self.bone_uid, self.last_name = bones.of(bone).uid if bone else 0, name


class HumanoidSettings(Settings):
    attribute = "humanoid"

    parts: CollectionProperty(type=RoleAssignment, **OVERRIDABLE_LIST)
    # A .vrm file's `humanBones`, each under its name in VRM 1.0.
    human_bones: CollectionProperty(type=RoleAssignment, **OVERRIDABLE_LIST)
