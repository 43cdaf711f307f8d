"""What MMD Tools and the VRM add-on stored about the parts of a body. Neither need be enabled."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from bpy.types import Object

from ...solvers.humanoid import vrm_names
from ..data import addon_data, objects


def vrm_human_bones(rig: Object) -> dict[str, str]:
    """The bone that the VRM add-on has for each of VRM 1.0's names, where it has one."""
    armature: Any = rig.data
    extension = addon_data.stored(armature, addon_data.VRM, {}) if rig.type == "ARMATURE" else {}
    version = 0 if extension.get("spec_version") == 0 else 1
    entries = _inside(extension, f"vrm{version}", "humanoid", "human_bones")
    if not entries:
        return {}
    if version == 0:
        nodes = {each.get("bone", ""): _inside(each, "node") for each in entries}
    else:
        nodes = {name: _inside(entries, _snake_case(name), "node") for name in vrm_names.ROLES}
    ids = addon_data.vrm_bone_names(armature)
    found = {name: ids.get(node.get("bone_uuid", "")) for name, node in nodes.items()}
    return vrm_names.as_version_1({name: bone for name, bone in found.items() if bone}, version)


def japanese_names(rig: Object, bones: Iterable[str]) -> tuple[str, ...]:
    """The names that MMD Tools imported these bones with, or else their own.

    A bone that was duplicated or mirrored has a copy of another's, so a shared name is not used.
    """
    posed: Any = objects.pose_bones(rig)
    kept = {bone.name: addon_data.stored(bone, "mmd_bone", {}).get("name_j") for bone in posed}
    counts = Counter(kept.values())
    unique = {bone: name for bone, name in kept.items() if name and counts[name] == 1}
    return tuple(unique.get(bone, bone) for bone in bones)


def _inside(group: Any, *path: str) -> Any:
    """A stored group's member. One that was never set is empty."""
    for name in path:
        group = group.get(name, {})
    return group


def _snake_case(name: str) -> str:
    return re.sub("([A-Z])", r"_\1", name).lower()
