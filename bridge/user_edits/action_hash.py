"""Hashes of an action: of what it plays, and of all that a user can edit in it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from bpy.types import Action, FCurve

from ...solvers.math.arrays import Floats, Ints
from ..data import actions, buffers, rna
from . import state

_BEZIER, _FREE, _ALIGNED = 2, 0, 3
_EASINGS = ("back", "amplitude", "period")


def playback(curve: Any, points: Floats | None = None) -> list[Any]:
    """All that decides the curve's values. `points` are its keys, if they have been read.

    The parts are strings and arrays, and not nested, since an action may have thousands of curves.
    """
    own, group = curve.keyframe_points, curve.group
    kinds = _choices(own, "interpolation")
    is_muted = curve.mute or bool(group and group.mute)
    parts: list[Any] = [f"{curve.array_index} {is_muted} {curve.extrapolation}", kinds]
    parts.append(buffers.read(own, "co", 2) if points is None else points)
    parts += [(modifier.type, rna.changed(modifier)) for modifier in curve.modifiers]
    highest = kinds.max(initial=0)
    if highest >= _BEZIER:
        parts += [curve.auto_smoothing, *_handles(own)]
    if highest > _BEZIER:
        parts += [_choices(own, "easing"), *(buffers.read(own, name) for name in _EASINGS)]
    return parts


def fingerprint(action: Action, written: Mapping[FCurve, Floats] = {}) -> str:
    """Two hashes with a space between: of the curves, and of labels such as name and markers.

    Renaming a bone changes neither. `written` has the keyframes of new curves, which Blender is
    slow to read back.
    """
    own = (each for each in actions.all_curves(action) if not actions.is_setting(each))
    curves = buffers.fingerprint(part for each in own for part in _curve(each, written.get(each)))
    return with_present_labels(curves, action)


def with_present_labels(stored: str, action: Action) -> str:
    """The `stored` fingerprint, with its second hash taken from the action as it is now."""
    return f"{stored.split()[0]} {buffers.fingerprint(_labels(action))}"


def have_same_curves(one: str, other: str) -> bool:
    return one.split()[:1] == other.split()[:1]


def _curve(curve: Any, points: Floats | None) -> list[Any]:
    own, mode = curve.keyframe_points, curve.color_mode
    settings = curve.lock, curve.auto_smoothing, mode, mode == "CUSTOM" and curve.color[:]
    parts = [*playback(curve, points), repr(settings), *_handles(own)]
    parts += [_choices(own, "type"), _choices(own, "easing")]
    if group := curve.group:
        is_named_as_baked = group.name in curve.data_path or group.name == actions.OBJECT_GROUP
        parts.append(repr((group.mute, group.lock, group.color_set, is_named_as_baked)))
    return parts


def _labels(action: Any) -> Iterator[Any]:
    """All that has no effect on the curves' values."""
    yield state.stem(action.name), bool(action.asset_data), action.use_cyclic
    yield action.use_frame_range and action.frame_range[:]
    yield [(marker.name, marker.frame) for marker in action.pose_markers]
    yield [slot.name_display for slot in action.slots]
    for name, value in sorted(action.items()):
        if not hasattr(value, "keys"):  # Groups of properties are add-ons' settings.
            yield name, getattr(value, "id_type", None) or rna.plain(value)


def _handles(points: Any) -> Iterator[Any]:
    for side in ("handle_left", "handle_right"):
        # Positions are 40 times slower to read than types, and most follow from the keys.
        types = _choices(points, f"{side}_type")
        yield types
        if _FREE in types.tobytes() or _ALIGNED in types.tobytes():
            yield buffers.read(points, side, 2)


def _choices(points: Any, name: str) -> Ints:
    values = np.empty(len(points), np.uint8)
    points.foreach_get(name, values)
    return values
