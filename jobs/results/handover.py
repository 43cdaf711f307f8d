"""Carries the user's choices and references over from a baked action to its replacement."""

from typing import Any

import bpy
from bpy.types import Action, Object

from ...bridge.animation import key_writer
from ...bridge.data import actions, buffers, objects
from ...properties import ActionSettings
from ...properties.foot_lock import FootLockSettings
from ...properties.sequence import SequenceSettings
from . import shape_slots

_CHOICES = ("use_fake_user", "sakuga.web.export", "sakuga.web.playback")


def choices_of(result: Action | None) -> dict[str, Any]:
    """What the user has chosen about saving and exporting the result, by data path."""
    return {path: result.path_resolve(path) for path in _CHOICES} if result else {}


def set_choices(result: Action, choices: dict[str, Any]) -> None:
    for path, value in choices.items():
        holder, _, setting = path.rpartition(".")
        setattr(result.path_resolve(holder) if holder else result, setting, value)


def release_references(result: Action | None, obj: Object) -> list[Any]:
    """Empty the references that other results hold to the object's result, and return them."""
    if not result or result.users - result.use_fake_user <= (actions.action_of(obj) == result):
        return []
    records = [ActionSettings.stored(each) for each in bpy.data.actions if each.is_editable]
    found = [
        each
        for record in records
        for each in record.references
        if each.action == result and any(one.object == obj for one in record.references)
    ]
    for each in found:
        each.action = None
    return found


def lists_using(obj: Object, action: Action | None) -> list[Any]:
    """The object's lists of foot contacts for that action, and its sequence's clips of it."""
    feet, clips = FootLockSettings.stored(obj), SequenceSettings.stored(obj).clips
    return [each for each in (feet, *feet.other_lists, *clips) if action and each.action == action]


def key_settings(obj: Object, settings: list[Any]) -> None:
    """Add curves of Sakuga's settings to the object's action. A shared action is copied first."""
    action, slot = actions.action_of(obj), actions.slot_of(obj)
    own = key_writer.settings_of(action, slot) if action else []
    merged = list({each[:2]: each for each in (*own, *settings)}.values())
    if buffers.fingerprint(own) == buffers.fingerprint(merged):
        return
    if action is None:
        action = bpy.data.actions.new(f"{obj.name}Action")
    elif not objects.is_local(action) or any(
        actions.slots_held(action, each) for each in bpy.data.objects if each != obj
    ):
        action = objects.local_copy(action)
    slot = slot or actions.new_slot(action)
    key_writer.put_settings(actions.curves(action, slot), merged)
    shape_slots.play(obj, action, slot)
