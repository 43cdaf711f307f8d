"""Finds a character's shape keys, and the slots in which actions animate them.

A `Key` is the data-block that holds all the shape keys of one mesh.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import bpy
from bpy.types import Action, FCurve, Key, Object

from ...solvers.math.arrays import Floats
from . import actions, addon_data, buffers, objects

ShapeValues = dict[Key, dict[str, Floats]]
"""For each Key, the values (frames,) of some of its shape keys, by name."""


def of(obj: Object) -> Any:
    """The object's Key, if it has one."""
    return getattr(obj.data, "shape_keys", None)


def by_rig() -> dict[Object, dict[Key, Object]]:
    """For each rig, the Keys of its meshes, and a mesh object that has each."""
    found: dict[Object, dict[Key, Object]] = {}
    for obj in bpy.data.objects if bpy.data.shape_keys else ():
        if obj.type == "MESH" and of(obj) and objects.in_a_scene(obj) and (rig := _rig_of(obj)):
            found.setdefault(rig, {}).setdefault(of(obj), obj)
    return found


def _rig_of(obj: Object) -> Object | None:
    if addon_data.is_mmd_morph_sliders(obj):  # They hang beside the armature.
        return objects.rig_chosen_by(obj.parent) if obj.parent else None
    return objects.rig_of(obj)


def value_path(name: str) -> str:
    return f'key_blocks["{bpy.utils.escape_identifier(name)}"].value'


def names(key: Any) -> list[str]:
    """The shape keys that have a value to animate: the relative ones, without the basis."""
    return list(key.key_blocks.keys()[1:]) if key.use_relative else []


def values(key: Any) -> dict[str, float]:
    return {name: key.key_blocks[name].value for name in names(key)}


def set_values(key: Any, by_name: Mapping[str, float]) -> None:
    for name, value in by_name.items():
        if key.key_blocks[name].value != value:
            key.key_blocks[name].value = value


def changed_by(key: Key, curves: Iterable[FCurve]) -> list[str]:
    """The shape keys whose values the curves set."""
    paths = {curve.data_path for curve in curves if not curve.mute}
    return [name for name in names(key) if value_path(name) in paths]


def driven(key: Key) -> list[str]:
    return changed_by(key, actions.drivers(key))


def offsets(key: Any, name: str) -> Floats:
    """How far (vertices, 3) the shape key moves each vertex at a value of 1."""
    block = key.key_blocks[name]
    return buffers.read(block.points, "co", 3) - positions(block.relative_key)


def positions(block: Any) -> Floats:
    return buffers.read(block.points, "co", 3)


def slot_in(action: Action, key: Key, slots: Sequence[Any], siblings: Iterable[Key]) -> str:
    """Which of the action's `slots` is for the Key, or "". `siblings` are the character's Keys.

    It is the one that the Key plays, or else the one of its name. Appending or duplicating a
    character renames its Keys, so failing those it is one that fits and that no sibling claims.
    """

    def fits(slot: Any, each: Any) -> list[bool]:
        curves = actions.all_curves(action, slot.identifier)
        return [actions.has_path(each, curve.data_path) for curve in curves]

    def claimed(each: Key) -> list[Any]:
        held = [slot for slot in actions.slots_held(action, each) if slot in slots]
        named = (slot for slot in slots if slot.name_display == each.name)
        return held or [slot for slot in named if any(fits(slot, each))]

    if own := claimed(key):
        return str(own[0].identifier)
    taken = [slot for each in siblings for slot in claimed(each)]
    free = ((slot, fits(slot, key)) for slot in slots if slot not in taken)
    return next((slot.identifier for slot, fit in free if fit and all(fit)), "")


def slots_of(action: Action) -> list[Any]:
    """The action's slots for shape keys."""
    return [slot for slot in action.slots if slot.target_id_type == "KEY"]
