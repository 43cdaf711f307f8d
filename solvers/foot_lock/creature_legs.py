"""Finds the legs of a creature that has no humanoid map."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..math.arrays import Bools, cross, length
from ..rig.skeleton import Skeleton
from .gait import Leg

_LOW, _ASIDE = 0.1, 0.01
"""Skeleton sizes: how near to the floor a paw is at rest, and how far from the middle at least."""
_SHORTEST = 0.08
"""Skeleton sizes, of a thigh and a shin together."""


def find(skeleton: Skeleton, body: int) -> list[Leg]:
    """The limbs below the bone `body` that stand on the floor at rest, if there are several."""
    heights = np.minimum(skeleton.heads @ skeleton.up, skeleton.tips @ skeleton.up)
    aside = (skeleton.heads - skeleton.heads[body]) @ cross(skeleton.up, skeleton.forward)
    own = np.isin(np.arange(len(heights)), skeleton.subtree(body)[1:]) & skeleton.deforms
    is_paw = own & (heights < heights[own].min(initial=np.inf) + _LOW * skeleton.size)
    legs: list[Leg] = []
    for side in (aside > _ASIDE * skeleton.size, aside < -_ASIDE * skeleton.size):
        for top in np.flatnonzero(own & side & ~side[skeleton.parents]).tolist():
            legs += filter(None, [_leg(skeleton, list(_line(skeleton, top, is_paw)))])
    return legs if len(legs) > 1 else []


def on_its_sole(leg: Leg) -> Leg:
    """The leg with its ball under the middle of its paw. The tip of a last bone may be anywhere."""
    if leg.shoe is None:
        return leg
    ball = leg.shoe.sole.points.mean(0)
    return replace(leg, points=np.stack([leg.points[0], ball]))


def _line(skeleton: Skeleton, bone: int, is_paw: Bools) -> Iterator[int]:
    """The bones from this one down to a paw, as far as there is only one way."""
    ways = [bone]
    while len(ways := [each for each in ways if is_paw[skeleton.subtree(each)].any()]) == 1:
        yield ways[0]
        ways = skeleton.children[ways[0]]


def _leg(skeleton: Skeleton, line: list[int]) -> Leg | None:
    """Its thigh and shin are the two longest bones in a row that have another below them."""
    lengths = length(np.diff(skeleton.heads[line], axis=0))
    pairs = lengths[1:] + lengths[:-1]
    if pairs.max(initial=0) < _SHORTEST * skeleton.size:
        return None
    bones = line[pairs.argmax() :][:3]
    return Leg(bones, 1, np.stack([skeleton.heads[bones[-1]], skeleton.tips[bones[-1]]]))
