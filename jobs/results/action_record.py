"""Reads the record that a baked action carries: its job, its object, and whether it was edited."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import bpy
from bpy.types import Action, Object

from ...bridge.user_edits import action_hash
from ...properties import ActionSettings, ObjectSettings
from .bake_args import References, references_of


class JobId(NamedTuple):
    """Tells which earlier result a bake replaces: one with the same name and references."""

    name: str
    references: References = {}

    def has_made(self, action: Action) -> bool:
        """Whether the action is a result of this job."""
        record = ActionSettings.stored(action)
        return record.job == self.name and all(
            references_of(record).get(role, ...) in (block, _linked_original(block))
            for role, block in self.references.items()
        )


def _linked_original(block: Any) -> Any:
    """What a library override overrides. Any other block is its own original."""
    return block.override_library.reference if block and block.override_library else block


def is_unedited(action: Action) -> bool:
    return bool(ActionSettings.stored(action).fingerprint == action_hash.fingerprint(action))


def is_baked_for(action: Action, obj: Object) -> bool:
    """Whether the action was baked for that object.

    A duplicated object has the `uid` of its original, and then the stored name decides between
    them.
    """
    record, uid = ActionSettings.stored(action), ObjectSettings.stored(obj).uid
    if not uid or record.owner_uid != uid:
        return False
    named = bpy.data.objects.get(record.owner)
    return named in (obj, None) or ObjectSettings.stored(named).uid != uid


def baked_for(obj: Object) -> list[Action]:
    """The editable actions baked for the object, by name: a result comes before a user's copy of
    it.
    """
    return [each for each in bpy.data.actions if each.is_editable and is_baked_for(each, obj)]


def replaceable(results: Iterable[Action], job: JobId, source: Action | None) -> Action | None:
    """The first of `results` that the job baked from `source`, and that the user has not edited."""
    same = (each for each in results if ActionSettings.stored(each).source == source)
    return next(filter(is_unedited, filter(job.has_made, same)), None)
