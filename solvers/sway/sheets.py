"""Joins the chains of a skirt or cape to their neighbours."""

from collections.abc import Collection

import numpy as np

from .. import rotations
from ..arrays import Floats, length
from ..skeleton import Skeleton


def links(skeleton: Skeleton, bones: Collection[int]) -> dict[int, int]:
    """For each bone, the bone beside it in the next chain round the body.

    The ring is closed unless one gap is much wider than the others, like the front of a coat.
    """
    chains = [
        _chain(skeleton, bone, bones)
        for bone in sorted(bones)
        if skeleton.parents[bone] not in bones
    ]
    if len(chains) < 2:
        return {}
    shared = set.intersection(*(set(skeleton.ancestors(chain[0])) for chain in chains))
    middles = np.array([skeleton.tips[chain].mean(0) for chain in chains])
    centre = skeleton.heads[max(shared)] if shared else middles.mean(0)
    angles = rotations.angle_about(skeleton.up, skeleton.forward, middles - centre)
    order = np.argsort(angles)
    gaps = np.diff(angles[order], append=angles[order[0]] + 2 * np.pi)
    closed = gaps <= min(1.75 * np.median(gaps), 0.75 * np.pi)
    closed[np.argsort(gaps)[:-1]] |= gaps.max() > 0.75 * np.pi

    found = {}
    for here, there in zip(order[closed], np.roll(order, -1)[closed], strict=True):
        own, other = _depths(skeleton, chains[here]), _depths(skeleton, chains[there])
        nearest = np.abs(own[:, None] - other).argmin(1)
        for bone, depth, beside in zip(chains[here], own, nearest, strict=True):
            if depth < 1.25 * other[-1]:
                found[bone] = chains[there][beside]
    return found


def _chain(skeleton: Skeleton, root: int, bones: Collection[int]) -> list[int]:
    """From the root down, along the longest branch."""
    chain = [root]
    while below := [child for child in skeleton.children[chain[-1]] if child in bones]:
        chain.append(max(below, key=lambda child: len(skeleton.subtree(child))))
    return chain


def _depths(skeleton: Skeleton, chain: list[int]) -> Floats:
    return length(skeleton.tips[chain] - skeleton.heads[chain]).cumsum()
