"""Keeps the shape keys of a rig's meshes playing the baked action that the rig plays.

A bake keys shape keys in the rig's own action, in a slot for each Key, so a clip is one action.
Blender does not switch a Key's action when the rig's is switched, and `follow` does. It stores on
the Key what that played before, and puts it back once the rig's action has no slot for it.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from bpy.types import Action, Key, Object, Scene

from ... import properties
from ...bridge.animation import key_writer, shape_strips
from ...bridge.animation.shape_values import ShapeAnimation
from ...bridge.data import actions, addon_data, shape_keys
from ...bridge.data.shape_keys import ShapeValues
from ...properties import ActionSettings, KeySettings
from ...solvers.progress import Task


def meshes_of(rig: Object) -> dict[Key, Object]:
    """The Keys of the rig's meshes, and an object that has each."""
    found = shape_keys.by_rig().get(rig, {})
    return {key: obj for key, obj in found.items() if not properties.is_generated(obj)}


def keyable() -> dict[Object, list[Key]]:
    """For each rig, the Keys that can play its actions. A shared mesh follows its first rig."""
    found: dict[Object, list[Key]] = {}
    taken: set[Key] = set()
    for rig, keys in shape_keys.by_rig().items():
        own = (key for key in keys if key.is_editable and key not in taken)
        found[rig] = [key for key in own if not _is_tweaking(key)]
        taken.update(keys)
    return found


def _is_tweaking(key: Key) -> bool:
    return bool(key.animation_data and key.animation_data.use_tweak_mode)


def baked_slots(action: Action | None) -> list[Any]:
    """The action's slots for shape keys that a bake has written."""
    if action is None or not (handles := {each.handle for each in _entries(action)}):
        return []
    return [slot for slot in action.slots if slot.handle in handles]


def _entries(action: Action) -> Any:
    return ActionSettings.stored(action).shape_slots


def _slot(action: Action | None, key: Key, siblings: Iterable[Key]) -> str:
    slots = baked_slots(action)
    return shape_keys.slot_in(action, key, slots, siblings) if action and slots else ""


def _record(key: Key) -> Any:
    """The Key's record while it follows a rig, and otherwise None. Reading makes none."""
    return KeySettings.stored(key) if addon_data.stored(key, "sakuga", {}).get("version") else None


def _plays_a_bake(key: Any) -> bool:
    slots = baked_slots(actions.action_of(key))
    return actions.slot_of(key) in [slot.identifier for slot in slots]


def _was_reassigned(key: Key) -> bool:
    """Whether the user has changed the Key's action since it began to follow. That choice stays."""
    record = _record(key)
    has_other = actions.action_of(key) or (record and record.has_action)
    return bool(record and has_other and not _plays_a_bake(key))


def _own_action(key: Key) -> tuple[Action | None, str]:
    """The action and slot that the Key plays without any bake."""
    record = _record(key)
    if record and (_plays_a_bake(key) or not actions.action_of(key)):
        return record.action, record.slot
    return actions.action_of(key), actions.slot_of(key)


def _held(key: Key) -> dict[str, float]:
    record = _record(key)
    return {each.name: each.value[0] for each in record.held} if record else {}


def unkeyed_values(key: Key) -> dict[str, float]:
    """By name, the values that the shape keys have where no bake sets them."""
    held = _held(key)
    present = shape_keys.values(key).items()
    return {name: held.get(shape_keys.value_path(name), value) for name, value in present}


def play(obj: Object, action: Action | None, slot: str = "") -> None:
    """Have the object play the action, and its meshes that action's shape keys."""
    actions.assign(obj, action, slot)
    follow(obj)


def follow(rig: Object) -> None:
    """Have the rig's meshes play the baked shape keys of its action and its NLA strips."""
    _follow(rig, keyable().get(rig, []) if rig.type == "ARMATURE" else [])


def follow_all() -> None:
    """Like `follow`, for every rig, after the user may have switched a clip."""
    for rig, keys in keyable().items():
        _follow(rig, [key for key in keys if properties.is_readable(rig)])


def _follow(rig: Object, keys: Sequence[Key]) -> None:
    action = actions.action_of(rig)
    for strip in actions.strips(rig) if rig.is_editable else ():
        if not strip.action_slot and baked_slots(strip.action):
            shape_strips.choose_slot(strip)
    for key in keys:
        slot, record = _slot(action, key, keys), _record(key)
        slot_in = partial(_slot, key=key, siblings=keys)
        shape_strips.set_stash(key, shape_strips.stashed(rig), slot_in)
        tracks = shape_strips.wanted(rig, slot_in)
        if not (slot or tracks):
            _release(key)
        elif not _was_reassigned(key):
            wanted = action if slot else None, slot, shape_strips.fingerprint(tracks)
            if wanted != (actions.action_of(key), actions.slot_of(key), record and record.strips):
                _take_over(key, *wanted[:2], tracks)


def stash(keys: Sequence[Key], clips: Sequence[Action]) -> list[Key]:
    """Stash the clips on a rig's Keys, in place of their strips, until the next `follow`.

    Returns those that have a baked face in any.
    """
    having = [key for key in keys if any(_slot(clip, key, keys) for clip in clips)]
    for key in having:
        if shape_strips.has_any(key):
            shape_strips.remove(key)
            KeySettings.stamp(key).strips = ""
        shape_strips.set_stash(key, clips, partial(_slot, key=key, siblings=keys))
    return having


