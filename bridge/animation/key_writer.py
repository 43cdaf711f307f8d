"""Writes F-curves in bulk. A `bag` is the channel bag of one slot of an action."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from bpy.types import Action, FCurve, Object

from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Bools, Floats, Ints
from ..data import actions, buffers, rna, shape_keys
from ..data.actions import Channel, Points

CONSTANT, LINEAR, BEZIER = 0, 1, 2
OWN_OBJECT_ONLY = '["FBX: for this object only"]'
_KEY: dict[str, Any] = dict.fromkeys(("co", "handle_left", "handle_right"), ((2,), np.float32))
_KEY |= dict.fromkeys(("interpolation", "handle_left_type", "handle_right_type"), ((), np.uint8))
_EASING: dict[str, Any] = dict.fromkeys(("back", "amplitude", "period"), ((), np.float32))
_EASING |= dict.fromkeys(("easing", "type"), ((), np.uint8))
SHAPE_GROUP = "Expressions"

Written = Mapping[FCurve, Floats]
"""The keyframes of new curves, kept because Blender is slow to read them back."""


def drop_bones(bag: Any) -> None:
    """Remove all curves of pose bones."""
    for curve in [each for each in bag.fcurves if each.data_path.startswith("pose.")]:
        bag.fcurves.remove(curve)


def write(
    bag: Any,
    frames: Ints,
    channels: Iterable[Channel],
    hold: FrameRange | None = None,
    sparse: bool = False,
) -> Written:
    """Key the channels on the frames, in place of any curves that they had.

    Interpolation is linear. Inside a `hold` range whose step is over 1, only its steps are keyed,
    with constant interpolation. `sparse` leaves out the keys inside a run of equal values.
    """
    wanted: Bools = np.ones(len(frames), bool)
    interpolation = np.full(len(frames), LINEAR)
    if hold is not None and hold.step > 1:
        inside = (frames >= hold.start) & (frames <= hold.end)
        wanted = ~inside | np.isin(frames, hold.keyed)
        interpolation[inside] = CONSTANT
    points = np.column_stack([frames, frames])[wanted].astype(np.float32)
    written, kinds = {}, interpolation[wanted].astype(np.uint8)
    for each in channels:
        group = bag.groups.get(each.group) or bag.groups.new(each.group)
        for index, values in enumerate(each.values[wanted].T):
            if index not in each.components:
                continue
            old = bag.fcurves.find(each.path, index=index)
            curve = bag.fcurves.new(each.path + " " * bool(old), index=index)
            curve.group = group
            if old:  # Removed last, as an emptied group would go with it.
                bag.fcurves.remove(old)
                curve.data_path = each.path
            points[:, 1] = values
            kept = _ends_of_runs(points[:, 1]) if sparse else slice(None)
            written[curve] = points[kept].copy()
            curve.keyframe_points.add(len(written[curve]))
            buffers.write(curve.keyframe_points, "co", written[curve])
            buffers.write(curve.keyframe_points, "interpolation", kinds[kept], np.uint8)
            curve.update()
    is_of_object = bag.slot.target_id_type != "KEY"
    if written and is_of_object and all("pose." not in each.data_path for each in bag.fcurves):
        _keep_from_other_objects(bag)
    return written


def _ends_of_runs(values: Floats) -> Bools:
    changes = values[1:] != values[:-1]
    return np.append(True, changes) | np.append(changes, True)


def shape_channels(values: Mapping[str, Floats]) -> list[Channel]:
    """The channels for shape keys' values (frames,), by name."""
    return [
        Channel(shape_keys.value_path(name), each[:, None], SHAPE_GROUP)
        for name, each in values.items()
    ]


def copy(curves: Iterable[Any], bag: Any) -> None:
    """Add copies of the curves, which Blender cannot copy from one action to another."""
    for curve in curves:
        new = bag.fcurves.new(curve.data_path, index=curve.array_index)
        new.extrapolation, new.auto_smoothing = curve.extrapolation, curve.auto_smoothing
        new.mute = curve.mute or bool(curve.group and curve.group.mute)
        new.keyframe_points.add(len(curve.keyframe_points))
        for name, (shape, kind) in (_KEY | _EASING).items():
            values = buffers.read(curve.keyframe_points, name, *shape, dtype=kind)
            buffers.write(new.keyframe_points, name, values, kind)
        for modifier in curve.modifiers:
            _copy_modifier(modifier, new.modifiers.new(modifier.type))
        new.update()


