"""A body for any armature."""

import numpy as np
from bpy.types import Context, Mesh, Object

from ..bridge import buffers, meshes, pose, skin
from ..errors import check_size
from ..solvers.arrays import Floats
from ..solvers.body import skin as weights
from ..solvers.body import surface, wrap
from ..solvers.body.field import Capsule
from ..solvers.progress import Progress
from .runner import Job, Report

MOST_BONES = 1000


def from_bones(context: Context, rig: Object) -> Job:
    skeleton = pose.skeleton(rig)
    fleshed = int(wrap.fleshed(skeleton).sum())
    check_size(f"'{rig.name}'", fleshed, MOST_BONES, "deforming bones", "turn Deform off on some")
    capsules = wrap.capsules(skeleton)
    yield Progress("Wrapping the bones", 0, 1)
    points, quads = surface.mesh(capsules, 0.8 * wrap.THINNEST * skeleton.size)

    mesh = meshes.new(f"{rig.name} Body", points, [quads])
    table = weights_of(mesh, capsules, len(skeleton.names))
    body = skin.add_skin(context, rig, mesh, skeleton.names, table)
    return Report(f"Added '{body.name}', with {len(points):,} vertices")


def weights_of(mesh: Mesh, capsules: list[Capsule], bones: int) -> Floats:
    edges = buffers.read(mesh.edges, "vertices", 2, dtype=np.int32)
    return weights.of_body(capsules, meshes.points(mesh).astype(float), edges, bones)
