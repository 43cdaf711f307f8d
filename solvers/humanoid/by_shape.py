"""Finds the parts of a standing body from the geometry of its skeleton, without using names."""

from collections.abc import Collection, Iterator

import numpy as np

from ..math.arrays import Floats, across, dot, length, unit
from ..rig.skeleton import Skeleton

Limb = list[int]
"""The upper bone, the lower bone, and the hand or foot if there is one."""
Chain = list[int]
"""Bones that are each the parent of the next, from the torso to a leaf."""

MAX_JOINTS = 16
"""A longer chain is hair or a tail."""


def path(skeleton: Skeleton, top: int, bottom: int) -> list[int]:
    """The bones from `top` down to `bottom`, inclusive. Empty if `bottom` is not under `top`."""
    lineage = [bottom, *skeleton.ancestors(bottom)]
    return lineage[lineage.index(top) :: -1] if top in lineage else []


def common_ancestor(skeleton: Skeleton, bones: list[int]) -> int | None:
    """The nearest bone that is an ancestor of all these bones, if there is one."""
    first, *others = (skeleton.ancestors(bone) for bone in bones)
    return next((bone for bone in first if all(bone in other for other in others)), None)


def is_added_leaf(skeleton: Skeleton, bone: int) -> bool:
    """Whether the bone is a leaf as long as its parent, as importers add to mark a chain's end."""
    copied = abs(skeleton.lengths[bone] / skeleton.lengths[skeleton.parents[bone]] - 1) < 0.01
    return not skeleton.children[bone] and bool(copied)


def leg_chains(skeleton: Skeleton, named: Collection[int]) -> list[list[Chain]]:
    """Candidate legs: symmetric pairs of chains that reach the floor from about hip height.

    Pairs with the most `named` bones come first, and then the lowest. Hair may be among them.
    """
    heights = dot(skeleton.heads, skeleton.up)
    lowest = np.minimum(heights, dot(skeleton.tips, skeleton.up))
    floor, body_height = heights.min(), np.ptp(heights)
    pairs = [
        pair
        for pair in _symmetric_pairs(skeleton, -(heights + 0.5 * lowest))
        if heights[pair[0][0]] - lowest[pair[0][-1]] > 0.15 * body_height
        and heights[pair[0][0]] < floor + 0.8 * body_height
        and lowest[pair[0][-1]] < floor + 0.3 * body_height
    ]
    return sorted(pairs, key=lambda pair: (-_count_named(pair, named), lowest[pair[0][-1]]))


def arm_chains(skeleton: Skeleton, legs: list[Limb], named: Collection[int]) -> list[Chain]:
    """The symmetric pair of chains that reaches sideways from an upright torso, if any."""
    hips = skeleton.heads[[leg[0] for leg in legs]]
    thigh = length(skeleton.heads[legs[0][1]] - hips[0])
    outward = np.abs(dot(skeleton.tips - hips.mean(0), unit(hips[0] - hips[1])))

    def is_on_torso(pair: list[Chain]) -> bool:
        torso = skeleton.heads[[chain[0] for chain in pair]].mean(0) - hips.mean(0)
        span = length(skeleton.tips[pair[0][-1]] - skeleton.heads[pair[0][0]])
        upright = dot(torso, skeleton.up) > max(0.85 * length(torso), thigh / 2)
        return bool(upright and span > thigh) and legs[0][0] not in pair[0] + pair[1]

    pairs = list(filter(is_on_torso, _symmetric_pairs(skeleton, outward)))
    most = max((_count_named(pair, named) for pair in pairs), default=0)
    pairs = [pair for pair in pairs if _count_named(pair, named) == most]
    widest = max((outward[pair[0][-1]] for pair in pairs), default=0)

    def rank(pair: list[Chain]) -> tuple[int, bool, float]:
        # Pigtails may be wider than arms, but are deeper in the hierarchy. Wings have no fingers.
        depth, has_hand = len(skeleton.ancestors(pair[0][0])), find_palm(skeleton, pair[0][0]) >= 0
        return depth, not has_hand, -outward[pair[0][-1]]

    wide = (pair for pair in pairs if outward[pair[0][-1]] > 0.5 * widest)
    return min(wide, key=rank, default=[])


def find_palm(skeleton: Skeleton, top: int) -> int:
    """The bone under `top` that has the most fingers, or -1 if none has at least three.

    A finger is an unbranched chain that is short compared with the arm. A sleeve's chains are
    longer.
    """
    heads, children = skeleton.heads, skeleton.children

    def is_finger(first: int, reach: float) -> bool:
        chain = [first]
        while len(children[chain[-1]]) == 1:
            chain += children[chain[-1]]
        is_short = length(heads[chain[-1]] - heads[first]) < 0.4 * reach
        return len(chain) > 1 and not children[chain[-1]] and bool(is_short)

    counts = {
        bone: sum(is_finger(each, float(length(heads[each] - heads[top]))) for each in below)
        for bone in reversed(skeleton.subtree(top))
        if len(below := children[bone]) > 2
    }
    return max((bone for bone in counts if counts[bone] > 2), key=counts.__getitem__, default=-1)


