"""Converts bones' local transforms to poses before constraints, honouring their inherit options.

`parents` holds the armature-space poses of the bones' parents, (frames, bones, 4, 4).
"""

import numpy as np

from ..math.arrays import Floats, inverted, transformed, turned
from ..rig.forward_kinematics import inherited
from ..rig.skeleton import Motion
from .constraint_graph import ConstraintGraph


def affine(axes: Floats, origin: Floats) -> Floats:
    """4×4 matrices from their linear parts (..., 3, 3) and translations (..., 3)."""
    matrices = np.zeros((*origin.shape[:-1], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = axes, origin, 1
    return matrices


def about_point(rotation: Floats, old: Floats, new: Floats) -> Floats:
    """The 4×4 matrices that apply `rotation` about the point `old`, and move that point to
    `new`."""
    return affine(rotation, new - turned(rotation, old))


def local_spaces(
    graph: ConstraintGraph, bones: list[int], parents: Floats
) -> tuple[Floats, Floats, Floats]:
    """The spaces in which the bones' local transforms act.

    Returns the axes for rotation (frames, bones, 3, 3), the inherited scale that is applied after
    it (frames, bones, 3), and the space for location (frames, bones, 4, 4).
    """
    rig = graph.skeleton
    above = rig.parents[bones]
    rests = np.where(above[:, None, None] < 0, np.eye(4), rig.rest[above])
    space = parents @ (inverted(rests) @ rig.rest[bones])
    axes, post_scale = space[..., :3, :3].copy(), np.ones((*space.shape[:2], 3))
    for number, bone in enumerate(bones):
        inherits_all = rig.inherits_rotation[bone] and rig.inherits_scale[bone] == "FULL"
        if not inherits_all and above[number] >= 0:
            axes[:, number], post_scale[:, number] = inherited(
                rig, bone, parents[:, number, :3, :3]
            )
    in_parent_axes = ~graph.local_location[bones]
    space[:, in_parent_axes, :3, :3] = parents[:, in_parent_axes, :3, :3]
    return axes, post_scale, space


def unconstrained_poses(
    graph: ConstraintGraph, motion: Motion, bones: list[int], parents: Floats
) -> Floats:
    """The poses (frames, bones, 4, 4) of bones with their local transforms in `motion`, under
    `parents`."""
    axes, post_scale, space = local_spaces(graph, bones, parents)
    basis = motion.basis[:, bones]
    location = basis[..., :3, 3] * ~graph.connected[bones, None]
    return affine(axes @ basis[..., :3, :3] * post_scale[:, :, None], transformed(space, location))
