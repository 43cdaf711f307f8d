"""Moves bodies of any sizes that would start inside each other to free places."""

from collections.abc import Callable

import numpy as np

from ..math.arrays import Bools, Floats, Ints, length
from ..math.neighbours import pairs_around

Proposal = Callable[[Ints, int], tuple[Floats, Bools]]
"""Given bodies and the number of the round: a place (n, 3) for each, and whether it is allowed."""

_ROUNDS, _TRIES, _MOST_TRIES_EACH = 24, 2000, 64
_TOUCH = 0.98
"""Bodies overlap when they are nearer than this part of their two radii."""


def overlapping(places: Floats, radii: Floats, ranks: Floats, flies: bool) -> Bools:
    """Which bodies overlap one of a higher rank, or an earlier one of the same rank."""
    own, other = _overlaps(places, radii, places, radii, flies)
    gives_way = (ranks[own] < ranks[other]) | ((ranks[own] == ranks[other]) & (own > other))
    return np.bincount(own[gives_way], minlength=len(radii)) > 0


def relocated(places: Floats, radii: Floats, moving: Bools, flies: bool, new: Proposal) -> Floats:
    """The places (n, 3), with the `moving` bodies on free ones. One that finds none stays."""
    places, moving = places.copy(), moving.copy()
    for number in range(_ROUNDS):
        if not len(bodies := np.flatnonzero(moving)):
            break
        bodies = bodies.repeat(min(-(-_TRIES // len(bodies)), _MOST_TRIES_EACH))
        tried, is_free = new(bodies, number)
        is_free[_overlaps(tried, radii[bodies], places[~moving], radii[~moving], flies)[0]] = False
        bodies, first = np.unique(bodies[is_free], return_index=True)
        tried = tried[is_free][first]
        kept = ~overlapping(tried, radii[bodies], radii[bodies], flies)
        places[bodies[kept]], moving[bodies[kept]] = tried[kept], False
    return places


def _overlaps(
    places: Floats, radii: Floats, others: Floats, other_radii: Floats, flies: bool
) -> tuple[Ints, Ints]:
    """The indices of each body and other body that overlap. Walkers are seen from above."""
    if not len(places) or not len(others):
        return np.zeros(0, int), np.zeros(0, int)
    axes, reach = 3 if flies else 2, float(radii.max() + other_radii.max())
    own, other, offset = pairs_around(places.T[:axes], others.T[:axes], reach)
    overlap = length(offset.T) < _TOUCH * (radii[own] + other_radii[other])
    return own[overlap], other[overlap]
