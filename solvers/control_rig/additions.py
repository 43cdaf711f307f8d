"""Additions: constraints that add a fraction of another bone's local transform, as MMD's 付与 does.

MMD models use them to cancel the waist's rotation at the hips (腰キャンセル), to bind the skin to a
second set of leg bones (足D), and to spread an arm's twist.
"""

from collections.abc import Callable, Mapping, Set

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, inverted, length, turned
from ..rig.skeleton import Motion, Skeleton
from . import spaces
from .constraint_graph import ADDITIONS, ConstraintGraph, Effect

MAX_GAP = 1e-3
"""Heads coincide if they are within this fraction of the rig's size."""


def source_bone(graph: ConstraintGraph, target: int) -> int:
    """The bone whose local transform an addition really takes, given the constraint's `target`.

    Between bones with different axes, MMD Tools targets a helper instead: a sibling of the source
    bone that copies the source's child.
    """
    rig = graph.skeleton
    for constraint in graph.with_effect(Effect.COPY, target):
        above = int(rig.parents[constraint.target]) if constraint.target >= 0 else -1
        if above >= 0 and rig.parents[above] == rig.parents[target]:
            return above
    return target


def find_duplicates(graph: ConstraintGraph) -> dict[int, int]:
    """Map each bone that only duplicates another's motion, at the same position, to that original.

    A duplicate is named after its original. If the driven bone has the shorter name, it is a main
    bone that a helper drives, and no duplicate.
    """
    rig, found = graph.skeleton, dict[int, int]()
    for bone, constraint in graph.sole_addition.items():
        other = source_bone(graph, constraint.target)
        above, beside = (int(rig.parents[each]) for each in (bone, other))
        if (
            np.allclose(constraint.gains, 1, atol=1e-3)
            and found.get(above, above) == beside
            and length(rig.heads[bone] - rig.heads[other]) < MAX_GAP * rig.size
            and len(rig.names[bone]) >= len(rig.names[other])
            and other != bone
        ):
            found[bone] = found.get(other, other)
    return found


def find_cancelling(graph: ConstraintGraph) -> list[int]:
    """The bones that undo an ancestor's rotation and pivot at their children's heads."""
    rig = graph.skeleton
    return [
        bone
        for bone, constraint in graph.sole_addition.items()
        if (constraint.gains < 0).all()
        and source_bone(graph, constraint.target) in rig.ancestors(bone)
        and (length(rig.heads[rig.children[bone]] - rig.heads[bone]) < MAX_GAP * rig.size).all()
    ]


def passive_bones(
    graph: ConstraintGraph, body: Skeleton, body_bone_of: Mapping[int, int], given: Set[int]
) -> set[int]:
    """The body's bones that only their additions pose, such as twist bones, and their descendants.

    A bone that is in `given`, or is an ancestor of one that is, is excluded: it gets keys that
    compensate for its addition.
    """
    adding = {body_bone_of[bone] for bone in graph.additive_bones & body_bone_of.keys()}
    tops = adding and adding - set(body.carrying(given))
    return {bone for top in tops for bone in body.subtree(top)}


def pose_with_additions(
    graph: ConstraintGraph, motion: Motion, bone: int, pose: Callable[[int], Floats]
) -> Floats:
    """The bone's pose from its local transform in `motion` and its additions.

    `pose` gives the armature-space poses of its parent and its targets.
    """
    parent = pose(int(graph.skeleton.parents[bone]))
    local = rotations.orthonormal(motion.rotation(bone))
    rotation, offset = apply(graph, bone, pose, local)
    plain = spaces.unconstrained_poses(graph, motion, [bone], parent[:, None])[:, 0]
    moved = turned(parent @ graph.skeleton.offsets[bone], offset)
    axes = plain[:, :3, :3] @ rotations.inverse(local) @ rotation
    return spaces.affine(axes, plain[:, :3, 3] + moved)


def apply(
    graph: ConstraintGraph,
    bone: int,
    pose: Callable[[int], Floats],
    rotation: Floats,
    sign: int = 1,
) -> tuple[Floats, Floats]:
    """The local `rotation` with the bone's additions applied, and the offset added to its location.

    A `sign` of -1 removes the additions instead.
    """
    rig = graph.skeleton
    offset: Floats = np.zeros((len(rotation), 3))
    for constraint in (
        constraint
        for constraint in graph.constraints[bone][::sign]
        if constraint.effect in ADDITIONS
    ):
        space = pose(int(rig.parents[constraint.target])) @ rig.offsets[constraint.target]
        target_local = inverted(space) @ pose(constraint.target)
        (read, written) = constraint.euler_orders
        if constraint.effect is Effect.ADD_MOVE:
            offset = (
                offset + target_local[:, :3, 3] * constraint.gains * constraint.influence * sign
            )
            continue
        angles = _least_angles(target_local, read) * constraint.gains
        if constraint.sums_angles:
            angles = _least_angles(rotation, written) + angles * constraint.influence * sign
            rotation = rotations.from_euler(angles, written)
        else:
            addition = rotations.from_euler(angles, written)
            rotation = rotation @ rotations.partly(addition, constraint.influence * sign)
    return rotation, offset


def _least_angles(matrices: Floats, order: str) -> Floats:
    """The Euler angles that Blender reads: of a rotation's two sets, the one with the smaller
    sum."""
    angles = rotations.to_euler(rotations.orthonormal(matrices), order, np.zeros(3))
    others = np.where(np.arange(3) == "XYZ".index(order[1]), -angles, angles) + np.pi
    first, second = ((each + np.pi) % (2 * np.pi) - np.pi for each in (angles, others))
    return np.where((np.abs(first).sum(1) <= np.abs(second).sum(1))[:, None], first, second)
