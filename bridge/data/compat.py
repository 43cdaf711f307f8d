"""Every branch between Blender 4.5 and Blender 5."""

from typing import Any

import bpy

IS_BLENDER_5 = bpy.app.version >= (5, 0)
NODES_READ_FREESTYLE_MARKS = IS_BLENDER_5
"""Blender 5 stores the marks as an attribute. In 4.5 they are a flag of each edge."""


def uses_nodes(material: Any) -> bool:
    """Whether the material renders from its nodes, as all do in Blender 5."""
    return material.node_tree is not None and (IS_BLENDER_5 or material.use_nodes)


def enable_nodes(material: Any) -> None:
    if not IS_BLENDER_5:
        material.use_nodes = True


def set_node_setting(node: Any, setting: str, value: Any) -> None:
    """Set a node's setting, or the menu input that Blender 5 has in its place."""
    if hasattr(node, setting):
        setattr(node, setting, value)
    else:
        name, choice = (each.replace("_", " ").title() for each in (setting, value))
        node.inputs[name].default_value = choice


def modifier_input(modifier: Any, identifier: str) -> Any:
    """The struct that holds an input of a Geometry Nodes modifier.

    None in versions that keep inputs as the modifier's custom properties.
    """
    has_structs = hasattr(modifier, "properties")
    return getattr(modifier.properties.inputs, identifier) if has_structs else None


def modifier_value(modifier: Any, identifier: str) -> Any:
    holder = modifier_input(modifier, identifier)
    return modifier.get(identifier) if holder is None else holder.value


def set_modifier_input(modifier: Any, identifier: str, value: Any) -> None:
    if (holder := modifier_input(modifier, identifier)) is None:
        modifier[identifier] = value
    else:
        holder.value = value


def registered_properties(block: Any) -> Any:
    """What add-ons' properties are stored in. Blender 5 keeps them apart from custom ones."""
    return (block.bl_system_properties_get() or {}) if IS_BLENDER_5 else block


def remove_copied_property(blocks: list[Any], name: str) -> None:
    """Remove the custom property that Blender 5 copies from an add-on's in a file of 4.5.

    Its pointers count as users, and so would keep deleted data-blocks in the file.
    """
    for block in blocks if IS_BLENDER_5 else ():
        if name in block and block.is_editable:
            del block[name]
