"""A body for any armature."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Context, Mesh, Object

from ..bridge import buffers, meshes, objects, skin
from ..errors import check_size
from ..solvers.arrays import Floats
from ..solvers.body import skin as weights
from ..solvers.body import surface, wrap
from ..solvers.body.field import Capsule
from ..solvers.controls import anatomy
from ..solvers.progress import Progress
from . import humanoid
from .controls import Body
from .runner import Job, Report

MOST_BONES = 1000
_FINGERPRINT = "sakuga_body"


def from_bones(context: Context, rig: Object) -> Job:
    body = Body.of(rig)
    skeleton, whole = body.skeleton, body.mechanism.skeleton
    fleshed = int(wrap.fleshed(skeleton).sum())
    check_size(f"'{rig.name}'", fleshed, MOST_BONES, "deforming bones", "turn Deform off on some")
    capsules = _capsules(body)
    yield Progress("Wrapping the bones", 0, 1)
    points, quads = surface.mesh(capsules, 0.8 * wrap.THINNEST * skeleton.size)

    for old in objects.descendants(rig):
        if old.type == "MESH" and old.get(_FINGERPRINT) == _fingerprint(old):
            objects.remove(old)
    mesh = meshes.new(f"{rig.name} Body", points, [quads])
    table = weights_of(mesh, capsules, len(whole.names))
    obj = skin.add_skin(context, rig, mesh, whole.names, table)
    obj[_FINGERPRINT] = _fingerprint(obj)
    return Report(f"Added '{obj.name}', with {len(points):,} vertices")


def _capsules(body: Body) -> list[Capsule]:
    """Round the plain body inside the rig, each on the deforming bone that lies there."""
    whole, roles = body.mechanism.skeleton, humanoid.roles(body.rig, body.skeleton)
    capsules = wrap.capsules(body.skeleton, wrap.trimmings(body.skeleton, roles), roles.get("head"))
    flesh = np.flatnonzero(wrap.fleshed(whole))
    carriers = [
        bone if bone in flesh else int(flesh[anatomy.nearest(whole, bone, flesh)])
        for bone in body.anatomy.members.tolist()
    ]
    return [replace(each, bone=carriers[each.bone]) for each in capsules]


def _fingerprint(obj: Any) -> str:
    """Changes when the user makes the body their own, which keeps it from being replaced."""
    additions = len(obj.modifiers), len(obj.material_slots), obj.data.shape_keys is None
    return buffers.fingerprint([meshes.fingerprint(obj.data), additions])


def weights_of(mesh: Mesh, capsules: list[Capsule], bones: int) -> Floats:
    edges = buffers.read(mesh.edges, "vertices", 2, dtype=np.int32)
    return weights.of_body(capsules, meshes.points(mesh).astype(float), edges, bones)
