"""Reads and assigns an object's actions, slots, F-curves, NLA strips and drivers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve, Key, Object, PoseBone

from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Y, length, unit
from . import buffers

OBJECT_GROUP = "Object Transforms"

Points = dict[tuple[str, int], Floats]
"""The keyframes (keys, 2) of one slot's curves, by data path and array index."""


@dataclass(frozen=True)
class Channel:
    """The values of one vector property over time."""

    path: str
    values: Floats
    """(frames, components)."""
    group: str
    components: Sequence[int] = range(4)
    """The indices of the components that are keyed."""


def channel(owner: Object | PoseBone, name: str, values: Floats) -> Channel:
    """The channel for the owner's property `name`."""
    group = owner.name if isinstance(owner, PoseBone) else OBJECT_GROUP
    return Channel(owner.path_from_id(name), values, group)


def rotation_channel(owner: Object | PoseBone, matrices: Floats) -> Channel:
    """Rotations (frames, 3, 3) in the owner's own rotation mode, with no flip or jump."""
    if (mode := owner.rotation_mode) not in ("QUATERNION", "AXIS_ANGLE"):
        eulers = rotations.to_euler(matrices, mode, _first_euler(owner))
        return channel(owner, "rotation_euler", eulers)
    quaternions = rotations.continuous(rotations.to_quaternion(matrices))
    if mode == "QUATERNION":
        return channel(owner, "rotation_quaternion", quaternions)
    return channel(owner, "rotation_axis_angle", _axis_angles(quaternions))


def _first_euler(owner: Object | PoseBone) -> Floats:
    """The Euler angles of the owner's first keys.

    Those at the playhead may differ by whole turns.
    """
    angles, obj = np.array(owner.rotation_euler[:]), cast(Object, owner.id_data)
    if (action := action_of(obj)) and (slot := slot_of(obj)):
        for bag, axis in product(_bags(action, slot), range(3)):
            curve = bag.fcurves.find(owner.path_from_id("rotation_euler"), index=axis)
            if curve and curve.keyframe_points:
                angles[axis] = curve.keyframe_points[0].co.y
    return angles


def _axis_angles(quaternions: Floats) -> Floats:
    # A zero rotation has no axis, so such a frame takes that of the next frame with one.
    turning = np.flatnonzero(length(quaternions[:, 1:]) > 1e-6)
    axes = np.tile(Y, (len(quaternions), 1))
    if len(turning):
        lenders = turning[np.searchsorted(turning[:-1], np.arange(len(quaternions)))]
        axes = rotations.continuous(unit(quaternions[lenders, 1:]))
    along = (quaternions[:, 1:] * axes).sum(1)
    return np.column_stack([2 * np.unwrap(np.arctan2(along, quaternions[:, 0])), axes])


def value_at(obj: Object, path: str) -> Any:
    return obj.path_resolve(path)


def set_value(obj: Object, path: str, value: Iterable[float]) -> None:
    """Set the vector property at a data path, without keying it."""
    # Not by slice: in Blender 5, writing into a resolved Euler resets its owner's rotation order.
    owner, _, name = path.rpartition(".")
    setattr(obj.path_resolve(owner) if owner else obj, name, tuple(value))


def has_path(obj: Object, path: str) -> bool:
    try:
        obj.path_resolve(path)
    except ValueError:
        return False
    return True


def new_slot(action: Action, name: str = "Sakuga") -> str:
    """Add a slot for an object to the action, and return its identifier.

    Of several, Blender gives an object the one of its name, as the FBX exporter of 4.5 needs.
    """
    return action.slots.new("OBJECT", name).identifier


def slot_of(obj: Object | Key) -> str:
    """The identifier of the slot that the object plays, or ""."""
    animation: Any = obj.animation_data
    if animation and animation.use_tweak_mode:
        slots = action.slots if (action := action_of(obj)) else ()
        own = (each for each in slots if each.handle == animation.action_slot_handle_tweak_storage)
        return next((each.identifier for each in own), "")
    return animation.action_slot.identifier if animation and animation.action_slot else ""


