"""Generates a skinned body mesh around the bones of any armature."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Context, Mesh, Object

from ... import properties
from ...bridge.data import buffers, meshes, objects
from ...bridge.scene import merging, skin
from ...bridge.user_edits import edits
from ...errors import check_size
from ...messages import Message, quoted
from ...solvers.body import bone_capsules, surface
from ...solvers.body import skin as weights
from ...solvers.body.sdf import Capsule
from ...solvers.control_rig import deform_skeleton
from ...solvers.math.arrays import Floats
from ...solvers.progress import Progress
from ..core.runner import Job, report_with_kept
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter

MAX_BONES = 1000
MARK = "sakuga_body"
CARRIED_OVER = ("materials",)
"""The state paths that a new body takes from the old one's mesh, and that are no edits."""


def from_bones(context: Context, rig: Object) -> Job:
    body = RigAdapter.of(rig)
    skeleton, whole = body.skeleton, body.graph.skeleton
    fleshed = int(bone_capsules.fleshed(skeleton).sum())
    check_size(quoted(rig.name), fleshed, MAX_BONES, "deforming bones", "turn Deform off on some")
    capsules = _capsules(body)
    yield Progress(Message("Wrapping the bones"), 0, 1)
    points, quads = surface.mesh(capsules, 0.8 * bone_capsules.THINNEST * skeleton.size)

    old, kept = _reusable(rig)
    mesh = meshes.new(f"{rig.name} Body", points, [quads])
    for material in old.data.materials if old else ():
        mesh.materials.append(material)
    table = weights_of(mesh, capsules, len(whole.names))
    obj = skin.add_skin(context, rig, mesh, whole.names, table)
    edits.mark(obj, but=CARRIED_OVER)
    if old:
        merging.update(old, obj)
        obj = old
    obj[MARK] = True
    return report_with_kept(
        Message("Added '{}', with {} vertices", obj.name, f"{len(points):,}"), kept
    )


def _reusable(rig: Object) -> tuple[Any, list[str]]:
    """The rig's generated body if it is unedited, and the names of the edited ones."""
    found, kept = None, []
    for obj in objects.descendants(rig):
        if MARK not in obj or properties.is_generated(obj) or not objects.is_local(obj):
            continue
        if found or edits.is_data_edited(obj) or edits.is_moved(obj):
            obj.pop(MARK)
            kept.append(obj.name)
        else:
            found = obj
    return found, kept


def _capsules(body: RigAdapter) -> list[Capsule]:
    """Capsules around the deforming skeleton, each assigned to the nearest deforming bone."""
    whole, roles = body.graph.skeleton, humanoid.roles(body.rig, body.skeleton)
    capsules = bone_capsules.capsules(
        body.skeleton, bone_capsules.trimmings(body.skeleton, roles), roles.get("head")
    )
    flesh = np.flatnonzero(bone_capsules.fleshed(whole))
    carriers = [
        bone if bone in flesh else int(flesh[deform_skeleton.nearest(whole, bone, flesh)])
        for bone in body.deforming.members.tolist()
    ]
    return [replace(each, bone=carriers[each.bone]) for each in capsules]


def weights_of(mesh: Mesh, capsules: list[Capsule], bones: int) -> Floats:
    edges = buffers.read(mesh.edges, "vertices", 2, dtype=np.int32)
    return weights.of_body(capsules, meshes.points(mesh).astype(float), edges, bones)
