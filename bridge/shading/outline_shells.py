"""Recognises the inverted-hull outlines that MMD Tools and the VRM add-on add to a model.

Their faces are not part of the model's surface.
"""

from typing import Any

import bpy
from bpy.types import Material

from ..data import objects
from . import base_colour, toon_shaders

_MMD_PREVIEW = "mmd_edge_preview"
_MTOON_GROUP = "VRM Add-on MToon 1.0 Outline Geometry"
_ORIGINAL = "sakuga_outline_group"


def is_shell_material(material: Material | None) -> bool:
    if material is None or material.node_tree is None:
        return False
    is_mtoon_outline = toon_shaders.read(base_colour.toon_inputs(material), "is outline", 0) == 1
    return is_mtoon_outline or _MMD_PREVIEW in material.node_tree.nodes


def is_shell_modifier(modifier: Any) -> bool:
    if modifier.type == "SOLIDIFY":
        return _MMD_PREVIEW in (modifier.name, modifier.vertex_group)
    group = getattr(modifier, "node_group", None)
    return bool(group and (_ORIGINAL in group or group.name.startswith(_MTOON_GROUP)))


def protect_modifiers(obj: Any) -> None:
    """Keep the VRM add-on from deleting its outline modifiers while their materials are replaced.

    It recognises them by their node group's name, so they are switched to a renamed copy of the
    group.
    """
    for modifier in filter(is_shell_modifier, obj.modifiers):
        if modifier.type == "NODES" and _ORIGINAL not in (group := modifier.node_group):
            copies = (each for each in bpy.data.node_groups if each.get(_ORIGINAL) == group)
            copy: Any = next(copies, None) or objects.local_copy(group)
            copy.name, copy.use_fake_user, copy[_ORIGINAL] = "Sakuga MToon Outline", False, group
            modifier.node_group = copy


def release_modifiers(obj: Any) -> None:
    """Undo `protect_modifiers`."""
    for modifier in obj.modifiers:
        if (copy := getattr(modifier, "node_group", None)) and copy.get(_ORIGINAL):
            modifier.node_group = copy[_ORIGINAL]
            objects.remove_unused([copy])
