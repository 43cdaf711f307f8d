"""What a skeleton's shape and names say about its limbs."""

from collections.abc import Sequence

import numpy as np

from ..math.arrays import Floats, Y, across, dot, length, unit
from ..rig import names
from ..rig.skeleton import Skeleton

TWIST = ("twist", "roll", "tw", "捩", "捻")
MODELLED = 0.02
"""A rest pose that bulges by less than this part of a limb's length does not say how it bends."""
ONE_WAY = 0.3
"""Radians by which a limit must allow more one way than the other to say how a joint bends."""


def segments(skeleton: Skeleton, bones: Sequence[int]) -> list[list[int]]:
    """A chain, root first, in parts that do not bend: each a bone and the twist bones after it."""
    own = [skeleton.names[bone] for bone in bones]
    halves = [index for index in range(1, len(own)) if own[index].startswith(own[index - 1])]
    parts: list[list[int]] = []
    for index, bone in enumerate(bones):
        # A limb split in halves has two such names. A chain that is only numbered has one.
        is_half = index in halves and not {index - 2, index + 2}.isdisjoint(halves)
        if parts and (is_half or names.says(own[index], TWIST)):
            parts[-1].append(bone)
        else:
            parts.append([bone])
    return parts


def limb_in(skeleton: Skeleton, bones: Sequence[int], end: Floats) -> list[int]:
    """The arm or leg in a chain that ends at a rest point: its two long parts, or nothing."""
    forks = [index for index, bone in enumerate(bones) if _is_fork(skeleton, bone, bones)]
    parts = segments(skeleton, bones[forks[-1] + 1 :] if forks else bones)
    joints = np.vstack([skeleton.heads[[part[0] for part in parts]], end])
    spans = length(np.diff(joints, axis=0))
    if len(spans) < 2 or any(
        names.says(skeleton.names[part[0]], ("neck", "首"))
        and not names.side(skeleton.names[part[0]])
        for part in parts
    ):
        return []
    first = int(np.minimum(spans[:-1], spans[1:]).argmax())
    pair = spans[first : first + 2]
    is_most = pair.sum() >= (0.55 if forks else 0.9) * spans.sum() and pair.max() < 2.2 * pair.min()
    return (
        [*parts[first], *parts[first + 1]] if is_most and pair.sum() > 0.12 * skeleton.size else []
    )


def _is_fork(skeleton: Skeleton, bone: int, chain: Sequence[int]) -> bool:
    """Whether something larger than a finger branches off the chain here.

    What hangs from a bone of one side is a sleeve or the like, however long it is.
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
    """Knees go forward and elbows back. `along` is the limb's direction at rest."""
    heights = dot(skeleton.heads, skeleton.up)
    near_floor = dot(end, skeleton.up) - heights.min() < 0.25 * skeleton.size
    is_leg = near_floor and dot(along, skeleton.up) < -0.5
    return skeleton.forward * (1 if is_leg else -1) + 1e-3 * skeleton.up


def rest_bend(skeleton: Skeleton, bones: Sequence[int], end: Floats) -> Floats:
    """Where a straight chain's middle goes, in its first bone's space.

    A limit decides, or else a bend that is modelled, or else the usual bend.
    """
    joints = np.vstack([skeleton.heads[list(bones)], end])
    span = joints[-1] - joints[0]
    bend = across((joints[1:-1] - joints[0]).sum(0), unit(span))
    if length(bend) < MODELLED * length(span):
        bend = usual_bend(skeleton, unit(span), end)
    for bone in bones[1:] if skeleton.limits is not None else ():
        low, high, locked, _ = np.nan_to_num(skeleton.limits[bone], posinf=np.pi, neginf=-np.pi)  # type: ignore[index]
        ways = np.cross(span, skeleton.rest[bone, :3, :3].T)
        one_way = (low + high) * (1 - locked) * (1 - Y)
        if np.abs(one_way).max() > ONE_WAY:
            bend = one_way @ ways
        elif locked[0] != locked[2]:
            way = ways[2 if locked[0] else 0]
            bend = way if dot(way, bend) >= 0 else -way
    return skeleton.rest[bones[0], :3, :3].T @ bend
