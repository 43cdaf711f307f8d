"""Bones that add a share of another bone's own transform to theirs, as MMD's 付与 does.

MMD models use it to cancel the waist's turn at the hips (腰キャンセル), to put the skin on a second
set of leg bones (足D), and to spread an arm's twist.
"""

from collections.abc import Callable, Mapping, Set

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, inverted, length, turned
from ..rig.skeleton import Motion, Skeleton
from . import spaces
from .constraint_graph import ADDITIONS, ConstraintGraph, Effect

SAME_PLACE = 1e-3
"""A distance that counts as none, as a part of the rig's size."""


def leader(mechanism: ConstraintGraph, target: int) -> int:
    """The bone whose own transform a constraint's target stands for.

    Between bones of different axes, MMD Tools puts a sibling of the leader that copies its child.
    """
    rig = mechanism.skeleton
    for link in mechanism.having(Effect.COPY, target):
        above = int(rig.parents[link.target]) if link.target >= 0 else -1
        if above >= 0 and rig.parents[above] == rig.parents[target]:
            return above
    return target


def doubles(mechanism: ConstraintGraph) -> dict[int, int]:
    """For each bone that only repeats another in the same place, that other bone.

    A double is named after it. A bone with the shorter name is the main one, which a helper drives.
    """
    rig, found = mechanism.skeleton, dict[int, int]()
    for bone, link in mechanism.only_addition.items():
        other = leader(mechanism, link.target)
        above, beside = (int(rig.parents[each]) for each in (bone, other))
        if (
            np.allclose(link.gains, 1, atol=1e-3)
            and found.get(above, above) == beside
            and length(rig.heads[bone] - rig.heads[other]) < SAME_PLACE * rig.size
            and len(rig.names[bone]) >= len(rig.names[other])
            and other != bone
        ):
            found[bone] = found.get(other, other)
    return found


def cancelling(mechanism: ConstraintGraph) -> list[int]:
    """The bones that take back an ancestor's turn at their children's joint, which stays put."""
    rig = mechanism.skeleton
    return [
        bone
        for bone, link in mechanism.only_addition.items()
        if (link.gains < 0).all()
        and leader(mechanism, link.target) in rig.ancestors(bone)
        and (length(rig.heads[rig.children[bone]] - rig.heads[bone]) < SAME_PLACE * rig.size).all()
    ]


def left_alone(
    mechanism: ConstraintGraph, body: Skeleton, owners: Mapping[int, int], given: Set[int]
) -> set[int]:
    """The body's bones that are left to their additions, such as twist bones, with all below them.

    One that is given a pose, or carries a bone that is, is keyed to make up for its addition.
    """
    adding = {owners[bone] for bone in mechanism.adding & owners.keys()}
    tops = adding and adding - set(body.carrying(given))
    return {bone for top in tops for bone in body.subtree(top)}


def posed(
    mechanism: ConstraintGraph, motion: Motion, bone: int, pose: Callable[[int], Floats]
) -> Floats:
    """The bone's pose by its own transform in the motion, when the others have these poses."""
    parent = pose(int(mechanism.skeleton.parents[bone]))
    own = rotations.orthonormal(motion.rotation(bone))
    rotation, offset = added(mechanism, bone, pose, own)
    plain = spaces.posed(mechanism, motion, [bone], parent[:, None])[:, 0]
    moved = turned(parent @ mechanism.skeleton.offsets[bone], offset)
    axes = plain[:, :3, :3] @ rotations.inverse(own) @ rotation
    return spaces.affine(axes, plain[:, :3, 3] + moved)


def added(
    mechanism: ConstraintGraph,
    bone: int,
    pose: Callable[[int], Floats],
    rotation: Floats,
    sign: int = 1,
) -> tuple[Floats, Floats]:
    """The bone's own rotation with its additions, and what is added to its location.

    A `sign` of -1 takes the additions away instead.
    """
    rig = mechanism.skeleton
    offset: Floats = np.zeros((len(rotation), 3))
    for link in (link for link in mechanism.links[bone][::sign] if link.effect in ADDITIONS):
        space = pose(int(rig.parents[link.target])) @ rig.offsets[link.target]
        leading, (read, written) = inverted(space) @ pose(link.target), link.euler_orders
        if link.effect is Effect.ADD_MOVE:
            offset = offset + leading[:, :3, 3] * link.gains * link.influence * sign
            continue
        angles = _least_angles(leading, read) * link.gains
        if link.sums_angles:
            angles = _least_angles(rotation, written) + angles * link.influence * sign
            rotation = rotations.from_euler(angles, written)
        else:
            turn = rotations.from_euler(angles, written)
            rotation = rotation @ rotations.partly(turn, link.influence * sign)
    return rotation, offset


def _least_angles(matrices: Floats, order: str) -> Floats:
    """Of a rotation's two sets of Euler angles, Blender reads the one with the smaller sum."""
    angles = rotations.to_euler(rotations.orthonormal(matrices), order, np.zeros(3))
    others = np.where(np.arange(3) == "XYZ".index(order[1]), -angles, angles) + np.pi
    first, second = ((each + np.pi) % (2 * np.pi) - np.pi for each in (angles, others))
    return np.where((np.abs(first).sum(1) <= np.abs(second).sum(1))[:, None], first, second)
