"""A fingerprint of keys, and which values they set."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bpy.types import ID, Action, Object

from ...bridge import baking, buffers, fields, keys
from ...bridge.fields import Field
from ...solvers.arrays import Floats
from ..results import Seen
from .prints import Print

_STRIP = ("frame_start", "frame_end", "action_frame_start", "scale", "blend_type", "mute")
_FREE, _ALIGNED = 0, 3


class Keys(Print):
    def __init__(
        self, inputs: Mapping[Object, Action | None] = {}, seen: Seen | None = None
    ) -> None:
        """`inputs` are the actions that the objects which the job keys had before it."""
        super().__init__()
        self._inputs, self._known = inputs, seen or {}
        self._paths: dict[ID, set[str]] = {}

    def action(self, action: Action | None) -> None:
        if action:
            self.link(Keys._action, action)

    def _action(self, action: Action) -> None:
        known = self._known.get(action, {}) if len(action.slots) == 1 else {}
        for curve in keys.all_curves(action):
            self._curve(curve, known.get((curve.data_path, curve.array_index)))

    def _input_of(self, obj: Object) -> Action | None:
        return self._inputs[obj] if obj in self._inputs else keys.action_of(obj)

    def _keyed(self, owner: ID) -> set[str]:
        if owner not in self._paths:
            self._paths[owner] = {curve.data_path for curve in keys.animated(owner)}
        return self._paths[owner]

    def _is_keyed(self, field: Field) -> bool:
        keyed = self._keyed(field.holder.id_data)
        return bool(keyed) and field.path in keyed

    def _strips(self, obj: Any) -> None:
        for strip in keys.strips(obj, muted_too=False):
            self.note(*(getattr(strip, name) for name in _STRIP))
            self.action(strip.action)

    def _curve(self, curve: Any, known: Floats | None = None) -> None:
        points = curve.keyframe_points
        kinds = buffers.read(points, "interpolation", dtype=np.uint8)
        self.note(curve.mute, curve.extrapolation, kinds)
        for modifier in curve.modifiers:
            self.note(modifier.type, fields.changed(modifier))
        self.note(buffers.read(points, "co", 2) if known is None else known)
        if (kinds > baking.LINEAR).any():
            self.note(curve.auto_smoothing)
            for side in ("handle_left", "handle_right"):
                # Places are 40 times slower to read than types, and most follow from the keys.
                types = buffers.read(points, f"{side}_type", dtype=np.uint8)
                is_placed = (types == _FREE) | (types == _ALIGNED)
                self.note(types, buffers.read(points, side, 2) if is_placed.any() else None)
