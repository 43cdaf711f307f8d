"""Rewrites what format 1 saved as format 2. Nothing outside this package knows format 1.

A result that was current stays current, and one that was edited stays protected. To tell which,
format 1's hashes are computed once more, before anything is changed.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import bpy
from bpy.types import ID, Object

from ... import properties
from ...bridge.data import compat, objects
from ...errors import SakugaError
from ..results import action_stack
from . import (
    actions,
    bone_names,
    cel_exports,
    contacts,
    crowds,
    edits,
    goal_tracks,
    input_keys,
    problems,
    sway_layer,
)

UPGRADES: tuple[Callable[[Object], None], ...] = (
    edits.upgrade,
    cel_exports.upgrade,
    sway_layer.upgrade,
    actions.upgrade_sway_layer,
    goal_tracks.upgrade,
    bone_names.upgrade,
)
"""Each rewrites one kind of data on an object of format 1, in this order."""


def run() -> None:
    """Upgrade all that can be edited. It is quick when there is nothing to do."""
    data: Any = bpy.data
    compat.remove_copied_property(
        [*data.objects, *data.scenes, *data.actions, *data.materials], "sakuga"
    )
    old_actions = _old(bpy.data.actions) + _old_linked_actions()
    old_objects = [obj for obj in _old(bpy.data.objects) if objects.in_a_scene(obj)]
    old_scenes = _old(bpy.data.scenes)
    if old_actions or old_objects or old_scenes:
        _upgrade(old_actions, old_objects, old_scenes)
    crowds.upgrade_all()


def is_needed(block: Any) -> bool:
    """Whether the block has format 1's data.

    An override may have it under its library's version.
    """
    version = block.sakuga.version
    if version == 0:
        is_old = isinstance(block.get("sakuga_body"), str)  # Body from Bones stored no version.
    else:
        is_override = version == 2 and block.override_library and isinstance(block, Object)
        is_old = version == 1 or bool(is_override and input_keys.has_old(block))
    return is_old


def resolve_names(appended: Mapping[tuple[str, str], ID]) -> None:
    """Resolve appended format 1 results. `appended` has each block by its type and former name."""
    for action in _old(each for each in appended.values() if each.id_type == "ACTION"):
        actions.resolve_names(action, lambda kind, name: appended.get((kind, name)))


def _upgrade(old_actions: list[Any], old_objects: list[Any], old_scenes: list[Any]) -> None:
    for obj in old_objects:
        contacts.resolve_clip(obj)
    steps = actions.current_steps(old_actions)
    others = input_keys.current_results({*old_objects, *old_scenes})
    for action in old_actions:
        actions.upgrade(action)
    for obj in old_objects:
        for upgrade in UPGRADES:
            upgrade(obj)
    for owner in (*old_objects, *old_scenes):
        input_keys.forget(owner)
    for block in (*old_actions, *old_objects, *old_scenes, *_old(bpy.data.materials)):
        problems.upgrade(block)
        properties.stamp(block)
    for store_key in (*steps, *others):
        with suppress(SakugaError):  # It is then out of date, and Update All names the cause.
            store_key()


def _old_linked_actions() -> list[Any]:
    """Those that this file's objects play. They are upgraded in memory each time they are read."""
    animated = (obj for obj in bpy.data.objects if obj.is_editable and obj.animation_data)
    played = dict.fromkeys(each for obj in animated for each in action_stack.played(obj))
    return [each for each in played if each.library and is_needed(each)]


def _old(blocks: Iterable[Any]) -> list[Any]:
    return [each for each in blocks if each.is_editable and is_needed(each)]
