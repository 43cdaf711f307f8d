"""Reads the properties that MMD Tools and the VRM add-on save in a file, even without them."""

from typing import Any

from bpy.types import ID, Object

from . import compat

VRM = "vrm_addon_extension"
_MMD_RIGID_BODY, _MMD_PLACEHOLDER = 23, 6


def stored(block: ID, name: str, otherwise: Any = None) -> Any:
    """A property as the file holds it: an enum is a number, and one never set is absent."""
    return compat.registered_properties(block).get(name, otherwise)


def is_mmd_rigid_body(obj: Object) -> bool:
    """Whether the object is a mesh that MMD Tools has made to show a rigid body."""
    return bool(stored(obj, "mmd_type") == _MMD_RIGID_BODY)


def is_mmd_morph_sliders(obj: Object) -> bool:
    """Whether the object is the mesh whose shape keys drive a model's once its morphs are bound."""
    return bool(stored(obj, "mmd_type") == _MMD_PLACEHOLDER)


def inside(group: Any, *path: str) -> Any:
    """The member at `path` in nested property groups, or an empty dict if it was never set."""
    for name in path:
        group = group.get(name, {})
    return group


def vrm_bone_names(armature: Any) -> dict[str, str]:
    """The bone's name for each of the VRM add-on's bone ids. Of duplicated bones, the first."""
    ids = ((stored(bone, VRM, {}).get("uuid"), bone.name) for bone in reversed(armature.bones))
    return {uuid: name for uuid, name in ids if uuid}


def remove(block: Any, name: str) -> None:
    for holder in (compat.registered_properties(block), block):
        if name in holder:
            del holder[name]
