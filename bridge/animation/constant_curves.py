"""Spares Blender the F-curves that never change, while a rig is sampled on many frames.

Blender looks up each curve's data path on every frame, which costs more than the rig's IK does.
In an imported dance, half of the curves or more are constant.
"""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...solvers.math.arrays import Bools
from ..data import actions, buffers, objects
from . import fcurve_eval, key_writer
from .temp_scene import TempScene

FEWEST, FEWEST_FRAMES = 50, 150
"""Fewer constant curves, or fewer frames, are not worth a copy of the action."""


class ConstantCurves(NamedTuple):
    """The constant curves of the bones' transforms in a rig's action."""

    muted: Bools
    """For each curve of the slot, whether it is constant or was muted already."""
    values: dict[str, tuple[Any, Any]]
    """By property, a flat index into the values of all pose bones, and the value of each curve."""

    @classmethod
    def of(cls, rig: Any) -> "ConstantCurves | None":
        """None if there are few, or if anything is mixed with the action."""
        action, slot = actions.action_of(rig), actions.slot_of(rig)
        if not (action and slot and fcurve_eval.plays_action_alone(rig)):
            return None
        bones = {bone.path_from_id(): number for number, bone in enumerate(rig.pose.bones)}
        muted, found = [], dict[str, list[tuple[int, float]]]()
        for curve in actions.all_curves(action, slot):
            owner, _, name = curve.data_path.rpartition(".")
            size = fcurve_eval.TRANSFORM.get(name, 0)
            value = _value(curve) if owner in bones and curve.array_index < size else None
            muted.append(curve.mute or value is not None)
            if value is not None:
                found.setdefault(name, []).append((bones[owner] * size + curve.array_index, value))
        if sum(map(len, found.values())) < FEWEST:
            return None
        columns: Any = {
            name: tuple(map(list, zip(*own, strict=True))) for name, own in found.items()
        }
        return cls(np.array(muted), columns)

    def apply(self, temp_scene: TempScene, temp_copy: Object) -> None:
        """Set the values on a copy of the rig, which then plays an action without those curves."""
        action: Any = actions.action_of(temp_copy)
        slot, bones = actions.slot_of(temp_copy), objects.pose_bones(temp_copy)
        actions.assign(temp_copy, own := temp_scene.keep(action.copy()), slot)
        buffers.write(actions.curves(own, slot).fcurves, "mute", self.muted, bool)
        for name, (index, constants) in self.values.items():
            values = buffers.read(bones, name, fcurve_eval.TRANSFORM[name])
            values.flat[index] = constants
            buffers.write(bones, name, values)


def _value(curve: Any) -> float | None:
    """The curve's value if it plays, and has that value on every frame."""
    keys = curve.keyframe_points
    if curve.modifiers or not keys or not actions.plays(curve):
        return None
    value: float = keys[0].co[1]
    if keys[len(keys) // 2].co[1] != value or (buffers.read(keys, "co", 2)[:, 1] != value).any():
        return None
    highest = buffers.read(keys, "interpolation", dtype=np.uint8).max()
    if highest == key_writer.BEZIER:
        handles = (buffers.read(keys, side, 2)[:, 1] for side in ("handle_left", "handle_right"))
        return value if all((each == value).all() for each in handles) else None
    return value if highest < key_writer.BEZIER else None