def strips(owner: Any, muted_too: bool = True) -> list[Any]:
    """The strips of the owner's NLA tracks, and those inside meta strips."""
    tracks = owner.animation_data.nla_tracks if owner.animation_data else ()
    found = [strip for track in tracks if muted_too or not track.mute for strip in track.strips]
    for strip in found:
        found.extend(strip.strips)
    return found


def slots_held(action: Action, owner: Any) -> list[Any]:
    """The action's slot for each place where the owner plays it or has it in a strip."""
    holders = (owner.animation_data, *strips(owner))
    return [each.action_slot for each in holders if each and each.action == action]


def slot_for(action: Action, rig: Any) -> str:
    """The action's slot for the rig: one that it uses, else one of its name, else one for its
    bones.
    """
    held = slots_held(action, rig)
    named = (slot for slot in action.slots if slot.name_display == rig.name)
    fitting = (slot for slot in action.slots if moves_bones(action, rig, slot.identifier))
    return next((slot.identifier for slot in chain(held, named, fitting) if slot), "")


def action_of(obj: Object | Key) -> Action | None:
    """The object's own action. In NLA Tweak Mode that is not the strip's, which is being edited."""
    animation = obj.animation_data
    if animation is None:
        return None
    return animation.action_tweak_storage if animation.use_tweak_mode else animation.action


def assign(obj: Object | Key, action: Action | None, slot: str = "") -> None:
    """Play the action's named slot, or its first."""
    animation = obj.animation_data or obj.animation_data_create()
    animation.action = action
    if action and action.slots:
        animation.action_slot = action.slots.get(slot) or action.slots[0]


def keep(action: Action | None) -> None:
    """Give the action a fake user, so that it is saved even when nothing plays it."""
    if action and action.is_editable and not action.use_fake_user:
        action.use_fake_user = True


def stash(obj: Any, action: Action) -> None:
    """List the action as one of the object's clips, in a muted NLA track, as importers do."""
    track = obj.animation_data.nla_tracks.new()
    track.name, track.mute = action.name, True
    track.strips.new(action.name, int(action.frame_range[0]), action)


def moves_object(action: Action, slot: str) -> bool:
    """Whether the action changes anything but bones over time."""
    own = (each for each in all_curves(action, slot) if not each.data_path.startswith("pose."))
    return any(len({point.co[1] for point in each.keyframe_points}) > 1 for each in own)


def moves_bones(action: Action, rig: Object, slot: str = "") -> bool:
    paths = (curve.data_path for curve in all_curves(action, slot))
    return any(path.startswith("pose.") and has_path(rig, path) for path in paths)


def clips_of(obj: Object) -> list[Action]:
    """The object's action and those in its strips, and any unused action that fits its bones."""

    def held_by(holder: Object) -> list[Action]:
        stashed = (strip.action for strip in strips(holder))
        return list(filter(None, [action_of(holder), *stashed]))

    def fits(action: Action) -> bool:
        paths = {curve.data_path for curve in all_curves(action)}
        posing = [path for path in paths if path.startswith("pose.")]
        return bool(posing) and all(has_path(obj, path) for path in posing)

    taken = {action for each in bpy.data.objects for action in held_by(each)}
    free = (action for action in bpy.data.actions if action not in taken and fits(action))
    return list(dict.fromkeys([*held_by(obj), *free]))


def curves(action: Action, slot: str = "") -> Any:
    """The channel bag of the action's named slot, or its first, made if need be."""
    if not action.slots:
        new_slot(action)
    chosen = action.slots.get(slot) or action.slots[0]
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip: Any = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(chosen, ensure=True)


def all_curves(action: Action, slot: str = "") -> Iterator[FCurve]:
    """The F-curves of the named slot, or of all slots."""
    for bag in _bags(action, slot):
        yield from bag.fcurves


