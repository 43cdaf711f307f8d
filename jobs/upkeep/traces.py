"""A fingerprint of what a result was made from, read from the file without playing any frame.

It leaves out names, and values that keys set, so neither renaming nor scrubbing changes it.
"""

from collections.abc import Collection, Mapping
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, PropertyGroup

from ... import properties
from ...bridge import buffers, keys, layer, meshes, objects, pose, stage

_PLACE = (*pose.AT_REST, "delta_location", "delta_rotation_euler", "delta_scale", "rotation_mode")
_NO_INPUTS = ("rna_type", "name", "order", "inputs", "problem", "tree", "show_guides")
_LOOKS = ("show_expanded", "show_viewport", "show_in", "show_on", "is_", "active", "open_")
"""Of a modifier or constraint: what only the interface heeds."""
_STRIP = ("frame_start", "frame_end", "action_frame_start", "scale", "blend_type", "mute")


class Trace:
    def __init__(self, inputs: Mapping[Object, Action | None] = {}) -> None:
        """`inputs` are the actions that the objects which the job keys had before it."""
        self._inputs = inputs
        self._parts: list[Any] = []
        self._seen: set[Any] = set()

    def fingerprint(self) -> str:
        return buffers.fingerprint(self._parts)

    def note(self, *values: Any) -> None:
        self._parts += values

    def action(self, action: Action | None) -> None:
        if action and action not in self._seen:
            self._seen.add(action)
            for curve in keys.all_curves(action):
                self._curve(curve)

    def bones(self, rig: Any) -> None:
        """At rest."""
        if rig.type == "ARMATURE":
            self.note(buffers.read_matrices(rig.data.bones, "matrix_local"))

    def motion(self, obj: Any) -> None:
        """Where the object and its bones go, and so all that it follows."""
        if obj is None or obj in self._seen or layer.is_layer(obj):
            return
        self._seen.add(obj)
        keyed = {curve.data_path for curve in keys.animated(obj)}
        self.note(objects.in_a_scene(obj), buffers.matrix(obj.matrix_parent_inverse))
        self.note(*(_plain(getattr(obj, name)) for name in _PLACE if name not in keyed))
        self.action(self._inputs[obj] if obj in self._inputs else keys.action_of(obj))
        self._strips(obj)
        self._stack(obj, obj.constraints)
        self.bones(obj)
        if obj not in self._inputs:
            moved = {path.rpartition(".")[0] for path in keyed}
            still = (bone for bone in objects.pose_bones(obj) if bone.path_from_id() not in moved)
            self.note(np.array([bone.matrix_basis for bone in still], np.float32))
        if obj.field and obj.field.type == "WIND" and "field.strength" not in keyed:
            self.note(obj.field.strength)
        for leader in (obj.parent, *(getattr(*each) for each in stage.pointers(obj))):
            self.motion(leader)

    def shape(self, obj: Any) -> None:
        """As it is modelled."""
        self._stack(obj, obj.modifiers)
        if obj.type == "MESH":
            self.note(meshes.fingerprint(obj.data))
        elif obj.type == "CURVE":
            for spline in obj.data.splines:
                self.note(buffers.read(spline.points, "co", 4))
                for name in ("co", "handle_left", "handle_right"):
                    self.note(buffers.read(spline.bezier_points, name, 3))

    def thing(self, obj: Object | None) -> None:
        if obj:
            self.motion(obj)
            self.shape(obj)

    def settings(self, group: Any, but: Collection[str] = ()) -> None:
        """Their values or their keys, and all that they point at."""
        own = (each for each in keys.animated(group.id_data) if keys.is_setting(each))
        curves = [each for each in own if each.data_path.startswith(group.path_from_id())]
        for curve in curves:
            self._curve(curve)
        self._values(group, {curve.data_path for curve in curves}, {*_NO_INPUTS, *but})

    def _values(self, group: Any, keyed: set[str], but: set[str]) -> None:
        for name in group.bl_rna.properties.keys():
            is_input = name not in but and not name.startswith("active_")
            if is_input and not (keyed and group.path_from_id(name) in keyed):
                self._value(getattr(group, name), keyed, but)

    def _value(self, value: Any, keyed: set[str], but: set[str]) -> None:
        if isinstance(value, Object):
            self.thing(value)
        elif isinstance(value, Action):
            self.action(value)
        elif isinstance(value, PropertyGroup):
            self._values(value, keyed, but)
        elif isinstance(value, bpy.types.Collection):
            for obj in (each for each in value.all_objects if not properties.is_generated(each)):
                self.thing(obj)
        elif isinstance(value, bpy.types.bpy_prop_collection):
            for item in value:
                self._values(item, keyed, but)
        else:
            self.note(_plain(value))

    def _stack(self, obj: Object, stack: Any) -> None:
        """The plain settings of modifiers or constraints."""
        keyed = {curve.data_path for curve in keys.animated(obj)} if stack else set()
        for item in stack:
            for field in item.bl_rna.properties:
                name = field.identifier
                is_plain = field.type in ("BOOLEAN", "INT", "FLOAT") and not field.is_readonly
                if (
                    is_plain
                    and not name.startswith(_LOOKS)
                    and item.path_from_id(name) not in keyed
                ):
                    self.note(np.array(getattr(item, name)))

    def _strips(self, obj: Any) -> None:
        tracks = obj.animation_data.nla_tracks if obj.animation_data else ()
        for strip in (strip for track in tracks if not track.mute for strip in track.strips):
            self.note(*(getattr(strip, name) for name in _STRIP))
            self.action(strip.action)

    def _curve(self, curve: Any) -> None:
        points = curve.keyframe_points
        kinds = buffers.read(points, "interpolation", dtype=np.uint8)
        handles = ("handle_left", "handle_right") if (kinds > keys.LINEAR).any() else ()
        self.note(curve.mute, len(curve.modifiers), kinds)
        self.note(*(buffers.read(points, name, 2) for name in ("co", *handles)))


def _plain(value: Any) -> Any:
    return value if value is None or isinstance(value, str | int | float) else value[:]
