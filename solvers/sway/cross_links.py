"""Links the chains of a skirt or cape to their neighbours, so that they move as one sheet."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, length
from ..rig.skeleton import Skeleton

MIN_CHAINS = 4
"""The fewest chains that can form a layer of clothing."""
LAYER_GAP = 0.04
"""The least difference in height between two layers' roots, as a fraction of the rig's size."""


def links(skeleton: Skeleton, bones: Collection[int]) -> dict[int, int]:
    """For each bone, its neighbour in the next chain around the body.

    The ring is closed unless one gap is much wider than the others, like the front of a coat.
    """
    chains = [
        _chain(skeleton, bone, bones)
        for bone in sorted(bones)
        if skeleton.parents[bone] not in bones
    ]
    return {
        bone: beside
        for layer in _layers(skeleton, chains)
        for bone, beside in _link_layer(skeleton, layer).items()
    }


def _layers(skeleton: Skeleton, chains: list[list[int]]) -> list[list[list[int]]]:
    """Split the chains into garments by their roots' heights, as for a coat over a skirt."""
    heights = skeleton.heads @ skeleton.up / skeleton.size
    ordered = sorted(chains, key=lambda chain: heights[chain[0]])
    gaps = np.diff([heights[chain[0]] for chain in ordered])
    inner = gaps[MIN_CHAINS - 1 : 1 - MIN_CHAINS]
    if inner.max(initial=0) < LAYER_GAP:
        return [chains]
    cut = MIN_CHAINS + int(inner.argmax())
    return [*_layers(skeleton, sorted(ordered[:cut])), *_layers(skeleton, sorted(ordered[cut:]))]


def _link_layer(skeleton: Skeleton, chains: list[list[int]]) -> dict[int, int]:
    """Order one garment's chains by angle about the body, and link bones at similar depths."""
    if len(chains) < 2:
        return {}
    shared = set.intersection(*(set(skeleton.ancestors(chain[0])) for chain in chains))
    middles = np.array([skeleton.tips[chain].mean(0) for chain in chains])
    centre = skeleton.heads[max(shared)] if shared else middles.mean(0)
    angles = rotations.angle_about(skeleton.up, skeleton.forward, middles - centre)
    order = np.argsort(angles)
    gaps = np.diff(angles[order], append=angles[order[0]] + 2 * np.pi)
    closed = gaps <= min(1.75 * np.median(gaps), 0.75 * np.pi)
    # An open sheet may be spaced unevenly, but no link crosses the body from panel to panel.
    closed |= (gaps.max() > 0.75 * np.pi) & (gaps < 0.6 * np.pi)

    found = {}
    for here, there in zip(order[closed], np.roll(order, -1)[closed], strict=True):
        depths, next_depths = _depths(skeleton, chains[here]), _depths(skeleton, chains[there])
        nearest = np.abs(depths[:, None] - next_depths).argmin(1)
        for bone, depth, beside in zip(chains[here], depths, nearest, strict=True):
            if depth < 1.25 * next_depths[-1]:
                found[bone] = chains[there][beside]
    return found


def _chain(skeleton: Skeleton, root: int, bones: Collection[int]) -> list[int]:
    """The bones from the root down, along the branch with the most bones."""
    chain = [root]
    while below := [child for child in skeleton.children[chain[-1]] if child in bones]:
        chain.append(max(below, key=lambda child: len(skeleton.subtree(child))))
    return chain


def _depths(skeleton: Skeleton, chain: list[int]) -> Floats:
    """The distance along the chain to each bone's tip."""
    return length(skeleton.tips[chain] - skeleton.heads[chain]).cumsum()


def along_joints(
    skeleton: Skeleton, bones: Collection[int], joined: Sequence[tuple[int, int]]
) -> dict[int, int]:
    """For each bone, its neighbour in the next chain, from the pairs that the author has `joined`.

    Authors join chains in both directions, and diagonally too. Each bone keeps one link, to the
    nearest bone of the next chain, and all the links of a sheet run in the same direction.
    """
    chain_of: dict[int, int] = {}
    for bone in sorted(bones):
        if bone not in chain_of:
            chain_of |= dict.fromkeys(_chain(skeleton, bone, bones), bone)
    partners: dict[int, set[int]] = defaultdict(set)
    neighbours: dict[int, set[int]] = defaultdict(set)
    for one, other in (each for pair in joined for each in (pair, pair[::-1])):
        if one in chain_of and other in chain_of and chain_of[one] != chain_of[other]:
            partners[one].add(other)
            neighbours[chain_of[one]].add(chain_of[other])

    following = _next_chains(skeleton, neighbours)
    found = {}
    for bone, others in partners.items():
        if beside := sorted(each for each in others if chain_of[each] == following[chain_of[bone]]):
            found[bone] = beside[length(skeleton.tips[beside] - skeleton.tips[bone]).argmin()]
    return found


def _next_chains(skeleton: Skeleton, neighbours: Mapping[int, set[int]]) -> dict[int, int | None]:
    """For each chain's root, the next chain's. Each sheet is walked from an edge, if it has one."""
    following: dict[int, int | None] = {}
    for start in sorted(neighbours, key=lambda chain: (len(neighbours[chain]), chain)):
        if start in following:
            continue
        row = [start]
        while options := sorted(neighbours[row[-1]] - {*row, *following}):
            row.append(options[length(skeleton.tips[options] - skeleton.tips[row[-1]]).argmin()])
        shared = set.intersection(*(set(skeleton.ancestors(chain)) for chain in row))
        spokes = skeleton.tips[row] - skeleton.heads[max(shared, default=start)]
        if (np.cross(spokes[:-1], spokes[1:]) @ skeleton.up).sum() < 0:
            row.reverse()
        # A ring closes, and a chain that an earlier walk skipped is linked to one that it visited.
        is_ring = len(row) > 2 and row[0] in neighbours[row[-1]]
        last = row[0] if is_ring else min(neighbours[row[-1]] & following.keys(), default=None)
        following |= zip(row, [*row[1:], last], strict=True)
    return following