def chain_through(skeleton: Skeleton, top: int, bone: int) -> Chain:
    """The chain from `top` through `bone`, and on to the leaf that is farthest from `top`."""
    leaves = [each for each in skeleton.subtree(bone) if not skeleton.children[each]]
    reach = length(skeleton.tips[leaves] - skeleton.heads[top])
    return path(skeleton, top, leaves[reach.argmax()])


def limb_costs(skeleton: Skeleton, chain: Chain, before: float, after: float) -> Floats:
    """The cost of each choice of three joints in a chain as a limb's root, middle joint and end.

    A good limb has two straight halves of similar length. Returns (joints, joints, joints),
    infinite unless the three are in order. The last joint is the chain's tip. `before` and `after`
    are the expected lengths of chain outside the limb, as fractions of the limb's length.
    """
    has_tip = len(chain) < 3 or not is_added_leaf(skeleton, chain[-1])
    joints = np.vstack([skeleton.heads[chain], skeleton.tips[chain[-1]]])
    along = np.append(0, length(np.diff(joints, axis=0)).cumsum())
    total = along[-1 if has_tip else -2]
    a, b, c = np.ix_(*[np.arange(len(joints))] * 3)

    # For a bone from joint a to joint b, how far the joints between them are from its line.
    off_line = length(across(joints[c] - joints[a], unit(joints[b] - joints[a])))
    crooked = np.where((a < c) & (c < b), off_line, 0).max(-1)
    upper, lower = along[b] - along[a], along[c] - along[b]
    is_limb = (np.minimum(upper, lower) > 0.01 * total) & (has_tip | (c < len(chain)))
    limb_length = np.where(is_limb, upper + lower, 1)
    ends = np.abs(along[a] - before * limb_length) + np.abs(total - along[c] - after * limb_length)
    uneven = np.abs(upper - (1.1 if before else 1) * lower)
    costs = (uneven + 4 * (crooked[a, b] + crooked[b, c]) + ends) / limb_length
    # A short first bone is a collarbone or a hip.
    costs = costs + 0.2 * ((a == 0) & (along[1] < 0.25 * upper))

    forks = np.array([len(skeleton.children[bone]) > 1 for bone in chain] + [False])
    costs = costs - 0.2 * forks[c]
    if (hand := find_palm(skeleton, chain[0])) in chain[:-1]:
        # The fingers' parent is the hand, unless they begin a whole forearm's length from it.
        index = chain.index(hand)
        gap = length(skeleton.heads[skeleton.children[hand]] - skeleton.heads[hand]).min()
        costs = costs + (c == index) * np.where(gap > 0.75 * lower, 1.0, -0.3)
        costs = costs - 0.6 * ((b == index) & (c == index + 1) & (gap > 0.75 * upper))
    return np.where(is_limb, costs, np.inf)


def is_finger_root(skeleton: Skeleton, lower: int, bone: int) -> bool:
    """Whether `bone`, a child of the forearm `lower`, is one of several fingers and not a hand."""
    heads, children = skeleton.heads, skeleton.children
    if skeleton.parents[bone] != lower or not children[bone]:
        return False
    if any(len(children[each]) > 1 for each in skeleton.subtree(bone)):
        return False
    beside = [each for each in children[lower] if each != bone and children[each]]
    return bool(
        (length(heads[beside] - heads[bone]) < 0.4 * length(heads[bone] - heads[lower])).any()
    )


def with_detached_foot(skeleton: Skeleton, leg: Limb) -> Limb:
    """The leg with a foot that is parented elsewhere, as in some IK rigs, if one is at the ankle.

    That applies only if the leg has no foot, or one that merely continues the shin.
    """
    thigh, shin, *foot = leg
    ankle = skeleton.heads[foot[0]] if foot else skeleton.tips[shin]
    down = ankle - skeleton.heads[shin]
    onward = dot(unit(skeleton.tips - skeleton.heads), unit(down))
    if foot and (skeleton.children[foot[0]] or onward[foot[0]] < 0.95):
        return leg
    gaps = np.where(skeleton.deforms | ~skeleton.deforms[shin], 0, np.inf)
    gaps += length(skeleton.heads - ankle)
    gaps[skeleton.subtree(thigh)] = np.inf
    return [thigh, shin, int(gaps.argmin())] if gaps.min() < 0.2 * length(down) else leg


