"""Hashes drivers, node groups, textures and the settings of any Blender struct."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import bpy
from bpy.types import ID, Action, NodeTree, Object

from ... import properties
from ...bridge.data import actions, rna
from ...bridge.data.rna import RNAField
from ...bridge.nodes import traversal
from .animation_hash import AnimationHash


class DriverHash(AnimationHash, ABC):
    @abstractmethod
    def _note_unkeyed(self, value: Any) -> None: ...

    @abstractmethod
    def _note_painted(self, block: ID) -> None: ...

    @abstractmethod
    def motion(self, obj: Object | None) -> None: ...

    @abstractmethod
    def motion_and_shape(self, obj: Object | None) -> None: ...

    def _value(self, value: Any) -> None:
        """Hash a property's value. A data-block is followed, and hashed by its contents."""
        if isinstance(value, Object):
            self.motion_and_shape(value)
        elif isinstance(value, Action):
            self.action(value)
        elif isinstance(value, NodeTree):
            self.link(self._group, value)
        elif isinstance(value, bpy.types.Collection):
            made = (each for each in value.all_objects if not properties.is_generated(each))
            self.each(made, self.motion_and_shape)
        elif isinstance(value, bpy.types.Image):  # Saving elsewhere rewrites its folder.
            self.note(bpy.path.basename(value.filepath))
            self._note_painted(value)
        elif isinstance(value, bpy.types.Texture):
            self._animation(value)
            self.link(self._struct, value)
        elif isinstance(value, ID):
            self.note(value.id_type)
        elif isinstance(value, bpy.types.bpy_struct):
            self._struct(value)
        else:
            self.note(rna.plain(value))

    def _fields(self, found: Iterable[RNAField]) -> None:
        for field in (each for each in found if not self._is_keyed(each)):
            self._value(field.value)

    def _plain_settings(self, item: Any, as_if: Mapping[str, Any] = {}) -> None:
        """Hash the item's plain settings, with the values of `as_if` in place of its own."""
        found = [(name, as_if.get(name, value)) for name, value in rna.changed(item)]
        if found and (keyed := self._keyed(item.id_data)):
            start = rna.prefix(item)
            found = [(name, value) for name, value in found if start + name not in keyed]
        self.note(item.bl_rna.identifier, found)

    def _struct(self, item: Any) -> None:
        self._plain_settings(item)
        for part in rna.parts(item):
            self._value(part)

    def _group(self, tree: Any) -> None:
        self._animation(tree)
        for node, wires in traversal.upstream(tree):
            self.note(wires)
            self._struct(node)
            typed = [each for each in node.inputs if each.enabled and each.identifier not in wires]
            sockets = node.outputs if node.type == "VALUE" else typed
            valued = (each for each in sockets if hasattr(each, "default_value"))
            self._fields(RNAField(each, "default_value") for each in valued)

    def _animation(self, block: Any, rig: Object | None = None) -> None:
        if getattr(block, "animation_data", None):
            self.link(self._played, block, rig)

    def _played(self, block: Any, rig: Object | None) -> None:
        self._input_action(block)
        self._strips(block)
        self._drivers(block, rig)

    def _drivers(self, owner: Any, rig: Object | None = None) -> None:
        """Hash the owner's drivers and what they read, except the motion of it and of `rig`."""
        for curve in actions.drivers(owner):
            if not curve.data_path.rpartition(".")[2].startswith("hide"):
                self._curve(curve)
                self.note(curve.driver.type, curve.driver.expression)
                for variable in curve.driver.variables:
                    self.note(variable.name, variable.type)
                    for target in variable.targets:
                        self._target(variable.type, target, known=(owner, rig))

    def _target(self, kind: str, target: Any, known: tuple[ID, ID | None]) -> None:
        field = None
        if kind in ("SINGLE_PROP", "CONTEXT_PROP"):
            field = rna.at(rna.root_of(kind, target), target.data_path)
            self.note(rna.last_step(target.data_path))
        else:
            self.note(target.transform_type, target.transform_space, target.rotation_mode)
            if target.bone_target and getattr(target.id, "pose", None):
                self.note(target.id.pose.bones.find(target.bone_target))
        block = field.holder.id_data if field else target.id
        if field and field.is_setting:
            self._driving(field, is_known=block in known)
        elif isinstance(block, Object) and block not in known:
            (self.motion_and_shape if field and field.name == "dimensions" else self.motion)(block)

    def _driving(self, field: RNAField, is_known: bool) -> None:
        """Hash a property that a driver reads.

        `is_known` means that its animation is hashed elsewhere.
        """
        block, is_keyed = field.holder.id_data, self._is_keyed(field)
        if block in self._covering:
            self._note_unkeyed(is_keyed or (field.name, rna.plain(field.value)))
        else:
            self._fields([field])
        if not is_known and (is_keyed or block in self._covering):
            self._animation(block)
