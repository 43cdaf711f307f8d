"""A fingerprint of what a result was made from, read from the file without playing any frame.

It leaves out names, and values that keys set, so neither renaming nor scrubbing changes it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import bpy
from bpy.types import ID, Action, NodeTree, Object, PropertyGroup

from ... import properties
from ...bridge import buffers, fields, keys, layer, meshes, nodes, objects, pose, stage
from ...bridge.fields import Field, plain
from ..results import Seen
from . import stacks
from .curves import Keys

_PLACE = (*pose.AT_REST, "delta_location", "delta_rotation_euler", "delta_scale", "rotation_mode")
_NO_INPUTS = ("rna_type", "name", "order", "inputs", "problem", "tree", "show_guides")


class Trace(Keys):
    def __init__(
        self, inputs: Mapping[Object, Action | None] = {}, seen: Seen | None = None
    ) -> None:
        """`inputs` are the actions that the objects which the job keys had before it."""
        super().__init__(seen)
        self._inputs = inputs
        self._read: set[tuple[str, ID]] = set()

    def each(self, objs: Iterable[Object], read: Callable[["Trace", Object], None]) -> None:
        """Objects whose order, which their collections give them, is of no account."""
        prints = []
        for obj in objs:
            own = Trace(self._inputs, self._known)
            own._actions, own._paths = self._actions, self._paths
            read(own, obj)
            prints.append(own.fingerprint())
        self.note(sorted(prints))

    def bones(self, rig: Any) -> None:
        """At rest, and their constraints and drivers."""
        if rig.type == "ARMATURE":
            self.note(buffers.read_matrices(rig.data.bones, "matrix_local"))
            posed = (bone.constraints for bone in objects.pose_bones(rig))
            own = (each for stack in posed for each in stack if not layer.is_layer_constraint(each))
            self._stack(own)
        self._drivers(rig)

    def pose(self, rig: Object) -> None:
        """How the bones that its input does not key are posed."""
        self.note(stacks.unkeyed_pose(rig, self._input_of(rig)))

    def roles(self, rig: Object) -> None:
        """The corrections to its humanoid map."""
        corrected = (part for part in properties.stored(rig).humanoid.parts if part.corrected)
        self.note(*((part.name, part.bone_uid) for part in corrected))

    def motion(self, obj: Any) -> None:
        """Where the object and its bones go, and so all that it follows."""
        if obj is None or layer.is_layer(obj) or not self._is_new("motion", obj):
            return
        keyed = self._keyed(obj)
        self.note(objects.in_a_scene(obj), buffers.matrix(obj.matrix_parent_inverse))
        self.note(*(plain(getattr(obj, name)) for name in _PLACE if name not in keyed))
        self.action(self._input_of(obj))
        self._strips(obj)
        self._stack(obj.constraints)
        self.bones(obj)
        self.pose(obj)
        if obj.field and obj.field.type == "WIND" and "field.strength" not in keyed:
            self.note(obj.field.strength)
        for leader in (obj.parent, *(getattr(*each) for each in stage.pointers(obj))):
            self.motion(leader)

    def shape(self, obj: Any) -> None:
        """As it is modelled."""
        if not self._is_new("shape", obj):
            return
        self._stack(obj.modifiers)
        for modifier in obj.modifiers:
            self._given_to(modifier)
        if obj.type == "MESH":
            self.note(meshes.fingerprint(obj.data))
            self._shape_keys(obj.data.shape_keys)
        elif obj.type == "LATTICE":
            self.note(buffers.read(obj.data.points, "co_deform", 3))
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

    def _is_new(self, aspect: str, block: ID) -> bool:
        is_new = (aspect, block) not in self._read
        self._read.add((aspect, block))
        return is_new

    def _input_of(self, obj: Object) -> Action | None:
        return self._inputs[obj] if obj in self._inputs else keys.action_of(obj)

    def _fields(self, found: Iterable[Field]) -> None:
        for field in (each for each in found if not self._is_keyed(each)):
            self._value(field.value, set(), set())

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
        elif isinstance(value, NodeTree):
            self._group(value)
        elif isinstance(value, PropertyGroup):
            self._values(value, keyed, but)
        elif isinstance(value, bpy.types.Collection):
            made = (each for each in value.all_objects if not properties.is_generated(each))
            self.each(made, Trace.thing)
        elif isinstance(value, bpy.types.Image):
            self.note(value.filepath)
        elif isinstance(value, bpy.types.Texture):
            self._animation(value)
            self._struct(value)
        elif isinstance(value, ID):
            self.note(value.id_type)
        elif isinstance(value, bpy.types.bpy_struct):
            self._struct(value)
        elif isinstance(value, bpy.types.bpy_prop_collection):
            for item in value:
                self._values(item, keyed, but)
        else:
            self.note(plain(value))

    def _plain_settings(self, item: Any) -> None:
        found = fields.changed(item)
        if found and (keyed := self._keyed(item.id_data)):
            start = fields.prefix(item)
            found = [(name, value) for name, value in found if start + name not in keyed]
        self.note(item.bl_rna.identifier, found)

    def _struct(self, item: Any) -> None:
        self._plain_settings(item)
        for part in fields.parts(item):
            self._value(part, set(), set())

    def _stack(self, stack: Iterable[Any]) -> None:
        """Of modifiers or constraints."""
        for item in stack:
            self._plain_settings(item)
            leader = getattr(item, "target", None) or getattr(item, "object", None)
            if getattr(item, "subtarget", "") and leader and leader.pose:
                self.note(leader.pose.bones.find(item.subtarget))

    def _given_to(self, modifier: Any) -> None:
        """The textures, groups and other objects that a modifier works with, but for a rig."""
        tree = getattr(modifier, "node_group", None)
        if modifier.type == "ARMATURE" or nodes.is_own(tree):
            return
        for block in (each for each in fields.parts(modifier) if isinstance(each, ID)):
            self._value(block, set(), set())
        self._fields(fields.group_inputs(modifier) if tree else ())

    def _group(self, tree: Any) -> None:
        """The nodes that are wired, wherever they lie."""
        if not self._is_new("nodes", tree):
            return
        self._animation(tree)
        links = [each for each in tree.links if not each.is_muted]
        wired = {node.name for each in links for node in (each.from_node, each.to_node)}
        place = {name: number for number, name in enumerate(sorted(wired))}
        ends = ((each.from_socket, each.to_socket) for each in links)
        self.note(sorted([(place[end.node.name], end.identifier) for end in two] for two in ends))
        for node in (tree.nodes[name] for name in place):
            self._struct(node)
            typed = [each for each in node.inputs if each.enabled and not each.is_linked]
            sockets = node.outputs if node.type == "VALUE" else typed
            valued = (each for each in sockets if hasattr(each, "default_value"))
            self._fields(Field(each, "default_value") for each in valued)

    def _animation(self, block: Any) -> None:
        """Of a block other than an object."""
        if self._is_new("keys", block) and getattr(block, "animation_data", None):
            self.action(keys.action_of(block))
            self._strips(block)
            self._drivers(block)

    def _drivers(self, owner: Any) -> None:
        if not (owner.animation_data and self._is_new("drivers", owner)):
            return
        for curve in owner.animation_data.drivers:
            driver = curve.driver
            self._curve(curve)
            self.note(driver.type, driver.expression)
            for variable in driver.variables:
                self.note(variable.name, variable.type)
                for target in variable.targets:
                    self._target(target, owner, reads_path=variable.type == "SINGLE_PROP")

    def _target(self, target: Any, driven: ID, reads_path: bool) -> None:
        field = fields.read_by(target) if reads_path else None
        self._fields([field] if field else ())
        if not reads_path:
            self.note(target.transform_type, target.transform_space, target.rotation_mode)
            if target.bone_target and getattr(target.id, "pose", None):
                self.note(target.id.pose.bones.find(target.bone_target))
        block = field.holder.id_data if field else target.id
        if isinstance(block, Object):
            self.motion(block if block != driven else None)
        elif field and self._is_keyed(field):
            self._animation(block)

    def _shape_keys(self, shapes: Any) -> None:
        if shapes:
            keyed = self._keyed(shapes)
            self._animation(shapes)
            for block in (each for each in shapes.key_blocks[1:] if not each.mute):
                if value := block.path_from_id("value") in keyed or block.value:
                    self.note(value, buffers.read(block.points, "co", 3))
