"""An object's stack of baked actions, in which each was made from the one beneath it.

For example, an IK bake lies on a foot lock, which lies on a retargeted clip.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import bpy
from bpy.types import Action, Object, Scene

from ...bridge.animation import key_writer, pose
from ...bridge.data import actions, objects
from ...bridge.user_edits import action_hash
from ...properties import ActionSettings, stack_of
from . import action_result, handover, shape_slots
from .action_record import is_unedited


def of(obj: Object, top: Action | None = None) -> list[Action]:
    """The stack from the top down. Its top is `top`, or else the action that the object plays."""
    return stack_of(top or actions.action_of(obj))


def with_input(obj: Object, top: Action | None = None) -> list[Action]:
    """Like `of`, followed by the action that the lowest result was made from."""
    results = of(obj, top)
    lowest = ActionSettings.stored(results[-1]).source if results else top or actions.action_of(obj)
    return [*results, lowest] if lowest else results


def tops(results: Sequence[Action]) -> list[Action]:
    """Those of the results that none of the others was made from."""
    inputs = {ActionSettings.stored(each).source for each in results}
    return [each for each in results if each not in inputs]


def in_strips(obj: Object) -> list[Action]:
    """The results that play in the object's NLA strips, and not as its action."""
    playing = (strip.action for strip in actions.strips(obj, muted_too=False) if not strip.mute)
    return [
        each for each in dict.fromkeys(playing) if each and of(obj, each) and each not in of(obj)
    ]


def played(obj: Object) -> list[Action]:
    """The results that the object plays, as its action or in a strip, and those beneath them."""
    return [each for top in (None, *in_strips(obj)) for each in of(obj, top)]


def result(obj: Object, job: str) -> Action | None:
    """The job's result that the object plays."""
    return next((each for each in played(obj) if ActionSettings.stored(each).job == job), None)


def down_to(obj: Object, action: Action | None) -> list[Action]:
    """The object's results from the top of a stack down to that one."""
    stacks = (of(obj, top) for top in (None, *in_strips(obj)) if action)
    return next((each[: each.index(action) + 1] for each in stacks if action in each), [])


def is_edited(results: Sequence[Action]) -> bool:
    return not all(map(is_unedited, results))


def unkeyed_pose(rig: Object, results: Sequence[Action]) -> list[pose.PoseValue]:
    """The rig's posed values that no key set, including those that `results` have keyed since."""
    found = pose.unkeyed(rig)
    for action in results:
        for held in (each for each in ActionSettings.stored(action).held if each.bone >= 0):
            name = held.name.rpartition(".")[2]
            for component, rest in enumerate(pose.AT_REST[name]):
                if held.is_first[component] and held.value[component] != rest:
                    found.append(pose.PoseValue(held.bone, name, component, held.value[component]))
    return sorted(found)


@contextmanager
def uncovered(obj: Object, action: Action) -> Iterator[None]:
    """Have the object play a result from inside its stack, so that a job can bake it again.

    Afterwards the results that were above it lie on the new result, and the top one plays again.
    """
    action_result.check_bakeable(obj)
    above, slot = down_to(obj, action)[:-1], actions.slot_of(obj)
    uid = action.session_uid if action.is_editable else None
    for each in above:
        action_result.rewind(obj, each)
    # Settings, such as a weight, are keyed into the action that plays, and the job needs them.
    is_own = above and objects.is_local(action) and action not in in_stacks(but=obj)
    bag = actions.curves(action, actions.slot_of(obj)) if is_own else None
    before = key_writer.settings_of(action, actions.slot_of(obj)) if bag else []
    if bag:
        key_writer.put_settings(bag, key_writer.settings_of(above[0], slot))
    try:
        yield
    finally:
        new = actions.action_of(obj)
        if bag and new == action:
            key_writer.put_settings(bag, before)
        if above:
            shape_slots.play(obj, (above if new == action else _put_on(obj, above, new))[0], slot)
        # The job has deleted the old result, unless something else uses that.
        old = next((each for each in bpy.data.actions if each.session_uid == uid), None)
        if new and old and old != new:
            _replace_everywhere(old, new)


def remove(obj: Object, action: Action) -> bool:
    """Take a result out of the object's stack. Returns whether it was edited, and so is kept."""
    *above, _ = stack = down_to(obj, action)
    slot, is_kept = actions.slot_of(obj), not is_unedited(action)
    settings = key_writer.settings_of(action, slot)
    for each in stack:
        action_result.rewind(obj, each)
    if above:
        shape_slots.play(obj, _put_on(obj, above, actions.action_of(obj))[0], slot)
    elif settings:
        handover.key_settings(obj, settings)
    if action.is_editable and action not in in_stacks():
        for listed in handover.lists_using(obj, None if is_kept else action):
            listed.action = None
        action.use_fake_user = is_kept
        objects.remove_unused([action])
    return is_kept


@contextmanager
def played_temporarily(scene: Scene, obj: Object, action: Action) -> Iterator[None]:
    """Like `uncovered`, for a result outside the object's stack. Its action and pose come back."""
    action_result.check_bakeable(obj)
    playing, slot = actions.action_of(obj), actions.slot_of(obj)
    with pose.unkeyed_kept(scene):
        shape_slots.play(obj, action, actions.slot_for(action, obj))
        try:
            with uncovered(obj, action):
                yield
        finally:
            shape_slots.play(obj, playing, slot)


def _put_on(obj: Object, above: list[Action], new: Action | None) -> list[Action]:
    """Make that action the input of the results. Shared and linked ones are copied first."""
    shared = in_stacks(but=obj)
    own = [
        each if objects.is_local(each) and each not in shared else objects.local_copy(each)
        for each in above
    ]
    for upper, lower in pairwise(own):
        ActionSettings.stored(upper).source = lower
    record = ActionSettings.stored(own[-1])
    record.source, record.slot = new, actions.slot_of(obj)
    return own


def in_stacks(but: Object | None = None) -> set[Action]:
    """The results that objects play. A duplicate shares them until they are made again."""
    return {each for obj in bpy.data.objects if obj != but for each in of(obj)}


def _replace_everywhere(old: Action, new: Action) -> None:
    """Point NLA strips and crowds at the new result, unless another object plays the old one."""
    if old not in in_stacks():
        name, record = old.name, ActionSettings.stored(new)
        old.user_remap(new)
        old.use_fake_user = False
        objects.remove_unused([old])
        new.name = name
        record.fingerprint = action_hash.with_present_labels(record.fingerprint, new)
