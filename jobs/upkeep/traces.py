"""A fingerprint of what a result was made from, read from the file without playing any frame.

It leaves out names, and values that keys set, so neither renaming nor scrubbing changes it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, PropertyGroup

from ... import properties
from ...bridge import baking, buffers, keys, layer, meshes, objects, pose, stage
from ...solvers.arrays import Floats
from ..results import Seen

_PLACE = (*pose.AT_REST, "delta_location", "delta_rotation_euler", "delta_scale", "rotation_mode")
_NO_INPUTS = ("rna_type", "name", "order", "inputs", "problem", "tree", "show_guides")
_LOOKS = ("show_", "is_", "active", "open_", "use_pin_to_last")
"""Of a modifier or constraint: what only the interface heeds."""
_STRIP = ("frame_start", "frame_end", "action_frame_start", "scale", "blend_type", "mute")
_FREE, _ALIGNED = 0, 3
_PLAIN = ("BOOLEAN", "INT", "FLOAT", "ENUM")


class Trace:
    def __init__(
        self, inputs: Mapping[Object, Action | None] = {}, seen: Seen | None = None
    ) -> None:
        """`inputs` are the actions that the objects which the job keys had before it."""
        self._inputs, self._known = inputs, seen or {}
        self._parts: list[Any] = []
        self._seen: set[Object] = set()
        self._actions: dict[Action, str] = {}

    def fingerprint(self) -> str:
        return buffers.fingerprint(self._parts)

    def note(self, *values: Any) -> None:
        self._parts += values

    def each(self, objs: Iterable[Object], read: Callable[["Trace", Object], None]) -> None:
        """Objects whose order, which their collections give them, is of no account."""
        prints = []
        for obj in objs:
            read(own := self._fresh(), obj)
            prints.append(own.fingerprint())
        self.note(sorted(prints))

    def action(self, action: Action | None) -> None:
        if action:
            if action not in self._actions:
                own = self._fresh()
                known = self._known.get(action, {}) if len(action.slots) == 1 else {}
                for curve in keys.all_curves(action):
                    own._curve(curve, known.get((curve.data_path, curve.array_index)))
                self._actions[action] = own.fingerprint()
            self.note(self._actions[action])

    def bones(self, rig: Any) -> None:
        """At rest, and their constraints."""
        if rig.type == "ARMATURE":
            self.note(buffers.read_matrices(rig.data.bones, "matrix_local"))
            posed = (bone.constraints for bone in objects.pose_bones(rig))
            own = (each for stack in posed for each in stack if not layer.is_layer_constraint(each))
            self._stack(rig, [*own])

    def roles(self, rig: Object) -> None:
        """The corrections to its humanoid map."""
        corrected = (part for part in properties.stored(rig).humanoid.parts if part.corrected)
        self.note(*((part.name, part.bone_uid) for part in corrected))

    def motion(self, obj: Any) -> None:
        """Where the object and its bones go, and so all that it follows."""
        if obj is None or obj in self._seen or layer.is_layer(obj):
            return
        self._seen.add(obj)
        keyed = _keyed(obj)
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
            self._shape_keys(obj.data.shape_keys)
        elif obj.type == "CURVE":
            for spline in obj.data.splines:
                self.note(buffers.read(spline.points, "co", 4))
                for name in ("co", "handle_left", "handle_right"):
                    self.note(buffers.read(spline.bezier_points, name, 3))

    def paint(self, material: Any) -> None:
        """Its images and the main colour of each node."""
        self.note(material and material.diffuse_color[:])
        for node in material.node_tree.nodes if material and material.node_tree else ():
            sockets = node.outputs if node.type == "RGB" else node.inputs
            colours = [each for each in sockets if each.type == "RGBA"][:1]
            self.note(*(each.default_value[:] for each in colours))
            if image := getattr(node, "image", None):
                self.note(image.name)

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

    def _fresh(self) -> "Trace":
        """An empty trace, which reads no action that this one has read."""
        trace = Trace(self._inputs, self._known)
        trace._actions = self._actions
        return trace

    def _values(self, group: Any, keyed: set[str], but: set[str]) -> None:
        names = group.bl_rna.properties.keys()
        for name in names:
            is_alias = name == "bone" and "bone_uid" in names
            is_input = not (name in but or name.startswith("active_") or is_alias)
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
            made = (each for each in value.all_objects if not properties.is_generated(each))
            self.each(made, Trace.thing)
        elif isinstance(value, bpy.types.bpy_prop_collection):
            for item in value:
                self._values(item, keyed, but)
        else:
            self.note(_plain(value))

    def _stack(self, obj: Object, stack: Any) -> None:
        """The plain settings of modifiers or constraints."""
        keyed = _keyed(obj) if stack else set()
        for item in stack:
            path = item.path_from_id()
            self.note(item.type)
            for name, usual in _settings(item.__class__).items():
                value = _plain(getattr(item, name))
                if value != usual and f"{path}.{name}" not in keyed:
                    self.note(name, value)
            leader = getattr(item, "target", None) or getattr(item, "object", None)
            if getattr(item, "subtarget", "") and leader and leader.pose:
                self.note(leader.pose.bones.find(item.subtarget))

    def _shape_keys(self, shapes: Any) -> None:
        if shapes:
            keyed = _keyed(shapes)
            self.action(keys.action_of(shapes))
            for block in (each for each in shapes.key_blocks[1:] if not each.mute):
                if value := block.path_from_id("value") in keyed or block.value:
                    self.note(value, buffers.read(block.points, "co", 3))

    def _strips(self, obj: Any) -> None:
        for strip in keys.strips(obj, muted_too=False):
            self.note(*(getattr(strip, name) for name in _STRIP))
            self.action(strip.action)

    def _curve(self, curve: Any, known: Floats | None = None) -> None:
        points = curve.keyframe_points
        kinds = buffers.read(points, "interpolation", dtype=np.uint8)
        self.note(curve.mute, curve.extrapolation, len(curve.modifiers), kinds)
        self.note(buffers.read(points, "co", 2) if known is None else known)
        if (kinds > baking.LINEAR).any():
            self.note(curve.auto_smoothing)
            for side in ("handle_left", "handle_right"):
                # Places are 40 times slower to read than types, and most follow from the keys.
                types = buffers.read(points, f"{side}_type", dtype=np.uint8)
                is_placed = (types == _FREE) | (types == _ALIGNED)
                self.note(types, buffers.read(points, side, 2) if is_placed.any() else None)


def _keyed(owner: Any) -> set[str]:
    return {curve.data_path for curve in keys.animated(owner)}


@cache
def _settings(kind: Any) -> dict[str, Any]:
    """The plain settings of a kind of modifier or constraint, each with a value to leave out.

    Each Blender adds settings to modifiers, and has other defaults for those of constraints.
    """
    return {
        each.identifier: _default(each) if issubclass(kind, bpy.types.Modifier) else None
        for each in kind.bl_rna.properties
        if each.type in _PLAIN
        and not (each.is_readonly or each.is_enum_flag)
        and (each.identifier == "show_render" or not each.identifier.startswith(_LOOKS))
    }


def _default(field: Any) -> Any:
    return _plain(field.default_array if getattr(field, "is_array", False) else field.default)


def _plain(value: Any) -> Any:
    is_single = value is None or isinstance(value, str | int | float)
    return value if is_single else tuple(map(_plain, value))
