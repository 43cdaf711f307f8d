"""Between bones' own transforms and their poses, by their inherit options and before constraints.

`parents` are the poses of the bones' parents, (frames, bones, 4, 4).
"""

import numpy as np

from ..math.arrays import Floats, inverted, transformed, turned
from ..rig.forward_kinematics import inherited
from ..rig.skeleton import Motion
from .constraint_graph import ConstraintGraph


def affine(axes: Floats, origin: Floats) -> Floats:
    matrices = np.zeros((*origin.shape[:-1], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = axes, origin, 1
    return matrices


def about_point(turn: Floats, old: Floats, new: Floats) -> Floats:
    """The matrices that turn about a point, and take it from `old` to `new`."""
    return affine(turn, new - turned(turn, old))


def under(
    mechanism: ConstraintGraph, bones: list[int], parents: Floats
) -> tuple[Floats, Floats, Floats]:
    """The axes of the bones' rotations, their later scales, and the spaces of their locations."""
    rig = mechanism.skeleton
    above = rig.parents[bones]
    rests = np.where(above[:, None, None] < 0, np.eye(4), rig.rest[above])
    space = parents @ (inverted(rests) @ rig.rest[bones])
    axes, later = space[..., :3, :3].copy(), np.ones((*space.shape[:2], 3))
    for number, bone in enumerate(bones):
        plain = rig.inherits_rotation[bone] and rig.inherits_scale[bone] == "FULL"
        if not plain and above[number] >= 0:
            axes[:, number], later[:, number] = inherited(rig, bone, parents[:, number, :3, :3])
    loose = ~mechanism.local_location[bones]
    space[:, loose, :3, :3] = parents[:, loose, :3, :3]
    return axes, later, space


def posed(mechanism: ConstraintGraph, motion: Motion, bones: list[int], parents: Floats) -> Floats:
    """The bones' poses by the own transforms that they have in the motion."""
    axes, later, space = under(mechanism, bones, parents)
    basis = motion.basis[:, bones]
    location = basis[..., :3, 3] * ~mechanism.connected[bones, None]
    return affine(axes @ basis[..., :3, :3] * later[:, :, None], transformed(space, location))
