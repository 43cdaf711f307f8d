"""Baked actions that are built on each other, and how one of them is replaced in its place."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import bpy
from bpy.types import Action, Object

from ... import properties
from ...bridge import action_hash, keys, objects, pose
from . import action_result
from .action_record import is_unedited


def of(obj: Object, top: Action | None = None) -> list[Action]:
    """The result that the object plays, or `top`; then the one that it was made from, and so on."""
    found, action = [], top or keys.action_of(obj)
    while action and action.is_editable and properties.stored(action).job and action not in found:
        found.append(action)
        action = properties.stored(action).source
    return found


def in_strips(obj: Object) -> list[Action]:
    """The results that play in the object's NLA strips, and not as its action."""
    playing = (strip.action for strip in keys.strips(obj, muted_too=False) if not strip.mute)
    return [
        each for each in dict.fromkeys(playing) if each and of(obj, each) and each not in of(obj)
    ]


def result(obj: Object, job: str) -> Action | None:
    """The job's result that the object plays, as its action or in a strip."""
    actions = (each for top in (None, *in_strips(obj)) for each in of(obj, top))
    return next((each for each in actions if properties.stored(each).job == job), None)


def down_to(obj: Object, action: Action | None) -> list[Action]:
    """The object's results from the top of a stack down to that one."""
    stacks = (of(obj, top) for top in (None, *in_strips(obj)) if action)
    return next((each[: each.index(action) + 1] for each in stacks if action in each), [])


def is_edited(results: Sequence[Action]) -> bool:
    return not all(map(is_unedited, results))


def unkeyed_pose(rig: Object, results: Sequence[Action]) -> list[pose.Posed]:
    """What was posed and not keyed, before the results keyed some of it."""
    found = pose.unkeyed(rig)
    for action in results:
        for held in (each for each in properties.stored(action).held if each.bone >= 0):
            name = held.name.rpartition(".")[2]
            for component, rest in enumerate(pose.AT_REST[name]):
                if held.is_first[component] and held.value[component] != rest:
                    found.append(pose.Posed(held.bone, name, component, held.value[component]))
    return sorted(found)


@contextmanager
def uncovered(obj: Object, action: Action) -> Iterator[None]:
    """The object plays that result for now. If a job replaces it, the new one takes its place."""
    action_result.check_bakeable(obj)
    above, name, slot = down_to(obj, action)[:-1], action.name, keys.slot_of(obj)
    for each in above:
        action_result.rewind(obj, each)
    try:
        yield
    finally:
        new = keys.action_of(obj)
        if above:
            shared = _in_stacks(but=obj) if new != action else set()
            above = [objects.local_copy(each) if each in shared else each for each in above]
            for upper, lower in pairwise(above):
                properties.stored(upper).source = lower
            record = properties.stored(above[-1])
            record.source, record.slot = new, keys.slot_of(obj)
            keys.assign(obj, above[0], slot)
        if new and (old := bpy.data.actions.get(name)) and old != new:
            _succeed(old, new)


def _in_stacks(but: Object | None = None) -> set[Action]:
    """A duplicated character shares the results of its original until they are made again."""
    return {each for obj in bpy.data.objects if obj != but for each in of(obj)}


def _succeed(old: Action, new: Action) -> None:
    """Strips and crowds go over to the new result, unless another object needs the old one."""
    if old not in _in_stacks():
        name, record = old.name, properties.stored(new)
        old.user_remap(new)
        old.use_fake_user = False
        objects.remove_unused([old])
        new.name = name
        record.fingerprint = action_hash.with_present_labels(record.fingerprint, new)
