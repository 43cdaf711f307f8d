"""The settings that other add-ons store in a file, which are there without the add-ons too."""

from typing import Any

from bpy.types import ID, Object

from . import compat

VRM = "vrm_addon_extension"
_MMD_RIGID_BODY = 23


def stored(block: ID, name: str, otherwise: Any = None) -> Any:
    """A property as the file holds it: an enum is a number, and one never set is absent."""
    return compat.registered_properties(block).get(name, otherwise)


def is_mmd_rigid_body(obj: Object) -> bool:
    """MMD Tools shows each of a model's rigid bodies as a mesh."""
    return bool(stored(obj, "mmd_type") == _MMD_RIGID_BODY)


def vrm_bone_names(armature: Any) -> dict[str, str]:
    """The bone that the VRM add-on means by each id. Of duplicates, which share one, the first."""
    ids = ((stored(bone, VRM, {}).get("uuid"), bone.name) for bone in reversed(armature.bones))
    return {uuid: name for uuid, name in ids if uuid}


def remove(block: Any, name: str) -> None:
    for holder in (compat.registered_properties(block), block):
        if name in holder:
            del holder[name]
