"""Tells which way is up for a skeleton from its legs, however its object is turned."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..math.arrays import Floats, X, Y, Z, dot, length, unit
from ..rig import names
from ..rig.skeleton import Skeleton, nearest_axis
from . import limbs
from .by_name import Naming

AXES = (Z, Y, -Y, -Z, X, -X)
"""The usual ones first."""
STRAIGHT_DOWN = np.cos(np.radians(35))
LEG_WORDS = ("leg", "thigh", "foot", "paw", "hoof", "足", "脚")


def axis(skeleton: Skeleton) -> Floats | None:
    """The axis of armature space that runs up the legs, or None if there are no clear legs."""
    arrays = (skeleton.parents, skeleton.rest, skeleton.lengths, skeleton.deforms)
    known = _answers(skeleton.names, *(each.tobytes() for each in arrays))
    if not known:
        known.append(_find(skeleton))
    return known[0]


@lru_cache(maxsize=32)
def _answers(*_: object) -> list[Floats | None]:
    """Holds the answer for one skeleton, since a job reads the same rig many times."""
    return []


def _find(skeleton: Skeleton) -> Floats | None:
    """Named legs count by themselves.

    Others must carry an upright trunk with an arm on each side, since any two chains of hair look
    like legs from some direction.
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
            trunk = skeleton.heads[arms[0][0]] - hips[0] if arms else along[0]
            return _clear_axis(along) if dot(unit(trunk), unit(along.mean(0))) > -0.3 else None
        if arms and dot(unit(along), guess).min() > STRAIGHT_DOWN:
            left, right = skeleton.tips[[arm[1] for arm in arms]]
            if length(left - right) > 0.18 * skeleton.size:
                return guess
    return _up_a_creatures_legs(skeleton)


def _up_a_creatures_legs(skeleton: Skeleton) -> Floats | None:
    """From the far ends to the roots of all the chains that are named as left or right legs."""
    is_leg = skeleton.saying(LEG_WORDS) & ~skeleton.saying(names.CONTROL) & skeleton.deforms
    along = []
    for bone in np.flatnonzero(is_leg).tolist():
        is_root = skeleton.children[bone] and not is_leg[skeleton.ancestors(bone)].any()
        if is_root and names.side(skeleton.names[bone]):
            reaches = skeleton.heads[bone] - skeleton.tips[skeleton.subtree(bone)]
            along.append(reaches[length(reaches).argmax()])
    return _clear_axis(np.array(along)) if len(along) > 1 else None


def _clear_axis(legs: Floats) -> Floats | None:
    """The axis that the legs (legs, 3) run along on the whole, if there is one."""
    mean = unit(legs).mean(0)
    up = nearest_axis(mean)
    return up if dot(mean, up) > STRAIGHT_DOWN else None