def _bags(action: Action, slot: str) -> Iterator[Any]:
    for layer in action.layers:
        for strip in layer.strips:
            for bag in strip.channelbags:  # type: ignore[attr-defined]
                if not slot or (bag.slot and bag.slot.identifier == slot):
                    yield bag


def animated(owner: ID) -> Iterator[FCurve]:
    """The drivers, and the curves of the action and NLA strips, that may change the owner."""
    if animation := getattr(owner, "animation_data", None):
        yield from animation.drivers
        if (action := action_of(owner)) and (slot := slot_of(owner)):  # type: ignore[arg-type]
            yield from all_curves(action, slot)
        for holder in strips(owner, muted_too=False):
            if holder.action and holder.action_slot:
                yield from all_curves(holder.action, holder.action_slot.identifier)


def drivers(owner: Any) -> Iterable[Any]:
    return owner.animation_data.drivers if owner.animation_data else ()


def driver_targets(owner: Any) -> list[Any]:
    """What the owner's drivers read."""
    variables = (each for curve in drivers(owner) for each in curve.driver.variables)
    return [each for variable in variables for each in variable.targets]


def ranges_played(obj: Object) -> list[tuple[float, float]]:
    """The first and last frames of the action, if it has keys, and of the NLA strips that play."""
    animation, found = obj.animation_data, []
    if animation and animation.use_nla:
        tracks = [track for track in animation.nla_tracks if track.is_solo]
        tracks = tracks or [track for track in animation.nla_tracks if not track.mute]
        playing = (strip for track in tracks for strip in track.strips if not strip.mute)
        found = [(strip.frame_start, strip.frame_end) for strip in playing]
    if (action := action_of(obj)) and slot_of(obj) and any(all_curves(action, slot_of(obj))):
        found.append((action.frame_range[0], action.frame_range[1]))
    return found


def plays(curve: FCurve) -> bool:
    """Whether Blender evaluates the curve: it has keys, and neither it nor its group is muted."""
    return not (curve.mute or (curve.group and curve.group.mute) or curve.is_empty)


def is_animated(owner: ID, path: str) -> bool:
    return any(curve.data_path == path for curve in animated(owner))


def evaluate_setting(owner: Any, path: str, frames: Sequence[float]) -> Floats:
    """A vector property's values (frames, components), as the owner's action keys it."""
    values = np.tile(np.array(owner.path_resolve(path), float), (len(frames), 1))
    if (action := action_of(owner)) and slot_of(owner):
        for curve in all_curves(action, slot_of(owner)):
            if curve.data_path == path and plays(curve):
                values[:, curve.array_index] = list(map(curve.evaluate, frames))
    return values


def drive_from(holder: Any, path: str, source: ID, source_path: str, index: int = -1) -> None:
    """Add a driver that copies the property `source_path` of `source`, or one component of it."""
    driver = holder.driver_add(path, index).driver
    driver.type, target = "AVERAGE", (driver.variables or [driver.variables.new()])[0].targets[0]
    target.id_type, target.id = source.id_type, source
    target.data_path = source_path if index < 0 else f"{source_path}[{index}]"


def has_cycles(action: Action) -> bool:
    return any(each.type == "CYCLES" for curve in all_curves(action) for each in curve.modifiers)


def is_setting(curve: FCurve) -> bool:
    """Whether the curve keys one of Sakuga's settings, which is no part of any result."""
    return curve.data_path.startswith("sakuga.")


def values_by_path(action: Action) -> dict[str, Floats]:
    """The key values (keys, components) of each property whose curves have equally many keys."""
    columns: dict[str, list[Floats]] = {}
    for curve in sorted(all_curves(action), key=lambda each: each.array_index):
        columns.setdefault(curve.data_path, []).append(
            buffers.read(curve.keyframe_points, "co", 2)[:, 1]
        )
    return {
        path: np.column_stack(own) for path, own in columns.items() if len({*map(len, own)}) == 1
    }
