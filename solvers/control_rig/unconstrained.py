"""Own transforms for a rig of plain bones, which needs none of the steering of controls."""

from collections.abc import Mapping

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, inverted, times
from ..rig.skeleton import Motion
from .back_solve import NOISE, ControlTransform
from .constraint_graph import ConstraintGraph


def suits(mechanism: ConstraintGraph) -> bool:
    """Whether each bone inherits all from its parent. The rig must also have no constraints."""
    rig = mechanism.skeleton
    inherits = rig.inherits_rotation.all() and set(rig.inherits_scale) == {"FULL"}
    return bool(inherits and mechanism.local_location.all())


def in_parents(motion: Motion, pose: Mapping[int, Floats]) -> dict[int, Floats]:
    """New armature-space poses of some bones, each in its parent's space. The others follow."""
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
    mechanism: ConstraintGraph, motion: Motion, local: Mapping[int, Floats]
) -> list[ControlTransform]:
    """From new poses in the parents' spaces."""
    rig, found = motion.skeleton, []
    undone = inverted(rig.offsets)
    for bone, matrices in local.items():
        own = times(undone[bone], matrices)
        moves = np.abs(own[:, :3, 3] - motion.basis[:, bone, :3, 3]).max() > NOISE * rig.size
        turn = rotations.orthonormal(own[:, :3, :3] / motion.scale[:, bone, None])
        place = own[:, :3, 3] if moves and not mechanism.connected[bone] else None
        found.append(ControlTransform(bone, turn, place))
    return found
