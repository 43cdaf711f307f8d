"""Evaluates an object's action in numpy, several times faster than stepping through frames.

It serves only where keys alone decide the pose. Anything else is evaluated in a temporary scene.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, unit
from ..data import actions, buffers, objects
from . import key_writer

MAX_UNEVEN = 100
"""The most curves that may need `FCurve.evaluate` on each frame. With more, Blender is quicker."""

SAME_FRAME = 1e-4
"""Blender treats a key that is this near to a frame as being on it."""

TRANSFORM = {
    "location": 3,
    "rotation_quaternion": 4,
    "rotation_euler": 3,
    "rotation_axis_angle": 4,
    "scale": 3,
}
"""The properties of a transform, each with its number of components."""


class ActionEvaluator:
    """The transforms that an object's action gives it and its bones on `frames`."""

    def __init__(self, obj: Any, frames: Sequence[float]) -> None:
        self._obj, self._frames = obj, np.array(frames, float)
        self._curves: dict[str, list[Any]] = {}
        self.points: actions.Points = {}
        self._even: dict[Any, Floats] = {}
        action = actions.action_of(obj)
        for curve in (
            actions.all_curves(action, actions.slot_of(obj))
            if action and actions.slot_of(obj)
            else ()
        ):
            if actions.plays(curve):
                self._curves.setdefault(curve.data_path, []).append(curve)
                if (values := self._at_once(curve)) is not None:
                    self._even[curve] = values

    @classmethod
    def of(cls, obj: Any, frames: Sequence[float]) -> "ActionEvaluator | None":
        """None if anything but keys, such as a constraint or a driver, moves it."""
        if not _is_plain(obj):
            return None
        evaluator = cls(obj, frames)
        others = (path for path in evaluator._curves if not path.endswith((*TRANSFORM,)))
        if any("constraints[" in path or "rotation_mode" in path for path in others):
            return None
        uneven = sum(map(len, evaluator._curves.values())) - len(evaluator._even)
        return evaluator if uneven <= MAX_UNEVEN else None

    def world(self) -> Floats:
        """The object's world matrices (frames, 4, 4)."""
        obj = self._obj
        rotation = self._rotation(obj)
        if obj.rotation_mode != "AXIS_ANGLE":
            rotation = self._rotation(obj, "delta_") @ rotation
        location = self._values(obj, "location") + self._values(obj, "delta_location")
        basis = _matrices(
            location, rotation, self._values(obj, "scale") * self._values(obj, "delta_scale")
        )
        if obj.parent:
            above = ActionEvaluator(obj.parent, self._frames.tolist()).world()
            basis = above @ buffers.matrix(obj.matrix_parent_inverse) @ basis
        return np.broadcast_to(basis.astype(float), (len(self._frames), 4, 4))

    def bone(self, bone: Any) -> tuple[Floats, Floats]:
        """The bone's `matrix_basis` and scale on each frame. A bone without keys has one row."""
        location = np.zeros((1, 3)) if bone.bone.use_connect else self._values(bone, "location")
        scale = self._values(bone, "scale")
        return _matrices(location, self._rotation(bone), scale), scale

    def _at_once(self, curve: Any) -> Floats | None:
        """The curve's values on all frames, or None if numpy cannot interpolate them exactly."""
        if curve.modifiers or not len(curve.keyframe_points):
            return None
        points = buffers.read(curve.keyframe_points, "co", 2)
        self.points[curve.data_path, curve.array_index], (times, values) = points, points.T
        frames = (
            self._frames
            if curve.extrapolation != "CONSTANT"
            else self._frames.clip(times[0], times[-1])
        )
        if len(times) == len(frames) and (times == frames).all():
            return values
        found = np.minimum(np.searchsorted(times, frames), len(times) - 1)
        if (times[found] == frames).all():
            return values[found]
        is_inside = times[0] <= frames.min() and frames.max() <= times[-1]
        kinds = buffers.read(curve.keyframe_points, "interpolation", dtype=np.uint8)
        if is_inside and (kinds == key_writer.CONSTANT).all():
            return values[np.searchsorted(times, frames + SAME_FRAME, "right") - 1]
        if is_inside and (kinds == key_writer.LINEAR).all():
            return np.interp(frames, times, values)
        return None

    def _values(self, owner: Any, name: str) -> Floats:
        values = np.array([getattr(owner, name)[:]], np.float32)
        if curves := self._curves.get(owner.path_from_id(name)):
            values = values.repeat(len(self._frames), 0)
            for curve in (each for each in curves if each.array_index < values.shape[1]):
                even = self._even.get(curve)
                values[:, curve.array_index] = (
                    list(map(curve.evaluate, self._frames.tolist())) if even is None else even
                )
        return values

    def _rotation(self, owner: Any, prefix: str = "") -> Floats:
        if owner.rotation_mode == "QUATERNION":
            return rotations.from_quaternion(self._values(owner, f"{prefix}rotation_quaternion"))
        if owner.rotation_mode == "AXIS_ANGLE":
            values = self._values(owner, "rotation_axis_angle")
            return rotations.about(unit(values[:, 1:]), values[:, 0])
        return rotations.from_euler(
            self._values(owner, f"{prefix}rotation_euler"), owner.rotation_mode
        )


def _matrices(location: Floats, rotation: Floats, scale: Floats) -> Floats:
    matrices = np.zeros((max(len(location), len(rotation), len(scale)), 4, 4), np.float32)
    matrices[:, :3, :3] = rotation * scale[:, None]
    matrices[:, :3, 3] = location
    matrices[:, 3, 3] = 1
    return matrices


def plays_action_alone(obj: Any) -> bool:
    """Whether its action's values count as they are, with no strip or blending."""
    if not (animation := obj.animation_data):
        return True
    mixes = any(each.is_solo or (each.strips and not each.mute) for each in animation.nla_tracks)
    blends = animation.action_blend_type != "REPLACE" or animation.action_influence < 1
    return not (mixes or blends or animation.action_extrapolation != "HOLD")


def _is_plain(obj: Any) -> bool:
    if obj.constraints or obj.rigid_body or getattr(obj.data, "animation_data", None):
        return False
    if actions.drivers(obj) or not plays_action_alone(obj):
        return False
    for posed in objects.pose_bones(obj):
        bone = posed.bone
        inherits = bone.use_inherit_rotation and bone.inherit_scale == "FULL"
        if posed.constraints or not (inherits and bone.use_local_location):
            return False
    parent = obj.parent
    return not parent or (
        obj.parent_type == "OBJECT" and parent.type != "CURVE" and _is_plain(parent)
    )
