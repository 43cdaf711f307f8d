"""Foot contacts of format 1, which knew their action by its name."""

import json

import bpy
from bpy.types import Object

from ...bridge.data import actions
from ...bridge.user_edits import state
from ...properties import ActionSettings
from ...properties.foot_lock import FootLockSettings
from ..foot_lock import contacts
from ..results import action_stack


def resolve_clip(obj: Object) -> None:
    """Set the contacts' action from its stored name.

    A foot lock recorded the same name, and points at the action even if that was renamed.
    """
    feet = FootLockSettings.stored(obj)
    if not feet.clip or feet.action:
        return
    stack = action_stack.of(obj)
    locked = [
        record.source
        for record in map(ActionSettings.stored, stack)
        if record.job == contacts.JOB
        if json.loads(record.order or "{}").get("arguments", {}).get("clip") == feet.clip
    ]
    # Appending may have added a number to the name, and given the name itself to another action.
    own = filter(
        None, [actions.action_of(obj), *(ActionSettings.stored(each).source for each in stack)]
    )
    named = sorted(
        (each for each in own if feet.clip in (each.name, state.stem(each.name))),
        key=lambda each: each.name != feet.clip,
    )
    feet.action = next(filter(None, [*locked, *named]), bpy.data.actions.get(feet.clip))
