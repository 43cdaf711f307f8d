"""Finds a skeleton's up axis from its legs, however its object is rotated."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..math.arrays import Floats, X, Y, Z, dot, length, unit
from ..rig import names
from ..rig.skeleton import Skeleton, nearest_axis
from . import limbs
from .by_name import Naming

AXES = (Z, Y, -Y, -Z, X, -X)
"""The candidates for the up axis, most common first."""
MIN_LEG_COSINE = np.cos(np.radians(35))
"""Legs count as vertical within this angle of an axis."""
LEG_WORDS = ("leg", "thigh", "foot", "paw", "hoof", "足", "脚")


def axis(skeleton: Skeleton) -> Floats | None:
    """The axis of armature space that points up the legs, or None if there are no clear legs."""
    arrays = (skeleton.parents, skeleton.rest, skeleton.lengths, skeleton.deforms)
    slot = _cache_slot(skeleton.names, *(each.tobytes() for each in arrays))
    if not slot:
        slot.append(_find(skeleton))
    return slot[0]


@lru_cache(maxsize=32)
def _cache_slot(*_: object) -> list[Floats | None]:
    """A list that caches the result for one skeleton, as a job reads the same rig many times."""
    return []


def _find(skeleton: Skeleton) -> Floats | None:
    """Try each axis as up, until legs are found.

    Named legs are enough. Legs found by shape must carry an upright torso with an arm on each side,
    since any two chains of hair look like legs from some direction.
    """
    naming = Naming(skeleton)
    for guess in AXES:
        legs, arms, guessed = limbs.find(replace(skeleton, up=guess), naming, {})
        if not legs:
            continue
        hips = skeleton.heads[[leg[0] for leg in legs]]
        along = hips - skeleton.tips[[leg[1] for leg in legs]]
        if guessed.isdisjoint(bone for leg in legs for bone in leg[:2]):
            # Some captures rest with every bone along one axis, the arms beside the legs.
            torso = skeleton.heads[arms[0][0]] - hips[0] if arms else along[0]
            return _dominant_axis(along) if dot(unit(torso), unit(along.mean(0))) > -0.3 else None
        if arms and dot(unit(along), guess).min() > MIN_LEG_COSINE:
            left, right = skeleton.tips[[arm[1] for arm in arms]]
            if length(left - right) > 0.18 * skeleton.size:
                return guess
    return _from_creature_legs(skeleton)


def _from_creature_legs(skeleton: Skeleton) -> Floats | None:
    """The axis from the feet to the roots of all chains that are named as left or right legs."""
    is_leg = skeleton.saying(LEG_WORDS) & ~skeleton.saying(names.CONTROL) & skeleton.deforms
    along = []
    for bone in np.flatnonzero(is_leg).tolist():
        is_root = skeleton.children[bone] and not is_leg[skeleton.ancestors(bone)].any()
        if is_root and names.side(skeleton.names[bone]):
            spans = skeleton.heads[bone] - skeleton.tips[skeleton.subtree(bone)]
            along.append(spans[length(spans).argmax()])
    return _dominant_axis(np.array(along)) if len(along) > 1 else None


def _dominant_axis(legs: Floats) -> Floats | None:
    """The signed axis along which `legs` (legs, 3) point on average, or None if there is none."""
    mean = unit(legs).mean(0)
    up = nearest_axis(mean)
    return up if dot(mean, up) > MIN_LEG_COSINE else None
