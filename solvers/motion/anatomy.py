"""Finds the parts of a standing body by the shape of its skeleton, whatever the names."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np

from .. import names
from ..arrays import TINY, Floats, across, dot, length, unit
from ..skeleton import Skeleton

Limb = list[int]
"""The upper bone, the lower bone, and the hand or foot if there is one."""

MOST_JOINTS = 16
"""A longer chain is hair or a tail."""


def path(skeleton: Skeleton, top: int, bottom: int) -> list[int]:
    """The bones from `top` down to `bottom`, both included; none if it is not below."""
    line = [bottom, *skeleton.ancestors(bottom)]
    return line[line.index(top) :: -1] if top in line else []


def fork(skeleton: Skeleton, bones: list[int]) -> int | None:
    """The lowest bone that all of these hang from."""
    first, *others = (skeleton.ancestors(bone) for bone in bones)
    return next((bone for bone in first if all(bone in other for other in others)), None)


def is_end(skeleton: Skeleton, bone: int) -> bool:
    """Whether the bone only marks its parent's end. Importers give those the parent's length."""
    copied = np.isclose(skeleton.lengths[bone] / skeleton.lengths[skeleton.parents[bone]], 1, 0.01)
    return not skeleton.children[bone] and bool(copied)


def legs(skeleton: Skeleton) -> list[Limb]:
    """The twin chains that come down to the floor from about half the body's height."""
    heights = dot(skeleton.heads, skeleton.up)
    lowest = np.minimum(heights, dot(skeleton.tips, skeleton.up))
    floor, tall = heights.min(), np.ptp(heights)
    pairs = [
        pair
        for pair in _twins(skeleton, -lowest)
        if heights[pair[0][0]] - lowest[pair[0][-1]] > 0.15 * tall
        and heights[pair[0][0]] < floor + 0.8 * tall
    ]
    pair = min(pairs, key=lambda each: lowest[each[0][-1]], default=[])
    return [_limb(skeleton, chain, before=0, after=0.2) for chain in pair]


def arms(skeleton: Skeleton, legs: list[Limb]) -> list[Limb]:
    """The twin chains that reach out sideways from a trunk that stands upright on the legs."""
    hips = skeleton.heads[[leg[0] for leg in legs]]
    thigh = length(skeleton.heads[legs[0][1]] - hips[0])
    outward = np.abs(dot(skeleton.tips - hips.mean(0), unit(hips[0] - hips[1])))

    def is_on_trunk(pair: list[list[int]]) -> bool:
        trunk = skeleton.heads[[chain[0] for chain in pair]].mean(0) - hips.mean(0)
        span = length(skeleton.tips[pair[0][-1]] - skeleton.heads[pair[0][0]])
        upright = dot(trunk, skeleton.up) > max(0.85 * length(trunk), thigh / 2)
        return bool(upright and span > thigh) and legs[0][0] not in pair[0] + pair[1]

    pairs = list(filter(is_on_trunk, _twins(skeleton, outward)))
    widest = max((outward[pair[0][-1]] for pair in pairs), default=0)
    # Pigtails may be wider than arms, but they fork later.
    pair = min(
        (pair for pair in pairs if outward[pair[0][-1]] > 0.6 * widest),
        key=lambda each: (len(skeleton.ancestors(each[0][0])), -outward[each[0][-1]]),
        default=[],
    )
    return [_limb(skeleton, chain, before=0.2, after=0.35) for chain in pair]


def loose_foot(skeleton: Skeleton, leg: Limb) -> Limb:
    """The leg, with a foot that hangs from elsewhere if its own only continues the shin."""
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


def leftward(skeleton: Skeleton, legs: list[Limb]) -> Floats:
    """The body's left, from the way its feet point and its knees bend."""
    forward = 1e-3 * skeleton.size * skeleton.forward
    for thigh, shin, *foot in legs:
        hip, knee = skeleton.heads[[thigh, shin]]
        ankle = skeleton.heads[foot[0]] if foot else skeleton.tips[shin]
        forward += across(knee - hip, unit(ankle - hip))
        if foot:
            forward += skeleton.tips[skeleton.subtree(foot[0])].mean(0) - ankle
    return np.cross(skeleton.up, forward)


def toe(skeleton: Skeleton, foot: int) -> int | None:
    """The foot's child that reaches farthest. A heel bone is nearer."""
    ankle = skeleton.heads[foot]
    below = [
        bone for bone in skeleton.children[foot] if not names.says(skeleton.names[bone], names.END)
    ]
    return max(below, key=lambda bone: length(skeleton.tips[bone] - ankle), default=None)


def head(skeleton: Skeleton, chest: int, arms: list[Limb]) -> int | None:
    """On the way from the chest to the crown: where hair and face branch off, or else the last."""
    shoulders = {bone for arm in arms for bone in path(skeleton, chest, arm[0])[1:2]}
    above = [
        bone
        for child in set(skeleton.children[chest]) - shoulders
        for bone in skeleton.subtree(child)
    ]
    if not above:
        return None
    crown = max(above, key=lambda bone: dot(skeleton.heads[bone], skeleton.up))
    chain = path(skeleton, chest, crown)[1:]
    if len(chain) > 2 and is_end(skeleton, crown):
        chain.pop()
    skull = next((bone for bone in chain if len(skeleton.children[bone]) > 1), chain[-1])
    # A face may have a root of its own, at the same place as the head.
    return chain[length(skeleton.heads[chain] - skeleton.heads[skull]).round(4).argmin()]


