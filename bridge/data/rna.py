"""The settings of any modifier, constraint, node or texture, read without knowing its kind."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import bpy
from bpy.types import ID, Constraint, Node, Object, PoseBone

from . import actions, compat

_PLAIN = ("BOOLEAN", "INT", "FLOAT", "ENUM")
_INTERFACE_ONLY = ("show_", "is_", "active", "open_", "select", "use_pin_to_last", "frame_current")
"""Prefixes of properties that only the interface uses, or that playback sets."""
_TRANSFORMS = (
    "matrix",
    "dimensions",
    "location",
    "rotation_quat",
    "rotation_euler",
    "rotation_axis",
    "scale",
)
_LAST_STEP = re.compile(r'(.*?)\.?(\w+|\["(?:[^"\\]|\\.)*"\])((?:\[\d+\])*)', re.DOTALL)


class RNAField(NamedTuple):
    """One property of one struct."""

    holder: Any
    name: str
    """An identifier, or a custom property's name in brackets."""

    @property
    def value(self) -> Any:
        return self.holder.path_resolve(self.name)

    @property
    def is_setting(self) -> bool:
        """Whether the user sets it: it is no transform, and nothing that Blender computes."""
        if self.name[0] == "[":
            return True
        if isinstance(self.holder, Object | PoseBone) and self.name.startswith(_TRANSFORMS):
            return False
        known = self.holder.bl_rna.properties.get(self.name)
        return bool(known and known.is_animatable and not known.is_readonly)

    @property
    def path(self) -> str:
        """Its data path from the data-block, as an F-curve has it."""
        start = prefix(self.holder)
        return (start[:-1] if self.name[0] == "[" else start) + self.name


def prefix(item: Any) -> str:
    """What the data paths of the struct's properties begin with."""
    try:
        return "" if isinstance(item, ID) else str(item.path_from_id() + ".")
    except ValueError:  # It has no path, and so no keys.
        return "?."


def plain(value: Any) -> Any:
    """A property's value as a number, a string, None, or nested tuples of those."""
    is_single = value is None or isinstance(value, str | int | float)
    return value if is_single else tuple(map(plain, value))


def settings(item: Any) -> list[tuple[str, Any]]:
    """The struct's numbers, switches and enums, by name."""
    return [(name, plain(getattr(item, name))) for name in _defaults(item.__class__)]


def changed(item: Any) -> list[tuple[str, Any]]:
    """The struct's numbers, switches and enums that differ from their defaults, by name."""
    return [
        (name, value)
        for name, default in _defaults(item.__class__).items()
        if (value := plain(getattr(item, name))) != default
    ]


def parts(item: Any) -> Iterator[Any]:
    """The structs that it points at or holds, such as a texture, a group or a ramp's stops."""
    for each in _own(item.__class__):
        if each.type == "COLLECTION":
            yield from getattr(item, each.identifier)
        elif each.type == "POINTER" and each.fixed_type.identifier != "Node":
            # Not the other end of a zone, which crashes Blender 4.5 if a closure has none.
            yield from filter(None, [getattr(item, each.identifier)])


def group_inputs(modifier: Any) -> Iterator[RNAField]:
    """What a Geometry Nodes modifier gives to its group: a value, or an attribute's name."""
    for socket in modifier.node_group.interface.items_tree:
        if getattr(socket, "in_out", "") != "INPUT":
            continue
        name = socket.identifier
        if (given := compat.modifier_input(modifier, name)) is not None:
            name = "attribute_name" if getattr(given, "type", "") == "ATTRIBUTE" else "value"
            if hasattr(given, name):
                yield RNAField(given, name)
        else:
            if modifier.get(f"{name}_use_attribute"):
                name += "_attribute_name"
            if name in modifier:
                yield RNAField(modifier, f'["{name}"]')


def root_of(kind: str, target: Any) -> Any:
    """The struct at which the data path of a driver variable's target starts."""
    if kind != "CONTEXT_PROP":
        return target.id
    is_scene = target.context_property == "ACTIVE_SCENE"
    return bpy.context.scene if is_scene else bpy.context.view_layer


def last_step(path: str) -> str:
    """The last property of a data path, with its index."""
    steps = _LAST_STEP.fullmatch(path)
    return steps[2] + steps[3] if steps else ""


def at(root: Any, path: str) -> RNAField | None:
    """The property that a data path leads to, or None if the path is broken."""
    steps = _LAST_STEP.fullmatch(path)
    if not (root and steps and actions.has_path(root, path)):
        return None
    holder = root.path_resolve(steps[1]) if steps[1] else root
    if isinstance(holder, bpy.types.bpy_struct):
        return RNAField(holder, steps[2])
    return at(root, steps[1])


@cache
def _own(kind: Any) -> list[Any]:
    """The type's RNA properties, without those that all nodes or data-blocks have."""
    base: Any = next((each for each in (Node, ID) if issubclass(kind, each)), None)
    shared = {"rna_type", "animation_data", *(base.bl_rna.properties.keys() if base else ())}
    return [
        each
        for each in kind.bl_rna.properties
        if each.identifier not in shared - {"mute"}
        and (each.identifier == "show_render" or not each.identifier.startswith(_INTERFACE_ONLY))
    ]


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    """The default of each plain property. None for constraints, whose defaults vary by version."""
    return {
        each.identifier: None if issubclass(kind, Constraint) else _default(each)
        for each in _own(kind)
        if each.type in _PLAIN and not (each.is_readonly or each.is_enum_flag)
    }


def _default(field: Any) -> Any:
    return plain(field.default_array if getattr(field, "is_array", False) else field.default)
