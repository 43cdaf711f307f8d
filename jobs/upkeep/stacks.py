"""Baked actions that stand on each other, and how one of them is made again in its place."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise, takewhile

import bpy
from bpy.types import Action, Object

from ... import properties
from ...bridge import keys, objects, pose
from ..results import ActionResult, is_unedited


def of(obj: Object) -> list[Action]:
    """The result that the object plays, then the one that it was made from, and so on."""
    found, action = [], keys.action_of(obj)
    while action and action.is_editable and properties.stored(action).job and action not in found:
        found.append(action)
        action = properties.stored(action).source
    return found


def result(obj: Object, job: str) -> Action | None:
    return next((each for each in of(obj) if properties.stored(each).job == job), None)


def input_of(obj: Object, job: str) -> Action | None:
    """What the object would play if the job had not run."""
    baked = result(obj, job)
    return properties.stored(baked).source if baked else keys.action_of(obj)


def unkeyed_pose(rig: Object, beneath: Action | None) -> list[pose.Posed]:
    """What was posed and not keyed, before the results on `beneath` keyed some of it."""
    found = pose.unkeyed(rig)
    for action in takewhile(lambda each: each != beneath, of(rig)):
        for held in (each for each in properties.stored(action).held if each.bone >= 0):
            name = held.name.rpartition(".")[2]
            for component, rest in enumerate(pose.AT_REST[name]):
                if held.is_first[component] and held.value[component] != rest:
                    found.append(pose.Posed(held.bone, name, component, held.value[component]))
    return sorted(found)


def is_edited(obj: Object, action: Action | None) -> bool:
    """Whether the result, or one that stands on it, has been worked on by hand."""
    stack = of(obj)
    return action in stack and not all(map(is_unedited, stack[: stack.index(action) + 1]))


@contextmanager
def uncovered(obj: Object, action: Action | None) -> Iterator[None]:
    """The object plays that result for now. If a job replaces it, the new one takes its place."""
    stack, slot = of(obj), keys.slot_of(obj)
    if action not in stack:
        yield
        return
    above, name = stack[: stack.index(action)], action.name
    for each in above:
        ActionResult(obj, properties.stored(each).job).rewind(obj)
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
        name = old.name
        old.user_remap(new)
        old.use_fake_user = False
        objects.remove_unused([old])
        new.name = name
