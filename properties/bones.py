"""What is stored on a bone. Settings refer to bones by a number kept here, so renaming is safe."""

from typing import Any

from bpy.props import FloatVectorProperty, IntProperty, StringProperty
from bpy.types import PoseBone, PropertyGroup

from ..solvers.sway.presets import FACTORS
from .common import SETTING, open_groups, switch


class BoneSettings(PropertyGroup):
    uid: IntProperty(name="Number", description="Unique in the rig; 0 if none is needed", **SETTING)
    group: IntProperty(name="Sway Group", description="The group's number; 0 for none", **SETTING)
    link: IntProperty(name="Link", description="The number of the bone beside it", **SETTING)
    tip: FloatVectorProperty(name="Tip", description="Where it ends, in its own space", **SETTING)
    use_tip: switch("Use Tip", "It sways as if it ended at its tip, wherever its tail is")
    factors: FloatVectorProperty(
        name="Factors",
        description="What it multiplies its group's stiffness, damping, radius, gravity and "
        "angle limit by",
        size=len(FACTORS),
        default=(1,) * len(FACTORS),
        min=0,
        max=1000,
        **SETTING,
    )
    muted: StringProperty(
        name="Muted", description="The constraints that sway has switched off", **SETTING
    )
    known_as: StringProperty(**SETTING)  # Its name in bone pairs and baked actions.


def of(bone: Any) -> Any:
    override = bone.id_data.override_library
    if (
        override
        and override.reference
        and (original := override.reference.pose.bones.get(bone.name))
    ):
        open_groups(original.sakuga)
    return bone.sakuga


def by_uid(rig: Any) -> dict[int, PoseBone]:
    """The rig's pose bones by their numbers.

    A bone that was duplicated in Edit Mode has its original's number, which is given to the
    original.
    """
    bones = list(rig.pose.bones) if rig.pose else []
    return {
        of(bone).uid: bone
        for bone in sorted(bones, key=lambda each: -len(each.name))
        if of(bone).uid
    }


def number_all(rig: Any) -> None:
    """Give every bone a number of its own."""
    known = by_uid(rig)
    last = max(known, default=0)
    for bone in rig.pose.bones:
        if known.get(of(bone).uid) != bone:
            of(bone).uid = last = last + 1


def remember_names(rig: Any) -> None:
    """Store each bone's name if it has none stored, so that a later rename can be detected."""
    for bone in rig.pose.bones if rig and rig.pose and rig.is_editable else ():
        if not of(bone).known_as:
            of(bone).known_as = bone.name


def by_known_name(rig: Any) -> dict[str, PoseBone]:
    """The pose bones by their stored names. A duplicated bone does not displace its original."""
    bones = list(rig.pose.bones) if rig.pose else []
    bones.sort(key=lambda each: (each.name == of(each).known_as, -len(each.name)))
    return {of(bone).known_as or bone.name: bone for bone in bones}


def _bone_name(holder: Any) -> str:
    bone = by_uid(holder.id_data).get(holder.bone_uid)
    return bone.name if bone else ""


def _set_bone(holder: Any, name: str) -> None:
    rig = holder.id_data
    if bone := rig.pose and rig.pose.bones.get(name):
        number_all(rig)
    holder.bone_uid = of(bone).uid if bone else 0


class OnBone:
    """A mixin for a list item that refers to a bone of its rig, by number."""

    bone_uid: IntProperty(name="Bone Number", description="0 for none", **SETTING)
    bone: StringProperty(
        name="Bone",
        description="The bone that it is on",
        get=_bone_name,
        set=_set_bone,
        options=set(),
    )