def left_direction(skeleton: Skeleton, legs: list[Limb]) -> Floats:
    """The body's left in armature space, from where its feet point and its knees bend."""
    forward = 1e-3 * skeleton.size * skeleton.forward
    for thigh, shin, *foot in legs:
        hip, knee = skeleton.heads[[thigh, shin]]
        ankle = skeleton.heads[foot[0]] if foot else skeleton.tips[shin]
        forward += across(knee - hip, unit(ankle - hip))
        if foot:
            # A tail that an importer made up only continues the shin, and so adds nothing here.
            sole = skeleton.tips[skeleton.subtree(foot[0])].mean(0) - ankle
            forward += across(sole, unit(ankle - knee))
    return np.cross(skeleton.up, forward)


def find_head(skeleton: Skeleton, base: int, arms: list[Limb], legs: list[Limb]) -> int | None:
    """The head bone: where the neck ends, on the path from `base` up to the top of the skull.

    The neck ends where hair or eyes branch off above it, or where the path takes a long step or
    bends away from the vertical.
    """
    heads, up = skeleton.heads, skeleton.up
    shoulders = {bone for arm in arms for bone in path(skeleton, base, arm[0])[1:2]}
    above = [
        bone
        for child in skeleton.children[base]
        if child not in shoulders
        for bone in skeleton.subtree(child)
    ]
    if not above:
        return None
    offsets = heads - heads[[arm[0] for arm in arms]].mean(0)
    heights = dot(offsets, up)
    shoulder_height = -min(heights[bone] for leg in legs for bone in leg)
    crown = above[(heights - length(across(offsets, up)))[above].argmax()]
    chain = path(skeleton, base, crown)[1:]
    while len(skeleton.children[chain[-1]]) == 1:
        chain += skeleton.children[chain[-1]]
    steps = length(np.diff(heads[chain], axis=0))

    def ends_neck(index: int) -> bool:
        bone, onward, step = chain[index], chain[index + 1], steps[index]
        branches = [each for each in skeleton.children[bone] if each != onward]
        rise = heights[onward] - heights[bone]
        # A collar or a scarf branches off lower than the next joint.
        if (
            heights[branches] - heights[bone]
            > np.clip(rise, 0.005 * shoulder_height, 0.04 * shoulder_height)
        ).any():
            return True
        if not index:
            return bool(step > 0.2 * shoulder_height)
        # A neck's bones are of about one length, and end within a fifth of the shoulders' height.
        height, last = heights[onward] / shoulder_height, steps[index - 1]
        leaps = height > 0.15 and step > max(
            0.07 * shoulder_height, (1 if height > 0.19 else 1.6) * last
        )
        is_stub = (
            is_added_leaf(skeleton, onward) and last > 0.07 * shoulder_height and step < 0.7 * last
        )
        return bool(leaps or is_stub or (step > 0.01 * shoulder_height and rise < 0.6 * step))

    skull = next(filter(ends_neck, range(len(steps))), len(steps))
    # A face may have a root of its own, at the same position as the head.
    return chain[(length(heads[chain] - heads[chain[skull]]) < 1e-3 * shoulder_height).argmax()]


def _count_named(pair: list[Chain], named: Collection[int]) -> int:
    return sum(bone in named for chain in pair for bone in chain)


def _symmetric_pairs(skeleton: Skeleton, score: Floats) -> Iterator[list[Chain]]:
    """Yield the pairs of sibling chains that have a similar length and end at a similar height.

    Each chain leads to the leaf with the highest `score` (bones,). The better chain comes first.
    """
    score = np.where(skeleton.deforms | ~skeleton.deforms.any(), score, -np.inf)
    best = list(range(len(score)))
    for bone in reversed(best):
        if below := [best[child] for child in skeleton.children[bone]]:
            leaf = max(below, key=lambda each: score[each])
            best[bone] = leaf if np.isfinite(score[leaf]) else bone

    for siblings in (row for row in skeleton.children if len(row) > 1):
        chains = [path(skeleton, bone, best[bone]) for bone in siblings]
        chains = [chain for chain in chains if 1 < len(chain) <= MAX_JOINTS]
        # Importers make up the tails of leaves, and not alike on both sides.
        leaves = [chain[-1] for chain in chains]
        is_long = np.array([len(chain) > 2 for chain in chains])[:, None]
        ends = np.where(is_long, skeleton.heads[leaves], skeleton.tips[leaves])
        starts = skeleton.heads[[chain[0] for chain in chains]]
        spans, heights = length(ends - starts), dot(ends, skeleton.up)
        mismatch = np.abs(spans - spans[:, None]) + np.abs(heights - heights[:, None])
        # MMD has a second set of leg bones at the same positions as the first.
        inner_joints = skeleton.heads[[chain[min(2, len(chain) - 1)] for chain in chains]]
        apart = length(ends - ends[:, None]) > 0.05 * spans
        apart &= length(inner_joints - inner_joints[:, None]) > 0.02 * spans
        for one, other in np.argwhere(np.triu((mismatch < 0.15 * spans) & apart)):
            yield sorted([chains[one], chains[other]], key=lambda chain: -score[chain[-1]])