def _copy_modifier(modifier: Any, new: Any) -> None:
    for name, value in rna.settings(modifier) * 2:  # Twice, since some limit others.
        setattr(new, name, value)
    for point in getattr(modifier, "control_points", ()):
        added = new.control_points.add(point.frame)
        added.min, added.max = point.min, point.max


def _keep_from_other_objects(bag: Any) -> None:
    """Add a curve without keys, whose path no object has.

    The FBX exporter writes a take of an action for the object that plays it, and for every other
    animated object that has all its paths. So a character would get a clip of each prop's flight.
    """
    if bag.fcurves.find(OWN_OBJECT_ONLY) is None:
        curve = bag.fcurves.new(OWN_OBJECT_ONLY)
        curve.mute = curve.hide = True


def write_driver(obj: Any, path: str, index: int, frames: Ints, values: Floats) -> None:
    """Animate a number with a driver of `frame`.

    Unlike an action, no exporter makes a clip of it.
    """
    frame_driver(obj, path, index, frames, values)
    obj.update_tag(refresh={"OBJECT", "TIME"})


def frame_driver(owner: Any, path: str, index: int, frames: Ints, values: Floats) -> Any:
    """A driver of `frame`, whose curve has those values."""
    curve = owner.animation_data_create().drivers.find(path, index=index)
    curve = curve or owner.animation_data.drivers.new(path, index=index)
    curve.driver.type, curve.driver.expression = "SCRIPTED", "frame"
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(frames))
    buffers.write(curve.keyframe_points, "co", np.column_stack([frames, values]))
    buffers.write(curve.keyframe_points, "interpolation", np.full(len(frames), LINEAR), np.uint8)
    curve.update()
    return curve


def repeat(curves: Iterable[FCurve]) -> None:
    """Make the curves cyclic. A location continues from where the last cycle ended."""
    for curve in curves:
        cycles: Any = curve.modifiers.new("CYCLES")
        if curve.data_path.endswith("location"):
            cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET"


def cached_keyframes(bag: Any, seen: Points) -> Written:
    """Map the curves of a copied action to the keyframes in `seen`, read from its original."""
    paths = {curve: (curve.data_path, curve.array_index) for curve in bag.fcurves}
    return {curve: seen[path] for curve, path in paths.items() if path in seen}


def settings_of(action: Action, slot: str) -> list[Any]:
    """The curves that key Sakuga's settings, as arrays that outlive the action."""
    return [
        (
            curve.data_path,
            curve.array_index,
            {
                name: buffers.read(curve.keyframe_points, name, *shape, dtype=kind)
                for name, (shape, kind) in _KEY.items()
            },
        )
        for curve in actions.all_curves(action, slot)
        if actions.is_setting(curve)
    ]


def put_settings(bag: Any, settings: Sequence[Any]) -> None:
    """Replace the bag's curves of settings with those from `settings_of`."""
    for curve in [each for each in bag.fcurves if actions.is_setting(each)]:
        bag.fcurves.remove(curve)
    for path, index, columns in settings:
        curve = bag.fcurves.new(path, index=index)
        curve.keyframe_points.add(len(columns["co"]))
        for name, values in columns.items():
            buffers.write(curve.keyframe_points, name, values, values.dtype.type)
        curve.update()


def close_gap(obj: Object, paths: Sequence[str]) -> None:
    """After a list item is removed, delete its curves and shift those of the later items.

    `paths` are the data paths of the removed item and of all after it.
    """
    if action := actions.action_of(obj):
        bag = actions.curves(action, actions.slot_of(obj))
        for curve in [each for each in bag.fcurves if each.data_path.startswith(paths[0])]:
            bag.fcurves.remove(curve)
        for before, item in pairwise(paths):
            for curve in (each for each in bag.fcurves if each.data_path.startswith(item)):
                curve.data_path = before + curve.data_path.removeprefix(item)


def hold(curves: Iterable[FCurve], frame_range: FrameRange, for_ever: bool = False) -> None:
    """Add Stepped modifiers that hold the curves within the range, or `for_ever`."""
    for curve in (each for each in curves if frame_range.step > 1 and not actions.is_setting(each)):
        stepped: Any = curve.modifiers.new("STEPPED")
        stepped.frame_step = frame_range.step
        stepped.frame_offset = frame_range.start + frame_range.lead
        stepped.use_frame_start = stepped.use_frame_end = not for_ever
        stepped.frame_end, stepped.frame_start = frame_range.end, frame_range.start
