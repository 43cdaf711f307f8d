"""A hash of what a result was made from, read from the file without playing any frame.

It leaves out names, and values that keys set, so neither renaming nor scrubbing changes it.
"""

from collections.abc import Collection, Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, DriverTarget, Object, PropertyGroup

from ...bridge.animation import pose, sway_layer, temp_scene
from ...bridge.animation.shape_values import ShapeAnimation
from ...bridge.data import actions, buffers, meshes, objects, rna, shape_keys
from ...bridge.nodes import builder
from ...properties.humanoid import HumanoidSettings
from ..rig import humanoid, takeover
from . import action_stack
from .action_result import Seen
from .animation_hash import AnimationHash, Covering
from .base import UNKEYED
from .driver_hash import DriverHash

_TRANSFORM = (
    *pose.AT_REST,
    "delta_location",
    "delta_rotation_euler",
    "delta_scale",
    "rotation_mode",
)
STRIPS, PAINTED = ".strips", ".painted"
"""The key's parts for the NLA strips of the keyed objects, and for weights and pixels."""

_ENABLED = {"enabled": True, "mute": False}
_NO_INPUTS = ("rna_type", "name", "order", "inputs", "problem", "tree", "show_guides")


class InputHasher(DriverHash):
    """Builds one named part of an input key. Each public method adds one kind of input."""

    def __init__(self, covering: Covering, seen: Seen | None = None) -> None:
        super().__init__(covering, seen)
        self._unkeyed: list[Any] = []
        self._painted: set[ID] = set()
        self._hashed = {} if seen is None else seen
        self._own_strips = AnimationHash(covering, seen)

    def finish(self, thorough: bool) -> dict[str, str]:
        """The hashes, by the suffix that each adds to the part's name."""
        parts = {"": self.graph_hash()}
        parts[UNKEYED] = self._hash(sorted(self._hash([each]) for each in self._unkeyed))
        parts[STRIPS] = self._own_strips.graph_hash()
        if thorough:
            self._hashed |= {
                each: painted_hash(each) for each in self._painted - self._hashed.keys()
            }
            parts[PAINTED] = self._hash(sorted(self._hashed[each] for each in self._painted))
        return parts

    def bones(self, rig: Any) -> None:
        """Hash the rig's rest pose, its bone constraints and its drivers."""
        if rig.type == "ARMATURE":
            self.note(buffers.read_matrices(rig.data.bones, "matrix_local"))
            posed = (bone.constraints for bone in objects.pose_bones(rig))
            own = (
                each
                for stack in posed
                for each in stack
                if not sway_layer.is_layer_constraint(each)
            )
            self._stack(own, takeover.muted(rig))
        self._drivers(rig)

    def pose(self, rig: Object, moved: frozenset[int] | None = None) -> None:
        """Hash the bones' unkeyed pose.

        Given the `moved` bones, only theirs and their ancestors'.
        """
        found = action_stack.unkeyed_pose(rig, self._covering.get(rig, ()))
        if (
            found
            and moved is not None
            and not (rig in _followed_objects(rig) or actions.drivers(rig))
        ):
            bones: Any = objects.pose_bones(rig)
            own = {
                each for one in moved if one < len(bones) for each in bones[one].parent_recursive
            }
            found = [each for each in found if each.bone in moved or bones[each.bone] in own]
        if found:
            (self._note_unkeyed if rig in self._covering else self.note)(found)

    def roles(self, rig: Object) -> None:
        """Hash the user's corrections to the humanoid map, and the map that the author stored."""
        corrected = (part for part in HumanoidSettings.stored(rig).parts if part.corrected)
        self.note(*((part.name, part.bone_uid) for part in corrected))
        places = objects.pose_bones(rig)
        self.note(*((role, places.find(bone)) for role, bone in humanoid.author_roles(rig).items()))

    def motion(self, obj: Object | None, moved: frozenset[int] | None = None) -> None:
        """Hash all that moves the object and its bones: keys, constraints, drivers and parents."""
        if obj and not sway_layer.is_layer(obj):
            self.link(self._motion, obj, moved)

    def shape(self, obj: Object) -> None:
        """Hash the object's geometry, shape keys and modifiers."""
        self.link(self._shape, obj)

    def skin(self, obj: Any) -> None:
        """Hash a mesh's vertices, faces and weights, and no modifier but a mirror."""
        self.note(meshes.fingerprint(obj.data))
        self._stack(each for each in obj.modifiers if each.type == "MIRROR")
        self._note_painted(obj)

    def strips(self, block: Any) -> None:
        """Hash the NLA strips of a data-block that the bake does not key."""
        self._strips(block)

    def shape_values(self, animation: ShapeAnimation) -> None:
        """Hash the keys, strips and unkeyed values that set a mesh's shape keys."""
        key = shape_keys.of(animation.obj)
        self.action(animation.action, animation.slot)
        self._strips(key)
        keyed = {*animation.keyed(), *shape_keys.driven(key)}
        playing = shape_keys.changed_by(key, actions.animated(key))
        keyed.update(
            name for name in playing if shape_keys.value_path(name) not in animation.unkeyed
        )
        for number, name in enumerate(shape_keys.names(key)):
            if name not in keyed and (value := animation.unkeyed_value(name)):
                self.note(number, value)

    def material(self, material: Any) -> None:
        """Hash a material's image paths, and the first colour of each node."""
        self.note(material and material.diffuse_color[:])
        for node in material.node_tree.nodes if material and material.node_tree else ():
            sockets = node.outputs if node.type == "RGB" else node.inputs
            colours = [each for each in sockets if each.type == "RGBA"][:1]
            self.note(*(each.default_value[:] for each in colours))
            if image := getattr(node, "image", None):
                self._image(image)

    def motion_and_shape(self, obj: Object | None) -> None:
        """Hash the object's motion and shape."""
        if obj:
            self.motion(obj)
            self.shape(obj)

    def settings(self, group: Any, but: Collection[str] = ()) -> None:
        """Hash a property group's values or keys, and what it points at, but for the names in
        `but`.
        """
        own = (each for each in actions.animated(group.id_data) if actions.is_setting(each))
        curves = [each for each in own if each.data_path.startswith(group.path_from_id())]
        for curve in curves:
            self._curve(curve)
        self._values(group, {curve.data_path for curve in curves}, {*_NO_INPUTS, *but})

    def _note_unkeyed(self, value: Any) -> None:
        self._unkeyed.append(value)

    def _note_painted(self, block: ID) -> None:
        self._painted.add(block)

    def _image(self, image: Any) -> None:
        self.note(bpy.path.basename(image.filepath))

    def _strips(self, block: Any) -> None:
        if block in self._covering:
            self._own_strips._strips(block)
        else:
            super()._strips(block)

    def _motion(self, obj: Any, moved: frozenset[int] | None) -> None:
        keyed = self._keyed(obj)
        self.note(objects.in_a_scene(obj), buffers.matrix(obj.matrix_parent_inverse))
        self.note(*(rna.plain(getattr(obj, name)) for name in _TRANSFORM if name not in keyed))
        self._input_action(obj)
        self._strips(obj)
        self._stack(obj.constraints)
        self.bones(obj)
        self.pose(obj, moved)
        if obj.type == "CURVE":  # Its keys move what follows it as a path.
            self._animation(obj.data)
        if obj.field and obj.field.type == "WIND" and "field.strength" not in keyed:
            self.note(obj.field.strength)
        for leader in _followed_objects(obj):
            self.motion(leader)

    def _shape(self, obj: Any) -> None:
        self._stack(obj.modifiers)
        for modifier in obj.modifiers:
            self._modifier_inputs(modifier)
        self._instances(obj)
        if obj.type == "MESH":
            self.note(meshes.fingerprint(obj.data))
            self._note_painted(obj)
        elif obj.type == "LATTICE":
            self.note(buffers.read(obj.data.points, "co_deform", 3))
        elif obj.type == "CURVE":
            for spline in obj.data.splines:
                self.note(buffers.read(spline.points, "co", 4))
                for name in ("co", "handle_left", "handle_right"):
                    self.note(buffers.read(spline.bezier_points, name, 3))
        if shapes := getattr(obj.data, "shape_keys", None):
            self._shape_keys(shapes, objects.rig_of(obj))

    def _instances(self, obj: Any) -> None:
        if obj.instance_type == "COLLECTION" and obj.instance_collection:
            self.note(obj.instance_collection.instance_offset[:])
            self._value(obj.instance_collection)

    def _values(self, group: Any, keyed: set[str], but: set[str]) -> None:
        """The group's settings, to be hashed.

        A setting at its default is left out, so that a new one makes nothing out of date.
        """
        for name in input_names(group, but):
            value, known = getattr(group, name), group.bl_rna.properties[name]
            if not (_is_default(known, value) or (keyed and group.path_from_id(name) in keyed)):
                self.note(name)
                self._setting(value, keyed, but)

    def _setting(self, value: Any, keyed: set[str], but: set[str]) -> None:
        if isinstance(value, PropertyGroup):
            self._values(value, keyed, but)
        elif isinstance(value, bpy.types.bpy_prop_collection):
            for item in value:
                self._item(item, keyed, but)
        else:
            self._value(value)

    def _item(self, item: Any, keyed: set[str], but: set[str]) -> None:
        self.note(None)  # An item counts even if all its settings are at their defaults.
        self._values(item, keyed, but)

    def _stack(self, stack: Iterable[Any], muted: Collection[Any] = ()) -> None:
        """Hash modifiers or constraints. Those that sway has `muted` count as enabled."""
        for item in stack:
            self._plain_settings(item, _ENABLED if item in muted else {})
            leader = getattr(item, "target", None) or getattr(item, "object", None)
            if getattr(item, "subtarget", "") and leader and leader.pose:
                self.note(leader.pose.bones.find(item.subtarget))

    def _modifier_inputs(self, modifier: Any) -> None:
        """Hash the textures, node groups and objects that a modifier uses, unless it is an
        Armature.
        """
        tree = getattr(modifier, "node_group", None)
        if modifier.type == "ARMATURE" or builder.is_own(tree):
            return
        for block in (each for each in rna.parts(modifier) if isinstance(each, ID)):
            self._value(block)
        self._fields(rna.group_inputs(modifier) if tree else ())

    def _shape_keys(self, shapes: Any, rig: Object | None) -> None:
        keyed = self._keyed(shapes)
        self._animation(shapes, rig)
        for block in (each for each in shapes.key_blocks[1:] if not each.mute):
            if value := block.path_from_id("value") in keyed or block.value:
                self.note(value, buffers.read(block.points, "co", 3))