def _take_over(key: Any, action: Action | None, slot: str, tracks: shape_strips.Tracks) -> None:
    _release(key)
    record = KeySettings.stamp(key)
    if not _plays_a_bake(key):
        record.action, record.slot = actions.action_of(key), actions.slot_of(key)
    record.has_action, record.strips = bool(action), shape_strips.fingerprint(tracks)
    actions.keep(record.action)
    actions.assign(key, action, slot)
    shape_strips.add(key, tracks)
    for name in shape_keys.changed_by(key, actions.animated(key)):
        held = record.held.add()
        held.name, held.value[0] = shape_keys.value_path(name), key.key_blocks[name].value


def _release(key: Any) -> None:
    """Put the Key back as it was before it followed a rig."""
    if not _record(key):
        return
    (action, slot), values = _own_action(key), unkeyed_values(key)
    shape_strips.remove(key)
    actions.assign(key, action, slot)
    shape_keys.set_values(key, values)
    addon_data.remove(key, "sakuga")
    shape_strips.clear_if_unused(key)


def beneath(rig: Object, source: Action | None, result: Action | None) -> dict[Key, ShapeAnimation]:
    """What animates each of the rig's Keys in a bake's input.

    That is the baked slot of the action `source`, or else the Key's own action. `result` is what
    an earlier bake has made of that input.
    """
    meshes, found = meshes_of(rig), {}
    replacing = {each.handle for each in _entries(result) if each.replaces} if result else set()
    for key, obj in meshes.items():
        action, slot = source, _slot(source, key, meshes)
        made = _slot(result, key, meshes)
        is_replaced = result and made and result.slots[made].handle in replacing
        if is_replaced or _was_reassigned(key) or not (slot or shape_strips.has_any(key)):
            action, slot = _own_action(key)
        found[key] = ShapeAnimation(obj, action if slot else None, slot, unkeyed=_held(key))
    return found


def add(
    rig: Object, action: Action, source: Action | None, inputs: dict[Key, ShapeAnimation]
) -> dict[Key, Any]:
    """Give a new copy of `source` a slot for each Key, with the curves of that Key's input.

    Returns the slots' channel bags.
    """
    siblings, bags = meshes_of(rig), {}
    inherited = {key: _slot(source, key, siblings) for key in inputs}
    copied = (each.slot for each in inputs.values() if each.action == source)
    _remove(action, {*inherited.values(), *copied})
    for key, animation in inputs.items():
        slot, entry = action.slots.new("KEY", key.name), _entries(action).add()
        entry.handle, entry.replaces = (
            slot.handle,
            bool(inherited[key]) and animation.action != source,
        )
        bags[key] = actions.curves(action, slot.identifier)
        if animation.action:
            key_writer.copy(actions.all_curves(animation.action, animation.slot), bags[key])
        if _was_reassigned(key):
            _release(key)
    return bags


def inherit(action: Action, keeps_slots: bool) -> None:
    """Prepare a new copy of a bake's input, with or without the slots that earlier bakes wrote."""
    for entry in _entries(action):
        entry.replaces = False
    if not keeps_slots:
        _remove(action, {slot.identifier for slot in baked_slots(action)})


def _remove(action: Action, identifiers: set[str]) -> None:
    for slot in [each for each in action.slots if each.identifier in identifiers]:
        handles = [each.handle for each in _entries(action)]
        if slot.handle in handles:
            _entries(action).remove(handles.index(slot.handle))
        action.slots.remove(slot)


def in_clip(rig: Object, clip: Action | None) -> dict[Key, ShapeAnimation]:
    """What animates each of the rig's Keys in a clip. None stands for all that it plays now.

    Importers put the shape keys' curves in the clip, or in an action that plays beside it.
    """
    meshes, found = meshes_of(rig), {}
    for key, obj in meshes.items():
        playing = ShapeAnimation(obj, actions.action_of(key), actions.slot_of(key))
        slots = shape_keys.slots_of(clip) if clip else []
        is_beside = not playing.action or len(shape_keys.slots_of(playing.action)) == len(
            playing.action.slots
        )
        if clip and (slot := shape_keys.slot_in(clip, key, slots, meshes)):
            found[key] = ShapeAnimation(obj, clip, slot, use_nla=False)
        elif clip is None or (clip == actions.action_of(rig) and is_beside):
            found[key] = playing
        else:
            found[key] = ShapeAnimation(obj, None, "", use_nla=False)
    return found


def when_playing(rig: Object, key: Key, clip: Action | None) -> ShapeAnimation:
    """What animates the Key if the rig plays that clip alone, or nothing."""
    meshes = meshes_of(rig)
    slot = shape_keys.slot_in(clip, key, shape_keys.slots_of(clip), meshes) if clip else ""
    if not slot:
        clip, slot = _own_action(key)
        if clip and len(shape_keys.slots_of(clip)) < len(clip.slots):  # It is another clip's face.
            clip, slot = None, ""
    return ShapeAnimation(meshes[key], clip, slot, not shape_strips.has_any(key), _held(key))


def sample_clip(
    scene: Scene, rig: Object, clip: Action, frames: Sequence[float]
) -> Task[ShapeValues]:
    """The values of the shape keys that the clip has curves for, on those of its frames."""
    found: ShapeValues = {}
    own = keyable().get(rig, [])
    for key, animation in in_clip(rig, clip).items():
        if key in own and animation.action == clip and (names := animation.keyed()):
            found[key] = yield from animation.sample(scene, names, frames)
    return found
