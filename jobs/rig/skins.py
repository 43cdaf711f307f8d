"""Reads the meshes of a character or a source, by which contacts are judged."""

from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.data import objects
from ...bridge.scene import skin
from ...solvers.math.arrays import Bools
from ...solvers.progress import finish
from ...solvers.retarget.contacts.skin_surface import Skin
from ...solvers.rig import names
from ...solvers.sway import detect_by_name
from ..core import selection
from .rig_adapter import RigAdapter

_FIRM = ("BUST", "ORNAMENT", "SHORT_HAIR")
"""The kinds of swaying bone that cannot get out of the floor's way."""


def meshes_of(scene: Scene, rig: Object) -> list[Object]:
    """Without what it carries. Hidden ones count if all are, as with many sources."""
    shown = objects.meshes_of(rig, scene) or objects.meshes_of(rig, scene, hidden_too=True)
    own = [each for each in shown if objects.rig_of(each) == rig and selection.is_model(each)]
    has_skin = any(objects.skinned_to(each) == rig for each in own)
    return [each for each in own if not _is_carried(each, rig, has_skin)]


def _is_carried(obj: Object, rig: Object, has_skin: bool) -> bool:
    """On a skinned character, what is parented to a bone is a prop, unless it is on the head."""
    if objects.skinned_to(obj) == rig or not (name := skin.carrying_bone(obj, rig)):
        return False
    bone = objects.pose_bones(rig)[name]
    is_on_head = any(names.says(each.name, names.HEAD) for each in (bone, *bone.parent_recursive))
    return names.says(name, names.CONTROL) or (has_skin and not is_on_head)


def _all_vertices(obj: Any) -> Bools:
    return np.ones(len(obj.data.vertices), bool)


def of(scene: Scene, body: RigAdapter) -> Skin | None:
    """None for a bare skeleton."""
    if not (parts := meshes_of(scene, body.rig)):
        return None
    bone_names, skeleton = body.graph.skeleton.names, body.skeleton
    mesh = finish(skin.at_rest(scene, parts, body.rig, bone_names, _all_vertices))
    in_skeleton, weighted = np.zeros(len(bone_names), int), np.zeros(len(skeleton.names), bool)
    for bone in np.unique(mesh.bones[mesh.weights > 0]).tolist():
        in_skeleton[bone] = body.bone_for(bone_names[bone])
        weighted[in_skeleton[bone]] = True
    kinds = detect_by_name.find(skeleton, weighted)
    kind = np.array([kinds.get(bone, "") for bone in range(len(weighted))])
    mesh = mesh._replace(bones=in_skeleton[mesh.bones])
    return Skin(mesh, skeleton.rest, ~np.isin(kind, ("", *_FIRM)), kind == "SKIRT")
