"""Keeps the starting places of several flocks apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats, length, unit
from ..neighbours import pairs_within
from .flock import Flock, Traffic

_TRIES = 60
_TOUCH = 0.98
"""Bodies overlap when they are nearer than this part of their two radii."""


def separated(
    flocks: Sequence[Flock], may_move: Sequence[bool], traffic: Sequence[Traffic]
) -> list[Flock]:
    """The flocks, with each agent that would start inside another's body at a free place nearby.

    Those that may not move have their places first, and then the others in their order.
    """
    result = list(flocks)
    taken = [(each.position[0].T, each.radius, each.flies) for each in traffic]
    for number in np.argsort(may_move, kind="stable").tolist():
        flock = flocks[number]
        others = [(places, radius) for places, radius, flies in taken if flies == flock.flies]
        if may_move[number] and others:
            places = np.vstack([own for own, _ in others])
            radii = np.concatenate([np.full(len(own), radius) for own, radius in others])
            result[number] = replace(flock, position=_clear_of(flock, places, radii))
        taken.append((result[number].position, flock.radius, flock.flies))
    return result


def _clear_of(flock: Flock, others: Floats, radii: Floats) -> Floats:
    """Places are tried at random, farther and farther away. One that finds none stays."""
    axes, random = np.array([1, 1, flock.flies]), np.random.default_rng(0)
    position = flock.position.copy()
    stuck = np.flatnonzero(_overlapping(position * axes, flock.radius, others * axes, radii, False))
    for attempt in range(_TRIES):
        if not len(stuck):
            break
        ways = unit(random.normal(size=(len(stuck), 3)) * axes)
        tried = position[stuck] + ways * flock.radius * (1 + attempt / 3)
        if not flock.flies and flock.land.heights:
            tried[:, 2] = flock.land.heights.at(tried.T)
        settled = np.delete(position, stuck, 0)
        sizes = np.r_[radii, np.full(len(settled), flock.radius)]
        bodies = np.vstack([others, settled]) * axes
        is_free = ~_overlapping(tried * axes, flock.radius, bodies, sizes, True)
        is_free &= flock.land.has_room(tried.T, flock.radius)
        is_free &= (np.abs((tried - flock.centre) @ flock.axes.T) * axes <= flock.half_size).all(1)
        position[stuck[is_free]] = tried[is_free]
        stuck = stuck[~is_free]
    return position


def _overlapping(
    places: Floats, radius: float, others: Floats, radii: Floats, each_other_too: bool
) -> Bools:
    """Which of the places overlap one of the others, or also an earlier one of the places."""
    points, sizes = np.vstack([others, places]), np.r_[radii, np.full(len(places), radius)]
    first, second = np.sort(pairs_within(points, radius + sizes.max(), 64), axis=0)
    touch = length(points[first] - points[second]) < _TOUCH * (sizes[first] + sizes[second])
    found = np.zeros(len(points), bool)
    found[second[touch & (each_other_too | (first < len(others)))]] = True
    return found[len(others) :]
