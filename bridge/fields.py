"""The settings of any modifier, constraint, node or texture, read without knowing its kind."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import bpy
from bpy.types import ID, Constraint, Node

_PLAIN = ("BOOLEAN", "INT", "FLOAT", "ENUM")
_LOOKS = ("show_", "is_", "active", "open_", "select", "use_pin_to_last", "frame_current")
"""What only the interface heeds, or playing sets."""
_LAST_STEP = re.compile(r'(.*?)\.?(\w+|\["(?:[^"\\]|\\.)*"\])(?:\[\d+\])*', re.DOTALL)


class Field(NamedTuple):
    holder: Any
    name: str
    """An identifier, or a custom property's name in brackets."""

    @property
    def value(self) -> Any:
        return self.holder.path_resolve(self.name)

    @property
    def path(self) -> str:
        """As a curve that keys it has it."""
        start = prefix(self.holder)
        return (start[:-1] if self.name[0] == "[" else start) + self.name


def prefix(item: Any) -> str:
    """What the data paths of its settings begin with."""
    try:
        return "" if isinstance(item, ID) else str(item.path_from_id() + ".")
    except ValueError:  # It has no path, and so no keys.
        return "?."


def plain(value: Any) -> Any:
    is_single = value is None or isinstance(value, str | int | float)
    return value if is_single else tuple(map(plain, value))


def changed(item: Any) -> list[tuple[str, Any]]:
    """Its numbers, switches and menus by name, without those that are as they usually are."""
    return [
        (name, value)
        for name, usual in _usual(item.__class__).items()
        if (value := plain(getattr(item, name))) != usual
    ]


def parts(item: Any) -> Iterator[Any]:
    """What it points at or holds, such as a texture, a group or the stops of a ramp."""
    for each in _own(item.__class__):
        if each.type == "COLLECTION":
            yield from getattr(item, each.identifier)
        elif each.type == "POINTER" and each.fixed_type.identifier != "Node":
            # Not the other end of a zone, which crashes Blender 4.5 if a closure has none.
            yield from filter(None, [getattr(item, each.identifier)])


def group_inputs(modifier: Any) -> Iterator[Field]:
    """What a Geometry Nodes modifier gives to its group."""
    for socket in modifier.node_group.interface.items_tree:
        if getattr(socket, "in_out", "") == "INPUT":
            if not hasattr(modifier, "properties"):
                if socket.identifier in modifier:
                    yield Field(modifier, f'["{socket.identifier}"]')
            elif hasattr(given := getattr(modifier.properties.inputs, socket.identifier), "value"):
                yield Field(given, "value")


def read_by(target: Any) -> Field | None:
    """The setting that a driver reads, unless Blender works it out, as it does the frame."""
    if not (target.id and (steps := _LAST_STEP.fullmatch(target.data_path))):
        return None
    try:
        target.id.path_resolve(target.data_path)
    except ValueError:
        return None
    holder, name = target.id.path_resolve(steps[1]) if steps[1] else target.id, steps[2]
    if name[0] == "[":
        return Field(holder, name) if isinstance(holder, bpy.types.bpy_struct) else None
    known = holder.bl_rna.properties.get(name) if hasattr(holder, "bl_rna") else None
    return Field(holder, name) if known and known.is_animatable and not known.is_readonly else None


@cache
def _own(kind: Any) -> list[Any]:
    """Without the fields that every node or data-block has."""
    base: Any = next((each for each in (Node, ID) if issubclass(kind, each)), None)
    shared = {"rna_type", "animation_data", *(base.bl_rna.properties.keys() if base else ())}
    return [
        each
        for each in kind.bl_rna.properties
        if each.identifier not in shared - {"mute"}
        and (each.identifier == "show_render" or not each.identifier.startswith(_LOOKS))
    ]


@cache
def _usual(kind: Any) -> dict[str, Any]:
    """Each Blender adds settings to modifiers, and has other defaults for those of constraints."""
    return {
        each.identifier: None if issubclass(kind, Constraint) else _default(each)
        for each in _own(kind)
        if each.type in _PLAIN and not (each.is_readonly or each.is_enum_flag)
    }


def _default(field: Any) -> Any:
    return plain(field.default_array if getattr(field, "is_array", False) else field.default)