def fingers(skeleton: Skeleton, hand: int) -> list[list[int]]:
    """Up to three bones for each finger: the thumb, and then the others in order."""
    chains = []
    for leaf in skeleton.subtree(hand)[1:]:
        if skeleton.children[leaf] or names.says(skeleton.names[leaf], names.CONTROL):
            continue
        chain = path(skeleton, hand, leaf)[1:]
        while any(len(skeleton.children[bone]) > 1 for bone in chain):
            chain.pop(0)
        while chain and names.says(skeleton.names[chain[-1]], names.END):
            chain.pop()
        if chain:
            chains.append(chain)
    if not chains:
        return []
    chains = _phalanges(skeleton, hand, chains)
    knuckles = skeleton.heads[[chain[0] for chain in chains]]
    thumb = knuckles[length(knuckles - skeleton.heads[hand]).argmin()]
    if len(chains) > 2:
        # Measured along the row of knuckles, as a thumb may start under the middle of the palm.
        row = knuckles[length(knuckles - thumb).argsort()[1:]]
        first, last = max(combinations(row, 2), key=lambda ends: length(ends[0] - ends[1]))
        thumb_chain = chains[length(knuckles - thumb).argmin()]
        tip = skeleton.tips[thumb_chain[-1]]
        start = first if length(first - tip) < length(last - tip) else last
        others = [chains[each] for each in length(knuckles - start).argsort()]
        return [thumb_chain, *(chain for chain in others if chain is not thumb_chain)]
    return [chains[each] for each in length(knuckles - thumb).argsort()]


def _phalanges(skeleton: Skeleton, hand: int, chains: list[list[int]]) -> list[list[int]]:
    """A fourth bone marks the tip, or else lies in the palm: longer than its way from the wrist."""
    heads, wrist = skeleton.heads, skeleton.heads[hand]
    thumb = min(chains, key=lambda chain: length(heads[chain[:2][-1]] - wrist))

    def starts_in_palm(chain: list[int]) -> bool:
        if len(chain) < 4 or (chain is thumb and len(chains) > 1):
            return False
        return bool(length(heads[chain[1]] - heads[chain[0]]) > length(heads[chain[0]] - wrist))

    return [chain[starts_in_palm(chain) :][:3] for chain in chains]


def _twins(skeleton: Skeleton, merit: Floats) -> Iterator[list[list[int]]]:
    """Pairs of like chains from one parent, each leading to the best leaf below its first bone."""
    merit = np.where(skeleton.deforms | ~skeleton.deforms.any(), merit, -np.inf)
    best = list(range(len(merit)))
    for bone in reversed(best):
        if below := [best[child] for child in skeleton.children[bone]]:
            leaf = max(below, key=lambda each: merit[each])
            best[bone] = leaf if np.isfinite(merit[leaf]) else bone

    for siblings in skeleton.children:
        chains = [path(skeleton, bone, best[bone]) for bone in siblings]
        chains = [chain for chain in chains if 1 < len(chain) <= MOST_JOINTS]
        ends = skeleton.tips[[chain[-1] for chain in chains]]
        starts = skeleton.heads[[chain[0] for chain in chains]]
        spans, heights = length(ends - starts), dot(ends, skeleton.up)
        unlike = np.abs(spans - spans[:, None]) + np.abs(heights - heights[:, None])
        apart = length(ends - ends[:, None]) > 0.05 * spans
        for one, other in np.argwhere(np.triu((unlike < 0.15 * spans) & apart)):
            yield sorted([chains[one], chains[other]], key=lambda chain: -merit[chain[-1]])


def _limb(skeleton: Skeleton, chain: list[int], before: float, after: float) -> Limb:
    """The three joints that cut a chain into two straight halves of about one length.

    `before` and `after` are how much of the chain is usually left over, as parts of the limb.
    """
    joints = skeleton.heads[chain]
    if len(chain) < 3 or not is_end(skeleton, chain[-1]):
        joints = np.vstack([joints, skeleton.tips[chain[-1]]])
    forks = [len(skeleton.children[bone]) > 1 for bone in chain] + [False]
    along = np.append(0, length(np.diff(joints, axis=0)).cumsum())

    def cost(cuts: tuple[int, ...]) -> float:
        upper, lower = np.diff(along[list(cuts)])
        whole = upper + lower + TINY
        crooked = sum(
            length(across(joints[a:b] - joints[a], unit(joints[b] - joints[a]))).max()
            for a, b in pairwise(cuts)
        )
        ends = abs(along[cuts[0]] - before * whole) + abs(
            along[-1] - along[cuts[2]] - after * whole
        )
        return float((abs(upper - lower) + 6 * crooked + 0.7 * ends) / whole - 0.3 * forks[cuts[2]])

    cuts = min(combinations(range(len(joints)), 3), key=cost)
    return [chain[cut] for cut in cuts if cut < len(chain)]
