"""The settings that are saved in the .blend, and their format version."""

from typing import Any

import bpy
from bpy.props import CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import ID, Action, Material, Object, PoseBone, PropertyGroup, Scene

from .. import language
from ..errors import SakugaError
from . import (
    bones,
    cel,
    cloth,
    crowd,
    foot_lock,
    humanoid,
    ik,
    lines,
    physics,
    puppet,
    results,
    retarget,
    sway,
    web,
    world,
)
from .common import OVERRIDABLE, OVERRIDABLE_LIST, SETTING, open_groups, switch

FORMAT_VERSION = 2


class Versioned:
    version: IntProperty(name="Format Version", options={"HIDDEN"}, **OVERRIDABLE)


class ObjectSettings(Versioned, PropertyGroup):
    uid: StringProperty(**OVERRIDABLE)  # What the actions that were baked for it know it by.
    ik: PointerProperty(type=ik.IKSettings, **OVERRIDABLE)
    humanoid: PointerProperty(type=humanoid.HumanoidSettings, **OVERRIDABLE)
    feet: PointerProperty(type=foot_lock.FeetSettings, **OVERRIDABLE)
    retarget: PointerProperty(type=retarget.RetargetSettings, **OVERRIDABLE)
    sway: PointerProperty(type=sway.SwaySettings, **OVERRIDABLE)
    cloth: PointerProperty(type=cloth.ClothSettings, **OVERRIDABLE)
    physics: PointerProperty(type=physics.PhysicsSettings, **OVERRIDABLE)
    world: PointerProperty(type=world.WorldSettings, **OVERRIDABLE)
    colliders: CollectionProperty(type=world.Collider, **OVERRIDABLE_LIST)
    is_collider: switch("Collider", "Hair, cloth, ropes and props collide with this mesh")
    puppet: PointerProperty(type=puppet.PuppetSettings, **OVERRIDABLE)
    active_collider: IntProperty(name="Collider", options=set(), **OVERRIDABLE)
    crowd: PointerProperty(type=crowd.CrowdSettings)
    cel: PointerProperty(type=cel.CelResult, **OVERRIDABLE)
    lines: PointerProperty(type=lines.LineSet)
    web: PointerProperty(type=web.WebSettings, **OVERRIDABLE)


class SceneSettings(Versioned, PropertyGroup):
    step: IntProperty(
        name="Step",
        description="Hold each baked result for this many frames: 2 animates on twos",
        default=1,
        min=1,
        soft_max=4,
        **SETTING,
    )
    physics: PointerProperty(type=physics.PhysicsWorld)
    cel: PointerProperty(type=cel.CelSettings)
    lines: PointerProperty(type=lines.LineSettings)


class MaterialSettings(Versioned, cel.MaterialRecord, PropertyGroup):
    pass


class ActionSettings(Versioned, results.ActionRecord, PropertyGroup):
    web: PointerProperty(type=web.WebClip, **OVERRIDABLE)


_CLASSES = (
    bones.BoneSettings,
    *cel.CLASSES,
    ik.Goal,
    ik.IKSettings,
    *humanoid.CLASSES,
    *foot_lock.CLASSES,
    *retarget.CLASSES,
    sway.SwayGroup,
    sway.SwaySettings,
    cloth.ClothSettings,
    world.Collider,
    world.WorldSettings,
    *physics.CLASSES,
    *crowd.CLASSES,
    lines.LineSource,
    lines.LeftOut,
    lines.LineSet,
    lines.LineSettings,
    *puppet.CLASSES,
    *web.CLASSES,
    results.HeldValue,
    results.Reference,
    ObjectSettings,
    SceneSettings,
    MaterialSettings,
    ActionSettings,
)
_OWNERS: dict[Any, type[PropertyGroup]] = {
    Object: ObjectSettings,
    Scene: SceneSettings,
    Material: MaterialSettings,
    Action: ActionSettings,
    PoseBone: bones.BoneSettings,
}


def stored(owner: ID) -> Any:
    """The owner's settings, whatever their version. For drawing, and for scans of the scene."""
    if owner.override_library and (original := owner.override_library.reference):
        for each in (owner, original):
            open_groups(each.sakuga)  # type: ignore[attr-defined]
    return owner.sakuga  # type: ignore[attr-defined]


def is_readable(owner: ID) -> bool:
    return stored(owner).version <= FORMAT_VERSION


def of(owner: ID) -> Any:
    """The owner's settings, if this release can read them."""
    if not is_readable(owner):
        raise SakugaError("'{}' was set up by a newer Sakuga: update the extension", owner.name)
    return stored(owner)


def stamp(owner: ID) -> Any:
    """The owner's settings, marked as being in this release's format."""
    of(owner).version = FORMAT_VERSION
    return stored(owner)


def is_generated(obj: Object) -> bool:
    """Whether the object is lines, cut tones or a crowd, and so no part of any character."""
    settings = stored(obj)
    return bool(settings.lines.method != "NONE" or settings.cel.source or settings.crowd.is_crowd)


def drop_copies() -> None:
    """Blender 5 copies a 4.5 file's settings to custom properties, whose pointers are users."""
    if bpy.app.version >= (5, 0):
        blocks: Any = (*bpy.data.objects, *bpy.data.scenes, *bpy.data.actions, *bpy.data.materials)
        for block in (each for each in blocks if "sakuga" in each and each.is_editable):
            del block["sakuga"]


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(language.adopt(cls))
    for owner, settings in _OWNERS.items():
        owner.sakuga = PointerProperty(type=settings, **OVERRIDABLE)


def unregister() -> None:
    for owner in _OWNERS:
        del owner.sakuga
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
