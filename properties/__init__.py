"""The settings that are saved in the .blend, under `sakuga` on each type of data-block."""

from collections.abc import Iterable
from typing import Any

from bpy.props import CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Action, Key, Material, Object, PoseBone, PropertyGroup, Scene

from .base import FORMAT_VERSION, Settings, check_readable, is_readable, root, stamp
from .bones import BoneSettings
from .cel import MaterialRecord
from .common import OVERRIDABLE, OVERRIDABLE_LIST, SETTING, switch
from .results import ActionRecord, KeyRecord
from .world import Collider

__all__ = ["FORMAT_VERSION", "check_readable", "is_readable", "root", "stamp"]


class Versioned:
    """The format version of a data-block's settings. It is 0 until Sakuga first writes them."""

    version: IntProperty(name="Format Version", options={"HIDDEN"}, **OVERRIDABLE)


class ObjectSettings(Versioned, Settings):
    uid: StringProperty(**OVERRIDABLE)  # Identifies the object in the actions baked for it.
    colliders: CollectionProperty(type=Collider, **OVERRIDABLE_LIST)
    is_collider: switch("Collider", "Hair, cloth, ropes and props collide with this mesh")
    active_collider: IntProperty(name="Collider", options=set(), **OVERRIDABLE)


class SceneSettings(Versioned, Settings):
    owner_type = Scene

    step: IntProperty(
        name="Step",
        description="Hold each baked result for this many frames: 2 animates on twos",
        default=1,
        min=1,
        soft_max=4,
        **SETTING,
    )


class MaterialSettings(Versioned, MaterialRecord, Settings):
    owner_type = Material


class ActionSettings(Versioned, ActionRecord, Settings):
    owner_type = Action


class KeySettings(Versioned, KeyRecord, Settings):
    owner_type = Key


_ROOTS: dict[Any, type[Settings]] = {
    each.owner_type: each
    for each in (ObjectSettings, SceneSettings, MaterialSettings, ActionSettings, KeySettings)
}


def root_groups(groups: Iterable[type[PropertyGroup]]) -> list[type[Settings]]:
    """The classes of `owner.sakuga`, after each has been given its features' `Settings`."""
    for group in (each for each in groups if issubclass(each, Settings)):
        pointer = PointerProperty(type=group, **OVERRIDABLE if group.is_overridable else {})
        _ROOTS[group.owner_type].__annotations__[group.attribute] = pointer
    return list(_ROOTS.values())


def stack_of(action: Action | None) -> list[Action]:
    """The action and those that it was baked from, from the top down, while they are results."""
    found = []
    while action and ActionSettings.stored(action).job and action not in found:
        found.append(action)
        action = ActionSettings.stored(action).source
    return found


def is_generated(obj: Object) -> bool:
    """Whether the object is lines, cut tones, shadows or a crowd: no part of any character."""
    own = root(obj)
    return bool(
        own.lines.method != "NONE" or own.cel.source or own.cel.is_overlay or own.crowd.is_crowd
    )


def register() -> None:
    owners: dict[Any, Any] = {**_ROOTS, PoseBone: BoneSettings}
    for owner, settings in owners.items():
        owner.sakuga = PointerProperty(type=settings, **OVERRIDABLE)


def unregister() -> None:
    owners: list[Any] = [*_ROOTS, PoseBone]
    for owner in owners:
        del owner.sakuga
