"""The fast alternative to `back_solve`, for rigs without constraints or special inherit options."""

from collections.abc import Mapping

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, inverted, times
from ..rig.skeleton import Motion
from .back_solve import NOISE, ControlTransform
from .constraint_graph import ConstraintGraph


def suits(graph: ConstraintGraph) -> bool:
    """Whether all bones inherit fully and use Local Location. The caller checks for constraints."""
    rig = graph.skeleton
    inherits = rig.inherits_rotation.all() and set(rig.inherits_scale) == {"FULL"}
    return bool(inherits and graph.local_location.all())


def in_parents(motion: Motion, pose: Mapping[int, Floats]) -> dict[int, Floats]:
    """Convert new armature-space poses of some bones to parent space. Other bones follow their
    parents."""
    rig, posed, found = motion.skeleton, dict(pose), {}
    for bone in rig.carrying(pose):
        parent = int(rig.parents[bone])
        if bone in pose:
            found[bone] = pose[bone] if parent < 0 else inverted(posed[parent]) @ pose[bone]
        elif pose.keys() & rig.ancestors(bone):
            posed[bone] = posed[parent] @ rig.offsets[bone] @ motion.basis[:, bone]
        else:
            posed[bone] = motion.pose[:, bone].astype(float)
    return found


def settings(
    graph: ConstraintGraph, motion: Motion, local: Mapping[int, Floats]
) -> list[ControlTransform]:
    """The local transforms that give bones the parent-space poses (frames, 4, 4) in `local`."""
    rig, found = motion.skeleton, []
    inverse_offsets = inverted(rig.offsets)
    for bone, matrices in local.items():
        basis = times(inverse_offsets[bone], matrices)
        moves = np.abs(basis[:, :3, 3] - motion.basis[:, bone, :3, 3]).max() > NOISE * rig.size
        rotation = rotations.orthonormal(basis[:, :3, :3] / motion.scale[:, bone, None])
        location = basis[:, :3, 3] if moves and not graph.connected[bone] else None
        found.append(ControlTransform(bone, rotation, location))
    return found
