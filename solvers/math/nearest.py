"""Finds each point's nearest site in another set, at a cost that is linear in their numbers.

Points and sites are columns, (2 or 3 axes, n).
"""

from math import prod

import numpy as np

from .arrays import Floats, Ints
from .columns import dot, gather
from .neighbours import cell_keys, pairs_around

NONE = -1
_ALL_PAIRS = 40_000
"""Up to this many pairs, testing them all is quickest."""
_GROWTH = 2.5
_CAP = 64
"""In a heap of sites, how many a point tests in each run of cells."""


def nearest_among(points: Floats, sites: Floats, exact: float, limit: float = np.inf) -> Ints:
    """The index of each point's nearest site, if that is within `exact`, or else of one that is
    almost the nearest.

    A point that has no site within `limit` may get `NONE`.
    """
    found = np.full(points.shape[1], NONE)
    own, theirs = _in_range(points, sites, limit), _in_range(sites, points, limit)
    if len(own) and len(theirs):
        near = _nearest(gather(points, own), gather(sites, theirs), min(exact, limit), limit)
        found[own] = np.where(near == NONE, NONE, theirs[near])
    return found


def _nearest(points: Floats, sites: Floats, radius: float, limit: float) -> Ints:
    if points.shape[1] * sites.shape[1] <= _ALL_PAIRS:
        offset = points[:, :, None] - sites[:, None]
        return dot(offset, offset).argmin(1)
    found = np.full(points.shape[1], NONE)
    own, theirs = _in_range(points, sites, radius), _in_range(sites, points, radius)
    if len(own) and len(theirs):
        point, site = _within(gather(points, own), gather(sites, theirs), radius)
        found[own[point]] = theirs[site]
    if radius < limit and len(far := np.flatnonzero(found == NONE)):
        # From afar, one in each small cell can stand for the rest.
        (own, cell), (theirs, _) = (
            _one_a_cell(each, radius / 2) for each in (gather(points, far), sites)
        )
        near = nearest_among(
            gather(points, far[own]), gather(sites, theirs), _GROWTH * radius, limit
        )
        found[far] = np.where(near == NONE, NONE, theirs[near])[cell]
    return found


def _in_range(points: Floats, others: Floats, radius: float) -> Ints:
    """The points that are within `radius` of the others' box."""
    if not others.size:
        return np.zeros(0, int)
    low, high = others.min(1, keepdims=True) - radius, others.max(1, keepdims=True) + radius
    return np.flatnonzero(((points >= low) & (points <= high)).all(0))


def _one_a_cell(points: Floats, side: float) -> tuple[Ints, Ints]:
    """One point of each cell that has any, and for each point the number of its cell."""
    keys, sizes = cell_keys(points, side)
    if prod(sizes) > 64 * len(keys):
        return np.unique(keys, return_index=True, return_inverse=True)[1:]
    table = np.empty(prod(sizes), int)
    table[keys] = np.arange(len(keys))
    chosen = np.flatnonzero(gather(table, keys) == np.arange(len(keys)))
    table[gather(keys, chosen)] = np.arange(len(chosen))
    return chosen, gather(table, keys)


def _within(points: Floats, sites: Floats, radius: float) -> tuple[Ints, Ints]:
    """The points that have a site within the radius, and the nearest of each."""
    point, site, offset = pairs_around(points, sites, radius, _CAP)
    squares = dot(offset, offset)
    least = np.full(points.shape[1], np.inf, squares.dtype)
    np.minimum.at(least, point, squares)
    is_nearest = squares == gather(least, point)
    return point[is_nearest], site[is_nearest]