def painted_hash(block: Any) -> str:
    """A hash of a mesh object's weights or an image's pixels, which are slow to read."""
    if isinstance(block, Object):
        vertices = block.data.vertices if block.vertex_groups else ()  # type: ignore[union-attr]
        weights = [(one.index, each.group, each.weight) for one in vertices for each in one.groups]
        return buffers.fingerprint([np.array(weights, np.float32)])
    pixels = np.empty(len(block.pixels), np.float32)
    block.pixels.foreach_get(pixels)
    return buffers.fingerprint([pixels])


def input_names(group: Any, but: Collection[str]) -> list[str]:
    """The names of the group's properties that can affect a bake."""
    names = group.bl_rna.properties.keys()
    left_out = {*but, "bone"} if "bone_uid" in names else but  # Another name for the same value.
    return [name for name in names if name not in left_out and not name.startswith("active_")]


def _is_default(setting: Any, value: Any) -> bool:
    if setting.type in ("POINTER", "COLLECTION"):
        return not value
    is_array = getattr(setting, "is_array", False)
    return bool(value[:] == setting.default_array[:] if is_array else value == setting.default)


def _followed_objects(obj: Object) -> list[Object | None]:
    """The objects that it follows through its parent, constraints and modifiers."""
    held = (each for each in temp_scene.pointers(obj) if not isinstance(each[0], DriverTarget))
    return [obj.parent, *(getattr(*each) for each in held)]
