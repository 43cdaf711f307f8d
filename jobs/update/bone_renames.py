"""Updates actions, records and bone pairs after the user has renamed a bone.

Blender renames a bone only in the actions that its rig plays or has in strips. It misses the
actions beneath a result, and the rig's other results.
"""

import re
from collections.abc import Mapping
from typing import Any

import bpy
from bpy.types import Action, Object

from ... import properties
from ...bridge.data import actions, head_attributes, objects
from ...properties import ActionSettings, bones
from ...properties.retarget import RetargetSettings
from ..results import action_stack, handover
from ..results.action_record import baked_for
from ..results.action_step import ActionStep
from . import kinds

Names = Mapping[str, str]
"""The new name for each old one."""

_BONE = re.compile(r'^pose\.bones\["((?:[^"\\]|\\.)*)"\]')


def follow() -> None:
    """Apply all renames since the last call.

    Operators call it first, so it is in their undo step.
    """
    rigs = [obj for obj in bpy.data.objects if obj.type == "ARMATURE" and _is_writable(obj)]
    for obj in bpy.data.objects:
        head_attributes.follow_renamed_bone(obj)
    done: set[Action] = set()
    for rig in rigs:
        if names := _take_new_names(rig):
            _rename_in_pairs(rig, rigs, names)
            played = action_stack.of(rig)[:1] + action_stack.in_strips(rig)
            spare = [each for each in baked_for(rig) if not _is_needed_by_another(each, rig)]
            for top in (*played, *action_stack.tops(spare)):
                _rename_in_stack(rig, top, names, done)


def _is_writable(rig: Object) -> bool:
    return bool(rig.is_editable and properties.is_readable(rig))


def _take_new_names(rig: Object) -> Names:
    """The renames since the last call."""
    posed = objects.pose_bones(rig)
    changed = [bone for bone in posed if bones.of(bone).known_as not in ("", bone.name)]
    known = bones.by_known_name(rig) if changed else {}
    for bone in changed:
        bones.of(bone).known_as = bone.name
    return {old: bone.name for old, bone in known.items() if old != bone.name}


def _rename_in_pairs(rig: Object, rigs: list[Object], names: Names) -> None:
    for pair in RetargetSettings.stored(rig).pairs:
        pair.name = names.get(pair.name, pair.name)
    followers = (RetargetSettings.stored(each) for each in rigs)
    for settings in (each for each in followers if each.source == rig):
        for bone in settings.source_bones:
            bone.name = names.get(bone.name, bone.name)
        for pair in (each for each in settings.pairs if each.source in names):
            pair.source, pair.corrected = names[pair.source], pair.corrected


def _rename_in_stack(rig: Object, top: Action, names: Names, done: set[Action]) -> None:
    """Rename in each action from `top` down. One that another object needs is copied first."""
    action: Action | None = top
    slot = ""
    while action and action.is_editable and action not in done:
        done.add(action)
        if not actions.slots_held(action, rig):
            _rename_in_curves(action, slot, names)
        if not (record := ActionSettings.stored(action)).job:
            return
        _rename_in_record(record, names)
        action, slot = record.source, record.slot
        if action and action not in done and _must_be_copied(action, rig, names):
            lists = handover.lists_using(rig, action)
            action = record.source = objects.local_copy(action)
            for listed in lists:
                listed.action = action


def _must_be_copied(action: Action, rig: Object, names: Names) -> bool:
    stack = action_stack.with_input(rig, action)
    paths = (curve.data_path for each in stack for curve in actions.all_curves(each))
    is_shared = not objects.is_local(action) or _is_needed_by_another(action, rig)
    return is_shared and any(_bone_in(path) in names for path in paths)


def _is_needed_by_another(action: Action, rig: Object) -> bool:
    others = (obj for obj in bpy.data.objects if obj != rig and obj.animation_data)
    return any(
        actions.slots_held(action, obj) or action in action_stack.with_input(obj) for obj in others
    )


def _rename_in_curves(action: Action, slot: str, names: Names) -> None:
    groups = {}
    for curve in actions.all_curves(action, slot):
        if (old := _bone_in(curve.data_path)) in names:
            curve.data_path = _renamed(curve.data_path, names)
            if curve.group and curve.group.name == old:
                groups[curve.group] = names[old]
    for group in groups:  # Two groups cannot have one name, even while they swap.
        group.name = "Renaming"
    for group, name in groups.items():
        group.name = name


def _rename_in_record(record: Any, names: Names) -> None:
    for held in record.held:
        held.name = _renamed(held.name, names)
    steps = (each for each in kinds.KINDS if issubclass(each, ActionStep))
    if kind := next((each for each in steps if each.is_kind_of(record)), None):
        kind.rename_bones(record, names)


def _bone_in(path: str) -> str:
    return bpy.utils.unescape_identifier(found[1]) if (found := _BONE.match(path)) else ""


def _renamed(path: str, names: Names) -> str:
    if (old := _bone_in(path)) not in names:
        return path
    return f'pose.bones["{bpy.utils.escape_identifier(names[old])}"]{_BONE.sub("", path)}'
