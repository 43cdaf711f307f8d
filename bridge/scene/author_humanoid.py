"""Reads the humanoid bone names that MMD Tools and the VRM add-on stored. Neither need be
enabled.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from bpy.types import Object

from ...solvers.humanoid import vrm_names
from ..data import addon_data, objects


def vrm_human_bones(rig: Object) -> dict[str, str]:
    """Map VRM 1.0 human bone names to the rig's bones, as the VRM add-on has assigned them."""
    armature: Any = rig.data
    extension = addon_data.stored(armature, addon_data.VRM, {}) if rig.type == "ARMATURE" else {}
    version = 0 if extension.get("spec_version") == 0 else 1
    entries = addon_data.inside(extension, f"vrm{version}", "humanoid", "human_bones")
    if not entries:
        return {}
    if version == 0:
        nodes = {each.get("bone", ""): addon_data.inside(each, "node") for each in entries}
    else:
        names = (*vrm_names.ROLES, *vrm_names.EYES)
        nodes = {name: addon_data.inside(entries, _snake_case(name), "node") for name in names}
    ids = addon_data.vrm_bone_names(armature)
    found = {name: ids.get(node.get("bone_uuid", "")) for name, node in nodes.items()}
    return vrm_names.as_version_1({name: bone for name, bone in found.items() if bone}, version)


def japanese_names(rig: Object, bones: Iterable[str]) -> tuple[str, ...]:
    """Each bone's original Japanese name as MMD Tools stored it, or else its present name.

    Duplicating or mirroring a bone copies the stored name, so a name that bones share is not used.
    """
    posed: Any = objects.pose_bones(rig)
    kept = {bone.name: addon_data.stored(bone, "mmd_bone", {}).get("name_j") for bone in posed}
    counts = Counter(kept.values())
    unique = {bone: name for bone, name in kept.items() if name and counts[name] == 1}
    return tuple(unique.get(bone, bone) for bone in bones)


def _snake_case(name: str) -> str:
    return re.sub("([A-Z])", r"_\1", name).lower()
