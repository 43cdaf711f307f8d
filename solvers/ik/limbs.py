"""Recognises arms and legs, and the direction in which they bend, from the rest pose and names."""

from collections.abc import Sequence

import numpy as np

from ..math.arrays import Floats, Y, across, dot, length, unit
from ..rig import names
from ..rig.skeleton import Skeleton

TWIST = ("twist", "roll", "tw", "捩", "捻")
MIN_REST_BULGE = 0.02
"""A rest pose must bulge by this fraction of a limb's length to show its bend direction."""
ONE_WAY = 0.3
"""A limit shows a joint's bend direction if its two sides differ by this many radians."""


def segments(skeleton: Skeleton, bones: Sequence[int]) -> list[list[int]]:
    """Split a chain, root first, into rigid segments: each is a bone and the twist bones after
    it."""
    bone_names = [skeleton.names[bone] for bone in bones]
    halves = [
        index
        for index in range(1, len(bone_names))
        if bone_names[index].startswith(bone_names[index - 1])
    ]
    groups: list[list[int]] = []
    for index, bone in enumerate(bones):
        # A limb whose two bones are each split in halves has two names that extend the previous
        # name. A chain that is merely numbered has only one.
        is_half = index in halves and not {index - 2, index + 2}.isdisjoint(halves)
        if groups and (is_half or names.says(bone_names[index], TWIST)):
            groups[-1].append(bone)
        else:
            groups.append([bone])
    return groups


def limb_in(skeleton: Skeleton, bones: Sequence[int], end: Floats) -> list[int]:
    """The bones of the arm or leg in a chain that ends at the rest point `end`, or [].

    A limb is two consecutive segments of similar length that make up most of the chain below its
    last fork. A neck is not a limb.
    """
    forks = [index for index, bone in enumerate(bones) if _is_fork(skeleton, bone, bones)]
    groups = segments(skeleton, bones[forks[-1] + 1 :] if forks else bones)
    joints = np.vstack([skeleton.heads[[group[0] for group in groups]], end])
    spans = length(np.diff(joints, axis=0))
    if len(spans) < 2 or any(
        names.says(skeleton.names[group[0]], ("neck", "首"))
        and not names.side(skeleton.names[group[0]])
        for group in groups
    ):
        return []
    first = int(np.minimum(spans[:-1], spans[1:]).argmax())
    pair = spans[first : first + 2]
    is_dominant = (
        pair.sum() >= (0.55 if forks else 0.9) * spans.sum() and pair.max() < 2.2 * pair.min()
    )
    if is_dominant and pair.sum() > 0.12 * skeleton.size:
        return [*groups[first], *groups[first + 1]]
    return []


def _is_fork(skeleton: Skeleton, bone: int, chain: Sequence[int]) -> bool:
    """Whether something larger than a finger branches off the chain at this bone.

    A branch from a left or right bone is taken for a sleeve or the like, however long it is.
    """
    if bone == chain[-1] or names.side(skeleton.names[bone]):
        return False
    others = (child for child in skeleton.children[bone] if child not in chain)
    below = [
        each
        for child in others
        for each in skeleton.subtree(child)
        if skeleton.children[each] or each != child
    ]
    reach = length(skeleton.heads[below] - skeleton.heads[bone]).max(initial=0)
    onward = length(skeleton.heads[chain[chain.index(bone) + 1]] - skeleton.heads[bone])
    return bool(reach > max(0.15 * skeleton.size, 1.2 * onward))


def usual_bend(skeleton: Skeleton, along: Floats, end: Floats) -> Floats:
    """The default bend direction in armature space: forward for a knee, and backward for an elbow.

    `along` is the limb's unit direction and `end` its end point, both at rest.
    """
    heights = dot(skeleton.heads, skeleton.up)
    near_floor = dot(end, skeleton.up) - heights.min() < 0.25 * skeleton.size
    is_leg = near_floor and dot(along, skeleton.up) < -0.5
    return skeleton.forward * (1 if is_leg else -1) + 1e-3 * skeleton.up


def rest_bend(skeleton: Skeleton, bones: Sequence[int], end: Floats) -> Floats:
    """The direction in which a straight chain's middle should move, in its first bone's space.

    It comes from a joint limit, or else from the bend in the rest pose, or else from `usual_bend`.
    """
    joints = np.vstack([skeleton.heads[list(bones)], end])
    span = joints[-1] - joints[0]
    bend = across((joints[1:-1] - joints[0]).sum(0), unit(span))
    if length(bend) < MIN_REST_BULGE * length(span):
        bend = usual_bend(skeleton, unit(span), end)
    for bone in bones[1:] if skeleton.limits is not None else ():
        low, high, locked, _ = np.nan_to_num(skeleton.limits[bone], posinf=np.pi, neginf=-np.pi)  # type: ignore[index]
        directions = np.cross(span, skeleton.rest[bone, :3, :3].T)
        one_way = (low + high) * (1 - locked) * (1 - Y)
        if np.abs(one_way).max() > ONE_WAY:
            bend = one_way @ directions
        elif locked[0] != locked[2]:
            direction = directions[2 if locked[0] else 0]
            bend = direction if dot(direction, bend) >= 0 else -direction
    return skeleton.rest[bones[0], :3, :3].T @ bend
